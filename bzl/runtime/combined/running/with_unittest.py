"""Working with unittest, on which absltest and TensorFlow's runner are built."""

from __future__ import annotations

import operator
import re
import sys
from collections.abc import Iterator
from time import perf_counter
from types import ModuleType
from typing import Any, Callable

from ..import_hook import after_import
from ..journal import Case, CaseName, Event
from .flags import FlagSieve
from .session import Session, without_colours


def is_suite(test: object) -> bool:
    return any(kind.__qualname__ == "BaseTestSuite" for kind in type(test).__mro__)


def cases_in(test: Any) -> Iterator[Any]:
    if is_suite(test):
        for child in test:
            yield from cases_in(child)
    else:
        yield test


def prune(suite: Any, keeps: Iterator[bool]) -> None:
    """Drops tests in place, since a member's own suite class may do more than hold them."""
    kept = []
    for child in suite:
        if is_suite(child):
            prune(child, keeps)
        elif not next(keeps):
            continue
        kept.append(child)
    suite._tests = kept


def name_of_test(test: Any, session: Session) -> CaseName:
    owner = f"{type(test).__module__}.{type(test).__qualname__}"
    spelled = test.id() if hasattr(test, "id") else repr(test)
    if spelled.startswith(owner + "."):
        # The name may end in parameters, which may hold dots and addresses.
        name = session.qualify(spelled[len(owner) + 1 :])
        method = getattr(test, "_testMethodName", name)
        local = f"{type(test).__qualname__}.{method if name.startswith(method + ' (') else name}"
        return CaseName(session.qualify(owner), name, "" if is_failure_to_load(test) else local)
    full = session.qualify(spelled)
    suite, _, name = full.rpartition(".")
    return CaseName(suite, name, full.replace(f"{session.member.module}.", "", 1))


def name_of_fixture(fixture: Any, session: Session) -> CaseName:
    name, _, scope = fixture.id().partition(" (")  # As in `setUpClass (module.Class)`.
    suite = session.qualify(scope.rstrip(")"))
    return CaseName(suite, name, suite.rpartition(".")[2] if name.endswith("Class") else "")


def is_fixture(test: Any) -> bool:
    return type(test).__name__ == "_ErrorHolder"


def is_failure_to_load(test: Any) -> bool:
    return type(test).__module__ == "unittest.loader"


def exception_line(detail: str) -> str:
    """The first line of the last exception in a traceback, or of a text that is none."""
    heading, frames = ["", *re.split(r"(?m)^(  \+ Exception Group |)Traceback \(most recent call last\):\n", detail)][
        -2:
    ]
    # The traceback of a group has a margin, and those of its members have a wider one.
    lines = re.findall(r"(?m)^  \| (.*)", frames) if heading else frames.splitlines()
    return next((line for line in lines if line[:1].strip()), detail.strip().partition("\n")[0])


class Recorder:
    """Copies into the journal what a runner's own result object is told."""

    def __init__(self, result: Any, session: Session) -> None:
        self.result = result
        self.session = session
        self.began = perf_counter()
        self.lists = [
            ("error", result.errors),
            ("failure", result.failures),
            ("failure", result.unexpectedSuccesses),
            ("skipped", result.skipped),
        ]
        self.seen = [len(entries) for _, entries in self.lists]
        self.start_test = result.startTest
        self.stop_test = result.stopTest
        self.add_error = result.addError
        result.startTest = self.start
        result.stopTest = self.stop
        result.addError = self.error

    def news(self) -> list[tuple[str, Any, str]]:
        news = []
        for at, (outcome, entries) in enumerate(self.lists):
            for entry in entries[self.seen[at] :]:
                test, detail = entry if isinstance(entry, tuple) else (entry, "unexpected success")
                news.append((outcome, test, without_colours(str(detail))))
            self.seen[at] = len(entries)
        return news

    def note_fixture(self, outcome: str, fixture: Any, detail: str) -> None:
        name = name_of_fixture(fixture, self.session)
        self.session.note_case(Case(name, outcome, exception_line(detail), detail, is_fixture=True))

    def note_fixtures(self) -> None:
        """What is reported between tests comes from setUpClass and the like."""
        for entry in self.news():
            self.note_fixture(*entry)

    def error(self, test: Any, error: Any) -> None:
        self.add_error(test, error)
        if is_fixture(test):
            self.note_fixtures()

    def start(self, test: Any) -> None:
        self.note_fixtures()
        self.session.note(Event.TEST_BEGAN, name_of_test(test, self.session))
        self.began = perf_counter()
        self.start_test(test)

    def stop(self, test: Any) -> None:
        self.stop_test(test)
        news = []
        for entry in self.news():
            # Python 3.12.1 stops a skipped test without starting it.
            if is_fixture(entry[1]):
                self.note_fixture(*entry)
            else:
                news.append(entry)
        outcome, message = (news[0][0], exception_line(news[0][2])) if news else ("passed", "")
        detail = "\n".join(text if part is test else f"{part}\n{text}" for _, part, text in news)
        name = name_of_test(test, self.session)
        self.session.note_case(Case(name, outcome, message, detail, perf_counter() - self.began))
        self.began = perf_counter()

    def finish(self) -> None:
        self.note_fixtures()
        self.result.addError = self.add_error
        self.result.startTest = self.start_test
        self.result.stopTest = self.stop_test


