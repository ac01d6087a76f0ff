"""Names and patterns of tests: which members they may concern, and which tests they match."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence
from typing import NamedTuple

from .journal import CaseName
from .members import Member


class Pattern(NamedTuple):
    """A word of a filter. If it starts with a member's module or path, `text` is the rest."""

    text: str
    member: int | None = None


def parse_pattern(word: str, members: Sequence[Member]) -> Pattern:
    file, _, rest = word.partition("::")
    if file.endswith(".py"):
        # pytest prints a path from its own root, which may lie above or below ours.
        owners = [member for member in members if member.path == file]
        owners = owners or [it for it in members if f"/{it.path}".endswith(f"/{file}") or file.endswith(f"/{it.path}")]
        if len(owners) == 1:
            return Pattern(dotted(rest), owners[0].number)
    owners = [member for member in members if f"{word}.".startswith(f"{member.module}.")]
    if owners:
        owner = max(owners, key=lambda member: len(member.module))
        return Pattern(word[len(owner.module) + 1 :], owner.number)
    return Pattern(dotted(word))


def dotted(node: str) -> str:
    """pytest's `Class::test[a::b]` as `Class.test[a::b]`."""
    names, bracket, parameters = node.partition("[")
    return names.replace("::", ".") + bracket + parameters


def fits_glob(text: str, name: str) -> bool:
    glob = text if "*" in text else f"*{text}*"
    tails = [name.split(".", cut)[-1] for cut in range(name.count(".") + 1)]
    return any(fnmatch.fnmatchcase(tail, glob) for tail in tails)


def named_exactly(text: str, tests: Sequence[CaseName], member: Member) -> set[int]:
    """The positions of the test with this name in the member, or else of those in the class or function."""
    spellings = [(test.local, test.full.replace(f"{member.module}.", "", 1)) for test in tests]
    equal = {at for at, names in enumerate(spellings) if text in names}
    return equal or {at for at, test in enumerate(tests) if not text or test.local.startswith((f"{text}.", f"{text}["))}


def matching(pattern: Pattern, tests: Sequence[CaseName], member: Member) -> set[int]:
    """The positions of the tests that a pattern selects, by the strictest reading that selects any."""
    if pattern.member is None:
        text = pattern.text
        found = {at for at, test in enumerate(tests) if test.full == text}
    elif pattern.member == member.number:
        text = f"{member.module}.{pattern.text}"
        found = named_exactly(pattern.text, tests, member)
    else:
        return set()
    # What absl adds to a method's name shows values, which a word would match by chance.
    names = [f"{test.suite}.{test.name.partition(' (')[0]}" for test in tests]
    found = found or {at for at, name in enumerate(names) if text in name}
    found = found or {at for at, name in enumerate(names) if fits_glob(text, name)}
    if not found and " (" in text:
        found = {at for at, test in enumerate(tests) if test.full.endswith(text)}
    return found


def whole_member(member: Member) -> CaseName:
    return CaseName(member.module, "run", "")


def looks_like_test_name(word: str, members: Sequence[Member]) -> bool:
    """Whether a word starts with a member's name, or is spelled like `Class.test_name`."""
    return parse_pattern(word, members).member is not None or bool(re.match(r"[A-Z]\w*(\.|::)test", word))
