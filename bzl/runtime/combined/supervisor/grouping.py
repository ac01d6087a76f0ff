"""Choosing the next import for each group of members."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

from ..messages import Step
from ..origins import Origin


def best_step(wants: Mapping[int, Sequence[Step]]) -> Step | None:
    """The step that most members want, and the earliest of those.

    The standard library is cheap, so it is not worth parting members that could share something else.
    """
    counts = collections.Counter(step for steps in wants.values() for step in dict.fromkeys(steps))

    def worth(step: Step) -> tuple[bool, int]:
        return counts[step] == len(wants) or step.origin != Origin.STANDARD, counts[step]

    return max((step for step, count in counts.items() if count > 1), key=worth, default=None)


def groups_of(wants: Mapping[int, Sequence[Step]]) -> list[tuple[Step | None, list[int]]]:
    """Parts the members, and otherwise keeps their order. One that shares no step is a group by itself."""
    left = dict(wants)
    groups: list[tuple[Step | None, list[int]]] = []
    while step := best_step(left):
        groups.append((step, [number for number, steps in left.items() if step in steps]))
        left = {number: steps for number, steps in left.items() if step not in steps}
    groups += [(None, [number]) for number in left]
    return sorted(groups, key=lambda group: group[1][0])
