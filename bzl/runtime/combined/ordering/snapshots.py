"""Finding out whether a module was changed after its own code had run."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from ..origins import Origin, namespace_of

MISSING = object()
HOLD_NO_SETTINGS = {str, int, float, bool, bytes, tuple, type(None), FunctionType, BuiltinFunctionType, ModuleType}

# These change in the ordinary course of importing. The trace follows the ones that matter by other means.
NOT_SETTINGS = {
    "absl.flags._helpers": {"disclaim_module_ids"},
    "copy": {"dispatch_table"},
    "copyreg": {"dispatch_table"},
    "gc": {"callbacks"},
    "os": {"environ", "environb"},
    "pickle": {"dispatch_table"},
    "posix": {"environ"},
    "sys": {"argv", "meta_path", "modules", "path"},
    "sysconfig": {"_CONFIG_VARS", "_CONFIG_VARS_INITIALIZED"},
    "tempfile": {"_name_sequence"},
    "threading": {"_active", "_active_limbo_lock", "_main_thread", "_shutdown_locks", "_shutdown_locks_lock"},
    "time": {"altzone", "daylight", "timezone", "tzname"},
    # typing_extensions replaces these two with versions that accept more.
    "typing": {"_check_generic", "_collect_parameters", "_collect_type_vars"},
    "warnings": {"filters"},
    "_warnings": {"filters"},
}


def contents_of(container: Any) -> dict[Any, object]:
    """A copy, made without any method of a subclass. The members of a list or a set are known by their identity."""
    if issubclass(type(container), dict):
        return dict.copy(container) if type(container) is dict else dict(dict.items(container))
    if type(container) in (list, set):
        return dict(zip(map(id, container), container))
    return dict(container)  # The namespace of a class.


def is_container(value: object) -> bool:
    return type(value) in (list, set) or issubclass(type(value), dict)


def containers_in(module: str, name: str, value: object) -> Iterator[tuple[object, bool]]:
    """The places within a global that may hold a setting, and whether each is private."""
    is_private = name.startswith("_")
    if is_container(value):
        yield value, is_private
    elif issubclass(type(value), type):
        if namespace_of(value).get("__module__") == module:
            yield namespace_of(value), is_private
    elif not issubclass(type(value), ModuleType) and str(type(value).__module__).startswith(module.partition(".")[0]):
        fields = namespace_of(value)
        yield fields, False
        for field, inner in list(fields.items()):
            if is_container(inner):
                yield inner, str(field).startswith("_")


def is_public(key: object) -> bool:
    return not (isinstance(key, str) and key.startswith("_"))


def is_same(one: Any, other: Any) -> bool:
    """Equal numbers and texts are the same setting, whether or not they are one object."""
    if one is other or type(one) is not type(other):
        return one is other
    if type(one) is tuple:
        return len(one) == len(other) and all(map(is_same, one, other))
    return type(one) in (str, bytes, int) and one == other


def is_default_folder(module: str, name: str, value: object) -> bool:
    """`tempfile` notes the folder for temporary files when it is first asked for it."""
    return (module, name) == ("tempfile", "tempdir") and is_same(value, os.environ.get("TMPDIR") or "/tmp")


class Snapshot:
    """A module's globals, and what the containers, classes and objects among them hold."""

    def __init__(self, name: str, origin: Origin) -> None:
        self.name = name
        self.module = sys.modules.get(name)
        self.globals = dict(namespace_of(self.module))
        self.containers: list[tuple[str, object, bool, dict[Any, object]]] = []
        for key, value in self.globals.items() if origin is not Origin.PROJECT else ():
            if type(value) not in HOLD_NO_SETTINGS and self.may_be_setting(key):
                for container, is_private in containers_in(name, key, value):
                    # Python's own private registries and absl's flags grow with nearly every import.
                    may_grow = is_private and (origin is Origin.STANDARD or type(value).__name__ == "FlagValues")
                    self.containers.append((key, container, may_grow, contents_of(container)))

    def may_be_setting(self, key: object) -> bool:
        if not isinstance(key, str) or key.startswith("__") or "cache" in key.lower():
            return False
        return key not in NOT_SETTINGS.get(self.name, ())

    def is_rebound(self, key: str) -> bool:
        """Whether a global is another object now. Submodules and lazy attributes appear by themselves."""
        now = namespace_of(self.module).get(key, MISSING)
        if key in self.globals:
            return not is_same(now, self.globals[key]) and not is_default_folder(self.name, key, now)
        is_submodule = now is sys.modules.get(f"{self.name}.{key}")
        return now is not MISSING and not is_submodule and "__getattr__" not in self.globals

    def changed_globals(self) -> set[str]:
        """The names of the globals that are another object now, or that hold something else."""
        if sys.modules.get(self.name) is not self.module:
            return {"__name__", *self.globals}
        now = namespace_of(self.module)
        changed = set()
        if len(now) != len(self.globals) or not all(map(operator.is_, now.values(), self.globals.values())):
            keys = [*self.globals, *filter(is_public, now.keys() - self.globals.keys())]
            changed = {key for key in keys if self.may_be_setting(key) and self.is_rebound(key)}
        for key, container, may_grow, before in self.containers:
            if has_changed(before, contents_of(container), may_grow):
                changed.add(key)
        return changed


def has_changed(before: dict[Any, object], after: dict[Any, object], may_grow: bool) -> bool:
    if len(before) == len(after) and all(map(operator.is_, before.values(), after.values())):
        return False
    if any(not is_same(after.get(key, MISSING), value) for key, value in before.items()):
        return True
    return not may_grow and any(map(is_public, after.keys() - before.keys()))
