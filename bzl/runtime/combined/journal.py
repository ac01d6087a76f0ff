"""The file to which a member's process adds what happens, at once, so that it outlives a crash."""

from __future__ import annotations

import enum
import json
import os
import sys
from typing import Any, NamedTuple


class Event(enum.Enum):
    """Each comes with the value that is named here."""

    IMPORTED = enum.auto()  # The packages that the member imported by itself before its tests.
    RUNNER_CALLED = enum.auto()  # By us, since the member starts none.
    RUNNER_BEGAN = enum.auto()
    RUNNER_ENDED = enum.auto()
    MATCHED = enum.auto()  # How many tests, in all shards.
    NARROWED = enum.auto()  # The user's selection, or the shard, left some of the tests out.
    LISTED = enum.auto()  # A CaseName, and the names of pytest's marks on it.
    ASKED = enum.auto()  # A name on the command line.
    FOUND = enum.auto()  # The same, if the member has it.
    WITHHELD = enum.auto()  # A flag that its runner does not know.
    TEST_BEGAN = enum.auto()  # A CaseName.
    TEST_ENDED = enum.auto()  # A Case.


class CaseName(NamedTuple):
    """What a test is called."""

    suite: str  # With its module.
    name: str  # With its parameters.
    local: str  # Names it within its member, in every run alike. Empty for the whole member.

    @property
    def full(self) -> str:
        return f"{self.suite}.{self.name}".lstrip(".")


class Case(NamedTuple):
    """What became of one test, or of a fixture."""

    test: CaseName
    outcome: str  # "passed", or JUnit's "skipped", "failure" or "error".
    message: str = ""
    detail: str = ""
    seconds: float = 0.0
    is_fixture: bool = False

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failure", "error")


class Journal:
    """The writing end of the file."""

    def __init__(self, file: str) -> None:
        self.file = file
        # A test may have replaced these by the time of a note.
        self._open, self._fstat, self._write = os.open, os.fstat, os.write
        self._reopen()

    def _reopen(self) -> None:
        self._descriptor = self._open(self.file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._inode = self._fstat(self._descriptor).st_ino

    def _is_open(self) -> bool:
        """Code that makes a daemon closes every descriptor, and another file may then get the number."""
        try:
            return self._fstat(self._descriptor).st_ino == self._inode
        except OSError:
            return False

    def note(self, event: Event, value: object = None) -> None:
        if not self._is_open():
            self._reopen()
        self._write(self._descriptor, json.dumps([event.name, value]).encode() + b"\n")


def read_journal(file: str) -> list[tuple[Event, Any]]:
    """A process that was killed may have left half a line, which is dropped."""
    with open(file, "rb") as journal:
        whole_lines = journal.read().split(b"\n")[:-1]
    return [(Event[name], value) for name, value in map(json.loads, whole_lines)]


def say(message: str) -> None:
    print(message, file=sys.__stderr__, flush=True)
