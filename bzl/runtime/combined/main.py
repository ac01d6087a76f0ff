"""Running the isolated members, and then the rest in this process."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .imported import SHARED, after_failed_import
from .isolation import ORDER, become_member, run_isolated, start_runner
from .members import Member, all_members, split_arguments
from .report import Report, say, write_xml
from .session import Case, Session
from .table import RUNNER
from .with_pytest import watch_pytest
from .with_unittest import accept_test_names, watch_unittest

SHARED_PROCESS = "shared process"


class CombinedRun:
    """One run of this file. Sharing this very process keeps debuggers and coverage working."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--xml_output_file", default=os.environ.get("XML_OUTPUT_FILE"))
        options, self.arguments = parser.parse_known_args()
        self.xml = Path(options.xml_output_file).absolute() if options.xml_output_file else None
        self.scratch = tempfile.mkdtemp(dir=os.environ.get("TEST_TMPDIR"))
        self.journal = Path(self.scratch, "shared.journal")
        self.report = Report()
        # Bazel fails a test that leaves this file behind, as `exit(0)` in native code would.
        self.unfinished = os.environ.pop("TEST_PREMATURE_EXIT_FILE", None)
        for file in self.unfinished, os.environ.get("TEST_SHARD_STATUS_FILE"):
            if file:
                Path(file).touch()

    def run(self) -> int:
        members = all_members()
        for member in members:
            if member.isolated:
                run_isolated(member, self.arguments, self.scratch, self.report)
        if self.xml:
            write_xml(self.xml, [*self.report.cases, Case(SHARED_PROCESS, "run", "error", "did not finish")])
        self.intercept_hard_exit()
        shared = [member for member in members if not member.isolated]
        if RUNNER != "pytest":
            shared = self.import_members(shared)
        if shared:
            self.report.add(SHARED_PROCESS, self.journal, self.run_shared(shared))
        return self.finish()

    def import_members(self, members: Sequence[Member]) -> list[Member]:
        imported, modules = [], []
        for member in members:
            try:
                modules.append(member.load())
                imported.append(member)
            except (Exception, SystemExit) as error:  # noqa: BLE001
                run_isolated(after_failed_import(member, error), self.arguments, self.scratch, self.report)
        SHARED.extend(modules)
        return imported

    def run_shared(self, members: Sequence[Member]) -> int:
        sys.argv[1:], withheld = split_arguments(members, self.arguments)
        session = Session(str(self.journal), 0, withheld)
        if "XML_OUTPUT_FILE" in os.environ:
            session.set_outside_tests("XML_OUTPUT_FILE", str(self.journal.with_suffix(".xml")))
        watch_unittest(session)
        watch_pytest(session, members)
        accept_test_names(session, SHARED)
        try:
            start_runner(RUNNER, members)
        except SystemExit as stop:
            if stop.code is None or isinstance(stop.code, int):
                return int(stop.code or 0)
            say(str(stop.code))
            return 1
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            return 1
        return 0

    def intercept_hard_exit(self) -> None:
        """Keeps `os._exit(0)` in one member from passing for all."""
        hard_exit, process = os._exit, os.getpid()

        def report_and_exit(status: int) -> NoReturn:
            if os.getpid() == process and os.path.isdir(self.scratch):
                self.report.add(SHARED_PROCESS, self.journal, status)
                status = self.finish()
            hard_exit(status)

        os._exit = report_and_exit

    def finish(self) -> int:
        status = self.report.conclude()
        if self.xml:
            write_xml(self.xml, self.report.cases)
        shutil.rmtree(self.scratch, ignore_errors=True)
        if self.unfinished:
            os.remove(self.unfinished)
        return status


if __name__ == "__main__":
    if ORDER in os.environ:
        become_member()
    elif {"-h", "--help", "--helpfull"}.intersection(sys.argv[1:]):
        start_runner(RUNNER, [])
    else:
        sys.exit(CombinedRun().run())
