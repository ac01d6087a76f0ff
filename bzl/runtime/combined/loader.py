"""Imports the runtime from the texts in a combined test, and leaves no trace of that for a member to find."""

from __future__ import annotations

import gc
import marshal
import os
import sys

# Importing `typing` here would come before the modules that are loaded at the start are noted.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Any

PACKAGE = "bzlgen_runtime"


class Loader:
    """Finds the runtime's modules by names such as `forking.node`, in texts or in compiled code."""

    def __init__(self, modules: dict[str, str | CodeType]) -> None:
        self.modules = modules

    def code_of(self, name: str) -> CodeType:
        code = self.modules[name]
        if isinstance(code, str):
            # Coverage and debuggers pass over a file whose name is in angle brackets.
            code = self.modules[name] = compile(code, f"<bzlgen {name}>", "exec", dont_inherit=True)
        return code

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != PACKAGE:
            return None
        make_spec: Any = type(sys.__spec__)
        spec: ModuleSpec = make_spec(name, self, is_package=inner not in self.modules)
        return spec

    def create_module(self, _spec: ModuleSpec) -> None:
        """Python's usual module object will do."""

    def exec_module(self, module: ModuleType) -> None:
        inner = module.__name__.partition(".")[2]
        if inner in self.modules:
            exec(self.code_of(inner), vars(module))  # noqa: S102

    def load(self, name: str) -> Any:
        """Imports a module of the runtime. No file of the project can stand in for the standard library here."""
        path = list(sys.path)
        standard = os.path.dirname(os.__file__)
        sys.path.sort(key=lambda folder: not folder.startswith(standard) or "site-packages" in folder)
        sys.meta_path.insert(0, self)
        # Nothing that is made here is garbage, so looking for any would only take time.
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            return __import__(f"{PACKAGE}.{name}", fromlist=["*"])
        finally:
            gc.set_threshold(*thresholds)
            sys.meta_path.remove(self)
            sys.path[:] = path
            forget([loaded for loaded in sys.modules if loaded.partition(".")[0] == PACKAGE])

    def save_for_workers(self, file: str) -> None:
        code = {name: self.code_of(name) for name in self.modules if not name.startswith("supervisor.")}
        with open(file, "wb") as output:
            marshal.dump(code, output)


def forget(names: list[str]) -> None:
    """Makes it look as if these modules had never been imported. Those who hold them can still use them."""
    for name in names:
        module = sys.modules.pop(name)
        parent, _, last = name.rpartition(".")
        if parent in sys.modules and parent not in names and getattr(sys.modules[parent], last, None) is module:
            delattr(sys.modules[parent], last)


def script_that_calls(saved_code: str, function: str, *arguments: object) -> str:
    """Python code for another interpreter, which calls a function of `worker`."""
    return (
        f"import marshal\nwith open({saved_code!a}, 'rb') as file: code = marshal.load(file)\n"
        f"loader = {{}}\nexec(code['loader'], loader)\nloader['load_worker'](code).{function}(*{arguments!a})"
    )


def load_worker(code: dict[str, str | CodeType]) -> Any:
    """A member that uses `unittest.mock` without importing it fails alone, so it must not find our imports."""
    before = set(sys.modules)
    worker = Loader(code).load("worker")
    # A built-in module such as `atexit` would be made anew, without what the worker has put in it.
    forget([name for name in sys.modules if name not in before and name not in sys.builtin_module_names])
    return worker


def start(namespace: dict[str, Any]) -> None:
    """The last line of a combined test calls this with its globals."""
    first_modules = list(sys.modules)
    loader = Loader(dict(namespace["SOURCES"]))
    entry = "supervisor.main" if namespace["__name__"] == "__main__" else "supervisor.imported"
    loader.load(entry).start(namespace, loader, first_modules)
