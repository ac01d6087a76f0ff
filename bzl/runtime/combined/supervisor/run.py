"""Running some members, one after another."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Callable

from ..briefing import Briefing, Request
from ..coverage_relay import gather_coverage, offer_coverage
from ..journal import say
from ..members import Member
from ..messages import Leeway, Step
from .attempt import Attempt
from .clock import Clock, Stopped, is_debugged
from .confirm import confirmed
from .savings import Savings
from .sharing import Sharing
from .start_variables import start_variables
from .starts import Starts
from .surroundings import Surroundings
from .table import Table
from .workers import ForkTree, can_fork, end_processes, start_worker, wait_for

FRESH_VARIABLE = "BZLGEN_FRESH"
FAIL_FAST_FLAGS = {"-f", "--failfast", "-x", "--exitfirst"}


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")


class Run:
    """`slices` says for each member which parts of its tests to run. A member without any does not start."""

    def __init__(self, table: Table, request: Request, slices: list[list[int]], clock: Clock) -> None:
        self.table = table
        self.request = request
        self.slices = slices
        self.clock = clock
        starts = Starts(table.members, table.setting)
        self.members = [starts.decide(member) if slices[member.number] else member for member in table.members]
        self.chosen = [member for member in self.members if slices[member.number]]
        self.results: dict[int, Attempt] = {}
        self.leeway = [Leeway.LIBRARIES for _ in self.members]
        self.reasons: dict[int, str] = {}  # Why a member has less leeway.
        self.refused: set[Step] = set()
        self.importing = ""
        self.savings = Savings()
        self.said: set[str] = set()
        self.journals = 0
        self.tree: ForkTree | None = None
        # Someone at a debugger would meet each failure again.
        self.confirms = not is_debugged() and not any(word.startswith("--pdb") for word in request.arguments)
        self.fails_fast = not FAIL_FAST_FLAGS.isdisjoint(request.arguments) or is_set(
            "TESTBRIDGE_TEST_RUNNER_FAIL_FAST"
        )
        for member in self.members:
            if member.is_isolated:
                self.start_fresh([member], "it is isolated")
        if is_set(FRESH_VARIABLE):
            self.start_fresh(self.members, f"{FRESH_VARIABLE} is set")
        elif not can_fork():
            self.start_fresh(self.members, "this system cannot fork safely")

    def start_fresh(self, members: Sequence[Member], reason: str) -> None:
        for member in members:
            self.leeway[member.number] = Leeway.FRESH
            self.reasons[member.number] = reason

    def say_once(self, message: str) -> None:
        if message not in self.said and not self.request.only_lists:
            self.said.add(message)
            say(message)

    def run(self) -> None:
        self.surroundings = Surroundings()
        scratch = self.surroundings.scratch
        filter_text = os.environ.get("TESTBRIDGE_TEST_ONLY")
        self.briefing = Briefing(scratch, self.table.setting, self.members, self.request, self.slices, filter_text)
        try:
            self.briefing.save()
            self.table.loader.save_for_workers(self.briefing.code_file)
            offer_coverage(scratch)
            with contextlib.suppress(Stopped):
                self.run_members()
            gather_coverage(scratch)
        finally:
            self.surroundings.close()

    def is_over(self) -> bool:
        return self.fails_fast and any(attempt.has_failed for attempt in self.results.values())

    def waiting(self, members: Sequence[Member]) -> list[Member]:
        """Those that are yet to be forked."""
        if self.is_over():
            return []
        return [it for it in members if it.number not in self.results and self.leeway[it.number] is not Leeway.FRESH]

    def run_members(self) -> None:
        for member in self.chosen:
            if self.waiting([member]):
                alike = [it for it in self.waiting(self.chosen) if start_variables(it) == start_variables(member)]
                if len(alike) > 1 or is_debugged():
                    self.share_among(alike)
            if member.number not in self.results and not self.is_over():
                if member.number in self.reasons:
                    self.say_once(f"{member.path} starts fresh: {self.reasons[member.number]}")
                elif len(self.chosen) > 1:
                    self.savings.limits[member.number] = (
                        f"{member.path} has variables of its own that Python may read as it starts"
                    )
                self.run_alone(member)

    def share_among(self, members: Sequence[Member]) -> None:
        environment = {**self.surroundings.environment, **start_variables(members[0])}
        self.surroundings.restore("")
        self.tree = ForkTree(self.briefing, environment, self.table.loader, self.clock)
        try:
            Sharing(self, self.tree).serve_all(members)
        finally:
            self.tree.close()
            self.tree = None

    def new_attempt(self, member: Member) -> Attempt:
        self.journals += 1
        journal = os.path.join(self.briefing.scratch, f"{self.journals}.journal")
        with open(journal, "wb"):
            return Attempt(member, journal)

    @contextlib.contextmanager
    def running(self, attempt: Attempt, processes: Sequence[int], files: Collection[str] = ()) -> Iterator[None]:
        """Brackets a member's run. `processes` ends with the member's, and `files` were written by its imports."""
        if not self.request.only_lists:
            say(f"==== {attempt.member.path}")
        self.results.setdefault(attempt.member.number, attempt)
        try:
            yield
        except Stopped:
            end_processes(processes[-1:])
            raise
        finally:
            attempt.stop_reason = self.clock.stop_reason
            attempt.read()
            workers = self.tree.processes if self.tree else []
            attempt.has_left_exit_file = self.surroundings.tidy_after(attempt.member, workers, files)

    def run_alone(self, member: Member) -> Attempt:
        """Runs the member in a new interpreter."""
        self.clock.check()
        self.surroundings.restore("")
        attempt = self.new_attempt(member)
        environment = {**self.surroundings.environment, **member.environment}
        processes: list[int] = []
        with self.running(attempt, processes):
            sys.stdout.flush()
            call = ["run_alone", self.briefing.scratch, member.number, attempt.journal]
            worker = start_worker(self.briefing, environment, call)
            processes.append(worker.pid)
            attempt.status = wait_for(worker, self.clock)
        return attempt

    def settle(self, attempt: Attempt, run_fork: Callable[[], Attempt | None] | None) -> None:
        """Gives the verdict on a forked member. `run_fork` repeats the attempt, if it had inherited any import."""
        if attempt.has_failed and run_fork and self.confirms:
            member = attempt.member
            verdict = confirmed(attempt, run_fork, lambda: self.run_alone(member), self.clock)
            # The account of what was shared is about the first attempt, not about its confirmation.
            verdict.own_packages = attempt.own_packages
            self.results[member.number] = verdict
