"""Telling a failure that only the fork causes from a real one, and from a flaky test."""

from __future__ import annotations

import time
from typing import Callable

from ..journal import say
from .attempt import Attempt
from .clock import Clock

# After one failure in a fork and one pass alone, these runs must repeat that, forks failing and the others passing.
# A test that fails at random gets through all of them less than once in 300 runs, whatever its odds.
IS_FORK = (True, True, False, True, True, False, True)
LEAST_REPEATS = 2
MOST_SECONDS = 60


def confirmed(
    failure: Attempt, run_fork: Callable[[], Attempt | None], run_alone: Callable[[], Attempt], clock: Clock
) -> Attempt:
    """Returns the attempt that gives the member's verdict."""
    path = failure.member.path
    say(f"{path} failed after shared imports, so it runs again in a new interpreter")
    alone = run_alone()
    if alone.has_failed:
        return alone
    say(f"{path} passed in a new interpreter, so it is repeated, to tell whether it is flaky")
    deadline = time.monotonic() + min(MOST_SECONDS, (clock.limit - clock.elapsed()) / 4)
    for count, is_fork in enumerate(IS_FORK):
        if count >= LEAST_REPEATS and time.monotonic() > deadline:
            break
        repeat = run_fork() if is_fork else run_alone()
        if repeat is None or repeat.outcomes() != (failure if is_fork else alone).outcomes():
            say(f"{path} is flaky, so its failure stands")
            return failure
    say(f"warning: {path} fails only after shared imports, so it passes; `isolate` it to save these runs")
    return alone
