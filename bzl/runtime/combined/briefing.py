"""What the supervisor tells each worker that it starts."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from .members import Member, Start
from .patterns import Pattern


class Request(NamedTuple):
    """What the user asked for."""

    arguments: list[str]
    patterns: list[Pattern]
    only_lists: bool = False
    for_pytest: tuple[str, ...] = ()  # Further arguments, which no other runner would understand.


class Setting(NamedTuple):
    """What is the same for all members."""

    combined_file: str
    runner: str | None
    launcher: str | None  # A file.
    preload: list[str] | None
    path: list[str]  # Python's path, without the folder of the main file.
    folder_spelling: str | None  # The function of `os.path` that gives a main file's folder, if that is on the path.
    first_modules: list[str]  # The standard modules that a launcher such as Bazel's has imported before a main file.


class Briefing(NamedTuple):
    """All that a worker knows when it starts."""

    scratch: str
    setting: Setting
    members: list[Member]
    request: Request
    slices: list[list[int]]  # For each member, the parts of its tests that run in this shard.
    filter_text: str | None  # As Bazel gave it. Tests may read it, but their runners must not.

    @property
    def code_file(self) -> str:
        return os.path.join(self.scratch, "code")

    def save(self) -> None:
        with open(os.path.join(self.scratch, "briefing"), "w", encoding="ascii") as file:
            file.write(json.dumps(self))


def read_briefing(scratch: str) -> Briefing:
    with open(os.path.join(scratch, "briefing"), encoding="ascii") as file:
        saved = Briefing(*json.load(file))
    members = [Member(*member) for member in saved.members]
    request = Request(*saved.request)
    return saved._replace(
        setting=Setting(*saved.setting),
        members=[member._replace(start=Start(member.start)) for member in members],
        request=request._replace(patterns=[Pattern(*pattern) for pattern in request.patterns]),
    )
