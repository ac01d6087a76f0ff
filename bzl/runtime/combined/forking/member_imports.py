"""The imports that a member begins with, and what the user's `preload` makes of them."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from ..messages import Leeway, Outlook, Step
from ..ordering.heads import Head, Import, imports_of
from ..ordering.outlook import LookAhead


def wishes_for(head: Head, file: str, preload: Sequence[str]) -> list[Import]:
    """The user's modules, as if the member imported them last. One that may be prepared for is left to the member."""
    with open(file, "rb") as source:
        rest = b"".join(source.readlines()[head.end - 1 :]) if head.end else b""
    wishes = []
    for module in preload:
        package = re.escape(module.partition(".")[0]).encode()
        if not re.search(rb"(?m)environ|putenv|^(?:import|from) .*\b%s\b" % package, rest):
            wishes += imports_of(module, [], is_optional=True)
    return wishes


def outlook_of(
    head: Head,
    file: str,
    leeway: Leeway,
    preload: Sequence[str] | None,
    refused: Container[Step],
    made: Container[tuple[str, str]],
) -> Outlook:
    ahead = LookAhead(leeway, refused, made)
    ahead.follow(head, file)
    if preload is None:
        return Outlook(ahead.steps, ahead.limit)
    wished = LookAhead(leeway, refused, made)
    if leeway is Leeway.LIBRARIES:
        for entry in wishes_for(head, file, preload):
            wished.follow_import(entry)

    def is_chosen(step: Step) -> bool:
        return any(f"{module}.".startswith(f"{step.label}.") for module in [*preload, "pytest"])

    return Outlook(list(filter(is_chosen, ahead.steps + wished.steps)), "")
