"""Where the interpreters begin that the supervisor starts."""

from __future__ import annotations

import atexit
import os
import sys

from .briefing import Briefing, read_briefing
from .coverage_relay import restart_coverage, save_coverage
from .forking.node import Node
from .journal import Journal
from .messages import Channel
from .running.identity import Identity
from .running.session import Session
from .running.start import run_member
from .running.with_pytest import choose_in_xdist_worker


def with_own_folders(path: list[str]) -> list[str]:
    """Adds what a member's own PYTHONPATH has given this interpreter, ahead of the standard library."""
    known = set(map(os.path.abspath, path))
    given = map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    own = [folder for folder in given if folder in sys.path and folder not in known]
    standard = os.path.dirname(os.__file__)
    at = path.index(standard) if standard in path else len(path)
    return [*path[:at], *own, *path[at:]]


def prepare(scratch: str) -> Briefing:
    """Makes this interpreter like one that is about to run a main file."""
    briefing = read_briefing(scratch)
    sys.path[:] = with_own_folders(briefing.setting.path)
    for name in briefing.setting.first_modules:
        if name not in sys.modules:
            __import__(name)
    restart_coverage(scratch)
    atexit.register(save_coverage)
    return briefing


def run_alone(scratch: str, number: int, journal: str) -> None:
    briefing = prepare(scratch)
    member = briefing.members[number]
    Identity(briefing).adopt(member)
    run_member(Session(briefing, member, Journal(journal)))


def serve(scratch: str, incoming: int, outgoing: int) -> None:
    """Returns, or raises, once in each member's process, which then shuts down as any interpreter does."""
    for descriptor in incoming, outgoing:
        os.set_inheritable(descriptor, False)
    run_member(Node(prepare(scratch), Channel(incoming, outgoing)).serve())


def join_xdist(scratch: str, number: int, journal: str, names: list[str]) -> None:
    """Called in each of xdist's workers."""
    briefing = read_briefing(scratch)
    choose_in_xdist_worker(Session(briefing, briefing.members[number], Journal(journal)), names)
