"""Choosing the tests of the member that this process runs, and noting what became of them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence

from ..briefing import Briefing
from ..journal import Case, CaseName, Event, Journal
from ..members import Member, Start, import_name
from ..origins import Origin, namespace_of, origin_of
from ..patterns import matching, named_exactly, parse_pattern

COLOUR = r"\x1b\[[0-9;]*m"


def set_environment(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """Returns the values that undo it."""
    before = {name: os.environ.get(name) for name in variables}
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return before


def function_of(test: CaseName) -> str:
    """A test's name without what pytest and absl add for its parameters, as in `test_x[a]` and `test_x3 (a)`."""
    function = test.local.partition("[")[0]
    return function.rstrip("0123456789") if " (" in test.name else function


class Session:
    """The tests of one member."""

    def __init__(self, briefing: Briefing, member: Member, journal: Journal) -> None:
        self.briefing = briefing
        self.request = briefing.request
        self.member = member
        self.journal = journal
        self.slices = briefing.slices[member.number]
        self.has_begun = False
        self.is_running = False
        self._own_name = import_name(member, briefing.setting.path) if member.start is Start.IMPORT else "__main__"
        self._inherited = set(sys.modules)
        self._for_runner: dict[str, str | None] = {}
        self._dealt = 0
        self._led_elsewhere: set[str] = set()  # Classes and modules whose first test another shard has.

    def note(self, event: Event, value: object = None) -> None:
        self.journal.note(event, value)

    def note_case(self, case: Case) -> None:
        # A skipped class or module stands for its tests, and does so in one shard.
        if not (case.is_fixture and case.outcome == "skipped" and case.test.suite in self._led_elsewhere):
            self.note(Event.TEST_ENDED, case)

    def qualify(self, name: str) -> str:
        """Tells apart the classes of members that each ran as `__main__`, in a test's parameters too."""
        return re.sub(rf"(?<![\w.]){re.escape(self._own_name)}\b", lambda _: self.member.module, name)

    def name_in_member(self, argument: str) -> str | None:
        """What a name on the command line is within this member, unless it is in another."""
        pattern = parse_pattern(self.qualify(argument), self.briefing.members)
        return pattern.text if pattern.member in (None, self.member.number) else None

    def choose(self, tests: Sequence[CaseName], names: Sequence[str] = ()) -> set[int]:
        """The positions of the tests to run here. `names` are from the command line."""
        matched = self._named(tests, names) if names else set(range(len(tests)))
        if self.request.patterns:
            matched &= set().union(*(matching(pattern, tests, self.member) for pattern in self.request.patterns))
        self.note(Event.MATCHED, len(matched))
        chosen = self._deal(tests, matched)
        if len(chosen) < len(tests):
            self.note(Event.NARROWED)
        return chosen

    def list_instead(self, tests: Sequence[CaseName], marks: Sequence[Sequence[str]]) -> set[int]:
        for test, names in zip(tests, marks):
            self.note(Event.LISTED, [test, names])
            self.note(Event.NARROWED)
        return set()

    def _named(self, tests: Sequence[CaseName], names: Sequence[str]) -> set[int]:
        named: set[int] = set()
        for argument in names:
            self.note(Event.ASKED, argument)
            name = self.name_in_member(argument)
            found = set() if name is None else named_exactly(name, tests, self.member)
            if found:
                self.note(Event.FOUND, argument)
            named |= found
        return named

    def _deal(self, tests: Sequence[CaseName], matched: set[int]) -> set[int]:
        """Deals whole functions, since parameters that come from a set or a clock have other names in each shard."""
        chosen: set[int] = set()
        met: set[str] = set()
        last_function = None
        for at in sorted(matched, key=lambda at: (function_of(tests[at]), at)):
            if function_of(tests[at]) != last_function:
                self._dealt += 1
            last_function = function_of(tests[at])
            scopes = {tests[at].suite, tests[at].suite.rpartition(".")[0]} - met
            met |= scopes
            if (self._dealt - 1) % self.member.slices in self.slices:
                chosen.add(at)
            else:
                self._led_elsewhere |= scopes
        return chosen

    def begin(self) -> None:
        """A runner has started."""
        self.has_begun = True
        self.is_running = True
        self.note(Event.RUNNER_BEGAN)

    def prepare_for_tests(self) -> None:
        """Shows the tests the variables that they would see alone, now that the runner cannot act on them."""
        variables = {"TESTBRIDGE_TEST_ONLY": self.briefing.filter_text}
        if len(self.slices) < self.member.slices:
            variables["TEST_SHARD_INDEX"] = str(self.slices[0])
            variables["TEST_TOTAL_SHARDS"] = str(self.member.slices)
        self._for_runner = set_environment({name: value for name, value in variables.items() if value is not None})
        self.note(Event.IMPORTED, self._own_packages())

    def _own_packages(self) -> list[str]:
        names = [name for name in sys.modules.keys() - self._inherited if "." not in name and not name.startswith("__")]
        files = {name: namespace_of(sys.modules[name]).get("__file__") for name in names}
        return [name for name, file in files.items() if isinstance(file, str) and origin_of(file) > Origin.STANDARD]

    def end(self, is_complete: bool) -> None:
        self.is_running = False
        set_environment(self._for_runner)
        if is_complete:
            self.note(Event.RUNNER_ENDED)


def without_colours(text: str) -> str:
    return re.sub(COLOUR, "", text)
