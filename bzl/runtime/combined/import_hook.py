"""Adapting a library that a member may or may not import."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, Callable, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
IMPORTLIB: Any = sys.modules["_frozen_importlib"]


def part_of_importlib(function: Function) -> Function:
    """A warning about an import is blamed on the first frame whose file is not named like importlib's."""
    function.__code__ = function.__code__.replace(co_filename="<bzlgen importlib._bootstrap>")
    return function


class AfterImport:
    """A finder that calls an action as soon as a module has been imported."""

    def __init__(self) -> None:
        self.actions: dict[str, Callable[[Any], None]] = {}
        self.is_searching = False

    def add(self, module: str, action: Callable[[Any], None]) -> None:
        if module in sys.modules:
            action(sys.modules[module])
            return
        self.actions[module] = action
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in self.actions or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = IMPORTLIB._find_spec(name, path, target)
        finally:
            self.is_searching = False
        if spec is not None and spec.loader is not None:
            spec.loader = LoaderWithAction(spec.loader, self)
        return spec


class LoaderWithAction:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any, hook: AfterImport) -> None:
        self.loader = loader
        self.hook = hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    @part_of_importlib
    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        module.__loader__ = spec.loader = self.loader
        self.loader.exec_module(module)
        if spec.name in self.hook.actions:
            self.hook.actions.pop(spec.name)(module)


after_import = AfterImport().add
