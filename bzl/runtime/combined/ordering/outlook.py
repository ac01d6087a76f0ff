"""Which imports could be made next on a member's behalf."""

from __future__ import annotations

import os
import sys
from collections.abc import Container

from ..messages import Leeway, Step
from ..origins import Origin, namespace_of, origin_of
from .heads import Head, Import
from .places import Place, Places, is_made


def may_come_late(origin: Origin, leeway: Leeway) -> bool:
    """The project's own code never may."""
    if origin is Origin.STANDARD:
        return leeway >= Leeway.STANDARD
    return origin is Origin.LIBRARY and leeway is Leeway.LIBRARIES


class LookAhead:
    """Follows a member's imports, into the project's modules too, until some code would run that must come first."""

    def __init__(self, leeway: Leeway, refused: Container[Step], made: Container[tuple[str, str]]) -> None:
        self.leeway = leeway
        self.refused = refused
        self.made = made
        self.places = Places()
        self.passed: set[str] = set()  # The modules that are left for later, with all that is in them.
        self.steps: list[Step] = []
        self.limit = ""

    def follow(self, head: Head, file: str | None) -> bool:
        """Returns whether the whole file was followed."""
        if not all(map(self.follow_import, head.imports)):
            return False
        if head.end is not None:
            self.limit = f"{os.path.relpath(file or '.')} runs code at line {head.end}"
        return head.end is None

    def follow_import(self, entry: Import) -> bool:
        """Returns whether a later import may be made before this one."""
        if is_made(entry) or entry[:2] in self.made or entry.dotted in self.places.found:
            return True
        if entry.dotted.rpartition(".")[0] in self.passed:
            self.passed.add(entry.dotted)
            return True
        place = self.places.find(entry.dotted)
        if place is None:
            return self.follow_attribute(entry) if entry.name else entry.is_optional
        step = Step(entry.module, entry.name, place.file or "", place.origin if place.file else Origin.STANDARD)
        if place.is_ready and step not in self.refused:
            self.steps.append(step)
        return self.follow_module(place, is_refused=step in self.refused)

    def follow_module(self, place: Place, is_refused: bool) -> bool:
        can_wait = place.is_ready and may_come_late(place.origin, self.leeway)
        # What it imports first can be shared even if the module cannot.
        is_whole = (is_refused or not can_wait) and self.follow(place.head(), place.file)
        if can_wait:
            self.passed.add(place.module)
        return can_wait or is_whole

    def follow_attribute(self, entry: Import) -> bool:
        """A module's `__getattr__` may import anything, as may `import *` from a package."""
        if entry.module not in sys.modules:
            return True  # Its file was followed to the end, and has no such function.
        file = str(namespace_of(sys.modules[entry.module]).get("__file__") or "")
        step = Step(entry.module, entry.name, file, origin_of(file))
        if step not in self.refused:
            self.steps.append(step)
        return may_come_late(step.origin, self.leeway)
