"""Leading a tree of forks: which import is made for whom, and when a member runs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Callable

from ..journal import say
from ..members import Member
from ..messages import Leeway, Message, Outlook, Shared, Step
from .attempt import Attempt
from .grouping import groups_of
from .workers import ForkTree

if TYPE_CHECKING:
    from .run import Run


def stamp_of(path: str) -> object:
    """Changes whenever a file does, or anything in a folder."""
    with contextlib.suppress(OSError):
        if os.path.isdir(path):
            return {name: stamp_of(os.path.join(path, name)) for name in os.listdir(path)}
        status = os.stat(path)
        return status.st_mtime_ns, status.st_size
    return None


class Level:
    """One process of the tree, which has made one more step than its parent."""

    def __init__(self, process: int, contents: str, written: Sequence[str], parent: Level | None) -> None:
        self.process = process
        self.contents = contents  # The copy of the temporary folders as its imports left them.
        self.stamps: dict[str, object] = {
            path: stamp_of(path) for path in [*written, *(parent.stamps if parent else ())]
        }
        self.parent = parent
        self.served = 0

    def changed_file(self) -> str | None:
        """A file that its imports wrote, and that the next member would not find as they left it."""
        return next((path for path, stamp in self.stamps.items() if stamp_of(path) != stamp), None)


class Sharing:
    """Runs some members that can all be forked from one interpreter."""

    def __init__(self, run: Run, tree: ForkTree) -> None:
        self.run = run
        self.tree = tree
        self.demoted: set[int] = set()  # These have lost leeway, so they must begin again at the root.

    def serve_all(self, members: Sequence[Member]) -> None:
        root = Level(self.tree.root, "", [], None)
        while self.is_listening(root) and (waiting := self.run.waiting(members)):
            self.demoted.clear()
            self.serve(root, waiting)

    def is_listening(self, level: Level) -> bool:
        return self.tree.processes[-1:] == [level.process]

    def waiting(self, members: Sequence[Member]) -> list[Member]:
        return [member for member in self.run.waiting(members) if member.number not in self.demoted]

    def can_go_on(self, level: Level) -> bool:
        changed = level.changed_file()
        if changed:
            self.run.say_once(f"importing again, since {changed} is no longer as an import left it")
        return self.is_listening(level) and not changed

    def serve(self, level: Level, members: Sequence[Member]) -> None:
        """Members that cannot go on from this level are left waiting, for the one above."""
        while (waiting := self.waiting(members)) and self.can_go_on(level):
            for step, numbers in groups_of(self.look_ahead(waiting)):
                group = self.waiting([self.run.members[number] for number in numbers])
                if not group or not self.can_go_on(level):
                    continue
                if step is None:
                    self.run_member(level, group[0])
                elif step not in self.run.refused:
                    self.share(level, step, group)

    def look_ahead(self, members: Sequence[Member]) -> dict[int, list[Step]]:
        leeways = [(member.number, self.run.leeway[member.number]) for member in members]
        reply, values = self.tree.ask(Message.LOOK_AHEAD, leeways, list(self.run.refused))
        wants = {}
        for member, (steps, limit) in zip(members, values if reply is Message.OUTLOOKS else ()):
            outlook = Outlook([Step(*step) for step in steps], limit)
            self.run.savings.limits[member.number] = outlook.limit
            wants[member.number] = outlook.steps
        if reply is not Message.OUTLOOKS:
            reason = values[0] if reply is Message.DECLINED else "the process that was to fork it died"
            self.demote(members, reason, Leeway.FRESH)
        return wants

    def refuse(self, step: Step, reason: str) -> None:
        self.run.refused.add(step)
        self.run.say_once(f"not preloading {step.label}: {reason}")

    def demote(self, members: Sequence[Member], reason: str, leeway: Leeway) -> None:
        for member in members:
            self.demoted.add(member.number)
            self.run.leeway[member.number] = leeway
            self.run.reasons[member.number] = reason

    def make_step(self, level: Level, step: Step, group: Sequence[Member]) -> tuple[Level, Shared] | None:
        """Forks a process that makes the step."""
        self.run.clock.check()
        self.run.surroundings.restore(level.contents)
        self.run.importing = step.label
        reply, values = self.tree.ask(Message.SHARE, step, [member.number for member in group])
        self.run.importing = ""
        if reply is not Message.SHARED:
            self.refuse(step, values[0] if reply is Message.DECLINED else "the process that imported it died")
            if reply is Message.DECLINED:
                self.tree.receive()
            return None
        shared = Shared(*values)
        written = [path for path in shared.written if not self.run.surroundings.holds(path)]
        return Level(self.tree.processes[-1], self.run.surroundings.remember(), written, level), shared

    def share(self, level: Level, step: Step, group: Sequence[Member]) -> None:
        made = self.make_step(level, step, group)
        if made is None:
            return
        child, shared = made
        dropped = dict(shared.dropped)
        kept = [member for member in group if member.number not in dropped]
        if shared.obstacle or len(kept) == 1:
            if shared.obstacle or len(group) > 2:
                self.refuse(step, shared.obstacle or shared.dropped[0][1])
            else:
                self.run.savings.limits[group[0].number] = f"{step.label}: {shared.dropped[0][1]}"
            # The import was made as the first member would make it, so that one has it.
            self.settle(child, group[0], is_fork=False, again=lambda: self.repeat_in_place(level, step, group[0]))
            return
        self.serve(child, kept)
        self.run.savings.note_shared(step, shared.seconds, child.served)
        if self.is_listening(child):
            self.tree.ask(Message.LEAVE)

    def repeat_in_place(self, level: Level, step: Step, member: Member) -> Attempt | None:
        made = self.is_listening(level) and self.make_step(level, step, [member])
        return self.attempt(made[0], member, is_fork=False) if made else None

    def run_member(self, level: Level, member: Member) -> None:
        self.settle(level, member, is_fork=True, again=lambda: self.attempt(level, member, is_fork=True))

    def settle(self, level: Level, member: Member, is_fork: bool, again: Callable[[], Attempt | None]) -> None:
        attempt = self.attempt(level, member, is_fork)
        if attempt is None:
            return
        above: Level | None = level
        while above is not None:
            above.served += 1
            above = above.parent
        # A fork of the root has inherited nothing.
        self.run.settle(attempt, again if level.parent else None)

    def attempt(self, level: Level, member: Member, is_fork: bool) -> Attempt | None:
        """Returns None if the member cannot run here."""
        if not self.is_listening(level):
            return None
        self.run.clock.check()
        self.run.surroundings.restore(level.contents)
        attempt = self.run.new_attempt(member)
        leeway = self.run.leeway[member.number]
        reply, values = self.tree.ask(Message.RUN, member.number, leeway, attempt.journal, is_fork)
        if reply is not Message.READY:
            reason = values[0] if reply is Message.DECLINED else "its process died while it was being prepared"
            if reply is Message.DECLINED:
                self.tree.receive()
            if leeway is Leeway.LIBRARIES:
                say(f"{member.path} keeps its own order of imports: {reason}")
            self.demote([member], reason, Leeway(leeway - 1))
            return None
        with self.run.running(attempt, self.tree.processes, level.stamps):
            attempt.status = self.tree.ask(Message.GO)[1][0]
        return attempt
