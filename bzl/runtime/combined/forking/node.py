"""A process that has made some imports, and forks at the supervisor's command."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from ..briefing import Briefing
from ..coverage_relay import restart_coverage, save_coverage
from ..journal import Journal
from ..members import Member, Start, import_name
from ..messages import PYTEST_START, Channel, Leeway, Message, Outlook, Shared, Step
from ..ordering.conflicts import Conflicts
from ..ordering.heads import Head, Import, imports_of, read_head
from ..ordering.process_state import warning_filters
from ..ordering.record import Act
from ..ordering.replay import OrderMatters, Replay
from ..ordering.trace import Trace
from ..origins import Origin
from ..running.identity import Identity
from ..running.session import Session
from .differences import Differences
from .held_threads import HeldThreads
from .inheritance import Inheritance, flush_streams, with_few_collections
from .member_imports import outlook_of, wishes_for
from .obstacles import Obstacles, has_threads
from .pytest_start import PytestStart, start_step


def leave() -> NoReturn:
    """Ends a process that ran no member. The exit handlers of its imports are for the members to run."""
    try:
        save_coverage()
        flush_streams()
    finally:
        os._exit(0)


class Node:
    """Each fork carries on with its copy of this object."""

    def __init__(self, briefing: Briefing, channel: Channel) -> None:
        self.briefing = briefing
        self.preload = briefing.setting.preload
        self.channel = channel
        self.identity = Identity(briefing)
        self.inheritance = Inheritance()
        self.held_threads = HeldThreads()
        self.pytest: PytestStart | None = None
        self.trace = Trace()

    def serve(self) -> Session:
        """Returns in each member's process."""
        while True:
            command, values = self.receive()
            if command is Message.LOOK_AHEAD:
                self.look_ahead(*values)
            elif command is Message.SHARE and self.fork():
                step = Step(*values[0])
                members = [self.briefing.members[number] for number in values[1]]
                self.adopt(members[0])
                if step.module == PYTEST_START:
                    self.share_pytest_start(members)
                else:
                    self.share_import(step, members)
            elif command is Message.RUN and (not values[3] or self.fork()):
                return self.become(self.briefing.members[values[0]], Leeway(values[1]), values[2])

    def receive(self) -> tuple[Message, list[Any]]:
        try:
            command, values = self.channel.receive()
        except (EOFError, KeyboardInterrupt):
            leave()
        return (command, values) if command is not Message.LEAVE else leave()

    def fork(self) -> bool:
        """Returns True at once in the child, and False in the parent when the child has ended."""
        # Ctrl-C is for the member, which may be in a debugger.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        # An import may have asked for children to be reaped unseen.
        on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        child = self.inheritance.fork()
        if child:
            status = os.waitpid(child, 0)[1]
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            with contextlib.suppress(BrokenPipeError):
                self.channel.send(Message.EXITED, child, code)
            if signal.SIGINT in signal.sigpending():
                leave()
        else:
            restart_coverage(self.briefing.scratch)
            self.channel.send(Message.FORKED, os.getpid())
        signal.signal(signal.SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return child == 0

    def decline(self, reason: str) -> NoReturn:
        self.channel.send(Message.DECLINED, reason)
        leave()

    def adopt(self, member: Member) -> None:
        self.identity.adopt(member)
        if self.pytest:
            self.pytest.adopt(member)

    def head_of(self, member: Member) -> tuple[Head, str]:
        """The imports that the member makes next, and the file that holds them."""
        if self.pytest:
            return self.pytest.head_of(member), member.file
        if member.start is Start.PYTEST:
            return Head([Import("pytest")], None), member.file
        if member.start is Start.IMPORT:
            package = import_name(member, self.briefing.setting.path).rpartition(".")[0]
            head = read_head(member.file, package)
            return head._replace(imports=[*(imports_of(package, []) if package else ()), *head.imports]), member.file
        file = self.identity.main_file(member)
        return read_head(file, None), file

    def look_ahead(self, leeways: list[tuple[int, int]], refused_steps: list[Any]) -> None:
        if not self.trace.steps and not self.pytest and has_threads(self.inheritance.bare_fork):
            self.decline("a thread runs from Python's start, and a fork would lose it")
        refused = {Step(*step) for step in refused_steps}
        outlooks = []
        for number, leeway in leeways:
            member = self.briefing.members[number]
            self.adopt(member)
            start = None if self.pytest else start_step(member, self.identity)
            # Nothing of the user's choice may come before pytest's start.
            preload = [] if start and self.preload is not None else self.preload
            outlook = outlook_of(*self.head_of(member), Leeway(leeway), preload, refused, self.trace.steps)
            if start and start not in refused and not outlook.steps:
                outlook = Outlook([start], "")
            outlooks.append(outlook)
        self.channel.send(Message.OUTLOOKS, *outlooks)

    def around_imports(self) -> contextlib.ExitStack:
        stack = contextlib.ExitStack()
        stack.enter_context(self.held_threads.guarding())
        stack.enter_context(with_few_collections())
        if self.pytest:
            stack.enter_context(self.pytest.capturing())
        return stack

    def share_import(self, step: Step, members: Sequence[Member]) -> None:
        record = self.trace.record
        acts_before = len(record.acts)
        warnings_before = self.trace.state.spy.count
        differences = Differences(self.identity, members)
        obstacles = Obstacles(self.briefing.scratch, lambda file: self.trace.note(Act.WROTE_FILE, file))
        try:
            with self.around_imports(), differences.watching(), obstacles.watching():
                self.trace.make_import(step.module, step.name)
        except BaseException as error:  # noqa: BLE001
            self.decline(f"importing it raises {type(error).__name__}")
        has_warned = self.trace.state.spy.count > warnings_before
        if has_warned and any(action == "error" and module for action, _, _, module, _ in warning_filters()):
            self.decline("it warns, and whether that is an error depends on which module imports it")
        acts = record.acts[acts_before:]
        sought = [it.name if act is Act.LOADED else it for act, it in acts if act in (Act.LOADED, Act.LOOKED_FOR)]
        files = [it.file for act, it in acts if act is Act.LOADED and it.origin is Origin.PROJECT]
        differences.compare_folders(sought, files, self.pytest.folder_of if self.pytest else self.identity.folder_of)
        self.report(obstacles.find(self.inheritance.bare_fork), differences, obstacles)

    def share_pytest_start(self, members: Sequence[Member]) -> NoReturn:
        """The members have made the same imports so far, so the order is right for all if it is for the first."""
        self.check_order(members[0], Leeway.NOTHING)
        differences = Differences(self.identity, members)
        obstacles = Obstacles(self.briefing.scratch, lambda _: None)
        watchers = self.around_imports()

        def on_started(obstacle: str) -> Session:
            watchers.close()
            self.pytest = None if obstacle else start
            self.trace = Trace()
            if not obstacle:
                is_holding = bool(self.held_threads.starts)
                obstacle = obstacles.find(self.inheritance.bare_fork, start.capture_files(), is_holding)
            self.report(obstacle, differences, obstacles)
            return self.serve()

        start = PytestStart(self.identity, differences, on_started)
        watchers.enter_context(self.held_threads.holding())
        watchers.enter_context(differences.watching())
        watchers.enter_context(obstacles.watching())
        start.run()
        raise AssertionError("pytest's start ends by raising SystemExit")

    def report(self, obstacle: str, differences: Differences, obstacles: Obstacles) -> None:
        dropped = {**differences.variables.dropped(obstacles.has_run_program), **differences.dropped}
        # A fork starts with no CPU time of its own.
        shared = Shared(obstacle, list(dropped.items()), sorted(obstacles.written), time.process_time())
        self.channel.send(Message.SHARED, *shared)

    def check_order(self, member: Member, leeway: Leeway) -> None:
        """Makes the imports that were overtaken, and ends the process if the order may have mattered."""
        head, file = self.head_of(member)
        wishes = wishes_for(head, file, self.preload) if self.preload and leeway is Leeway.LIBRARIES else []
        obstacles = Obstacles(self.briefing.scratch, lambda file: self.trace.note(Act.WROTE_FILE, file))
        try:
            with self.around_imports(), obstacles.watching():
                own_order = Replay(self.trace, imports_project=bool(wishes)).run(head.imports + wishes)
        except OrderMatters as reason:
            self.decline(str(reason))
        conflict = Conflicts(self.trace).first_in(own_order)
        if conflict:
            self.decline(conflict)

    def become(self, member: Member, leeway: Leeway, journal: str) -> Session:
        self.adopt(member)
        if self.trace.steps:
            self.check_order(member, leeway)
        self.channel.send(Message.READY)
        self.receive()
        self.channel.close()
        self.held_threads.release()
        return Session(self.briefing, member, Journal(journal))
