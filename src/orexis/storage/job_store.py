"""The directory of one finished job: its files, and a record with their checksums."""

import hashlib
import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from orexis.errors import OrexisError
from orexis.jit.cache import get_cpu_name
from orexis.plugins.fingerprints import compute_digest
from orexis.storage.files import make_slug

JOBS_DIRECTORY, RECORD_FILE = "runs", "run.json"

OPTIONAL_PACKAGES = ("craftax",)
_PACKAGES = (
    *("orexis", "numpy", "jax", "jaxlib", "optax", "numba", "llvmlite", "ale-py", "gymnasium"),
    *OPTIONAL_PACKAGES,
)


class CorruptRunError(OrexisError):
    """A file of a stored job is missing, or does not match its checksum."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is corrupt or missing.")
        self.relative_path = Path(*path.parts[-3:]).as_posix()


@dataclass(frozen=True)
class StoredJob:
    directory: Path
    record: dict[str, Any]

    @property
    def identity(self) -> dict[str, Any]:
        return dict(self.record["identity"])

    @property
    def kind(self) -> str:
        """The pipeline that stored it. Records from before this key are all from studies."""
        return str(self.record.get("kind", "study"))

    def has_file(self, name: str) -> bool:
        return name in self.record["checksums"]

    def get_verified_path(self, name: str) -> Path:
        """Return the path of the file `name`, or raise `CorruptRunError`."""
        path = self.directory / name
        if not path.is_file() or _compute_file_checksum(path) != self.record["checksums"].get(name):
            raise CorruptRunError(path)
        return path

    def verify_files(self) -> None:
        """Raise `CorruptRunError` if any file differs from the one that was written."""
        for name in self.record["checksums"]:
            self.get_verified_path(name)


def open_stored_job(directory: Path) -> StoredJob:
    """Read and verify the record in `directory`, or raise `CorruptRunError`."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        record = json.loads((directory / RECORD_FILE).read_bytes())
        is_intact = record.pop("checksum") == _compute_record_checksum(record)
        if is_intact and make_directory_name(record["identity"]) == directory.name:
            return StoredJob(directory, record)
    raise CorruptRunError(directory / RECORD_FILE)


def open_verified_job(directory: Path) -> StoredJob:
    """Return the job in `directory` with all its files verified, or raise `CorruptRunError`."""
    stored = open_stored_job(directory)
    stored.verify_files()
    return stored


def list_stored_jobs(output_directory: Path) -> Iterator[StoredJob]:
    """Yield every job below `output_directory` that has an intact record."""
    for directory in sorted((output_directory / JOBS_DIRECTORY).glob("[!.]*/")):
        with suppress(CorruptRunError):
            yield open_stored_job(directory)


def write_job_record(directory: Path, record: Mapping[str, Any]) -> None:
    """Write `record` into `directory`, with the platform and the checksums of the files there."""
    checksums = {path.name: _compute_file_checksum(path) for path in sorted(directory.iterdir())}
    complete_record = {**record, **get_platform(), "checksums": checksums}
    complete_record["checksum"] = _compute_record_checksum(complete_record)
    (directory / RECORD_FILE).write_text(json.dumps(complete_record), encoding="utf-8")


def make_directory_name(identity: Mapping[str, Any]) -> str:
    """Return the name of the directory for the job with `identity`."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    return f"{make_slug(identity['agent'])}-{identity['seed']}-{digest[:12]}"


def get_platform() -> dict[str, Any]:
    """Return everything outside a job's identity that can change how its numbers are rounded."""
    xla_flags = compute_digest(os.environ.get("XLA_FLAGS", ""))  # the flags may contain a path
    return {"packages": get_package_versions(), "cpu": get_cpu_name(), "xla_flags": xla_flags}


@cache
def get_package_versions() -> dict[str, str]:
    """Return the versions of Python and of the installed packages that affect results."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):  # an extra may be absent
            versions[package] = metadata.version(package)
    return versions


def _compute_file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _compute_record_checksum(record: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
