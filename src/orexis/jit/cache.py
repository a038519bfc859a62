"""The directory in which compiled code is kept between runs."""

import atexit
import os
import platform
import shutil
import tempfile
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import platformdirs


@cache
def get_cache_directory() -> Path:
    """Return `$OREXIS_CACHE` or the user's cache directory, or a temporary one if not writable."""
    directory = Path(os.environ.get("OREXIS_CACHE") or platformdirs.user_cache_path("orexis"))
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        directory = Path(tempfile.mkdtemp(prefix="orexis-"))
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


@cache
def get_cpu_name() -> str:
    """Return the architecture and the microarchitecture, such as `x86_64 znver5`."""
    return f"{platform.machine()} {llvm.get_host_cpu_name()}"


def get_jax_cache_directory() -> Path:
    """Return a directory for this CPU type, since cluster nodes share a home directory."""
    return get_cache_directory() / "jax" / get_cpu_name().replace(" ", "-")
