"""Deciding whether code that changed places could tell."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from ..native_code import is_named_in, loaded_native_files
from ..origins import Origin
from ..patching import patched
from .places import PathFinder
from .process_state import interpreter_settings
from .record import Act, Load, Stretch
from .trace import Trace

SYSTEM_FOLDERS = ("/lib", "/usr/lib", "/usr/local/cuda", "/opt/rocm")


class Conflicts:
    """Compares the order in which the code ran with that in which a member alone would run it."""

    def __init__(self, trace: Trace) -> None:
        self.record = trace.record
        now = interpreter_settings()
        self.changed_settings = [name for name, value in trace.settings.items() if now[name] != value]
        self.acts_in = functools.lru_cache(maxsize=None)(self.record.acts_in)
        self.changes_to = functools.lru_cache(maxsize=None)(changes_to)

    def first_in(self, own_order: list[Stretch]) -> str | None:
        """Says why the order mattered, if it may have."""
        for at, stretch in enumerate(own_order):
            # These ran before it, although alone they would run after it.
            overtakers = [other for other in own_order[at + 1 :] if other.start < stretch.start]
            if not is_custom(stretch):
                overtakers = list(filter(is_custom, overtakers))
            if overtakers:
                for reason in self.between(stretch, overtakers):
                    return reason
        return None

    def between(self, late: Stretch, early: list[Stretch]) -> Iterator[str]:
        late_acts = self.acts_in(late)
        early_acts = {act: [value for it in early for value in self.acts_in(it)[act]] for act in Act}
        yield from through_process(late_acts, early_acts)
        yield from through_process(early_acts, late_acts)
        early_reach = [functools.reduce(int.__or__, (it.reach[origin] for it in early)) for origin in Origin]
        yield from self.through_modules(list(late.reach), early_reach)
        yield from self.through_standard_library(late, early_acts, early_reach[Origin.STANDARD])
        for stretch in early:
            yield from self.through_standard_library(stretch, late_acts, late.reach[Origin.STANDARD])
        if is_custom(late) and any(map(is_custom, early)):
            yield from (f"an import changes {setting}" for setting in self.changed_settings)
            yield from (f"an import writes {file}" for file in late_acts[Act.WROTE_FILE] + early_acts[Act.WROTE_FILE])

    def through_modules(self, one: list[int], other: list[int]) -> Iterator[str]:
        """Two pieces of code can affect each other through a module that both of them import."""
        by_origin = self.record.by_origin
        common = (one[Origin.LIBRARY] | one[Origin.PROJECT]) & (other[Origin.LIBRARY] | other[Origin.PROJECT])
        # No snapshot sees all that the project's code could keep, or could ask a library to keep.
        by_project = (one[Origin.PROJECT] | other[Origin.PROJECT]) & by_origin[Origin.LIBRARY]
        for load in self.record.loads_in(common):
            if self.changes_to(load):
                yield f"an import changes {load.name}.{min(self.changes_to(load))}"
            elif load.bit & by_project or (load.origin is Origin.PROJECT and has_state(load)):
                yield f"imports that would change places both use {load.name}"

    def through_standard_library(self, writer: Stretch, reader: dict[Act, list[Any]], reach: int) -> Iterator[str]:
        """A standard module keeps what it takes from another, as in `from time import monotonic`."""
        for load in self.record.loads_in((writer.reach[Origin.LIBRARY] | writer.reach[Origin.PROJECT]) & reach):
            for name in self.changes_to(load):
                for user in reader[Act.LOADED]:
                    if user.origin is Origin.STANDARD and user.reach & load.bit and holds(user, load, name):
                        yield f"an import changes {load.name}.{name}, which {user.name} uses"


def is_custom(stretch: Stretch) -> bool:
    """Whether it holds code from outside the standard library, whose own modules can be imported in any order."""
    return bool(stretch.reach[Origin.LIBRARY] or stretch.reach[Origin.PROJECT])


def changes_to(load: Load) -> set[str]:
    return load.snapshot.changed_globals() if load.snapshot else set()


def has_state(load: Load) -> bool:
    """An empty `__init__.py` has none."""
    return load.snapshot is None or any(not name.startswith("__") for name in load.snapshot.globals)


def holds(user: Load, owner: Load, name: str) -> bool:
    """Whether a module has kept the old or the new value of another's global."""
    if user is owner or user.snapshot is None or owner.snapshot is None:
        return False
    values = [owner.snapshot.globals.get(name), getattr(sys.modules.get(owner.name), name, None)]
    kept = [*user.snapshot.globals.values(), *(it for *_, inner in user.snapshot.containers for it in inner.values())]
    return any(value is it for value in values if value is not None for it in kept)


