"""Working with pytest, which is imported only by the members that use it."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any, Callable, TypeVar

from ..import_hook import after_import
from ..journal import Case, CaseName, Event
from ..loader import script_that_calls
from ..patterns import dotted, parse_pattern
from .flags import FlagSieve
from .session import Session, without_colours

Hook = TypeVar("Hook", bound=Callable[..., Any])


def hook(**options: bool) -> Callable[[Hook], Hook]:
    """`pytest.hookimpl`, without the import."""

    def mark(function: Hook) -> Hook:
        vars(function)["pytest_impl"] = options
        return function

    return mark


def replace_arguments(config: Any, change: Callable[[Sequence[str]], list[str]]) -> None:
    """Changes the paths that pytest was given, wherever it keeps them."""
    config.args[:] = change(config.args)
    config.option.file_or_dir = change(config.option.file_or_dir)
    replace_invocation(config, change)


def replace_invocation(config: Any, change: Callable[[Sequence[str]], list[str]]) -> None:
    """xdist's workers parse these arguments again."""
    given = config.invocation_params
    config.invocation_params = type(given)(args=tuple(change(given.args)), plugins=given.plugins, dir=given.dir)


class PytestChooser:
    """A plugin that drops the tests of other shards, and those that the filter or the command line leaves out."""

    def __init__(self, session: Session, config: Any, names: Sequence[str]) -> None:
        self.session = session
        self.config = config
        self.names = names
        self.modules: dict[str, str] = {}

    def name_of(self, node: str) -> CaseName:
        file, _, rest = node.partition("::")
        if file not in self.modules:
            own_file = self.session.member.file
            # pytest leaves out the path of a file that lies outside its root.
            is_own = not file or os.path.realpath(self.config.rootpath / file) == os.path.realpath(own_file)
            self.modules[file] = self.session.member.module if is_own else os.path.splitext(file)[0].replace("/", ".")
        if not rest:
            package, _, stem = self.modules[file].rpartition(".")
            return CaseName(package, stem, "")
        *classes, function = rest.partition("[")[0].split("::")
        name = function + "".join(rest.partition("[")[1:])
        return CaseName(".".join([self.modules[file], *classes]), name, dotted(rest))

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Any:
        collected = len(items)
        yield
        request = self.session.request
        if len(items) < collected and (request.arguments or request.for_pytest):
            self.session.note(Event.NARROWED)
        tests = [self.name_of(item.nodeid) for item in items]
        if request.only_lists:
            chosen = self.session.list_instead(tests, [[mark.name for mark in item.iter_markers()] for item in items])
        else:
            chosen = self.session.choose(tests, self.names)
        self.config.hook.pytest_deselected(items=[item for at, item in enumerate(items) if at not in chosen])
        items[:] = [item for at, item in enumerate(items) if at in chosen]

    @hook(hookwrapper=True)
    def pytest_runtestloop(self) -> Any:
        # absltest's helpers read flags, which the runner that pytest replaces would have parsed.
        flags = getattr(sys.modules.get("absl.flags"), "FLAGS", None)
        if flags is not None and self.session.member.own_start is not None:
            flags.mark_as_parsed()
        self.session.prepare_for_tests()
        yield

    @hook(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        """With xdist, it is the workers that collect."""
        briefing = self.session.briefing
        arguments = (briefing.scratch, self.session.member.number, self.session.journal.file, list(self.names))
        gateway.remote_exec(script_that_calls(briefing.code_file, "join_xdist", *arguments)).waitclose()


class PytestRecorder:
    """A plugin that copies pytest's reports into the journal."""

    def __init__(self, chooser: PytestChooser) -> None:
        self.session = chooser.session
        self.name_of = chooser.name_of
        self.reports: dict[str, list[Any]] = {}
        self.is_complete = True

    @hook(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.session.begin()

    def pytest_collectreport(self, report: Any) -> None:
        if report.passed:
            return
        # It stands for tests whose names are unknown, so no filter may hide an error. One shard reports a skip.
        patterns = self.session.request.patterns
        is_asked_for = not patterns or any(pattern.member == self.session.member.number for pattern in patterns)
        if report.failed or is_asked_for:
            self.session.note(Event.MATCHED, 1)
        if report.failed or (is_asked_for and 0 in self.session.slices):
            self.note_case(report.nodeid, [report])
        else:
            self.session.note(Event.NARROWED)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.session.note(Event.TEST_BEGAN, self.name_of(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.setdefault(report.nodeid, []).append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports = self.reports.pop(nodeid, [])
        if all(report.outcome != "rerun" for report in reports):
            self.note_case(nodeid, reports)

    def note_case(self, node: str, reports: Sequence[Any]) -> None:
        failed = [report for report in reports if report.failed]
        skipped = [report for report in reports if report.skipped]
        if failed:
            outcome, message = "failure" if failed[0].when == "call" else "error", message_of(failed[0])
        elif skipped:
            outcome, message = "skipped", message_of(skipped[0])
        else:
            outcome, message = "passed", ""
        detail = "\n".join(report.longreprtext for report in failed + skipped)
        seconds = sum(getattr(report, "duration", 0) for report in reports)
        self.session.note_case(
            Case(self.name_of(node), outcome, without_colours(message), without_colours(detail), seconds)
        )

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # `pytest.exit` comes here too, and may ask for status 0. So does a failure that is already noted.
        self.is_complete = excinfo.typename == "Interrupted"

    def pytest_sessionfinish(self) -> None:
        # xdist never finishes a test whose worker crashed.
        for node, reports in self.reports.items():
            if any(report.failed for report in reports):
                self.note_case(node, reports)
        self.session.end(self.is_complete)


def message_of(report: Any) -> str:
    if isinstance(report.longrepr, tuple):  # A skip's file, line and reason.
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    text: str = crash.message if crash else report.longreprtext.strip().rpartition("\n")[2]
    return text.partition("\n")[0]


def files_of_others(session: Session) -> list[str]:
    """A pytest that is given no file searches the working folder, where alone it would not find these."""
    others = [member for member in session.briefing.members if member.number != session.member.number]
    return [session.briefing.setting.combined_file, *(path for it in others for path in (it.file, it.path))]


def attach_to_pytest(session: Session, config: Any) -> None:
    """Takes the names of tests out of pytest's arguments, since it would look for them as paths."""

    def is_name(argument: str) -> bool:
        is_of_member = parse_pattern(argument, session.briefing.members).member is not None
        is_users = argument in session.request.arguments
        return is_users and (is_of_member or not os.path.exists(argument.partition("::")[0]))

    names = [argument for argument in config.args if is_name(argument)]
    if names:
        own = [] if any(argument not in names for argument in config.args) else [session.member.file]
        replace_arguments(config, lambda arguments: [it for it in arguments if it not in names] + own)
    config.option.ignore = [*(config.option.ignore or ()), *files_of_others(session)]
    chooser = PytestChooser(session, config, names)
    config.pluginmanager.register(chooser)
    config.pluginmanager.register(PytestRecorder(chooser))


class PytestSieve:
    """A plugin that keeps from pytest the flags that no plugin or conftest.py of this member defines."""

    def __init__(self, sieve: FlagSieve) -> None:
        self.sieve = sieve

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any, parser: Any, args: list[str]) -> Any:
        # A main block need not pass them on, but the user means them for every member.
        if set(args).isdisjoint(self.sieve.arguments):
            args += self.sieve.arguments
        yield
        unknown = {word.partition("=")[0] for word in parser.parse_known_and_unknown_args(args)[1]}

        def sift(arguments: Sequence[str]) -> list[str]:
            return self.sieve.sift(list(map(str, arguments)), lambda name: f"--{name}" not in unknown)

        args[:] = sift(args)
        replace_invocation(early_config, sift)


def add_to_pytest(plugins: Callable[[], Sequence[object]]) -> None:
    """Has pytest load some plugins whoever starts it, with no variable that other processes would inherit."""

    def adapt(module: Any) -> None:
        get_config = module.get_config

        def get_config_with_plugins(*args: Any, **kwargs: Any) -> Any:
            config = get_config(*args, **kwargs)
            for plugin in plugins():
                config.pluginmanager.register(plugin)
            return config

        module.get_config = get_config_with_plugins

    after_import("_pytest.config", adapt)


class OnConfigure:
    """A plugin that calls a function with pytest's configuration."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self.function = function

    def pytest_configure(self, config: Any) -> None:
        self.function(config)


def watch_pytest(session: Session, sieve: FlagSieve) -> None:
    """A pytest that a test starts is none of our business."""
    attach = OnConfigure(lambda config: attach_to_pytest(session, config))
    add_to_pytest(lambda: [] if session.is_running else [PytestSieve(sieve), attach])


def choose_in_xdist_worker(session: Session, names: Sequence[str]) -> None:
    def configure(config: Any) -> None:
        if hasattr(config, "workerinput"):
            config.pluginmanager.register(PytestChooser(session, config, names))

    add_to_pytest(lambda: [OnConfigure(configure)])
