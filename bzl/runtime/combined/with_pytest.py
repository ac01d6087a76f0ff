"""Working with pytest, which is imported only if it is the runner."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from .members import Member
from .session import Case, Session

PLUGIN = "bzlgen_combined_test_plugin"


class PytestWatcher:
    """A plugin that selects and records."""

    def __init__(self, session: Session, members: Sequence[Member]) -> None:
        self.session = session
        self.members = members
        self.run = contextlib.ExitStack()
        self.names: dict[str, tuple[str, str]] = {}
        self.reports: list[Any] = []

    def pytest_sessionstart(self, session: Any) -> None:
        allow_equal_file_names(session.config, self.members)
        self.run.enter_context(self.session.running())

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            outcome = "error" if report.failed else "skipped"
            self.session.note("case", Case(report.nodeid, "collect", outcome, report.longreprtext))
            self.session.note("selected", 1)

    def pytest_collection_finish(self, session: Any) -> None:
        parse_absl_flags()
        self.session.offer_withheld_flags()
        modules = {member.locate().resolve(): member.module for member in self.members}
        for item in session.items:
            file, *classes, _ = item.nodeid.partition("[")[0].split("::")
            self.names[item.nodeid] = ".".join([modules.get(item.path.resolve(), file), *classes]), item.name
        chosen = self.session.choose([".".join(self.names[item.nodeid]) for item in session.items])
        session.items[:] = [item for at, item in enumerate(session.items) if at in chosen]

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports, self.reports = self.reports, []
        failed = [report for report in reports if report.failed]
        if failed:
            outcome = "failure" if failed[0].when == "call" else "error"
        else:
            outcome = "skipped" if any(report.skipped for report in reports) else "passed"
        detail = "\n".join(report.longreprtext for report in reports if not report.passed)
        seconds = sum(report.duration for report in reports)
        self.session.note("case", Case(*self.names.get(nodeid, ("", nodeid)), outcome, detail, seconds))

    def pytest_keyboard_interrupt(self) -> None:
        # `pytest.exit` comes here too, and may ask for status 0.
        self.session.note("started")

    def pytest_sessionfinish(self) -> None:
        self.run.close()


def allow_equal_file_names(config: Any, members: Sequence[Member]) -> None:
    """By default pytest imports a file outside a package by its base name, and refuses a second."""
    if len({os.path.basename(member.path) for member in members}) < len(members):
        config.option.importmode = "importlib"
        sys.path.extend(str(member.locate().parent) for member in members)


def parse_absl_flags() -> None:
    """absltest's helpers read flags, which its own runner would have parsed."""
    flags = getattr(sys.modules.get("absl.flags"), "FLAGS", None)
    if flags is not None:
        flags.mark_as_parsed()


def watch_pytest(session: Session, members: Sequence[Member]) -> None:
    """Has pytest load the watcher, whoever starts it."""

    def pytest_configure(config: Any) -> None:
        if not session.is_running:
            config.pluginmanager.register(PytestWatcher(session, members))

    plugin = sys.modules[PLUGIN] = ModuleType(PLUGIN, "PYTEST_DONT_REWRITE")
    vars(plugin)["pytest_configure"] = pytest_configure
    plugins = os.environ.get("PYTEST_PLUGINS")
    session.set_outside_tests("PYTEST_PLUGINS", f"{plugins},{PLUGIN}" if plugins else PLUGIN)
