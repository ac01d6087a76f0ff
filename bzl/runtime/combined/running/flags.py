"""Which of the user's flags a member's runner gets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Callable

from ..briefing import Briefing
from ..import_hook import after_import
from ..journal import Event
from ..patterns import looks_like_test_name
from .session import Session

UNITTEST_FLAGS = ("verbose", "quiet", "locals", "durations", "failfast", "catch", "buffer", "help")


class FlagSieve:
    """Keeps from a member's runner the user's flags that it would refuse, since they may be for other members."""

    def __init__(self, briefing: Briefing) -> None:
        self.arguments = briefing.request.arguments
        self.members = briefing.members
        self.withheld: list[str] = []
        self.report: Callable[[str], None] = self.withheld.append

    def report_to(self, session: Session) -> None:
        self.report = lambda flag: session.note(Event.WITHHELD, flag)
        for flag in self.withheld:
            self.report(flag)

    def sift(self, given: Sequence[str], is_known: Callable[[str], bool], dashes: str = "--") -> list[str]:
        """Drops flags that are longer than a letter, each with its value."""
        kept: list[str] = []
        may_be_value = False
        for at, word in enumerate(given):
            if word == "--":
                return [*kept, *given[at:]]
            flag = re.fullmatch(dashes + r"(\w[\w.-]+)(=.*)?", word, re.DOTALL) if word in self.arguments else None
            if flag and not is_known(flag[1]):
                self.report(f"--{flag[1]}")
                may_be_value = not flag[2]
                continue
            is_value = may_be_value and word in self.arguments and not re.match(r"--?[a-zA-Z]", word)
            if not is_value or looks_like_test_name(word, self.members):
                kept.append(word)
            may_be_value = False
        return kept

    def guard_unittest(self, unittest: Any) -> None:
        parse = unittest.TestProgram.parseArgs

        def is_known(name: str) -> bool:
            return any(flag.startswith(name) for flag in UNITTEST_FLAGS)

        unittest.TestProgram.parseArgs = lambda program, argv: parse(program, self.sift(argv, is_known))

    def guard_absl(self) -> None:
        if self.arguments:
            after_import("absl.flags", self._wrap_absl)

    def _wrap_absl(self, flags: Any) -> None:
        parse = flags.FlagValues.__call__

        def is_known(name: str) -> bool:
            return name == "undefok" or name in flags.FLAGS or (name[:2] == "no" and name[2:] in flags.FLAGS)

        def sift_and_parse(values: Any, argv: Any, known_only: bool = False) -> Any:
            if values is flags.FLAGS and not known_only and isinstance(argv, list):
                self.arguments = [*self.arguments, *values.read_flags_from_files(self.arguments)]
                argv = self.sift([*argv[:1], *values.read_flags_from_files(argv[1:])], is_known, dashes="--?")
            return parse(values, argv, known_only)

        flags.FlagValues.__call__ = sift_and_parse
