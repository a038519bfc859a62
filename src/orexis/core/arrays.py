"""Array types and helpers.

Every array has a leading axis of lanes: the parallel environments of a run, or the subjects of an
experiment. Shapes are written with B lanes, A actions, K outcomes, N needs and F features.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def to_column(value: Any) -> Any:
    """Return a number unchanged, and a per-lane `value` [B] as [B, 1] so that it scales rows."""
    return value[:, None] if isinstance(value, np.ndarray) else value


def make_read_only[Value](value: Value) -> Value:
    """Return a read-only view of `value` if it is an array, and otherwise `value` itself."""
    if not isinstance(value, np.ndarray):
        return value
    view = value.view()
    view.setflags(write=False)
    return cast(Value, view)


def encode_one_hot(actions: Ints, action_count: int) -> Floats:
    """Return `actions` [B] as one-hot rows [B, `action_count`]."""
    return np.eye(action_count)[actions]
