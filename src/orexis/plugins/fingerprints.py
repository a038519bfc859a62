"""Digests of code that has no file of its own, such as a class from a notebook."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from orexis.plugins.paths import is_library_path

MAX_DESCRIPTION_LENGTH = 2**26


def compute_digest(content: str | bytes) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of `content`."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def compute_fingerprint(target: Any) -> str:
    """Return the digest of `target` that is part of a run's identity.

    It covers bytecode and plain values only. It names stored run directories, so it must not
    change; `compute_object_digest` covers what it omits. The text that it digests can double with
    each level of nesting, so for deeply nested code the result is that function's instead.
    """
    try:
        return compute_digest(_CodeDescriber().describe(target))
    except OverflowError, RecursionError:
        return compute_object_digest(target)


def compute_object_digest(target: Any) -> str:
    """Return a digest of `target`, with the objects and module attributes that its code reads."""
    return compute_digest(_ObjectDescriber().describe(target))


class _CodeDescriber:
    """Converts functions, classes and the plain values that they read to text."""

    def __init__(self) -> None:
        self.visited: dict[int, Any] = {}
        """By id. The reference prevents the reuse of a temporary object's id."""

    def describe(self, value: Any) -> str:
        text = self.describe_value(value)
        if len(text) > MAX_DESCRIPTION_LENGTH:
            raise OverflowError(f"The description has {len(text):,} characters.")
        return text

    def describe_value(self, value: Any) -> str:
        match value:
            case CodeType():
                return repr((value.co_code, value.co_names, self.describe(value.co_consts)))
            case tuple() | list():
                return repr([self.describe(item) for item in value])
            case set() | frozenset():
                return repr(sorted(self.describe(item) for item in value))
            case dict():
                return self.describe(list(value.items()))
            case np.ndarray() | np.generic():
                return repr(value.tolist())
            case str() | bytes() | int() | float() | None:
                return repr(value)
            case property():
                return self.describe(value.fget)
            case staticmethod() | classmethod():
                return self.describe(value.__func__)
        is_built_in = str(getattr(value, "__module__", "")).startswith("orexis.")
        if id(value) in self.visited or is_built_in:
            return ""
        self.visited[id(value)] = value
        return self.describe_object(value)

    def describe_object(self, value: Any) -> str:
        if isinstance(value, FunctionType):
            global_values = {
                name: value.__globals__.get(name) for name in list_code_names(value.__code__)
            }
            global_values.pop("__file__", None)  # a stored copy of the code is in another directory
            closure_values = dict(inspect.getclosurevars(value).nonlocals)
            return self.describe(
                [value.__code__, value.__defaults__, global_values, closure_values]
            )
        if isinstance(value, type):
            members = {
                name: member
                for name, member in vars(value).items()
                if callable(member) or not name.startswith("__")
            }
            members.pop("__annotate_func__", None)  # depends on line numbers and on caches
            return self.describe([members, value.__bases__])
        return ""


class _ObjectDescriber(_CodeDescriber):
    """Also follows keyword-only defaults, attributes of user modules, and arbitrary objects."""

    def describe(self, value: Any) -> str:
        return compute_digest(self.describe_value(value))

    def describe_object(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, FunctionType | type) and is_library_definition(value):
            return value.__qualname__
        if isinstance(value, FunctionType):
            omitted_values = [value.__kwdefaults__, _get_module_attributes(value)]
            return super().describe_object(value) + self.describe(omitted_values)
        if isinstance(value, type):
            return super().describe_object(value)
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return type(value).__name__  # its state advances whenever the code runs
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # locks, files and similar resources have no value to compare
            return type(value).__name__
        if isinstance(reduced, str):
            return reduced
        return self.describe(
            [list(part) if isinstance(part, Iterator) else part for part in reduced]
        )


def list_code_names(code: CodeType) -> list[str]:
    """Return the global and attribute names that `code` and its nested functions use."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += list_code_names(constant)
    return names


def is_library_definition(definition: FunctionType | type) -> bool:
    """Return whether `definition` is from the standard library, a package or Orexis."""
    module = sys.modules.get(definition.__module__)
    return module is not None and _is_library_module(module)


def _is_library_module(module: ModuleType) -> bool:
    if module.__name__ == "__main__":
        return False
    file_name = getattr(module, "__file__", None)
    return is_library_path(file_name) if file_name else module.__name__ in sys.stdlib_module_names


def _get_module_attributes(function: FunctionType) -> dict[str, Any]:
    """Return the attributes of user modules that `function` may read, such as `config.GAIN`."""
    names = list_code_names(function.__code__)
    pending_values = [function.__globals__.get(name) for name in names]
    pending_values += inspect.getclosurevars(function).nonlocals.values()
    attributes: dict[str, Any] = {}
    while pending_values:
        module = pending_values.pop()
        if not isinstance(module, ModuleType) or _is_library_module(module):
            continue
        for name in names:
            key = f"{module.__name__}.{name}"
            if name in vars(module) and key not in attributes:
                attributes[key] = vars(module)[name]
                pending_values.append(attributes[key])
    return attributes
