"""One run of one member, and the verdict on it."""

from __future__ import annotations

import signal
from typing import Any

from ..journal import Case, CaseName, Event, read_journal
from ..members import Member
from ..patterns import whole_member

NO_TESTS_STATUS = 5  # Of pytest, and of unittest from Python 3.12.


class Attempt:
    """What a member's journal and its exit status say."""

    def __init__(self, member: Member, journal: str) -> None:
        self.member = member
        self.journal = journal
        self.status: int | None = None  # It stays None if the run is stopped first.
        self.stop_reason = ""
        self.has_left_exit_file = False
        self.is_runner_called = False
        self.is_narrowed = False
        self.runners = 0
        self.unfinished_runners = 0
        self.matched = 0
        self.own_packages: set[str] = set()
        self.listed: dict[CaseName, list[str]] = {}
        self.asked: set[str] = set()
        self.found: set[str] = set()
        self.withheld: set[str] = set()
        self.running: list[CaseName] = []  # Several, with xdist.
        self.recorded: list[Case] = []

    def read(self) -> None:
        for event, value in read_journal(self.journal):
            self.take(event, value)

    def take(self, event: Event, value: Any) -> None:
        if event is Event.IMPORTED:
            self.own_packages.update(value)
        elif event is Event.RUNNER_CALLED:
            self.is_runner_called = True
        elif event is Event.RUNNER_BEGAN:
            self.runners += 1
            self.unfinished_runners += 1
        elif event is Event.RUNNER_ENDED:
            self.unfinished_runners -= 1
        elif event is Event.MATCHED:
            self.matched += value
        elif event is Event.NARROWED:
            self.is_narrowed = True
        elif event is Event.LISTED:
            self.listed[CaseName(*value[0])] = value[1]
        elif event is Event.ASKED:
            self.asked.add(value)
        elif event is Event.FOUND:
            self.found.add(value)
        elif event is Event.WITHHELD:
            self.withheld.add(value)
        elif event is Event.TEST_BEGAN:
            self.running.append(CaseName(*value))
        elif event is Event.TEST_ENDED:
            self.recorded.append(Case(CaseName(*value[0]), *value[1:]))
            self.running = [test for test in self.running if test.local != self.recorded[-1].test.local]

    @property
    def has_failed(self) -> bool:
        """As Bazel judges a test. But a shard or a filter may leave a member no test, where others have some."""
        is_fine = self.status == 0 or (self.status == NO_TESTS_STATUS and self.is_narrowed)
        return not is_fine or self.has_left_exit_file or (self.is_runner_called and not self.runners)

    def cases(self) -> list[Case]:
        """Its tests, and whatever else explains its verdict."""
        whole = [whole_member(self.member)]
        if self.unfinished_runners:
            when = "during this test" if self.running else "in the middle of its tests"
            return self.recorded + errors(self.running or whole, f"{self.member.path} {self.ending()} {when}")
        if not self.has_failed:
            return self.recorded if self.runners else [Case(whole[0], "passed", is_fixture=True)]
        if not self.runners:
            return errors(whole, f"{self.ending()} before running any test")
        if self.status == NO_TESTS_STATUS:
            return self.recorded + errors(whole, f"{self.ending()}, which says that it ran no test")
        if self.status is not None and self.status > 0 and any(case.is_failure for case in self.recorded):
            return self.recorded
        return self.recorded + errors(whole, f"{self.ending()} after its tests")

    def outcomes(self) -> list[tuple[str, str]]:
        """What two attempts must agree on to be the same."""
        return sorted((f"{case.test.suite}.{case.test.local}", case.outcome) for case in self.cases())

    def ending(self) -> str:
        if self.stop_reason and self.status in (None, -signal.SIGTERM):
            return f"was stopped ({self.stop_reason})"
        if self.status is None:
            return "lost the process that waited for it"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        leftover = " and left TEST_PREMATURE_EXIT_FILE behind" if self.has_left_exit_file else ""
        return f"exited with status {self.status}{leftover}"


def errors(tests: list[CaseName], message: str) -> list[Case]:
    return [Case(test, "error", message, message, is_fixture=not test.local) for test in tests]
