"""Noticing when a shared import uses a variable that differs between the members."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from ..members import Member
from ..native_code import may_read
from ..patching import patched


class Variables:
    """Watches one step, which is made with the first member's variables."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members
        self.differing = {name for member in members for name in self.differences_of(member)}
        self.used: set[str] = set()

    def differences_of(self, member: Member) -> set[str]:
        return {name for name, _ in member.environment.items() ^ self.members[0].environment.items()}

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        environment: Any = type(os.environ)

        def noting(method: Callable[..., Any]) -> Callable[..., Any]:
            def note_and_call(variables: Any, *args: Any) -> Any:
                # Only `__iter__` takes no name, and it shows them all.
                self.used.update(map(os.fsdecode, args[:1]) if args else self.differing)
                return method(variables, *args)

            return note_and_call

        with contextlib.ExitStack() as hooks:
            for name in ("__getitem__", "__setitem__", "__delitem__", "__iter__") if self.differing else ():
                hooks.enter_context(patched(environment, name, noting(getattr(environment, name))))
            yield

    def dropped(self, has_run_program: bool) -> dict[int, str]:
        """The members for which the step may have gone otherwise, and why."""
        used = {name for name in self.differing if has_run_program or name in self.used or may_read(name)}
        names = {member.number: used & self.differences_of(member) for member in self.members}
        return {number: f"it may use the variable {min(own)}" for number, own in names.items() if own}
