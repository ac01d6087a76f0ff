"""What the supervisor and the processes that fork say to each other.

All those processes hold the same two pipes. Only the newest one listens, since the others wait for their children.
"""

from __future__ import annotations

import enum
import json
import os
from typing import Any, NamedTuple

from .origins import Origin

PYTEST_START = "pytest's start"


class Leeway(enum.IntEnum):
    """Which of a member's imports may be made later than the member makes them. It shrinks if that mattered."""

    FRESH = 0  # The member shares no import at all.
    NOTHING = 1
    STANDARD = 2
    LIBRARIES = 3


class Step(NamedTuple):
    """An import that a process can make for several members: `import module`, or `from module import name`."""

    module: str  # Or PYTEST_START, for pytest's settings, plugins and conftest.py files.
    name: str
    source: str  # Tells apart the steps that have one name: a module's file, or the settings of pytest.
    origin: Origin

    @property
    def label(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


class Outlook(NamedTuple):
    """What could be imported next for a member."""

    steps: list[Step]
    limit: str  # Why nothing beyond these steps can be, if there is a reason worth telling.


class Shared(NamedTuple):
    """What came of a step."""

    obstacle: str  # Why the process cannot be forked. It can still go on as the first member.
    dropped: list[tuple[int, str]]  # The members for which the step would have gone otherwise, and why.
    written: list[str]  # The files and folders that it made or changed.
    seconds: float


class Message(enum.Enum):
    """Each comes with the values that are named here."""

    # The supervisor's commands.
    LOOK_AHEAD = enum.auto()  # Pairs of a member and its Leeway, and the steps that cannot be shared.
    SHARE = enum.auto()  # A Step and its members. A fork makes the step, and takes the commands from then on.
    RUN = enum.auto()  # A member, its Leeway, its journal, and whether to fork for it.
    LEAVE = enum.auto()
    # The replies.
    OUTLOOKS = enum.auto()  # An Outlook for each member.
    FORKED = enum.auto()  # The process id.
    SHARED = enum.auto()  # A Shared.
    DECLINED = enum.auto()  # Why the step failed, or why the member cannot run here. The process then ends.
    READY = enum.auto()  # The member can run here, and waits for GO.
    EXITED = enum.auto()  # The process id and its status, as `subprocess` gives it.
    # The supervisor's answer to READY.
    GO = enum.auto()


class Channel:
    """One side of the pipes. A message is a line, and the other side answers before the next is sent."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming = incoming
        self.outgoing = outgoing
        self.unread = b""

    def send(self, message: Message, *values: object) -> None:
        line = json.dumps([message.name, *values]).encode() + b"\n"
        while line:
            line = line[os.write(self.outgoing, line) :]

    def receive(self) -> tuple[Message, list[Any]]:
        """Raises EOFError if the other side is gone."""
        while b"\n" not in self.unread:
            more = os.read(self.incoming, 1 << 16)
            if not more:
                raise EOFError
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        name, *values = json.loads(line)
        return Message[name], values

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self.outgoing)
