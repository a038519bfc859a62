"""Atomic writes: a file or a directory appears complete or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMPORARY_PREFIX = ".unfinished-"


@contextmanager
def use_temporary_path(directory: Path, suffix: str = "") -> Iterator[Path]:
    """Yield an unused path in `directory`, and delete whatever is there on exit."""
    directory.mkdir(parents=True, exist_ok=True)
    temporary_path = directory / f"{TEMPORARY_PREFIX}{uuid.uuid4().hex}{suffix}"
    try:
        yield temporary_path
    finally:
        _remove_path(temporary_path)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a directory, which becomes `path` on success.

    If `path` is an existing directory, the new files replace those of the same name in it, and
    its other files stay.
    """
    with use_temporary_path(path.parent, path.suffix) as temporary_path:
        yield temporary_path
        is_directory = temporary_path.is_dir()
        file_paths = list(temporary_path.iterdir()) if is_directory else [temporary_path]
        for file_path in file_paths:
            with file_path.open("r+b") as file:
                os.fsync(file.fileno())
        if is_directory and path.is_dir():
            for file_path in file_paths:
                file_path.replace(path / file_path.name)
        else:
            temporary_path.replace(path)


def write_file(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` atomically. Text is encoded as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_temporary_files(directory: Path) -> None:
    """Delete what killed writers left in `directory` and in its direct subdirectories."""
    for pattern in (f"{TEMPORARY_PREFIX}*", f"*/{TEMPORARY_PREFIX}*"):
        for path in list(directory.glob(pattern)):
            _remove_path(path)


def make_slug(name: str) -> str:
    """Return `name` as a safe part of a file name. Different names may give the same slug."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "unnamed"


def _remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
