"""Running a member in this process."""

from __future__ import annotations

import re
import sys
from types import ModuleType

from ..journal import Event, say
from ..members import Member, Start, import_name
from .flags import FlagSieve
from .session import Session
from .with_pytest import watch_pytest
from .with_unittest import holds_test_cases, watch_unittest


def run_main_file(member: Member) -> ModuleType:
    """Does what `python FILE` does, or `python -m MODULE` for a file that can only be meant for that."""
    main = sys.modules["__main__"]
    file = str(main.__file__)
    with open(file, "rb") as source:
        text = source.read()
    if member.own_start is not None:
        line, column = member.own_start
        lines = text.splitlines(keepends=True)
        text = b"".join([*lines[: line - 1], lines[line - 1][:column], b"pass"])
    if file == member.file and re.search(rb"(?m)^from \.", text):
        main.__package__ = member.module.rpartition(".")[0]
    exec(compile(text, file, "exec", dont_inherit=True), vars(main))  # noqa: S102
    return main


def import_member(session: Session) -> ModuleType:
    """Runners look for tests in the main module, so that gets the member's globals too."""
    module: ModuleType = __import__(import_name(session.member, session.briefing.setting.path), fromlist=["__name__"])
    own = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    vars(sys.modules["__main__"]).update(own)
    return module


def run_pytest(arguments: list[str]) -> None:
    sys.exit(int(__import__("pytest").main(arguments)))


def run_member(session: Session) -> None:
    member = session.member
    sieve = FlagSieve(session.briefing)
    sieve.report_to(session)
    watch_pytest(session, sieve)
    if member.start is Start.PYTEST:
        run_pytest(sys.argv[1:])
    sieve.guard_absl()
    watch_unittest(session, sieve)
    module = import_member(session) if member.start is Start.IMPORT else run_main_file(member)
    if member.start in (Start.RUNNER, Start.IMPORT) and not session.has_begun:
        start_runner(session, module)


def start_runner(session: Session, module: ModuleType) -> None:
    """Starts the runner that the user chose, or else the one that the member's tests were written for."""
    has_test_cases = holds_test_cases(module)
    for_pytest = tests_for_pytest(module)
    if for_pytest and not has_test_cases:
        session.note(Event.RUNNER_CALLED)
        run_pytest([session.member.file, *sys.argv[1:]])
    usual = "absl.testing.absltest" if "absl.flags" in sys.modules else "unittest"
    chosen = session.briefing.setting.runner
    runner = usual if chosen in (None, "unittest", "pytest") else str(chosen)
    if for_pytest:
        say(f"warning: {runner} does not run {', '.join(for_pytest)} of {session.member.path}, as pytest would")
    if has_test_cases or chosen:
        session.note(Event.RUNNER_CALLED)
        __import__(runner, fromlist=["main"]).main()


def tests_for_pytest(module: ModuleType) -> list[str]:
    """The member's own functions and classes that only pytest takes for tests."""
    own = {name: value for name, value in vars(module).items() if name.startswith(("test", "Test")) and callable(value)}
    own = {name: value for name, value in own.items() if getattr(value, "__module__", None) == module.__name__}

    def is_test(name: str, value: object) -> bool:
        if not isinstance(value, type):
            return name.startswith("test")
        is_for_unittest = any(hasattr(kind, "assertEqual") for kind in [value, *type.__subclasses__(value)])
        return name.startswith("Test") and not is_for_unittest and any(it.startswith("test") for it in dir(value))

    return [name for name, value in own.items() if is_test(name, value)]
