"""One verdict for all the members."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Sequence

from ..journal import Case, CaseName, say
from ..members import Member
from ..patterns import whole_member
from .attempt import Attempt, errors
from .run import Run


class Report:
    """What a run adds up to."""

    def __init__(self, run: Run) -> None:
        self.arguments = run.request.arguments
        self.cases: list[Case] = []
        self.failures: list[tuple[Member | None, Case]] = []
        self.attempts = [run.results[member.number] for member in run.chosen if member.number in run.results]
        self.matched = sum(attempt.matched for attempt in self.attempts)
        for member in run.chosen:
            if member.number in run.results:
                self.add(run.results[member.number])
            elif run.clock.stop_reason:
                during = f" while {run.importing} was being imported" if run.importing else ""
                self.add_failures(
                    member, errors([whole_member(member)], f"did not start: {run.clock.stop_reason}{during}")
                )
        self.check_flags(len(run.members))

    def add(self, attempt: Attempt) -> None:
        cases = attempt.cases()
        path = attempt.member.path
        if attempt.has_failed:
            self.add_failures(attempt.member, cases)
            return
        self.cases += cases
        # Alone it passes in each of these cases too.
        for case in cases:
            if case.is_failure:
                say(f"warning: {path} exited with status 0, and so passes, despite {case.test.full}: {case.message}")
        if not attempt.runners:
            say(f"{path} ran no test of unittest or pytest, so only its exit status counts")
        elif not attempt.matched and not attempt.is_narrowed:
            say(f"warning: {path} has no tests")

    def add_failures(self, member: Member, cases: list[Case]) -> None:
        self.cases += cases
        self.failures += [(member, case) for case in cases if case.is_failure]

    def check_flags(self, member_count: int) -> None:
        withheld = [attempt.withheld for attempt in self.attempts if attempt.runners]
        for flag in sorted(set.intersection(*withheld)) if withheld else ():
            if len(withheld) == member_count:
                self.fail(flag, "no member takes this flag")
            else:
                say(f"warning: none of the members that ran here takes {flag}")

    def check_names(self, has_other_shards: bool) -> None:
        """A runner refuses a name that it does not have, but another shard's member may have it."""
        asked = {name for attempt in self.attempts for name in attempt.asked}
        found = {name for attempt in self.attempts for name in attempt.found}
        for name in sorted(asked - found):
            if has_other_shards:
                say(f"warning: none of the members that ran here has {name}")
            else:
                self.fail(name, "no member has this test")

    def fail(self, subject: str, message: str) -> None:
        self.cases.append(Case(CaseName(subject, "run", ""), "error", message, message, is_fixture=True))
        self.failures.append((None, self.cases[-1]))

    def print_summary(self, seconds: float) -> None:
        count = sum(not case.is_fixture for case in self.cases)
        say(f"Ran {count} test{'' if count == 1 else 's'} in {seconds:.3f}s\n")
        for member, case in self.failures:
            is_whole = case.test.name == "run" and not case.test.local
            say(f"FAILED {case.test.suite if is_whole else case.test.full}: {case.message}")
            if member:
                say(f"  to run it again: {rerun_line(member, case.test, self.arguments)}")
        if not self.failures:
            say("OK")


def rerun_line(member: Member, test: CaseName, arguments: Sequence[str]) -> str:
    name = f"{member.module}.{test.local}" if test.local else member.module
    # A filter is itself split as a shell would.
    text = name if not set(name) & set(" \t\n'\"\\") else shlex.quote(name)
    if "TEST_TARGET" in os.environ:
        return shlex.join(["bazel", "test", os.environ["TEST_TARGET"], f"--test_filter={text}"])
    return f"TESTBRIDGE_TEST_ONLY={shlex.quote(text)} {shlex.join([sys.executable, sys.argv[0], *arguments])}"
