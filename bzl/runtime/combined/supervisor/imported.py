"""The hooks through which `pytest FILE` and `python -m unittest FILE` find the members' tests."""

from __future__ import annotations

import fnmatch
import functools
import os
import sys
import unittest
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

from ..briefing import Request
from ..journal import Case, CaseName
from ..loader import Loader
from ..members import Member
from ..patterns import Pattern, whole_member
from .clock import Clock
from .run import Run
from .table import Table, read_table


class RemoteTest(NamedTuple):
    """A test that runs in its member's own process, or a whole member whose tests cannot be listed."""

    number: int
    test: CaseName


class RemoteTests:
    """Lists the members' tests, and runs those that the outer runner chose when it asks for the first."""

    def __init__(self, table: Table, for_pytest: tuple[str, ...] = ()) -> None:
        self.table = table
        self.for_pytest = for_pytest
        self.results: dict[RemoteTest, list[Case]] = {}
        self.marks: dict[RemoteTest, list[str]] = {}
        listing = self.supervise(Request([], [], only_lists=True), table.members)
        for number, attempt in sorted(listing.results.items()):
            is_listed = attempt.runners and not attempt.recorded and not attempt.has_failed
            names = attempt.listed if is_listed else {whole_member(attempt.member): []}
            self.marks.update({RemoteTest(number, name): marks for name, marks in names.items()})
            if not attempt.runners:
                # It is a script, which listing has run.
                self.results[RemoteTest(number, whole_member(attempt.member))] = attempt.cases()

    def supervise(self, request: Request, members: Sequence[Member]) -> Run:
        slices = [list(range(member.slices)) if member in members else [] for member in self.table.members]
        run = Run(self.table, request._replace(for_pytest=self.for_pytest), slices, Clock())
        run.run()
        return run

    def run(self, tests: Sequence[RemoteTest]) -> None:
        patterns = [Pattern(test.local, number) for number, test in tests]
        run = self.supervise(Request([], patterns), [self.table.members[number] for number, _ in tests])
        for remote in tests:
            number, test = remote
            cases = run.results[number].cases() if number in run.results else []
            own = [case for case in cases if case.test.local == test.local or not test.local]
            # A fixture or a crash may have decided for it.
            around = [case for case in cases if case.is_fixture and test.local.startswith(case.test.local)]
            missed = Case(test, "error", detail=f"{self.table.members[number].path} ended before this test")
            self.results[remote] = own + around or ([missed] if test.local else [])

    def check(self, remote: RemoteTest, chosen: Sequence[RemoteTest]) -> None:
        if remote not in self.results:
            self.run([test for test in chosen if test not in self.results])
        cases = list(dict.fromkeys(self.results[remote]))
        if any(case.is_failure for case in cases):
            raise AssertionError("\n".join(case.detail for case in cases if case.is_failure))
        if cases and all(case.outcome == "skipped" for case in cases):
            raise unittest.SkipTest(cases[0].message)


def suite_for_unittest(table: Table, loader: unittest.TestLoader) -> unittest.TestSuite:
    remotes = RemoteTests(table)
    globs = loader.testNamePatterns or ["*"]
    chosen = [it for it in remotes.marks if any(fnmatch.fnmatchcase(it.test.full, glob) for glob in globs)]

    def stand_in(remote: RemoteTest) -> unittest.TestCase:
        def check() -> None:
            remotes.check(remote, chosen)

        check.__name__ = remote.test.full
        return unittest.FunctionTestCase(check)

    return unittest.TestSuite(map(stand_in, chosen))


def options_to_pass_on(config: Any) -> tuple[str, ...]:
    """The user's options, but for those that select tests, spread them or report on them all."""
    paths = {word for word in config.args if os.path.exists(word.partition("::")[0])}
    options = [str(word) for word in config.invocation_params.args if word not in paths]
    without_workers = ["-n0"] if config.pluginmanager.hasplugin("xdist") else []
    return (*options, "-k", "", "--junitxml", "", *without_workers)


def items_for_pytest(table: Table, collector: Any) -> list[Any]:
    pytest = sys.modules["pytest"]
    remotes = RemoteTests(table, options_to_pass_on(collector.config))

    def stand_in(remote: RemoteTest) -> Any:
        def check() -> None:
            # Each of xdist's workers collects every test, and runs only some.
            items = [item] if hasattr(collector.config, "workerinput") else collector.session.items
            remotes.check(remote, [by_item[item] for item in items if item in by_item])

        item = pytest.Function.from_parent(collector, name=remote.test.full, callobj=check)
        # The marks that `-m` asks for select the test here, and the others take effect in the member.
        asked_for = [name for name in remotes.marks[remote] if name in collector.config.option.markexpr]
        item.own_markers += [pytest.Mark(name, (), {}, _ispytest=True) for name in asked_for]
        return item

    by_item = {stand_in(remote): remote for remote in remotes.marks}
    return list(by_item)


def start(namespace: dict[str, Any], loader: Loader, _first_modules: Sequence[str]) -> None:
    """Adds the hooks to the combined test's globals."""
    table: Callable[[], Table] = functools.lru_cache(maxsize=None)(lambda: read_table(namespace, loader, [], {}))

    def load_tests(test_loader: unittest.TestLoader, _tests: object, _pattern: object) -> unittest.TestSuite:
        return suite_for_unittest(table(), test_loader)

    def pytest_pycollect_makeitem(collector: Any, obj: object) -> list[Any] | None:
        return items_for_pytest(table(), collector) if obj is namespace["MEMBERS"] else None

    namespace["load_tests"] = load_tests
    namespace["pytest_pycollect_makeitem"] = pytest_pycollect_makeitem
    namespace["pytest_plugins"] = [namespace["__name__"]]
