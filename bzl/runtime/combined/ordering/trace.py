"""Watching imports as they run, to fill in the record."""

from __future__ import annotations

import _thread
import builtins
import contextlib
import os
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from ..import_hook import IMPORTLIB, part_of_importlib
from ..origins import Origin, namespace_of, origin_of
from ..patching import listening, patched
from .process_state import ProcessState, interpreter_settings
from .record import Act, Load, Record
from .snapshots import Snapshot


def names_in(code: CodeType, is_nested: bool) -> list[str]:
    """The texts in code that mentions `modules`, as `"torch" in sys.modules` does. No hook can see such a look."""
    names = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and is_nested:
            names += names_in(constant, is_nested)
        elif isinstance(constant, str) and "modules" in code.co_names:
            names.append(constant)
        elif isinstance(constant, (tuple, frozenset)) and "modules" in code.co_names:
            # The names in `from a import b, c` are such a tuple too.
            is_of_import = set(code.co_names).issuperset(constant)
            names += [] if is_of_import else [it for it in constant if isinstance(it, str)]
    return names


class Trace:
    """Makes imports, and records which module imported which, and what each part of it did to the process."""

    def __init__(self) -> None:
        self.record = Record()
        self.settings = interpreter_settings()
        self.state = ProcessState(self.record)
        self.steps: dict[tuple[str, str], Load] = {}  # What stood for the importing file, by module and name.
        self.running: list[Load] = []
        self.running_loads = 0
        self.awaiting_package: dict[Load, list[Load]] = {}
        self.thread: int | None = None
        for name, module in list(sys.modules.items()):
            file = namespace_of(module).get("__file__")
            load = self.record.add_load(name, origin_of(file if isinstance(file, str) else None), None)
            load.snapshot = Snapshot(name, min(load.origin, Origin.LIBRARY)) if name != "__main__" else None
            self.record.first_loads |= load.bit

    def make_import(self, module: str, name: str) -> None:
        """`import module`, or `from module import name`."""
        step = self.record.add_load(f"import {module} {name}", Origin.STANDARD, None)
        self.steps[module, name] = step
        with self.watching(), self.loading(step):
            builtins.__import__(module, fromlist=[name] if name else [])

    def is_watching(self) -> bool:
        return self.thread == _thread.get_ident()

    def note(self, act: Act, value: object = None) -> None:
        if self.is_watching():
            self.record.note(act, value)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        environment: Any = type(os.environ)
        import_statement = builtins.__import__
        import_by_name = IMPORTLIB._gcd_import
        load_module = IMPORTLIB._load_unlocked
        get_variable = environment.__getitem__
        list_variables = environment.__iter__

        @part_of_importlib
        def on_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if not self.is_watching():
                return import_statement(name, globals, locals, fromlist, level)
            absolute = absolute_name(name, globals and globals.get("__package__"), level)
            if name == "sys":
                self.note_looks(sys._getframe(1))
            self.note_loaded(absolute, fromlist)
            try:
                return import_statement(name, globals, locals, fromlist, level)
            finally:
                self.note_loaded(absolute, fromlist, is_final=True)

        @part_of_importlib
        def on_import_by_name(name: str, package: str | None = None, level: int = 0) -> Any:
            if not self.is_watching():
                return import_by_name(name, package, level)
            absolute = absolute_name(name, package, level)
            self.note_loaded(absolute, ())
            try:
                return import_by_name(name, package, level)
            finally:
                self.note_loaded(absolute, (), is_final=True)

        @part_of_importlib
        def on_load(spec: Any) -> Any:
            if not self.is_watching():
                return load_module(spec)
            self.state.poll()
            with self.loading(self.record.add_load(spec.name, origin_of(spec.origin), spec.origin)):
                return load_module(spec)

        def on_get(variables: Any, name: Any) -> Any:
            self.note(Act.READ_VARIABLE, os.fsdecode(name) if isinstance(name, bytes) else name)
            return get_variable(variables, name)

        def on_list(variables: Any) -> Any:
            self.note(Act.READ_VARIABLE, None)
            return list_variables(variables)

        def on_set(event: str, values: Any) -> None:
            if self.is_watching():
                name = os.fsdecode(values[0])
                # The event comes before `os.environ` changes.
                before = os.environ._data.get(values[0])  # type: ignore[attr-defined]
                self.running[-1].note_assignment(name, before, values[1] if event == "os.putenv" else None)
                self.record.note(Act.SET_VARIABLE, (name, self.running[-1]))

        with contextlib.ExitStack() as hooks:
            hooks.enter_context(patched(builtins, "__import__", on_import))
            hooks.enter_context(patched(IMPORTLIB, "_gcd_import", on_import_by_name))
            hooks.enter_context(patched(IMPORTLIB, "_load_unlocked", on_load))
            hooks.enter_context(patched(environment, "__getitem__", on_get))
            hooks.enter_context(patched(environment, "__iter__", on_list))
            hooks.enter_context(listening({"os.putenv": on_set, "os.unsetenv": on_set}))
            hooks.enter_context(self.state.watching())
            self.thread = _thread.get_ident()
            try:
                yield
            finally:
                self.thread = None

    @contextlib.contextmanager
    def loading(self, load: Load) -> Iterator[None]:
        if self.running:
            self.end_part(load.name, load)
        load.outer = self.running_loads
        self.running.append(load)
        self.running_loads |= load.bit
        self.record.begin_part(load)
        self.record.note(Act.LOADED, load)
        try:
            yield
        finally:
            self.state.poll()
            self.running.pop()
            self.running_loads &= ~load.bit
            self.take_snapshots(load)
            if self.running:
                self.running[-1].inside |= load.inside
                self.resume(load)

    def take_snapshots(self, load: Load) -> None:
        """Nobody can import a module without its package, so what the package does to it is no change."""
        package = next((it for it in self.running if load.name.startswith(f"{it.name}.")), None)
        finished = [load, *self.awaiting_package.pop(load, [])]
        if package is not None:
            self.awaiting_package.setdefault(package, []).extend(finished)
            return
        for it in finished:
            if it.name in sys.modules:
                it.snapshot = Snapshot(it.name, it.origin)

    def note_loaded(self, module: str, names: Any, is_final: bool = False) -> None:
        """Records the import of those modules of a statement that need no loading, up to the first that does."""
        importer = self.running[-1]
        if module not in importer.imports:
            parent = module.rpartition(".")[0]
            if parent:
                self.note_loaded(parent, (), is_final)
            if module not in sys.modules and not is_final:
                return
            self.note_import(module)
        for name in names or ():
            submodule = f"{module}.{name}"
            if submodule in sys.modules and submodule not in importer.imports:
                self.note_import(submodule)

    def note_import(self, module: str) -> None:
        load = self.record.by_name.get(module) if module in sys.modules else None
        if load is None:
            self.record.note(Act.LOOKED_FOR, module)
        self.state.poll()
        self.end_part(module, load)
        self.resume(load)

    def end_part(self, next_import: str, imported: Load | None) -> None:
        importer = self.running[-1]
        importer.imports.add(next_import)
        part = importer.parts[-1]
        part.next_import = next_import
        part.imported = imported
        part.is_cycle = imported is not None and bool(imported.bit & self.running_loads)

    def resume(self, imported: Load | None) -> None:
        importer = self.running[-1]
        if imported is not None:
            importer.reach |= imported.reach
        self.record.begin_part(importer)

    def note_looks(self, frame: FrameType) -> None:
        importer = self.running[-1]
        if importer.origin is Origin.STANDARD:
            return
        for name in names_in(frame.f_code, is_nested=importer.origin is Origin.PROJECT):
            importer.looks_for.append(name)
            if name in self.record.by_name:
                importer.reach |= self.record.by_name[name].bit


def absolute_name(name: str, package: str | None, level: int) -> str:
    if not level:
        return name
    base = (package or "").rsplit(".", level - 1)[0]
    return f"{base}.{name}" if name else base