def through_process(writer: dict[Act, list[Any]], reader: dict[Act, list[Any]]) -> Iterator[str]:
    """The ways in which one side changed the process, and the other may have depended on that."""
    for variable, setter in writer[Act.SET_VARIABLE]:
        used = {*reader[Act.READ_VARIABLE], *(name for name, _ in reader[Act.SET_VARIABLE])}
        # A module that puts a variable back, as NumPy does, has shown it only to those that it imports.
        loads = [load for load in reader[Act.LOADED] if variable not in setter.restored or load.bit & setter.reach]
        if variable in used or None in used or any(is_named_in(variable, file) for file in native_files(loads)):
            yield f"an import sets the variable {variable}"
    for change in writer[Act.CHANGED_FILTERS]:
        has_errors = any(entry[0] == "error" for filters in change for entry in filters)
        rivals = [entry for other in reader[Act.CHANGED_FILTERS] for entry in added_filters(other)]
        is_contested = any(do_compete(entry, rival) for entry in added_filters(change) for rival in rivals)
        if is_contested or (has_errors and reader[Act.WARNED]):
            yield "an import changes the warning filters"
    sought = [load.name for load in reader[Act.LOADED]] + reader[Act.LOOKED_FOR]
    for name in [*writer[Act.PLANTED], *(load.name for load in writer[Act.LOADED])]:
        if name in reader[Act.LOOKED_FOR] and name in sys.modules:
            yield f"an import looks for {name} in sys.modules"
    for name in writer[Act.PLANTED]:
        if name in sought:
            yield f"an import changes sys.modules[{name!r}]"
    for folders in writer[Act.CHANGED_PATH]:
        for name in sought:
            if name.isidentifier() and (folders is None or PathFinder.find_spec(name, folders)):
                yield f"an import changes where {name} is looked for"
    for finder in writer[Act.ADDED_FINDER]:
        yield from (f"an import adds a finder for {name}" for name in found_by(finder, sought))


def added_filters(change: tuple[list[Any], list[Any]]) -> list[Any]:
    before, after = change
    return [entry for entry in after if entry not in before]


def do_compete(one: tuple[Any, ...], other: tuple[Any, ...]) -> bool:
    """Whether it matters which of two warning filters comes first."""
    action, message, category, module, _ = one
    other_action, other_message, other_category, other_module, _ = other
    if action == other_action or not (issubclass(category, other_category) or issubclass(other_category, category)):
        return False
    are_both_specific = (message or module or category is not Warning) and (other_message or other_module)
    return "error" in (action, other_action) or not (are_both_specific or (message and other_category is not Warning))


def found_by(finder: Any, names: list[str]) -> list[str]:
    """A finder is asked only for modules that are not loaded, and absl's would take any other for a reload."""
    hidden = set(names)
    with patched(sys, "modules", {name: it for name, it in sys.modules.items() if name not in hidden}):
        return [name for name in names if is_found_by(finder, name)]


def is_found_by(finder: Any, name: str) -> bool:
    try:
        return name.replace(".", "_").isidentifier() and finder.find_spec(name, None) is not None
    except Exception:  # noqa: BLE001
        return True


def native_files(loads: list[Load]) -> list[str]:
    """The native code that these modules brought in."""
    prefixes: set[str] = set()
    for load in loads:
        if load.file and load.file.endswith(".so"):
            file = os.path.realpath(load.file)
            # A package's own libraries are in its folder, or in one such as `numpy.libs` beside it.
            prefixes.add(file.rsplit(os.sep, load.name.count("."))[0])
            prefixes.update(() if load.origin is Origin.STANDARD else SYSTEM_FOLDERS)
    if not prefixes:
        return []
    return [file for file in loaded_native_files() if file.startswith(tuple(prefixes))]
