"""BZLGEN_VERIFY: running each member alone too, and comparing."""

from __future__ import annotations

import collections
import os

from ..journal import say
from .report import Report
from .run import Run

VERIFY_VARIABLE = "BZLGEN_VERIFY"


def cpu_seconds() -> float:
    """Of this process, and of those of its descendants that have ended."""
    return sum(os.times()[:4])


def verify(combined: Run, report: Report) -> None:
    """Adds a failure to the report for each difference."""
    combined_seconds = cpu_seconds()
    alone = Run(combined.table, combined.request, combined.slices, combined.clock)
    alone.start_fresh(alone.members, f"{VERIFY_VARIABLE} compares it with a run alone")
    alone.run()
    alone_seconds = cpu_seconds() - combined_seconds
    differences = 0
    for member in combined.chosen:
        attempts = combined.results.get(member.number), alone.results.get(member.number)
        if attempts[0] is None and attempts[1] is None:
            continue
        outcomes: dict[str, tuple[list[str], list[str]]] = collections.defaultdict(lambda: ([], []))
        for side, attempt in enumerate(attempts):
            for name, outcome in attempt.outcomes() if attempt else ():
                outcomes[name][side].append(outcome)
            outcomes[member.path][side].append(
                "not run" if not attempt else "fails" if attempt.has_failed else "passes"
            )
        for name, (here, there) in outcomes.items():
            if here != there:
                differences += 1
                report.fail(name, f"combined: {', '.join(here) or 'absent'}; alone: {', '.join(there) or 'absent'}")
    verdict = f"{differences} differences" if differences else "no difference"
    ratio = alone_seconds / combined_seconds
    say(
        f"Verified: {verdict}. CPU time: {alone_seconds:.1f} s alone, {combined_seconds:.1f} s combined ({ratio:.1f} times)"
    )
