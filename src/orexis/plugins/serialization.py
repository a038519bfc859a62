"""Pickles tasks for workers, with the user's code inside them. Never used for storage."""

import io
import marshal
import sys
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

_IMPORT_SYSTEM_ATTRIBUTES = ("__builtins__", "__loader__", "__spec__")


def serialize_task(task: Any) -> bytes:
    """Return `task` as a pickle that a worker can load without the user's files."""
    buffer = io.BytesIO()
    _TaskPickler(buffer).dump(task)
    return buffer.getvalue()


class _TaskPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop the file name, which error messages show.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, ModuleType) and sys.modules.get(value.__name__) is not value:
            attributes = {
                name: attribute
                for name, attribute in vars(value).items()
                if name not in _IMPORT_SYSTEM_ATTRIBUTES
            }
            return ModuleType, (value.__name__,), attributes
        return super().reducer_override(value)
