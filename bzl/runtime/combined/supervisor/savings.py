"""What was shared, what that saved, and what prevented more."""

from __future__ import annotations

import collections
from collections.abc import Iterable

from ..journal import say
from ..members import Member
from ..messages import Step
from ..origins import Origin
from .attempt import Attempt

MOST_NAMES = 8


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - MOST_NAMES} more" if len(distinct) > MOST_NAMES else ""
    return ", ".join(distinct[:MOST_NAMES]) + more


class Savings:
    """The account of one run."""

    def __init__(self) -> None:
        self.seconds: collections.Counter[str] = collections.Counter()  # By package.
        self.limits: dict[int, str] = {}  # For each member, why it shared no more.

    def note_shared(self, step: Step, seconds: float, members: int) -> None:
        if members > 1:
            name = "the standard library" if step.origin == Origin.STANDARD else step.module.partition(".")[0]
            self.seconds[name] += seconds * (members - 1)  # type: ignore[assignment]

    def print(self, attempts: list[Attempt]) -> None:
        if len(attempts) < 2:
            return
        if self.seconds:
            names = listed(name for name, _ in self.seconds.most_common())
            say(f"Sharing saved about {sum(self.seconds.values()):.1f} s of CPU time: {names}")
        else:
            say("No import was shared.")
        importers: dict[str, list[Member]] = {}
        for attempt in attempts:
            for package in sorted(attempt.own_packages - {attempt.member.module.partition(".")[0]}):
                importers.setdefault(package, []).append(attempt.member)
        repeated = {package: members for package, members in importers.items() if len(members) > 1}
        if repeated:
            most_first = sorted(repeated, key=lambda package: -len(repeated[package]))
            say(f"Not shared: {listed(f'{package} ({len(repeated[package])} times)' for package in most_first)}")
            numbers = [member.number for package in most_first for member in repeated[package]]
            for limit in list(dict.fromkeys(filter(None, map(self.limits.get, numbers))))[:MOST_NAMES]:
                say(f"  {limit}")
