"""Putting off the threads that pytest's plugins start, until the member has a process of its own."""

from __future__ import annotations

import contextlib
import functools
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any, Callable

from ..patching import patched

PATIENCE_SECONDS = 0.3
# A loop that waits for a thread without any pause looks like work, so in the end the threads start anyway.
MOST_ALARMS = 100


class HeldThreads:
    """A thread may be slow to start at any time, so that changes nothing, as long as nobody waits for it."""

    def __init__(self) -> None:
        self.starts: list[Callable[[], None]] = []
        self.cpu_seconds = 0.0
        self.handler: Any = None
        self.alarms = 0
        self.guards = contextlib.ExitStack()

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        threads: Any = __import__("threading").Thread
        start = threads.start

        def hold(thread: Any) -> None:
            def start_now() -> None:
                del thread.is_alive, thread.join
                start(thread)

            def join(timeout: float | None = None) -> None:
                self.release()
                thread.join(timeout)

            thread.is_alive = lambda: True
            thread.join = join
            self.starts.append(start_now)
            self.arm()

        with patched(threads, "start", hold):
            yield

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Starts the threads after all if the process waits for anything, since that may be one of them."""
        if self.starts:
            self.arm()
        try:
            yield
        finally:
            self.disarm()

    def arm(self) -> None:
        if self.handler is None:
            self.handler = signal.signal(signal.SIGALRM, self.on_alarm)
            self.cpu_seconds = time.process_time()
            self.alarms = 0
            signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS, PATIENCE_SECONDS)
            self.release_before(time, "sleep")
            self.release_before(sys.modules["threading"].Condition, "wait")

    def release_before(self, owner: object, name: str) -> None:
        wait = getattr(owner, name)

        def release_and_wait(*args: Any, **kwargs: Any) -> Any:
            self.release()
            return wait(*args, **kwargs)

        # A class that keeps `time.sleep` must not get a method.
        replacement = release_and_wait if isinstance(owner, type) else functools.partial(release_and_wait)
        self.guards.enter_context(patched(owner, name, replacement))

    def disarm(self) -> None:
        if self.handler is not None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self.handler)
            self.handler = None
            self.guards.close()

    def on_alarm(self, _number: int, _frame: object) -> None:
        is_idle = time.process_time() - self.cpu_seconds < PATIENCE_SECONDS / 30
        self.cpu_seconds = time.process_time()
        self.alarms += 1
        if is_idle or self.alarms > MOST_ALARMS:
            self.release()

    def release(self) -> None:
        while self.starts:
            self.starts.pop(0)()
