"""A member: one of the test files that are combined."""

from __future__ import annotations

import enum
import os
from collections.abc import Sequence
from typing import NamedTuple


class Start(str, enum.Enum):
    """How a member is started."""

    MAIN = "main"  # As `python FILE`.
    RUNNER = "runner"  # As `python FILE` up to its own runner, and then another.
    IMPORT = "import"  # As `python -m unittest MODULE`, but with the runner that suits it.
    PYTEST = "pytest"  # As `pytest FILE`.
    LAUNCHER = "launcher"  # As `python LAUNCHER FILE`.


class Member(NamedTuple):
    """A row of the table, and what the supervisor has found out about it."""

    number: int
    path: str  # From `root`, such as `pkg/a_test.py`.
    root: str
    arguments: list[str]
    environment: dict[str, str]
    is_isolated: bool
    slices: int  # Into how many parts its tests may be split, for different shards.
    seconds: float  # About how long it takes.
    start: Start = Start.MAIN
    own_start: tuple[int, int] | None = None  # The line and column of its call of a runner that another replaces.

    @property
    def module(self) -> str:
        return self.path[: -len(".py")].replace("/", ".")

    @property
    def file(self) -> str:
        return os.path.join(self.root, *self.path.split("/"))


def packages_of(member: Member) -> tuple[str, list[str]]:
    """The folder that pytest puts on the path for a test file, and the packages that it imports on the way."""
    root = os.path.dirname(member.file)
    parts: list[str] = []
    while os.path.isfile(os.path.join(root, "__init__.py")) and os.path.basename(root).isidentifier():
        root, name = os.path.split(root)
        parts.insert(0, name)
    return root, [".".join(parts[: depth + 1]) for depth in range(len(parts))]


def import_name(member: Member, path: Sequence[str]) -> str:
    """The name by which the rest of its package imports it, which starts at a folder of the path."""
    root, packages = packages_of(member)
    if packages and root in map(os.path.abspath, path):
        return f"{packages[-1]}.{member.module.rpartition('.')[2]}"
    return member.module


def folders_above(file: str) -> list[str]:
    """The folder of a file, and then each that holds it."""
    folders = [os.path.dirname(file)]
    while os.path.dirname(folders[-1]) != folders[-1]:
        folders.append(os.path.dirname(folders[-1]))
    return folders
