"""When the run must stop."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import time
from collections.abc import Iterator


class Stopped(Exception):
    """The run must end now. The text says why."""


def is_debugged() -> bool:
    return ("pdb" in sys.modules or "pydevd" in sys.modules) and sys.gettrace() is not None


class Clock:
    """The time limit, and the signals that end a run."""

    def __init__(self, limit: float = math.inf, is_interactive: bool = False) -> None:
        self.limit = limit
        self.is_interactive = is_interactive
        self.began = time.monotonic()
        self.stop_reason = ""
        self.lets_member_finish = False

    @classmethod
    def for_test(cls) -> Clock:
        """A person at a debugger may take any time. `bazel run` sets a limit that it does not apply."""
        if is_debugged() or os.isatty(0) or "BUILD_WORKSPACE_DIRECTORY" in os.environ:
            return cls(is_interactive=True)
        return cls(float(os.environ.get("TEST_TIMEOUT") or math.inf))

    def elapsed(self) -> float:
        return time.monotonic() - self.began

    @contextlib.contextmanager
    def heeding_signals(self) -> Iterator[None]:
        def note_signal(number: int, _frame: object) -> None:
            self.stop_reason = f"the run got {signal.Signals(number).name}"
            # At a terminal the member gets Ctrl-C too, and may be in a debugger.
            self.lets_member_finish = number == signal.SIGINT and self.is_interactive

        handlers = {number: signal.signal(number, note_signal) for number in (signal.SIGTERM, signal.SIGINT)}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def check(self, is_member_running: bool = False) -> None:
        """Raises Stopped if it is time to."""
        if not self.stop_reason and self.elapsed() > self.limit:
            self.stop_reason = f"the run passed its limit of {self.limit:g} seconds"
        if self.stop_reason and not (is_member_running and self.lets_member_finish):
            raise Stopped(self.stop_reason)
