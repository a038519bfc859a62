"""Resolves a name to a definition. Agents, learners, worlds and paradigms each have a registry."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from orexis.errors import make_unknown_name_error
from orexis.plugins.loader import PluginLoader
from orexis.plugins.plugin import Plugin
from orexis.plugins.user_errors import wrap_user_errors


@dataclass(frozen=True)
class Definition:
    """A resolved registry entry."""

    reference: str
    """The name or code reference that a stored study file uses."""
    target: Any
    plugin: Plugin | None
    """None for a built-in definition."""


@dataclass(frozen=True)
class Registry:
    """Accepts a built-in or entry point name, `file.py:Name`, `module:Name`, or an object."""

    kind: str
    """The noun for an entry in error messages."""
    entry_point_group: str
    built_ins: Mapping[str, str]
    """The `module:Name` of each built-in entry. A module is imported when its entry is used."""

    def list_names(self) -> list[str]:
        """Return the built-in names, followed by those of installed entry points."""
        return [*self.built_ins, *self._find_entry_points()]

    def resolve_definition(self, source: Any, loader: PluginLoader | None = None) -> Definition:
        """Return the definition for `source`. `loader` loads it if it is user code."""
        loader = loader or PluginLoader()
        if not isinstance(source, str) or ":" in source:
            plugin = loader.load_plugin(source)
            return Definition(plugin.reference, plugin.target, plugin)
        name = source.strip().casefold()
        if name in self.built_ins:
            return Definition(name, pkgutil.resolve_name(self.built_ins[name]), None)
        entry_points = self._find_entry_points()
        if name not in entry_points:
            raise make_unknown_name_error(self.kind, source, self.list_names())
        with wrap_user_errors(f"Cannot load the {self.kind} {name!r}"):
            target = entry_points[name].load()
        return Definition(name, target, loader.load_object(target))

    def _find_entry_points(self) -> dict[str, metadata.EntryPoint]:
        entry_points = metadata.entry_points(group=self.entry_point_group)
        by_name = {entry_point.name.casefold(): entry_point for entry_point in entry_points}
        return {name: entry for name, entry in by_name.items() if name not in self.built_ins}
