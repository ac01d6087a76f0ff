"""One verdict and one XML report for all the processes."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from .session import Case

NO_TESTS_STATUS = 5  # Of pytest, and of unittest from Python 3.12.
NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def say(message: str) -> None:
    print(message, file=sys.__stderr__, flush=True)


def is_failure(case: Case) -> bool:
    return case.outcome in ("failure", "error")


class Report:
    """What the processes that have ended add up to."""

    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.problems: list[str] = []
        self.selected = 0  # In all shards.
        self.asked: set[str] = set()  # Tests named on the command line.
        self.found: set[str] = set()

    def fail(self, who: str, problem: str) -> None:
        self.problems.append(f"{who}: {problem}")
        self.cases.append(Case(who, "run", "error", problem))

    def add(self, who: str, journal: Path, status: int, script: bool = False) -> None:
        """Judges a process by its journal and its exit status."""
        lines = journal.read_text().splitlines() if journal.exists() else []
        events = [json.loads(line) for line in lines]
        kinds = [kind for kind, _ in events]
        cases = [Case(*value) for kind, value in events if kind == "case"]
        self.cases += cases
        self.selected += sum(value for kind, value in events if kind == "selected")
        self.asked.update(value for kind, value in events if kind == "asked")
        self.found.update(value for kind, value in events if kind == "found")

        failures = sum(map(is_failure, cases))
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        if "started" not in kinds:
            if script and status == 0:
                self.cases.append(Case(who, "run", "passed"))
            else:
                self.fail(who, ending if script else f"{ending} before running any test")
        elif kinds.count("started") != kinds.count("finished"):
            self.fail(who, f"{ending} in the middle of its tests")
        elif failures and status:
            self.problems.append(f"{who}: {failures} of {len(cases)} tests failed")
        elif failures:
            say(f"warning: {who} {ending} although {failures} of its tests failed")
        elif status and (status != NO_TESTS_STATUS or any(case.outcome == "passed" for case in cases)):
            self.fail(who, ending)

    def conclude(self) -> int:
        for name in sorted(self.asked - self.found):
            self.fail(name, "no member has this test")
        if not self.selected and not self.problems:
            self.fail("combined test", "no test ran: the members have none, or the filter matches none")
        for problem in self.problems:
            say(f"FAILED {problem}")
        return 1 if self.problems else 0


def write_xml(file: Path, cases: Sequence[Case]) -> None:
    def element(tag: str, **attributes: str) -> ElementTree.Element:
        return ElementTree.Element(tag, {key: re.sub(NOT_XML, "\ufffd", text) for key, text in attributes.items()})

    def totals(tag: str, name: str, cases: Sequence[Case]) -> ElementTree.Element:
        outcomes = [case.outcome for case in cases]
        return element(
            tag,
            name=name,
            tests=str(len(cases)),
            failures=str(outcomes.count("failure")),
            errors=str(outcomes.count("error")),
            skipped=str(outcomes.count("skipped")),
            time=f"{sum(case.seconds for case in cases):.3f}",
        )

    suites: dict[str, list[Case]] = {}
    for case in cases:
        suites.setdefault(case.suite, []).append(case)
    root = totals("testsuites", "", cases)
    for name, members in suites.items():
        root.append(totals("testsuite", name, members))
        for case in members:
            test = element("testcase", name=case.name, classname=name, time=f"{case.seconds:.3f}")
            if case.outcome != "passed":
                test.append(element(case.outcome, message=case.detail.strip().rpartition("\n")[2]))
                test[0].text = re.sub(NOT_XML, "\ufffd", case.detail)
            root[-1].append(test)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