def sign_summary(result: Any, module: str) -> None:
    """Leaves a bare `Ran N tests` line to the supervisor, since scripts take it for the total."""
    stream = getattr(result, "stream", None)
    if stream is not None and hasattr(stream, "writeln"):
        write = stream.writeln
        stream.writeln = lambda line=None: write(f"{module}: {line}" if str(line).startswith("Ran ") else line)


def watch_unittest(session: Session, sieve: FlagSieve) -> None:
    def adapt(unittest: Any) -> None:
        sieve.guard_unittest(unittest)
        watch_suites(unittest, session)
        accept_test_names(unittest, session)

    after_import("unittest", adapt)


def watch_suites(unittest: Any, session: Session) -> None:
    """Selects and records at the outermost suite, which every runner calls however it was started."""

    def watched(run: Callable[..., Any]) -> Callable[..., Any]:
        def run_selected(suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
            if session.is_running:
                return run(suite, result, *args, **kwargs)
            keep_chosen_tests(suite, session)
            recorder = Recorder(result, session)
            session.begin()
            session.prepare_for_tests()
            try:
                returned = run(suite, result, *args, **kwargs)
            except BaseException:
                session.end(is_complete=False)
                raise
            recorder.finish()
            session.end(is_complete=True)
            sign_summary(result, session.member.module)
            return returned

        return run_selected

    unittest.BaseTestSuite.__call__ = watched(unittest.BaseTestSuite.__call__)
    unittest.TestSuite.run = watched(unittest.TestSuite.run)


def keep_chosen_tests(suite: Any, session: Session) -> None:
    tests = list(cases_in(suite))
    names = [name_of_test(test, session) for test in tests]
    chosen = session.list_instead(names, [()] * len(names)) if session.request.only_lists else session.choose(names)
    # A failure to load stands for tests whose names are unknown, so no filter may hide it.
    keeps = [at in chosen or is_failure_to_load(test) for at, test in enumerate(tests)]
    if not all(keeps):
        prune(suite, iter(keeps))


def has_attribute(module: ModuleType, dotted_name: str) -> bool:
    try:
        operator.attrgetter(dotted_name)(module)
    except AttributeError:
        return False
    return True


def accept_test_names(unittest: Any, session: Session) -> None:
    """Lets a member lack a `Class.test_name` that the user named, since another member may have it."""
    create_tests = unittest.TestProgram.createTests
    main = sys.modules["__main__"]

    def create_named_tests(program: Any, *args: Any, **kwargs: Any) -> None:
        names = getattr(program, "tests", None) or []
        is_users_choice = not set(session.request.arguments).isdisjoint(names)
        has_users_pattern = any(argument.startswith("-k") for argument in session.request.arguments)
        if not session.is_running and (is_users_choice or has_users_pattern):
            session.note(Event.NARROWED)
        if session.is_running or not is_users_choice or program.module is not main:
            create_tests(program, *args, **kwargs)
            return
        loader = program.testLoader
        loader.testNamePatterns = program.testNamePatterns or None
        program.test = unittest.TestSuite()
        for argument in names:
            session.note(Event.ASKED, argument)
            name = session.name_in_member(argument)
            if name is None:
                continue
            method = name.partition(" (")[0]
            if not name:
                program.test.addTest(loader.loadTestsFromModule(main))
            elif has_attribute(main, method):
                program.test.addTest(loader.loadTestsFromName(method, main))
            else:
                continue
            session.note(Event.FOUND, argument)

    unittest.TestProgram.createTests = create_named_tests


def holds_test_cases(module: ModuleType) -> bool:
    test_case = getattr(sys.modules.get("unittest"), "TestCase", ())
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    return "load_tests" in vars(module) or any(issubclass(kind, test_case) for kind in classes)
