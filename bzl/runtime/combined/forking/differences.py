"""Noticing when a shared import depends on which member it is made for."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType, ModuleType
from typing import Any, Callable

from ..members import Member, Start
from ..ordering.places import PathFinder
from ..origins import Origin, namespace_of, origin_of
from ..running.identity import Identity
from .variables import Variables

READS_COMMAND_LINE = "it reads the command line"
# No hook can see this list being read.
READS_PATH = rb"sys\.path\b(?!\.(insert|append))|from sys import .*\bpath\b"
SEARCHES = ("search", "match", "fullmatch")


class Differences:
    """The step is made as the first member would make it. Those for which it would go otherwise are dropped."""

    def __init__(self, identity: Identity, members: Sequence[Member]) -> None:
        self.identity = identity
        self.first = members[0]
        self.others = members[1:]
        self.dropped: dict[int, str] = {}
        self.variables = Variables(members)
        self.is_watching = False
        self.unused: Word | None = None  # A word that was taken from `sys.argv`, and not yet seen in use.
        lines = {member.number: identity.command_line(member) for member in self.others}
        self.own_line = identity.command_line(self.first)
        self.of_other_length = [number for number, line in lines.items() if len(line) != len(self.own_line)]
        self.lines = {number: line for number, line in lines.items() if len(line) == len(self.own_line)}

    def drop(self, numbers: Iterable[int], reason: str) -> None:
        if self.is_watching:
            self.dropped.update(dict.fromkeys(numbers, reason))

    def drop_all(self, reason: str) -> None:
        self.drop([member.number for member in self.others], reason)

    def compare(self, word: Word, use: Callable[[str], object]) -> None:
        """Drops the members for which a use of a word has another outcome."""
        self.unused = None
        own = outcome_of(use, word.text)
        self.drop([number for number, text in word.others.items() if outcome_of(use, text) != own], READS_COMMAND_LINE)

    def word_at(self, at: int) -> str:
        others = {number: line[at] for number, line in self.lines.items() if line[at] != self.own_line[at]}
        return Word(self.own_line[at], others, self) if others else self.own_line[at]

    def settle_unused(self) -> None:
        """Native code may have used the word in any way, as `" ".join(sys.argv)` does."""
        if self.unused is not None:
            self.drop(self.unused.others, READS_COMMAND_LINE)
            self.unused = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        real_line = sys.argv
        sys.argv = CommandLine(self, map(self.word_at, range(len(self.own_line))))
        counts = [sys.getrefcount(it) for it in [sys.argv, *list.__iter__(sys.argv)] if type(it) is not str]
        main = self.identity.main
        main.__class__ = main_module_that_calls(lambda: self.drop_all("it reads the main module"))
        names = set(vars(main))
        self.is_watching = True
        try:
            with self.variables.watching():
                yield
        finally:
            main.__class__ = ModuleType
            # A launcher is the main module of every member, and defines its own names as it starts pytest.
            if set(vars(main)) != names and self.first.start is not Start.LAUNCHER:
                self.drop_all("it changes the main module")
            self.settle_unused()
            after = [sys.getrefcount(it) for it in [sys.argv, *list.__iter__(sys.argv)] if type(it) is not str]
            real_line[:] = map(plain, list.__iter__(sys.argv))
            is_kept = after != counts or real_line != self.own_line
            if is_kept:
                self.drop_all("it keeps or changes the command line")
            self.is_watching = False
            if not is_kept:
                sys.argv = real_line

    def compare_folders(
        self, sought: Iterable[str], project_files: Iterable[str], folder_of: Callable[[Member], str | None]
    ) -> None:
        """A member's own folder is first on its path, so a module there hides any other of that name."""
        names = {name for name in sought if name.isidentifier()}
        may_read_path = any(re.search(READS_PATH, read(file)) for file in filter(os.path.isfile, project_files))
        own_folder = folder_of(self.first)
        own = modules_in(own_folder, names)
        for member in self.others:
            if folder_of(member) != own_folder:
                if may_read_path:
                    self.dropped[member.number] = "it reads sys.path, which starts with another folder for each"
                for name in own or modules_in(folder_of(member), names):
                    self.dropped[member.number] = f"it imports {name}, which is another module in each folder"


