"""Scales a flattened observation to features of order 1, whatever bounds its space declares."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from orexis.core.arrays import Floats
from orexis.core.state import State, Stateful

LOOSE_BOUND_RATIO = 4
"""A declared range is ignored if it is more than this many times the range of random play."""


class ObservationScaler(Stateful):
    """Maps each value's range to [0, 1]. Outside that range, features grow logarithmically."""

    def __init__(self, space: gymnasium.Space[Any]) -> None:
        box: Any = spaces.flatten_space(space)
        with np.errstate(over="ignore"):
            self.declared_span = box.high.astype(float) - box.low
        is_bounded = (self.declared_span > 0) & np.isfinite(self.declared_span)
        self.low = np.where(is_bounded, box.low, 0.0)
        self.span = np.where(is_bounded, self.declared_span, 1.0)
        self.is_binary = box.dtype.kind != "f" and bool((self.declared_span <= 1).all())

    def fit_samples(self, samples: Floats) -> None:
        """Replace each loose range with that of the `samples` [n, size] from random play."""
        low, span = samples.min(axis=0), np.ptp(samples, axis=0)
        is_constant = span == 0
        is_loose = self.declared_span > np.where(is_constant, 1, LOOSE_BOUND_RATIO * span)
        # Bytes of RAM or of an image share one range, which random play reaches in only some.
        is_byte = (self.low == 0) & (self.declared_span == 255)
        if is_byte.any() and not is_loose[is_byte].all():
            is_loose &= ~is_byte
        self.low = np.where(is_loose, low, self.low)
        self.span = np.where(
            is_loose, np.where(is_constant, np.maximum(1, np.abs(low)), span), self.span
        )

    def scale_observation(self, observation: Floats) -> Floats:
        """Return the features [B, size] for `observation`."""
        scaled: Floats = (observation - self.low) / self.span
        if self.is_binary or (scaled.min() >= 0 and scaled.max() <= 1):
            return scaled
        clipped = np.clip(scaled, 0, 1)
        excess = scaled - clipped
        compressed: Floats = clipped + np.copysign(np.log1p(np.abs(excess)), excess)
        return compressed

    def get_state(self) -> State:
        return {"low": self.low, "span": self.span}
