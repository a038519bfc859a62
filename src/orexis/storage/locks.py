"""Allows one writer at a time in a results directory."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from orexis.errors import OrexisError
from orexis.storage.files import remove_temporary_files
from orexis.storage.manifests import validate_output_directory

_NO_FLOCK_ERRORS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def lock_output_directory(output_directory: Path, kind: str) -> Iterator[None]:
    """Lock `output_directory` for writing, and delete stale temporary files.

    Raises `OrexisError` if another process has the lock, or if the directory contains anything
    other than results of type `kind`.
    """
    try:
        validate_output_directory(output_directory, kind)
        output_directory.mkdir(parents=True, exist_ok=True)
        lock = _acquire_lock(output_directory)
    except Timeout as error:
        raise OrexisError(
            f"{output_directory} is in use by another Orexis command (lock file {error.lock_file})."
        ) from None
    except OSError as error:
        raise OrexisError(f"Cannot write to {output_directory}: {error.strerror}.") from error
    try:
        remove_temporary_files(output_directory)
        yield
    finally:
        lock.release()


def _acquire_lock(directory: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(directory / ".lock", timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_FLOCK_ERRORS:
            raise
        # Some network file systems lack flock. This lock is the existence of a file instead.
        lock = SoftFileLock(directory / ".lock.pid", timeout=0)
        lock.acquire()
    return lock
