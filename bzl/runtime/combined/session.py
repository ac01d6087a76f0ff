"""Choosing the tests of one process, and noting what became of them."""

from __future__ import annotations

import contextlib
import fnmatch
import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

# Runners differ in which of these they know, so none of them is shown any.
SELECTORS = ("TESTBRIDGE_TEST_ONLY", "TEST_SHARD_INDEX", "TEST_TOTAL_SHARDS")


class Case(NamedTuple):
    """What became of one test."""

    suite: str
    name: str
    outcome: str  # "passed", or JUnit's "skipped", "failure" or "error".
    detail: str = ""
    seconds: float = 0.0


def set_environment(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class Selection:
    """Bazel's --test_filter and sharding."""

    def __init__(self, offset: int) -> None:
        patterns = shlex.split(os.environ.get("TESTBRIDGE_TEST_ONLY", ""))
        self.patterns = [pattern if "*" in pattern else f"*{pattern}*" for pattern in patterns]
        self.shards = int(os.environ.get("TEST_TOTAL_SHARDS") or 1)
        self.shard = int(os.environ.get("TEST_SHARD_INDEX") or 0)
        if not 0 <= self.shard < self.shards:
            raise SystemExit(f"error: there is no shard {self.shard} among {self.shards}")
        # Processes start dealing at different shards, so that small members spread out.
        self.dealt = offset

    def matches(self, name: str) -> bool:
        tails = [name.split(".", cut)[-1] for cut in range(name.count(".") + 1)]
        return not self.patterns or any(
            fnmatch.fnmatchcase(tail, pattern) for pattern in self.patterns for tail in tails
        )

    def deals_here(self) -> bool:
        self.dealt += 1
        return (self.dealt - 1) % self.shards == self.shard


class Session:
    """The tests of this process. Each event goes to a file at once, and so outlives a crash."""

    def __init__(self, journal: str, offset: int, withheld: Sequence[str], main_module: str = "__main__") -> None:
        self.selection = Selection(offset)
        self.withheld = withheld
        self.main_module = main_module
        self.has_started = False
        self.is_running = False
        self._journal = os.open(journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._for_tests: dict[str, str | None] = {}
        self._for_runner: dict[str, str | None] = {}
        for name in SELECTORS:
            self.set_outside_tests(name, None)

    def set_outside_tests(self, name: str, value: str | None) -> None:
        """Changes a variable for the runner. Tests see it as they would alone."""
        self._for_tests[name] = os.environ.get(name)
        self._for_runner[name] = value
        set_environment({name: value})

    def note(self, event: str, value: object = None) -> None:
        os.write(self._journal, json.dumps([event, value]).encode() + b"\n")

    def qualify(self, name: str) -> str:
        """Tells apart the classes of members that each ran as `__main__`."""
        first, dot, rest = name.partition(".")
        return self.main_module + dot + rest if first == "__main__" else name

    def choose(self, names: Sequence[str]) -> set[int]:
        """The positions of the tests to run here. Sorting makes shards agree even if tests are shuffled."""
        matching = sorted((name, at) for at, name in enumerate(names) if self.selection.matches(name))
        self.note("selected", len(matching))
        return {at for _, at in matching if self.selection.deals_here()}

    def offer_withheld_flags(self) -> None:
        """A module that the analysis never saw may define them after all."""
        if self.withheld and "absl.flags" in sys.modules:
            sys.modules["absl.flags"].FLAGS([sys.argv[0], *self.withheld], known_only=True)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Brackets a runner's work."""
        self.has_started = self.is_running = True
        self.note("started")
        set_environment(self._for_tests)
        try:
            yield
            self.note("finished")
        finally:
            self.is_running = False
            set_environment(self._for_runner)
