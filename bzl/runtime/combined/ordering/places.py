"""Finding the module that an import would load, without loading it."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from ..import_hook import IMPORTLIB
from ..origins import Origin, namespace_of, origin_of
from .heads import Head, Import, read_head

PathFinder: Any = sys.modules["_frozen_importlib_external"].PathFinder


class Place(NamedTuple):
    """Where a module is."""

    module: str
    file: str | None  # A namespace package has none.
    folders: list[str] | None  # Only a package has these.
    is_ready: bool  # Its package is loaded, so importing it would begin with its own code.

    @property
    def origin(self) -> Origin:
        # A namespace package has no code itself, but importing it opens the way to what is in its folders.
        return max(map(origin_of, [self.file] if self.file else self.folders or ()), default=Origin.PROJECT)

    def head(self) -> Head:
        if self.file is None:
            return Head([], None)
        if not self.file.endswith(".py"):
            return Head([], 1)
        return read_head(self.file, self.module if self.folders is not None else self.module.rpartition(".")[0])


def is_made(entry: Import) -> bool:
    """Whether making the import again would run no code."""
    if entry.module not in sys.modules:
        return False
    namespace: Any = namespace_of(sys.modules[entry.module])
    if entry.name == "*":
        return all(name in namespace for name in namespace.get("__all__", ()))
    return not entry.name or entry.name in namespace or entry.dotted in sys.modules


class Places:
    """Looks for modules as Python would, also inside the packages that it has found and that are not loaded."""

    def __init__(self) -> None:
        self.found: dict[str, Place] = {}

    def find(self, module: str) -> Place | None:
        parent, _, last = module.rpartition(".")
        is_ready = not parent or parent in sys.modules
        if is_ready:
            folders = namespace_of(sys.modules[parent]).get("__path__") if parent else None
        else:
            folders = self.found[parent].folders if parent in self.found else None
        if parent and folders is None:
            return None
        try:
            spec = IMPORTLIB._find_spec(module, folders) if is_ready else PathFinder.find_spec(last, folders)
        except Exception:  # noqa: BLE001
            return None  # A finder refuses the module, which the member will learn for itself.
        if spec is None:
            return None
        inner = spec.submodule_search_locations
        self.found[module] = Place(module, spec.origin, None if inner is None else list(inner), is_ready)
        return self.found[module]
