"""Working with unittest, on which absltest and TensorFlow's runner are built."""

from __future__ import annotations

import operator
import os
import unittest
from collections.abc import Iterator, Sequence
from time import perf_counter
from types import ModuleType
from typing import Any, Callable

from .session import Case, Session, set_environment


class MemberSuites(unittest.BaseTestSuite):
    """Runs each member's suite as if it were the only one."""

    def run(self, result: Any) -> Any:
        was_entered = getattr(result, "_testRunEntered", False)
        for suite in self:
            if result.shouldStop:
                break
            environment, folder = dict(os.environ), os.getcwd()
            # A suite that takes itself for the outermost tears down its last class and module.
            result._testRunEntered = False
            suite(result)
            result._previousTestClass = None
            os.chdir(folder)
            set_environment({**dict.fromkeys(os.environ), **environment})
        result._testRunEntered = was_entered
        return result


def cases_in(test: Any) -> Iterator[Any]:
    if isinstance(test, unittest.BaseTestSuite):
        for child in test:
            yield from cases_in(child)
    else:
        yield test


def prune(suite: Any, keeps: Iterator[bool]) -> None:
    """Drops tests in place, since a member's own suite class may do more than hold them."""
    kept = []
    for child in suite:
        if isinstance(child, unittest.BaseTestSuite):
            prune(child, keeps)
        elif not next(keeps):
            continue
        kept.append(child)
    suite._tests = kept


def split_name(test: Any, session: Session) -> tuple[str, str]:
    """A test's class and method. The latter may end in parameters, which may hold dots."""
    owner = f"{type(test).__module__}.{type(test).__qualname__}"
    name = test.id() if hasattr(test, "id") else repr(test)
    if name.startswith(owner + "."):
        return session.qualify(owner), name[len(owner) + 1 :]
    fixture, _, scope = name.partition(" (")  # As in `setUpClass (module.Class)`.
    if scope:
        return session.qualify(scope.rstrip(")")), fixture
    owner, _, method = session.qualify(name).rpartition(".")
    return owner, method


def selection_name(test: Any, session: Session) -> str:
    owner, method = split_name(test, session)
    bare = getattr(test, "_testMethodName", method)
    return f"{owner}.{bare if method.startswith(bare) else method}"


class Recorder:
    """Copies into the journal what a runner's own result object is told."""

    def __init__(self, result: Any, session: Session) -> None:
        self.session = session
        self.began = perf_counter()
        self.lists = [
            ("error", result.errors),
            ("failure", result.failures),
            ("failure", result.unexpectedSuccesses),
            ("skipped", result.skipped),
        ]
        self.seen = [len(entries) for _, entries in self.lists]
        self.start_test, self.stop_test = result.startTest, result.stopTest
        result.startTest, result.stopTest = self.start, self.stop

    def news(self) -> list[tuple[str, Any, str]]:
        news = []
        for at, (outcome, entries) in enumerate(self.lists):
            for entry in entries[self.seen[at] :]:
                test, detail = entry if isinstance(entry, tuple) else (entry, "unexpected success")
                news.append((outcome, test, str(detail)))
            self.seen[at] = len(entries)
        return news

    def note_fixtures(self) -> None:
        """What is reported between tests comes from setUpClass and the like."""
        for outcome, fixture, detail in self.news():
            self.session.note("case", Case(*split_name(fixture, self.session), outcome, detail))

    def start(self, test: Any) -> None:
        self.note_fixtures()
        self.began = perf_counter()
        self.start_test(test)

    def stop(self, test: Any) -> None:
        self.stop_test(test)
        news = self.news()
        outcome = news[0][0] if news else "passed"
        detail = "\n".join(text if part is test else f"{part}\n{text}" for _, part, text in news)
        self.session.note("case", Case(*split_name(test, self.session), outcome, detail, perf_counter() - self.began))


def watch_unittest(session: Session) -> None:
    """Selects and records at the outermost suite, which every runner calls however it was started."""

    def watched(run: Callable[..., Any]) -> Callable[..., Any]:
        def run_selected(suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
            if session.is_running:
                return run(suite, result, *args, **kwargs)
            tests = list(cases_in(suite))
            chosen = session.choose([selection_name(test, session) for test in tests])
            # A failure to load stands for tests whose names are unknown, so no filter may hide it.
            keeps = [at in chosen or type(test).__module__ == "unittest.loader" for at, test in enumerate(tests)]
            del tests  # unittest frees each test once it has run.
            if not all(keeps):
                prune(suite, iter(keeps))
            session.offer_withheld_flags()
            recorder = Recorder(result, session)
            with session.running():
                returned = run(suite, result, *args, **kwargs)
                recorder.note_fixtures()
            result.startTest, result.stopTest = recorder.start_test, recorder.stop_test
            return returned

        return run_selected

    unittest.BaseTestSuite.__call__ = watched(unittest.BaseTestSuite.__call__)  # type: ignore[method-assign]
    unittest.TestSuite.run = watched(unittest.TestSuite.run)  # type: ignore[method-assign]


def has_attribute(module: ModuleType, dotted_name: str) -> bool:
    try:
        operator.attrgetter(dotted_name)(module)
    except AttributeError:
        return False
    return True


def accept_test_names(session: Session, modules: Sequence[ModuleType]) -> None:
    """Looks in every member for a `Class.test_name` on the command line, which any one of them may lack."""
    create_tests = unittest.TestProgram.createTests

    def create_named_tests(program: Any, *args: Any, **kwargs: Any) -> None:
        if session.is_running or not getattr(program, "tests", None):
            create_tests(program, *args, **kwargs)
            return
        loader = program.testLoader
        loader.testNamePatterns = program.testNamePatterns or None
        suites = [unittest.TestSuite() for _ in modules]
        for name in program.testNames:
            session.note("asked", name)
            for module, suite in zip(modules, suites):
                member = session.qualify(module.__name__)
                inner = name[len(member) + 1 :] if name.startswith(member + ".") else name
                if name == member:
                    suite.addTest(loader.loadTestsFromModule(module))
                elif has_attribute(module, inner):
                    suite.addTest(loader.loadTestsFromName(inner, module))
                else:
                    continue
                session.note("found", name)
        program.test = MemberSuites(suites)

    unittest.TestProgram.createTests = create_named_tests  # type: ignore[assignment]


def holds_tests(module: ModuleType) -> bool:
    return hasattr(module, "load_tests") or any(
        isinstance(value, type) and issubclass(value, unittest.TestCase) for value in vars(module).values()
    )
