"""Whose code a file holds."""

from __future__ import annotations

import enum
import functools
import os
from types import FrameType

STANDARD_FOLDER = os.path.dirname(os.__file__) + os.sep


class Origin(enum.IntEnum):
    """The higher it is, the less may be assumed about the code."""

    STANDARD = 0  # Python's own library.
    LIBRARY = 1  # A package that pip installed.
    PROJECT = 2  # Anything else.


@functools.lru_cache(maxsize=None)
def origin_of(file: str | None) -> Origin:
    if not file or file in ("built-in", "frozen") or file.startswith("<"):
        return Origin.STANDARD
    if not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep)):
        return Origin.LIBRARY
    return Origin.STANDARD if file.startswith(STANDARD_FOLDER) else Origin.PROJECT


def origin_of_caller(frame: FrameType | None) -> Origin:
    """On whose behalf a frame runs. The standard library acts for the code that called it."""
    while frame is not None:
        origin = origin_of(frame.f_code.co_filename)
        if origin is not Origin.STANDARD or frame.f_code.co_name == "<module>":
            return origin
        frame = frame.f_back
    return Origin.STANDARD


def is_for_project(frame: FrameType | None) -> bool:
    """Whether the project's code has asked for what a frame does, through any number of libraries."""
    while frame is not None:
        if origin_of(frame.f_code.co_filename) is Origin.PROJECT:
            return True
        # A library acts for itself while it is imported, and while pytest calls its hooks.
        if frame.f_code.co_name in ("<module>", "_multicall"):
            return False
        frame = frame.f_back
    return False


def namespace_of(value: object) -> dict[str, object]:
    """`vars`, without running any code of a lazy module or a proxy."""
    try:
        namespace: dict[str, object] | None = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    # A native class may have none until it is first used.
    return {} if namespace is None else namespace
