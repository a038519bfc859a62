"""Finds the state of a user's class in its attributes. Built-in classes declare theirs."""

import dataclasses
import enum
import inspect
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from orexis.core.arrays import Array
from orexis.core.plain_data import NotPlainDataError, decode_plain_data, encode_plain_data
from orexis.core.state import State, Stateful, add_key_prefix, select_key_prefix
from orexis.core.transitions import Observation
from orexis.plugins.fingerprints import compute_digest, compute_object_digest, is_library_definition

ASSIGNED_ATTRIBUTES = ("spec", "owner", "rng", "doses", "interventions")
"""The attributes of a theory or model that Orexis assigns. They are not state."""


def read_attributes(instance: object) -> State:
    """Return each storable value below `instance`, keyed by its attribute path.

    A number or a numeric array is stored as an array, and other plain data as JSON bytes.
    """
    leaves = _collect_leaves(instance)
    return {key: leaf for key, leaf in leaves.items() if isinstance(leaf, np.ndarray)}


def write_attributes(instance: object, state: Mapping[str, Array]) -> None:
    """Assign `state`, a result of `read_attributes`, to `instance`, which has been set up."""
    _write_children(instance, "", state, _collect_assigned_ids(instance))


def compute_attribute_digests(instance: object) -> dict[str, str]:
    """Return a digest of each value below `instance`, including those that cannot be stored."""
    digests = {}
    for key, leaf in _collect_leaves(instance).items():
        if isinstance(leaf, np.ndarray):
            digests[key] = compute_digest(f"{leaf.dtype}{leaf.shape}".encode() + leaf.tobytes())
        else:
            digests[key] = compute_object_digest(leaf.value)
    return digests


def list_changed_keys(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Return the keys that differ between two results of `compute_attribute_digests`."""
    return [key for key in {**before, **after} if before.get(key) != after.get(key)]


def get_attributes(instance: object) -> dict[str, Any]:
    """Return the attributes of `instance`, whether they are in its `__dict__` or in slots."""
    state: Any = object.__getstate__(instance) or {}
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state


def has_own_attributes(value: Any) -> bool:
    """Return whether `value` is a record or an instance of a user's class."""
    if isinstance(value, type | enum.Enum | tuple | list | dict | set | deque | np.ndarray):
        return False
    is_record = isinstance(value, SimpleNamespace | Stateful) or dataclasses.is_dataclass(value)
    return is_record or not is_library_definition(type(value))


@dataclass(frozen=True)
class _UnstorableValue:
    value: Any


def _collect_assigned_ids(instance: object) -> set[int]:
    assigned = [getattr(instance, name) for name in ASSIGNED_ATTRIBUTES if hasattr(instance, name)]
    return {id(instance), *map(id, assigned)}


def _collect_leaves(instance: object) -> dict[str, Array | _UnstorableValue]:
    leaves: dict[str, Array | _UnstorableValue] = {}

    def visit_children(parent: Any, prefix: str, excluded_ids: set[int]) -> None:
        for name, value in (get_children(parent) or {}).items():
            key = f"{prefix}{name}"
            if id(value) in excluded_ids or inspect.isroutine(value):
                continue
            if isinstance(value, Stateful):
                leaves.update(add_key_prefix(key, value.get_state()))
            elif (array := _encode_leaf(value)) is not None:
                leaves[key] = array
            elif get_children(value) is None:
                leaves[key] = _UnstorableValue(value)
            else:
                visit_children(value, f"{key}.", excluded_ids | {id(value)})

    visit_children(instance, "", _collect_assigned_ids(instance))
    return leaves


def get_children(value: Any) -> dict[Any, Any] | None:
    """Return the items or attributes of `value`, or None if it is not a container or a record."""
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if isinstance(value, Observation):
        return value.to_arrays()
    return get_attributes(value) if has_own_attributes(value) else None


def _encode_leaf(value: Any) -> Array | None:
    if type(value) in (np.ndarray, bool, int, float, complex) or isinstance(value, np.generic):
        array = np.asarray(value)
        if array.dtype.kind in "biufc":
            return array
    try:
        return np.array(encode_plain_data(value))
    except NotPlainDataError, RecursionError:
        return None


def _decode_leaf(array: Array, template: Any) -> Any:
    if array.dtype.kind == "S":
        return decode_plain_data(array.item(), template)
    if isinstance(template, np.ndarray):
        is_same_layout = (template.shape, template.dtype) == (array.shape, array.dtype)
        if is_same_layout and template.base is not None and template.flags.writeable:
            template[...] = array  # a view stays connected to its base array
            return template
        return array.copy()
    if array.ndim:
        return array.copy()
    is_python_integer = array.dtype.kind in "bi" and not isinstance(template, np.generic)
    return array.item() if is_python_integer else array[()]


def _write_children(
    parent: Any, prefix: str, state: Mapping[str, Array], excluded_ids: set[int]
) -> Any:
    """Restore the children of `parent`. Returns `parent`, or its replacement if it is a tuple."""
    children = get_children(parent)
    if children is None:
        return parent
    if has_own_attributes(parent):  # a hook may have added attributes after setup
        names = (key.removeprefix(prefix) for key in state if key.startswith(prefix))
        children = dict.fromkeys(name for name in names if "." not in name) | children
    for name, value in list(children.items()):
        key = f"{prefix}{name}"
        if id(value) in excluded_ids:
            continue
        if isinstance(value, Stateful):
            value.set_state(select_key_prefix(key, state))
        elif key in state:
            children[name] = _decode_leaf(state[key], value)
        else:
            children[name] = _write_children(value, f"{key}.", state, excluded_ids | {id(value)})
    return replace_children(parent, children)


def replace_children(parent: Any, children: Mapping[Any, Any]) -> Any:
    """Assign the items or attributes `children`. Returns `parent`, or a new immutable one."""
    if isinstance(parent, Observation):
        return Observation.from_arrays(**children)
    if isinstance(parent, tuple):
        return getattr(parent, "_make", type(parent))(children.values())
    for name, value in children.items():
        if isinstance(parent, dict | list):
            parent[name] = value
        else:
            object.__setattr__(parent, name, value)
    return parent
