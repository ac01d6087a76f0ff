"""Starting pytest once for several members, and forking where it begins to collect.

Only there are a member's imports made as they would be alone: after the settings, the plugins and each conftest.py.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from ..members import Member, Start, folders_above, packages_of
from ..messages import PYTEST_START, Step
from ..ordering.heads import Head, Import, read_head
from ..origins import Origin, origin_of
from ..running.flags import FlagSieve
from ..running.identity import Identity, replace_on_path
from ..running.session import Session
from ..running.start import run_main_file, run_pytest
from ..running.with_pytest import PytestSieve, add_to_pytest, attach_to_pytest, hook, replace_arguments
from .differences import Differences, Word, plain

SETTINGS_FILES = (
    *("conftest.py", "pyproject.toml", "setup.cfg", "setup.py", "tox.ini"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
)
# These run for each file, just before pytest imports it.
HOOKS_BEFORE_IMPORT = (
    *("pytest_collect_directory", "pytest_collect_file", "pytest_collectstart"),
    *("pytest_make_collect_report", "pytest_pycollect_makemodule"),
)


def start_step(member: Member, identity: Identity) -> Step | None:
    """Members can share it if they differ in nothing but their file. A launcher need not start pytest at all."""
    if member.start is Start.LAUNCHER:
        with open(identity.main_file(member), "rb") as launcher:
            if b"pytest" not in launcher.read():
                return None
    elif member.start is not Start.PYTEST:
        return None
    files = [os.path.join(folder, name) for folder in folders_above(member.file) for name in SETTINGS_FILES]
    words = [word for word in identity.command_line(member) if word != identity.file_arguments[member.number]]
    return Step(PYTEST_START, "", repr([words, list(filter(os.path.isfile, files))]), Origin.PROJECT)


class PytestStart:
    """A plugin. `on_started` gets an obstacle or nothing, and returns in each member's process."""

    def __init__(self, identity: Identity, differences: Differences, on_started: Callable[[str], Session]) -> None:
        self.identity = identity
        self.differences = differences
        self.on_started = on_started
        self.first = differences.first
        self.sieve = FlagSieve(identity.briefing)
        self.config: Any = None
        self.has_started = False
        self.folder: str | None = None  # What was put on the path, as pytest will do for the member.
        self.spelling = ""  # Of the first member's file, in pytest's arguments.

    def run(self) -> None:
        """It is the first member's run, unless and until `on_started` forks."""
        add_to_pytest(lambda: [] if self.config else [self, PytestSieve(self.sieve)])
        self.unmask_arguments()
        try:
            if self.first.start is Start.PYTEST:
                run_pytest(sys.argv[1:])
            run_main_file(self.first)
            sys.exit()
        finally:
            if not self.has_started:
                self.has_started = True
                self.on_started("it ends before any test is collected")

    def unmask_arguments(self) -> None:
        """What pytest does with the file is known, so that use of the word does not count."""
        module: Any = __import__("_pytest.config", fromlist=["*"])
        prepare = module._prepareconfig

        def prepare_plainly(args: Any = None, *more: Any, **options: Any) -> Any:
            module._prepareconfig = prepare
            words = sys.argv[1:] if args is None else args
            self.differences.unused = None
            if isinstance(words, list):
                words[:] = map(plain, words)
            return prepare(words, *more, **options)

        module._prepareconfig = prepare_plainly

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        self.config = config
        self.spelling = self.identity.file_arguments[self.first.number]
        if getattr(config.option, "numprocesses", None) or getattr(config.option, "tx", None):
            self.become_member("it starts workers, which import for themselves")
        else:
            # A plugin may act on which file it is given.
            others = {it.number: self.identity.file_arguments[it.number] for it in self.differences.others}
            self.replace_file(Word(self.spelling, others, self.differences))
        yield

    @hook(hookwrapper=True)
    def pytest_report_header(self) -> Any:
        # A plugin that names the file here only puts it in the log.
        was_watching = self.differences.is_watching
        self.differences.is_watching = False
        yield
        self.differences.is_watching = was_watching

    def pytest_collection(self) -> None:
        if not self.has_started:
            self.replace_file(self.spelling)
            self.become_member("").begin()

    def replace_file(self, file: str) -> None:
        replace_arguments(self.config, lambda words: [file if plain(it) == self.spelling else it for it in words])

    def become_member(self, obstacle: str) -> Session:
        self.has_started = True
        session = self.on_started(obstacle)
        self.replace_file(self.identity.file_arguments[session.member.number])
        self.sieve.report_to(session)
        attach_to_pytest(session, self.config)
        return session

    def folder_of(self, member: Member) -> str | None:
        return packages_of(member)[0] if self.config.option.importmode == "prepend" else None

    def adopt(self, member: Member) -> None:
        self.folder = replace_on_path(self.folder, self.folder_of(member))

    def head_of(self, member: Member) -> Head:
        """What pytest imports for the member: its packages, and then the top of its file."""
        root, packages = packages_of(member)
        is_found_by_name = self.config.option.importmode == "prepend" or root in map(os.path.abspath, sys.path)
        hooks = [it for name in HOOKS_BEFORE_IMPORT for it in getattr(self.config.hook, name, NoHook).get_hookimpls()]
        if any(origin_of(it.function.__code__.co_filename) is Origin.PROJECT for it in hooks):
            return Head([], 1)
        if is_found_by_name:
            head = read_head(member.file, packages[-1] if packages else None)
            return head._replace(imports=[*map(Import, packages), *head.imports])
        openings = [os.path.join(root, *package.split("."), "__init__.py") for package in packages]
        is_plain = all(read_head(file, None) == Head([], None) for file in openings)
        return read_head(member.file, None) if is_plain else Head([], 1)

    def capture_files(self) -> list[str]:
        """The files in which pytest captures output, as Linux names them."""
        with self.capturing():
            return [os.readlink(f"/proc/self/fd/{descriptor}") for descriptor in (1, 2)]

    @contextlib.contextmanager
    def capturing(self) -> Iterator[None]:
        """pytest captures the output of imports, and a module may keep the stream that it finds."""
        capture = self.config.pluginmanager.getplugin("capturemanager")
        if capture:
            capture.resume_global_capture()
        try:
            yield
        finally:
            if capture:
                capture.suspend_global_capture()
                capture.read_global_capture()


class NoHook:
    """Stands for a hook that this version of pytest lacks."""

    @staticmethod
    def get_hookimpls() -> Sequence[Any]:
        return []
