"""Seeds the global generators of NumPy and Python, which users' code may draw from."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

# ruff: noqa: NPY002


def seed_global_generators(entropy: Sequence[int]) -> None:
    """Seed `numpy.random` and `random` from `entropy`."""
    numpy_seed, python_seed = np.random.SeedSequence(entropy).generate_state(2).tolist()
    np.random.seed(numpy_seed)
    random.seed(python_seed)


@contextmanager
def use_fixed_global_seed() -> Iterator[None]:
    """Seed the global generators for the block, and restore the caller's states afterwards."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    seed_global_generators([0])
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