def read(file: str) -> bytes:
    with open(file, "rb") as source:
        return source.read()


def modules_in(folder: str | None, names: set[str]) -> list[str]:
    if folder is None:
        return []
    stems = {entry.partition(".")[0] for entry in os.listdir(folder)}
    specs = [PathFinder.find_spec(name, [folder]) for name in sorted(stems & names)]

    def counts(spec: Any) -> bool:
        """A folder without an `__init__.py` gives way to a real module anywhere on the path."""
        return bool(spec.origin or not namespace_of(sys.modules.get(spec.name)).get("__file__"))

    return [spec.name for spec in specs if spec and counts(spec)]


def plain(word: Any) -> Any:
    return word.text if isinstance(word, Word) else word


def outcome_of(use: Callable[[str], object], text: str) -> object:
    try:
        return use(text)
    except Exception as error:  # noqa: BLE001
        return type(error)


class Word(str):
    """A word of the command line that differs between the members. Each use of it is tried for all of them."""

    text: str
    others: dict[int, str]
    differences: Differences

    def __new__(cls, text: str, others: dict[int, str], differences: Differences) -> Word:  # noqa: PYI034
        word = super().__new__(cls, text)
        word.text = text
        word.others = others
        word.differences = differences
        return word

    def __radd__(self, other: str) -> str:
        self.differences.compare(self, str)
        return other + self.text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def compared(name: str) -> Callable[..., object]:
    def method(word: Word, *args: Any, **kwargs: Any) -> object:
        def use(text: str) -> object:
            return getattr(text, name)(*map(plain, args), **kwargs)

        word.differences.compare(word, use)
        return use(word.text)

    return method


for _name in vars(str).keys() - {"__new__", "__doc__", "__getattribute__", "__getnewargs__", "__sizeof__", "maketrans"}:
    setattr(Word, _name, compared(_name))


class CommandLine(list):  # type: ignore[type-arg]
    """Stands for `sys.argv`, and notes which words are taken from it."""

    def __init__(self, differences: Differences, words: Iterable[str]) -> None:
        super().__init__(words)
        self.differences = differences

    def take(self, word: Any) -> Any:
        if isinstance(word, Word) and self.differences.is_watching:
            self.differences.settle_unused()
            self.differences.unused = word
            if sys.getprofile() is None:
                sys.setprofile(self.on_next_call)
        return word

    def on_next_call(self, frame: FrameType, event: str, _value: object) -> None:
        """A regular expression reads the word in native code, so the call of `re` is the last chance to see the use."""
        word = self.differences.unused
        if event == "call" or word is None:
            sys.setprofile(None)
            name = frame.f_code.co_name
            if word is not None and name in SEARCHES and frame.f_globals["__name__"] == "re":
                pattern = frame.f_globals["compile"](frame.f_locals["pattern"], frame.f_locals["flags"])
                self.differences.compare(
                    word, lambda text: (it := getattr(pattern, name)(text)) and (it[0], it.groups())
                )

    def look(self) -> None:
        self.differences.drop(self.differences.of_other_length, READS_COMMAND_LINE)

    def __getitem__(self, at: Any) -> Any:
        if at != 0:
            self.look()
        found = super().__getitem__(at)
        return list(map(self.take, found)) if isinstance(at, slice) else self.take(found)

    def __iter__(self) -> Iterator[Any]:
        self.look()
        return map(self.take, super().__iter__())

    def __len__(self) -> int:
        self.look()
        return super().__len__()

    def __bool__(self) -> bool:
        return super().__len__() > 0

    def __contains__(self, word: object) -> bool:
        self.look()
        return super().__contains__(word)


def main_module_that_calls(on_read: Callable[[], None]) -> type[ModuleType]:
    class MainModule(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            # Importing it, and going through all modules as `inspect` does, tell nothing about the member.
            is_same_for_all = name in ("__class__", "__name__", "__package__", "__path__", "__spec__")
            if not is_same_for_all and origin_of(sys._getframe(1).f_code.co_filename) is not Origin.STANDARD:
                on_read()
            return super().__getattribute__(name)

    return MainModule
