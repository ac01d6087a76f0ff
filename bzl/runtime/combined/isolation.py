"""Both ends of a member's own process."""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from .members import FIRST_ENVIRONMENT, FIRST_FOLDER, FIRST_PATH, THIS_FILE, Member, all_members, split_arguments
from .report import Report, say
from .session import SELECTORS, Selection, Session
from .with_pytest import watch_pytest
from .with_unittest import accept_test_names, holds_tests, watch_unittest

ORDER = "BZLGEN_ISOLATED_MEMBER"


def start_runner(runner: str, members: Sequence[Member]) -> None:
    main = importlib.import_module(runner).main
    if runner == "pytest":
        sys.exit(main([*(str(member.locate()) for member in members), *sys.argv[1:]]))
    main()


def run_isolated(
    member: Member, arguments: Sequence[str], scratch: str, report: Report, is_selected: bool = False
) -> None:
    """Starts this file again, with an order to become the member. If `is_selected`, all its tests run."""
    index = [other.path for other in all_members()].index(member.path)
    journal = Path(scratch, f"{index}.journal")
    environment = {**FIRST_ENVIRONMENT, ORDER: json.dumps([index, str(journal), FIRST_PATH])}
    environment.pop("TEST_PREMATURE_EXIT_FILE", None)
    if "XML_OUTPUT_FILE" in environment:
        environment["XML_OUTPUT_FILE"] = str(journal.with_suffix(".xml"))
    if member.script and not is_selected:
        # It cannot be divided, so it is selected whole.
        selection = Selection(index)
        if not selection.matches(member.module):
            return
        report.selected += 1
        if not selection.deals_here():
            return
    if member.script or is_selected:
        environment = {name: value for name, value in environment.items() if name not in SELECTORS}

    say(f"{member.path} has its own process: {member.isolated}")
    options: list[str] = getattr(subprocess, "_args_from_interpreter_flags", list)()
    command = [sys.executable, *options, str(THIS_FILE), *arguments]
    status = subprocess.call(command, env=environment, cwd=FIRST_FOLDER)
    report.add(member.module, journal, status, member.script)


def become_member() -> None:
    """Runs the member of the order as `python member.py` would."""
    index, journal, FIRST_PATH[:] = json.loads(os.environ.pop(ORDER))
    member = all_members()[index]
    sys.path[:] = FIRST_PATH
    file = member.locate()
    sys.path[:0] = member.script_folders()
    sys.argv[0] = str(file)
    sys.argv[1:], withheld = split_arguments([member], sys.argv[1:])
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(file)
    module.__package__ = member.module.rpartition(".")[0] or None

    session = Session(journal, index, withheld, member.module)
    watch_unittest(session)
    watch_pytest(session, [member])
    accept_test_names(session, [module])
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))  # noqa: S102
    if not session.has_started and not member.script and (member.runner == "pytest" or holds_tests(module)):
        start_runner(member.runner, [member])
