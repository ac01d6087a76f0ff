"""Listening in on the interpreter while a shared import runs."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, Callable

Listener = Callable[[str, Any], None]


@contextlib.contextmanager
def patched(owner: object, name: str, replacement: object) -> Iterator[None]:
    """If the import puts its own function in place of the replacement, that one stays."""
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if getattr(owner, name) is replacement:
            setattr(owner, name, original)


class AuditEvents:
    """Python cannot remove an audit hook, so there is one, and listeners come and go."""

    def __init__(self) -> None:
        self.listeners: dict[str, Listener] = {}
        self.is_installed = False

    @contextlib.contextmanager
    def listening(self, listeners: dict[str, Listener]) -> Iterator[None]:
        if not self.is_installed:
            self.is_installed = True
            current = self.listeners
            sys.addaudithook(lambda event, values: current[event](event, values) if event in current else None)
        self.listeners.update(listeners)
        try:
            yield
        finally:
            for event in listeners:
                del self.listeners[event]


listening = AuditEvents().listening
