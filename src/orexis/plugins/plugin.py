"""A loaded class or function of the user's, with what identifies its code."""

import codecs
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orexis.plugins.fingerprints import compute_digest

MAX_COPY_BYTES = 10_000_000
"""A larger dependency is compared by its digest, but is not copied into a results directory."""


def normalize_line_endings(content: bytes) -> bytes:
    """Return `content` without the CRLF and byte order mark that an editor may add."""
    return content.replace(b"\r\n", b"\n").removeprefix(codecs.BOM_UTF8)


@dataclass
class Plugin:
    """User code, and the files that it depends on."""

    reference: str
    """The `file.py:Name` or `module:Name` that a stored study file uses."""
    target: Any
    fingerprint: str
    """The digest of the code that is part of a run's identity."""
    root_directory: Path | None = None
    """The directory that the names in `files` are relative to."""
    files: dict[str, bytes] = field(default_factory=dict)
    """The files to copy into a results directory, by relative path."""
    digests: dict[str, str] = field(default_factory=dict)
    """The digest of each dependency, by name. A change in any of them prevents a resume."""

    def add_file(self, name: Path, path: Path) -> None:
        """Record the file at `path` as a dependency with the relative path `name`."""
        if any(part.startswith(".") for part in name.parts):  # caches and credentials
            return
        if path.stat().st_size > MAX_COPY_BYTES:
            with path.open("rb") as file:
                self.digests[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
            return
        content = self.files.setdefault(name.as_posix(), path.read_bytes())
        self.digests[name.as_posix()] = compute_digest(normalize_line_endings(content))

    def add_data_files(self, paths: set[Path]) -> None:
        """Record each of `paths` that is below `root_directory` as a dependency."""
        for path in sorted(paths):
            if self.root_directory and path.is_relative_to(self.root_directory):
                self.add_file(path.relative_to(self.root_directory), path)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker needs only the code, so the file contents are left out."""
        return Plugin, (self.reference, self.target, self.fingerprint)
