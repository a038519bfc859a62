"""The decorators that compile functions with Numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba import extending

from orexis.jit.cache import get_cache_directory


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with Numba. It may call only kernels in its own directory or below.

    Numba's cache misses an edit to a callee in another file, so the cache directory is keyed by
    all source files in the kernel's directory.
    """
    source_digest = _compute_source_digest(Path(function.__code__.co_filename).parent)
    config: Any = numba.config
    original_directory = config.CACHE_DIR
    config.CACHE_DIR = str(get_cache_directory() / "numba" / source_digest)
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    finally:
        config.CACHE_DIR = original_directory


def define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Return a Numba intrinsic that takes the arguments of `definition` after the first."""
    return extending.intrinsic(definition)


@cache
def _compute_source_digest(directory: Path) -> str:
    sources = (path.read_bytes() for path in sorted(directory.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]
