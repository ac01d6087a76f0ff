"""What tells a process which test file it runs: its arguments, its variables, its main module and its path."""

from __future__ import annotations

import builtins
import os
import sys
from typing import Any

from ..briefing import Briefing
from ..members import Member, Start
from .session import set_environment

SourceFileLoader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
PathFinder: Any = sys.modules["_frozen_importlib_external"].PathFinder


def file_argument(member: Member) -> str:
    """The member's file as a launcher gets it. Bazel's `$(location)` gives a path from the working folder."""
    for spelling in [*member.arguments, member.path]:
        if os.path.isfile(spelling) and os.path.samefile(spelling, member.file):
            return spelling
    return member.file


class Identity:
    """Whose process this is. While it serves several members, it poses as the first of them."""

    def __init__(self, briefing: Briefing) -> None:
        self.briefing = briefing
        self.member: Member | None = None
        self.folder: str | None = None  # What was put on the path for the member.
        self.first_variables = dict(os.environ)
        self.main = sys.modules["__main__"]
        # These are worked out now, since an import may change the working folder.
        self.file_arguments = [
            file_argument(member) if member.start is Start.LAUNCHER else member.file for member in briefing.members
        ]
        pytest = PathFinder.find_spec("pytest")
        self.pytests_main_file = os.path.join(os.path.dirname(pytest and pytest.origin or ""), "__main__.py")
        vars(self.main).clear()

    def main_file(self, member: Member) -> str:
        """`inspect` takes all code in this file for the main module's, so it is not that of an imported member."""
        if member.start is Start.PYTEST:
            return self.pytests_main_file
        return self.briefing.setting.launcher or member.file

    def command_line(self, member: Member) -> list[str]:
        request = self.briefing.request
        file = self.file_arguments[member.number]
        if member.start is Start.PYTEST:
            return ["pytest", file, *member.arguments, *request.arguments, *request.for_pytest]
        if member.start is Start.LAUNCHER and file not in member.arguments:
            return [self.main_file(member), file, *member.arguments, *request.arguments]
        return [self.main_file(member), *member.arguments, *request.arguments]

    def folder_of(self, member: Member) -> str | None:
        """What Python, or Bazel's launcher, would put first on the path for the member."""
        spelling = self.briefing.setting.folder_spelling
        if spelling is None or member.start is Start.PYTEST:
            return None
        folder: str = os.path.dirname(getattr(os.path, spelling)(self.main_file(member)))
        return folder

    def adopt(self, member: Member) -> None:
        """Everything is changed in place, since a module that is already imported may hold on to it."""
        if member is self.member:
            return
        self.replace_variables(self.member.environment if self.member else {}, member.environment)
        self.member = member
        sys.argv[:] = self.command_line(member)
        self.enter(self.folder_of(member))
        vars(self.main).update(
            __name__="__main__",
            __doc__=None,
            __package__=None,
            __loader__=SourceFileLoader("__main__", self.main_file(member)),
            __spec__=None,
            __annotations__={},
            __builtins__=builtins,
            __file__=self.main_file(member),
            __cached__=None,
        )
        if member.start is Start.IMPORT:
            del self.main.__file__

    def replace_variables(self, old: dict[str, str], new: dict[str, str]) -> None:
        """A variable on which both members agree is left alone, since a shared import may have changed it."""
        names = {name for name, _ in old.items() ^ new.items()}
        set_environment({name: new.get(name, self.first_variables.get(name)) for name in names})

    def enter(self, folder: str | None) -> None:
        self.folder = replace_on_path(self.folder, folder)


def replace_on_path(old: str | None, new: str | None) -> str | None:
    """Puts a folder where the old one was, which an import may have pushed down, or else first. Returns it."""
    at = next((at for at, folder in enumerate(sys.path) if folder is old), None)
    place = slice(0, 0) if at is None else slice(at, at + 1)
    sys.path[place] = [] if new is None else [new]
    return new
