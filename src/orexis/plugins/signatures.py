"""Detects edits to user code that its fingerprint misses, by its dependencies and its outputs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

OUTPUT_TOLERANCE = 1e-6
"""The relative difference that rounding on another CPU may cause in a checksum."""

type Checksums = dict[str, list[float]]
"""For each output name: a weighted sum of its values, and the sum of their magnitudes."""


@dataclass(frozen=True)
class CodeSignature:
    """What a job record stores about one piece of user code."""

    digests: dict[str, str]
    """The digest of each file or value that the code depends on."""
    outputs: Checksums
    """The checksums of the code's outputs on fixed inputs. Empty if they are not repeatable."""

    def describe_difference(self, stored: CodeSignature) -> str | None:
        """Return how this signature differs from the `stored` one, or None if they agree."""
        for name, digest in self.digests.items():
            if stored.digests.get(name, digest) != digest:
                return f"{name} has changed"
        if not (self.outputs and stored.outputs):
            return None
        for name in self.outputs | stored.outputs:
            actual, actual_scale = self.outputs.get(name, (0.0, 0.0))
            expected, expected_scale = stored.outputs.get(name, (0.0, 0.0))
            if abs(actual - expected) > OUTPUT_TOLERANCE * max(actual_scale, expected_scale):
                return f"its output {name!r} on fixed inputs has changed"
        return None


def serialize_signatures(signatures: Mapping[str, CodeSignature]) -> dict[str, Any]:
    """Return `signatures` as JSON values."""
    return {key: asdict(signature) for key, signature in signatures.items()}


def find_code_change(
    signatures: Mapping[str, CodeSignature], stored: Mapping[str, Any]
) -> str | None:
    """Describe how `signatures` differ from `stored`, a result of `serialize_signatures`."""
    for key in signatures.keys() & stored.keys():
        if difference := signatures[key].describe_difference(CodeSignature(**stored[key])):
            return f"the code of {key} is different: {difference}"
    return None


def compute_checksums(outputs: Mapping[str, ArrayLike]) -> Checksums:
    """Return the checksums of `outputs`. The weights make them sensitive to the order of values."""
    checksums = {}
    for name, output in outputs.items():
        values = np.nan_to_num(np.asarray(output, float).ravel(), posinf=0, neginf=0)
        weights = 2 + np.cos(np.arange(len(values)))
        checksums[name] = [float(values @ weights), float(np.abs(values).sum())]
    return checksums
