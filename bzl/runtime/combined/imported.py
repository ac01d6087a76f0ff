"""The hooks through which a runner finds the members in this file."""

from __future__ import annotations

import copy
import importlib
import tempfile
import unittest
from types import ModuleType
from typing import Any

from .isolation import run_isolated
from .members import Member, all_members
from .report import Report, say
from .table import MEMBERS
from .with_pytest import allow_equal_file_names
from .with_unittest import MemberSuites

# The members that `main` has imported, once it has imported them all.
SHARED: list[ModuleType] = []

pytest_plugins = [] if __name__ == "__main__" else [__name__]


def check_isolated(member: Member) -> None:
    """An isolated member as one test, for `pytest FILE` and `python -m unittest FILE`."""
    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        run_isolated(member, [], scratch, report, is_selected=True)
    if report.problems:
        raise AssertionError("\n".join(report.problems))


def load_tests(loader: unittest.TestLoader, _tests: object, _pattern: object) -> MemberSuites:
    if __name__ == "__main__":
        if not SHARED:
            raise SystemExit("a runner started while the members were being imported")
        return MemberSuites(load_member(loader, module) for module in SHARED)

    def suite(member: Member) -> unittest.TestSuite:
        if not member.isolated:
            try:
                return load_member(loader, member.load())
            except (Exception, SystemExit) as error:  # noqa: BLE001
                member = after_failed_import(member, error)
        return unittest.TestSuite([unittest.FunctionTestCase(lambda: check_isolated(member), description=member.path)])

    return MemberSuites(map(suite, all_members()))


def load_member(loader: unittest.TestLoader, module: ModuleType) -> unittest.TestSuite:
    # A member's own `load_tests` may change the loader.
    suite = copy.copy(loader).loadTestsFromModule(module)
    if not suite.countTestCases() and not loader.testNamePatterns:
        say(f"warning: {module.__name__} has no tests")
    return suite


def after_failed_import(member: Member, error: BaseException) -> Member:
    """The cause may be a clash with another member, so its own process gives the verdict."""
    return member._replace(isolated=f"importing it raised {type(error).__name__}: {error}")


def pytest_pycollect_makeitem(collector: Any, obj: object) -> list[Any] | None:
    if obj is not MEMBERS:
        return None
    pytest = importlib.import_module("pytest")
    allow_equal_file_names(collector.config, all_members())

    def node(member: Member) -> Any:
        if member.isolated:
            return pytest.Function.from_parent(collector, name=member.module, callobj=lambda: check_isolated(member))
        return pytest.Module.from_parent(collector, path=member.locate(), nodeid=member.path)

    return [node(member) for member in all_members()]
