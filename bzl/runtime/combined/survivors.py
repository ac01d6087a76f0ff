"""Finding the processes that descend from a run's workers, even those whose parents are gone."""

from __future__ import annotations

import contextlib
import os

# Each worker has this variable, with the run's scratch folder as its value.
MARK = "BZLGEN_RUN"


def marked_processes(scratch: str) -> set[int]:
    """Only Linux can say, so the set is empty elsewhere."""
    mark = os.fsencode(f"{MARK}={scratch}")
    found = set()
    for entry in os.listdir("/proc") if os.path.isdir("/proc") else ():
        if entry.isdigit():
            # The process may have ended, or belong to someone else.
            with contextlib.suppress(OSError), open(f"/proc/{entry}/environ", "rb") as environment:
                if mark in environment.read().split(b"\0"):
                    found.add(int(entry))
    return found
