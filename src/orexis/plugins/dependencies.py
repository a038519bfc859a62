"""Finds the files that user code depends on: the modules that it imports and the data it reads."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from orexis.plugins.paths import EXTERNAL_MODULES_DIRECTORY, is_library_path

_open_event_logs: list[list[tuple[Any, int]]] = []
"""The (path, flags) of each opened file, with one list for each active `record_read_files`."""


@contextmanager
def record_read_files() -> Iterator[set[Path]]:
    """Yield a set that receives, on exit, the user files that the block read and did not write."""
    _install_audit_hook()
    read_paths: set[Path] = set()
    events: list[tuple[Any, int]] = []
    _open_event_logs.append(events)
    try:
        yield read_paths
    finally:
        _open_event_logs.pop()
    written_paths = set()
    for file_name, flags in set(events):
        path = Path(os.fsdecode(file_name)).resolve()
        if flags & (os.O_WRONLY | os.O_RDWR):
            written_paths.add(path)
        elif path.is_file() and path.suffix != ".pyc" and not is_library_path(path):
            read_paths.add(path)
    read_paths -= written_paths


@cache
def _install_audit_hook() -> None:
    def log_open_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _open_event_logs and event == "open" and not isinstance(arguments[0], int):
            _open_event_logs[-1].append((arguments[0], arguments[2]))

    sys.addaudithook(log_open_event)


def find_imported_sources(path: Path, import_root: Path) -> dict[Path, Path]:
    """Return the user modules that the source file `path` imports, directly or indirectly.

    Modules are searched in `import_root`, which contains `path`, and then on `sys.path`. Each key
    is the path for a copy, relative to the copy of `import_root`, and each value is the absolute
    path. The result includes `path`.
    """
    other_roots = [Path(entry).resolve() for entry in sys.path if not is_library_path(entry)]
    roots = [import_root, import_root / EXTERNAL_MODULES_DIRECTORY, *other_roots]
    module_roots = {path.relative_to(import_root): import_root}
    pending_paths = list(module_roots)
    while pending_paths:
        importer_path = pending_paths.pop()
        source_path = module_roots[importer_path] / importer_path
        for module_parts in _list_imports(source_path, importer_path.parent.parts):
            for relative_path, root in _find_module_files(module_parts, roots):
                if relative_path not in module_roots:
                    module_roots[relative_path] = root
                    pending_paths.append(relative_path)
    sources = {}
    for relative_path, root in module_roots.items():
        prefix = "" if root == import_root else EXTERNAL_MODULES_DIRECTORY
        sources[Path(prefix, relative_path)] = root / relative_path
    return sources


def _list_imports(path: Path, package_parts: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    yield package_parts
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:  # an import statement that never runs may name such a file
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package_parts[: len(package_parts) + 1 - node.level] if node.level else ()
            module_parts = tuple(node.module.split(".")) if node.module else ()
            yield from ((*parent, *module_parts, alias.name) for alias in node.names)


def _find_module_files(
    module_parts: tuple[str, ...], roots: Sequence[Path]
) -> Iterator[tuple[Path, Path]]:
    """Yield the relative path and the root of a module's file, and of its parent packages."""
    for depth in range(1, len(module_parts) + 1):
        stem = Path(*module_parts[:depth])
        for relative_path in (stem / "__init__.py", stem.with_suffix(".py")):
            matches = [root for root in roots if (root / relative_path).is_file()]
            if matches and not is_library_path(matches[0] / relative_path):
                yield relative_path, matches[0]
