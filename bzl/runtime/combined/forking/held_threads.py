"""Putting off the threads that pytest's plugins start, until the member has a process of its own."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Iterator
from typing import Any, Callable

from ..patching import patched

PATIENCE_SECONDS = 0.3


class HeldThreads:
    """A thread may be slow to start at any time, so that changes nothing, as long as nobody waits for it."""

    def __init__(self) -> None:
        self.starts: list[Callable[[], None]] = []
        self.cpu_seconds = 0.0
        self.handler: Any = None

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
        """Starts the threads after all if the process falls idle, since it may be waiting for one of them."""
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
            signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS, PATIENCE_SECONDS)

    def disarm(self) -> None:
        if self.handler is not None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self.handler)
            self.handler = None

    def on_alarm(self, _number: int, _frame: object) -> None:
        is_idle = time.process_time() - self.cpu_seconds < PATIENCE_SECONDS / 30
        self.cpu_seconds = time.process_time()
        if is_idle:
            self.release()

    def release(self) -> None:
        while self.starts:
            self.starts.pop(0)()
