"""Distinguishes user files from the files of Python, of installed packages and of Orexis."""

import sysconfig
from pathlib import Path

EXTERNAL_MODULES_DIRECTORY = "external_modules"
"""Beside a stored copy of user code: the copies of the user modules that came from `sys.path`."""

_LIBRARY_DIRECTORIES = (
    Path(__file__).resolve().parent.parent,
    Path(sysconfig.get_path("stdlib")).resolve(),
)
_PACKAGE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


def is_library_path(path: str | Path) -> bool:
    """Return whether `path` belongs to the standard library, an installed package or Orexis."""
    if str(path).startswith(("<frozen", "<string>")):
        return True
    resolved = Path(path).resolve()
    if _PACKAGE_DIRECTORY_NAMES.intersection(resolved.parts):
        return True
    return any(resolved.is_relative_to(directory) for directory in _LIBRARY_DIRECTORIES)
