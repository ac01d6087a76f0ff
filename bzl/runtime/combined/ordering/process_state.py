"""The state of the interpreter that belongs to no module: warning filters, the path, finders and the like."""

from __future__ import annotations

import _locale
import _warnings
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

from .record import Act, Record


def warning_filters() -> list[Any]:
    filters: list[Any] = getattr(sys.modules.get("warnings"), "filters", _warnings.filters)
    return filters


class WarningSpy:
    """Stands for the pattern in a warning filter. It hears of each warning, and matches none."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.filter = ("default", self, Warning, None, 0)
        self.count = 0

    def match(self, _message: str) -> None:
        self.count += 1
        self.record.note(Act.WARNED)


class ProcessState:
    """Notes the changes since the last poll, as acts of the part that is running."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.spy = WarningSpy(record)
        self.filters: list[Any] = []
        self.path: list[str] = []
        self.finders: list[Any] = []
        self.planted: set[str] = set()
        self.surplus = 0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        warning_filters().insert(0, self.spy.filter)
        self.filters = list(warning_filters())
        self.path = list(sys.path)
        self.finders = list(sys.meta_path)
        self.planted = sys.modules.keys() - self.record.by_name.keys()
        self.surplus = len(sys.modules) - len(self.record.by_name)
        try:
            yield
        finally:
            warning_filters()[:] = self.without_spy(warning_filters())

    def without_spy(self, filters: list[Any]) -> list[Any]:
        return [entry for entry in filters if entry is not self.spy.filter]

    def poll(self) -> None:
        """It runs at every import statement, so it must be quick when nothing has changed."""
        if warning_filters() != self.filters:
            before = self.without_spy(self.filters)
            after = self.without_spy(warning_filters())
            self.record.note(Act.CHANGED_FILTERS, (before, after))
            self.filters = [self.spy.filter, *after]
            warning_filters()[:] = self.filters
        if sys.path != self.path:
            is_kept = [folder for folder in sys.path if folder in self.path] == self.path
            self.record.note(Act.CHANGED_PATH, [it for it in sys.path if it not in self.path] if is_kept else None)
            self.path = list(sys.path)
        if sys.meta_path != self.finders:
            for finder in sys.meta_path:
                if finder not in self.finders:
                    self.record.note(Act.ADDED_FINDER, finder)
            self.finders = list(sys.meta_path)
        if len(sys.modules) - len(self.record.by_name) != self.surplus:
            planted = sys.modules.keys() - self.record.by_name.keys()
            for name in planted ^ self.planted:
                self.record.note(Act.PLANTED, name)
            self.planted = planted
            self.surplus = len(sys.modules) - len(self.record.by_name)


def interpreter_settings() -> dict[str, object]:
    """What Python keeps in native code, where no snapshot of a module sees it."""
    umask = os.umask(0o077)
    os.umask(umask)
    sockets: Any = sys.modules.get("_socket")
    decimals: Any = sys.modules.get("_decimal")
    is_decimal_context_usual = not decimals or repr(decimals.getcontext()) == repr(decimals.Context())
    return {
        "the working folder": os.getcwd(),
        "the umask": umask,
        "the locale": _locale.setlocale(_locale.LC_ALL),
        "the recursion limit": sys.getrecursionlimit(),
        "the garbage collector": gc.isenabled(),
        "the flags for loading native code": sys.getdlopenflags(),
        "a signal's handler": [signal.getsignal(number) for number in range(1, signal.NSIG)],
        "the timeout of sockets": sockets and sockets.getdefaulttimeout(),
        "the decimal context": is_decimal_context_usual,
    }
