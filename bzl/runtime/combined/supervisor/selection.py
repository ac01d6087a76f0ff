"""Which members this shard starts, and which slices of their tests it runs."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from ..members import Member
from ..patterns import Pattern, looks_like_test_name, parse_pattern


class Shard(NamedTuple):
    """Which of Bazel's shards this run is."""

    number: int = 0
    total: int = 1


def read_shard() -> Shard:
    shard = Shard(int(os.environ.get("TEST_SHARD_INDEX") or 0), int(os.environ.get("TEST_TOTAL_SHARDS") or 1))
    if not 0 <= shard.number < shard.total:
        raise SystemExit(f"error: there is no shard {shard.number} among {shard.total}")
    return shard


def slices_in(shard: Shard, members: Sequence[Member]) -> list[list[int]]:
    """Gives each slice, longest first, to the shard with the least so far.

    Every shard must come to the same division, so this rests on the table alone.
    """
    loads = [0.0] * shard.total
    held: list[list[int]] = [[] for _ in members]
    for member in sorted(members, key=lambda member: -member.seconds / member.slices):
        for part in range(member.slices):
            lightest = loads.index(min(loads))
            loads[lightest] += member.seconds / member.slices
            if lightest == shard.number:
                held[member.number].append(part)
    return held


def readings_of_filter(text: str, members: Sequence[Member]) -> list[list[Pattern]]:
    """The ways to read a filter, likeliest first: a test's name may itself hold spaces, quotes and backslashes."""
    whole = parse_pattern(text, members)
    try:
        words = shlex.split(text)
    except ValueError:
        return [[whole]]
    patterns = [parse_pattern(word, members) for word in words]
    if words == [text] or not words or text[0] in "'\"":
        return [patterns]
    are_all_names = len(words) > 1 and all(pattern.member is not None for pattern in patterns)
    may_be_one_name = whole.member is not None or text.endswith(("]", ")"))
    return [[whole], patterns] if may_be_one_name and not are_all_names else [patterns]


def members_concerned(arguments: Sequence[str], patterns: Sequence[Pattern], members: Sequence[Member]) -> set[int]:
    """Only running a member shows which tests it has, so one is left out only if every name is another member's."""
    owners_of_names: list[int | None] = []
    for before, word in zip(["", *arguments], arguments):
        may_be_value = before.startswith("-") and "=" not in before and not re.fullmatch("-[qvsxfb]+", before)
        if may_be_value and looks_like_test_name(word, members):
            owners_of_names.append(None)
        elif not may_be_value and not word.startswith("-"):
            owners_of_names.append(parse_pattern(word, members).member)
    concerned = {member.number for member in members}
    for owners in owners_of_names, [pattern.member for pattern in patterns]:
        if owners and None not in owners:
            concerned.intersection_update(owners)
    return concerned
