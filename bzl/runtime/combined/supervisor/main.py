"""Reading the command line and Bazel's variables, and reporting in the way that they ask."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

from ..briefing import Request
from ..journal import say
from ..loader import Loader
from .clock import Clock
from .junit import write_xml
from .report import Report
from .run import Run, is_set
from .selection import members_concerned, read_shard, readings_of_filter, slices_in
from .table import Table, read_table, take_member_arguments
from .verify import VERIFY_VARIABLE, verify

HELP_FLAGS = {"-h", "--help", "--helpfull"}


def run_selected(table: Table, arguments: list[str], clock: Clock) -> Report:
    """Runs this shard's part of what the filter and the arguments select."""
    shard = read_shard()
    in_shard = slices_in(shard, table.members)
    for patterns in readings_of_filter(os.environ.get("TESTBRIDGE_TEST_ONLY", ""), table.members):
        concerned = members_concerned(arguments, patterns, table.members)
        slices = [parts if number in concerned else [] for number, parts in enumerate(in_shard)]
        run = Run(table, Request(arguments, patterns), slices, clock)
        # To verify is to show what sharing changes, which confirming a failure would put right.
        run.confirms &= not is_set(VERIFY_VARIABLE)
        run.run()
        report = Report(run)
        if report.matched or report.failures:
            break
    if not clock.stop_reason:
        report.check_names(has_other_shards=shard.total > 1)
    if is_set(VERIFY_VARIABLE) and not clock.stop_reason:
        verify(run, report)
    say("====")
    if patterns and not report.matched and not report.failures:
        say("warning: the filter matches no test here")
    run.savings.print(report.attempts)
    return report


def check_preload(table: Table) -> None:
    folders = [*table.setting.path, *(os.path.dirname(member.file) for member in table.members)]
    for module in table.setting.preload or ():
        package = module.partition(".")[0]
        if package not in sys.builtin_module_names and not PathFinder.find_spec(package, folders):
            say(f"warning: cannot preload {module}: there is no such module")


def show_help(table: Table, arguments: list[str]) -> NoReturn:
    """The first member's runner says which flags there are."""
    Run(table, Request(arguments, []), [[0] if it.number == 0 else [] for it in table.members], Clock()).run()
    sys.exit(0)


def start(namespace: dict[str, Any], loader: Loader, first_modules: Sequence[str]) -> NoReturn:
    own_arguments, words = take_member_arguments(sys.argv[1:])
    table = read_table(namespace, loader, first_modules, own_arguments)
    # Each member would overwrite the report that one of these flags asks for.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--xml_output_file", default=os.environ.get("XML_OUTPUT_FILE"))
    parser.add_argument("--junitxml", "--junit-xml")
    options, arguments = parser.parse_known_args(words)
    if HELP_FLAGS.intersection(arguments):
        show_help(table, arguments)
    check_preload(table)
    # Bazel fails a test that leaves the first of these behind.
    unfinished = os.environ.get("TEST_PREMATURE_EXIT_FILE")
    for file in filter(None, [unfinished, os.environ.get("TEST_SHARD_STATUS_FILE")]):
        Path(file).touch()

    clock = Clock.for_test()
    with clock.heeding_signals():
        report = run_selected(table, arguments, clock)
        for file in filter(None, [options.xml_output_file, options.junitxml]):
            write_xml(file, report.cases)
    report.print_summary(clock.elapsed())
    if unfinished:
        os.remove(unfinished)
    sys.exit(1 if report.failures else 0)
