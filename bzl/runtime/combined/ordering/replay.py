"""Working out from the record in which order a member alone would have run the same code."""

from __future__ import annotations

import sys

from ..origins import Origin
from .heads import Head, Import
from .places import Place, Places, is_made
from .record import Act, Load, Part, Stretch
from .trace import Trace


class OrderMatters(Exception):
    """The member cannot run in this process. The text says why."""


class Replay:
    """Follows a member's imports until it has met every module that was shared.

    A library that it meets on the way, and that is not loaded, was overtaken. It is imported now, and watched.
    """

    def __init__(self, trace: Trace, imports_project: bool) -> None:
        self.trace = trace
        self.record = trace.record
        self.imports_project = imports_project  # Whether the project's modules may have been overtaken too.
        self.shared = (1 << len(self.record.loads)) - 1
        self.visited = self.record.first_loads
        for step in trace.steps.values():
            self.visited |= step.bit
        self.running = 0
        self.places = Places()
        self.stretches: list[Stretch] = []

    def run(self, imports: list[Import]) -> list[Stretch]:
        self.follow_imports(imports)
        foreign = self.record.loads_in(self.shared & ~self.visited)
        if foreign:
            raise OrderMatters(f"alone it does not import {foreign[0].name} at that point")
        return self.stretches

    def is_finished(self) -> bool:
        return not self.shared & ~self.visited

    def follow_imports(self, imports: list[Import]) -> None:
        for entry in imports:
            if self.is_finished():
                return
            if not is_made(entry) and entry[:2] not in self.trace.steps:
                self.catch_up(entry)
            load = self.record.by_name.get(entry.dotted)
            if load is not None:
                self.visit_from_head(load)
            for part in self.trace.steps[entry[:2]].parts if entry[:2] in self.trace.steps else ():
                if part.imported is not None:
                    self.visit(part.imported)
            self.bind(entry)

    def catch_up(self, entry: Import) -> None:
        if entry.dotted in self.places.found:
            return
        place = self.places.find(entry.dotted)
        if place is not None and (place.origin is Origin.PROJECT or not place.is_ready):
            head = place.head()
            self.follow_imports(head.imports)
            if head.end is None or self.is_finished():
                return
            if not self.imports_project:
                raise OrderMatters(f"it runs the code of {place.module} first")
        elif place is None and (entry.module not in sys.modules or not entry.name):
            return
        try:
            self.trace.make_import(entry.module, entry.name)
        except BaseException as error:
            if not (entry.is_optional and isinstance(error, ImportError)):
                raise OrderMatters(f"importing {entry.dotted} late raises {type(error).__name__}") from error

    def bind(self, entry: Import) -> None:
        """The importing file takes a module, or a name from it, and keeps what it got at this point."""
        owner = self.record.by_name.get(entry.module)
        is_planted = entry.module in sys.modules and owner is None
        snapshot = owner and owner.snapshot
        is_replaced = snapshot and (snapshot.module is not sys.modules.get(entry.module))
        names = list(snapshot.globals) if snapshot and entry.name == "*" else filter(None, [entry.name])
        if is_planted or is_replaced or (snapshot and any(map(snapshot.is_rebound, names))):
            # The file will really do so after all that is recorded.
            self.record.time += 1
            self.record.note(Act.LOOKED_FOR, entry.module)
            reach = owner.bit if owner else 0
            self.stretches.append(Stretch(self.record.time, self.record.time + 1, (0, 0, reach)))

    def visit_from_head(self, load: Load) -> None:
        """Some of the imports at the top of the module may have been made before it, since no code lies between."""
        if load.origin is not Origin.PROJECT or self.visited & load.bit or self.is_in_one_piece(load):
            self.visit(load)
            return
        is_package = (load.file or "").endswith("__init__.py")
        head: Head = Place(load.name, load.file, [] if is_package else None, is_ready=True).head()
        self.visited |= load.bit
        self.running |= load.bit
        self.follow_imports(head.imports)
        at_top = {entry.dotted for entry in head.imports}
        has_code = False
        for part in load.parts:
            has_code = has_code or (part.next_import not in at_top and head.end is not None)
            if has_code:
                self.add(load.origin, part.time, part.time + 1, part.reach)
            self.follow_part(load, part)
        self.running &= ~load.bit

    def is_in_one_piece(self, load: Load) -> bool:
        """Whether the member alone would load just the same modules within this one, in the same circumstances."""
        return load.reach & ~self.visited == load.inside and not (self.running ^ load.outer) & load.reach

    def visit(self, load: Load) -> None:
        if self.visited & load.bit:
            return
        if self.is_in_one_piece(load):
            origin = max(origin for origin in Origin if load.inside & self.record.by_origin[origin])
            self.add(origin, load.parts[0].time, load.parts[-1].time + 1, load.reach)
            self.visited |= load.inside
            return
        self.visited |= load.bit
        self.running |= load.bit
        for part in load.parts:
            self.add(load.origin, part.time, part.time + 1, part.reach)
            self.follow_part(load, part)
        self.running &= ~load.bit

    def follow_part(self, load: Load, part: Part) -> None:
        imported = part.imported
        if imported is None:
            return
        if part.is_cycle != bool(self.running & imported.bit) and imported.origin is not Origin.STANDARD:
            raise OrderMatters(f"it enters the cycle of {load.name} and {imported.name} at another point")
        if not self.visited & imported.bit:
            self.visit_from_head(imported)

    def add(self, origin: Origin, start: int, end: int, reach: int) -> None:
        reaches = [0, 0, 0]
        if self.stretches and self.stretches[-1].end == start:
            start, _, earlier = self.stretches.pop()
            reaches = list(earlier)
        reaches[origin] |= reach
        self.stretches.append(Stretch(start, end, (reaches[0], reaches[1], reaches[2])))
