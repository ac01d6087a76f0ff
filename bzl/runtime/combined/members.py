"""Finding and importing the members."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from .table import MEMBERS, RUNNER

# Noted before any member can change them.
THIS_FILE = Path(os.path.abspath(__file__))
FIRST_FOLDER = os.getcwd()
FIRST_ENVIRONMENT = dict(os.environ)
FIRST_PATH = list(sys.path)


class Member(NamedTuple):
    """A row of the table."""

    path: str
    isolated: str = ""  # Why it has a process of its own.
    runner: str = RUNNER  # Started for it, if it starts none.
    script: bool = False  # It has no test cases: its exit status is its verdict.
    flags: Sequence[str] = ()  # Those that some other member lacks, with `=` if they take a value.

    @property
    def module(self) -> str:
        return self.path[: -len(".py")].replace("/", ".")

    def locate(self) -> Path:
        """Finds the file without importing its packages, and makes it importable."""
        for root in [*sys.path, *map(str, THIS_FILE.parents), FIRST_FOLDER]:
            file = Path(FIRST_FOLDER, root, self.path)
            if file.is_file():
                if root not in sys.path:
                    sys.path.append(root)
                return file
        raise ModuleNotFoundError(f"{self.path} is not on Python's path")

    def script_folders(self) -> list[str]:
        """What Python would put on its path if this member were the main file."""
        is_added = FIRST_PATH[:1] == [str(THIS_FILE.resolve().parent)]
        return [str(self.locate().resolve().parent)] if is_added else []

    def load(self) -> ModuleType:
        file = self.locate()
        for folder in self.script_folders():
            if folder not in sys.path:
                sys.path.append(folder)
            check_neighbours(folder)
        module = importlib.import_module(self.module)
        if not file.samefile(module.__file__ or ""):
            raise ImportError(f"the name {self.module} belongs to another file")
        return module


def all_members() -> list[Member]:
    return [Member(path, **row) for path, row in MEMBERS.items()]


def check_neighbours(folder: str) -> None:
    """Refuses a folder whose `helper.py` would lose to that of an earlier member."""
    earlier = [entry for entry in sys.path[len(FIRST_PATH) :] if entry != folder]
    for name in os.listdir(folder) if earlier else ():
        taken = getattr(sys.modules.get(name[: -len(".py")]), "__file__", None)
        if name.endswith(".py") and taken and os.path.dirname(taken) in earlier:
            raise ImportError(f"another member has imported its own {name}")


def split_arguments(members: Sequence[Member], arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The arguments for these members, and the flags that only other members are known to define."""
    own = {flag.rstrip("=") for member in members for flag in member.flags}
    foreign = {flag for member in all_members() for flag in member.flags if flag.rstrip("=") not in own}
    foreign |= {"no" + flag for flag in foreign if not flag.endswith("=")}
    kept, withheld = [], []
    rest = iter(arguments)
    for argument in rest:
        name, equals, _ = argument.lstrip("-").partition("=")
        if not argument.startswith("-") or foreign.isdisjoint([name, name + "="]):
            kept.append(argument)
        else:
            withheld.append(argument if equals or name in foreign else f"{argument}={next(rest, '')}")
    return kept, withheld
