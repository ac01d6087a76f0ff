"""What is known of the imports that a process has made."""

from __future__ import annotations

import bisect
import enum
from typing import Any, NamedTuple

from ..origins import Origin
from .snapshots import Snapshot


class Load:
    """One run of a module's code. A set of loads is an integer, with the `bit` of each."""

    def __init__(self, name: str, origin: Origin, file: str | None, number: int) -> None:
        self.name = name
        self.origin = origin
        self.file = file
        self.bit = 1 << number
        self.parts: list[Part] = []
        self.imports: set[str] = set()
        self.reach = self.bit  # What it has imported, directly or not. Its code can use nothing else.
        self.inside = self.bit  # The loads that happened while it ran.
        self.outer = 0  # The loads that were under way when it began.
        self.looks_for: list[str] = []  # Names that it may look up in `sys.modules`.
        self.snapshot: Snapshot | None = None
        self.first_values: dict[str, bytes | None] = {}  # Of the variables that it has set, before it did.
        self.restored: set[str] = set()  # The variables that it has changed and put back.

    def note_assignment(self, variable: str, before: bytes | None, after: bytes | None) -> None:
        self.restored.discard(variable)
        if variable in self.first_values and self.first_values[variable] == after:
            self.restored.add(variable)
        self.first_values.setdefault(variable, before)


class Part:
    """The code of a module from one import up to the next. Parts are the units that can change places."""

    __slots__ = ("imported", "is_cycle", "next_import", "reach", "time")

    def __init__(self, time: int, reach: int) -> None:
        self.time = time  # How many parts began before it.
        self.reach = reach
        self.next_import: str | None = None
        self.imported: Load | None = None
        self.is_cycle = False  # Whether the module that it imports had not finished.


class Act(enum.Enum):
    """What a part did beyond its own module. Each comes with the value that is named here."""

    SET_VARIABLE = enum.auto()  # Its name, and the Load that set it.
    READ_VARIABLE = enum.auto()  # Its name, or None for all.
    CHANGED_FILTERS = enum.auto()  # The warning filters before and after.
    WARNED = enum.auto()
    CHANGED_PATH = enum.auto()  # The new folders of `sys.path`, or None if some are gone.
    ADDED_FINDER = enum.auto()  # The finder.
    PLANTED = enum.auto()  # A name that it added to `sys.modules`, or removed, by hand.
    LOADED = enum.auto()  # The Load, of which this is the first part.
    LOOKED_FOR = enum.auto()  # The name of a module that it asked for, and that no Load stands for.
    WROTE_FILE = enum.auto()  # Its path.


class Stretch(NamedTuple):
    """Parts that ran one after another, and that do so for a member alone too."""

    start: int
    end: int
    reach: tuple[int, int, int]  # What its code could use, by the Origin of that code.


class Record:
    """The loads and their parts, in the order in which they ran."""

    def __init__(self) -> None:
        self.loads: list[Load] = []
        self.by_name: dict[str, Load] = {}
        self.by_origin = [0, 0, 0]
        self.first_loads = 0  # Those from before the record began.
        self.time = -1
        self.acts: list[tuple[Act, Any]] = []
        self.times_of_acts: list[int] = []

    def add_load(self, name: str, origin: Origin, file: str | None) -> Load:
        load = Load(name, origin, file, len(self.loads))
        self.loads.append(load)
        self.by_name[name] = load
        self.by_origin[origin] |= load.bit
        return load

    def begin_part(self, load: Load) -> None:
        self.time += 1
        load.parts.append(Part(self.time, load.reach))
        for name in load.looks_for:
            self.note(Act.LOOKED_FOR, name)

    def note(self, act: Act, value: object = None) -> None:
        self.acts.append((act, value))
        self.times_of_acts.append(self.time)

    def acts_in(self, stretch: Stretch) -> dict[Act, list[Any]]:
        first = bisect.bisect_left(self.times_of_acts, stretch.start)
        last = bisect.bisect_left(self.times_of_acts, stretch.end)
        acts: dict[Act, list[Any]] = {act: [] for act in Act}
        for act, value in self.acts[first:last]:
            acts[act].append(value)
        return acts

    def loads_in(self, loads: int) -> list[Load]:
        return [self.loads[number] for number, bit in enumerate(reversed(f"{loads:b}")) if bit == "1"]
