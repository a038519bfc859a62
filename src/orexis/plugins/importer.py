"""Imports user modules from one directory, from their current source and without bytecode."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from orexis.plugins.paths import EXTERNAL_MODULES_DIRECTORY, is_library_path

_detached_modules: dict[str, ModuleType] = {}
"""The latest user module of each name that was removed from `sys.modules` after its import."""


@contextmanager
def import_from_directory(directory: Path) -> Iterator[dict[str, ModuleType]]:
    """Make the modules in `directory` importable for the duration of the block.

    They are executed again even if they were imported before, so that an edit takes effect. On
    exit they move from `sys.modules` to the yielded dict. `serialize_task` sends such modules to
    workers by value, and two studies may each have a module of the same name.
    """
    roots = [root for root in (directory, directory / EXTERNAL_MODULES_DIRECTORY) if root.is_dir()]
    shadowed_modules = _pop_modules(roots)
    imported_modules: dict[str, ModuleType] = {}
    finder = _SourceOnlyFinder()
    importlib.invalidate_caches()
    sys.path[:0] = map(str, roots)
    sys.meta_path.insert(0, finder)
    try:
        yield imported_modules
    finally:
        sys.meta_path.remove(finder)
        for root in roots:
            sys.path.remove(str(root))
        imported_modules.update(_pop_modules(roots))
        _detached_modules.update(imported_modules)
        sys.modules.update(shadowed_modules)


def get_defining_module(user_class: type) -> ModuleType | None:
    """Return the module that defines `user_class`, even if it is no longer in `sys.modules`."""
    module = _detached_modules.get(user_class.__module__)
    if getattr(module, user_class.__name__, None) is user_class:
        return module
    return sys.modules.get(user_class.__module__, module)


def _pop_modules(roots: Sequence[Path]) -> dict[str, ModuleType]:
    """Remove the user modules whose top-level name resolves in `roots` from `sys.modules`."""
    entry_names = {path.name.removesuffix(".py") for root in roots for path in root.iterdir()}
    entry_names -= {"__main__", "orexis"}
    names = [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in entry_names and _is_user_module(module)
    ]
    return {name: sys.modules.pop(name) for name in names}


def _is_user_module(module: ModuleType) -> bool:
    if file_name := getattr(module, "__file__", None):
        return file_name.endswith(".py") and not is_library_path(file_name)
    namespace_directories = list(getattr(module, "__path__", ()))
    return bool(namespace_directories) and not any(map(is_library_path, namespace_directories))


class _SourceOnlyLoader(SourceFileLoader):
    """Neither reads nor writes bytecode, whose timestamp misses an edit within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _SourceOnlyFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        if is_library_path(spec.loader.path):
            return None
        spec.loader = _SourceOnlyLoader(name, spec.loader.path)
        return spec
