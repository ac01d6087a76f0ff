"""Starting interpreters, talking to those that fork, and waiting for them."""

from __future__ import annotations

import atexit
import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..briefing import Briefing
from ..loader import Loader, script_that_calls
from ..messages import Channel, Message
from .clock import Clock, is_debugged

POLL_SECONDS = 0.05
GRACE_SECONDS = 0.5


def can_fork() -> bool:
    """What an import leaves behind is read from Linux's /proc. macOS's system libraries do not survive a fork."""
    return sys.platform == "linux" and hasattr(os, "fork") and os.path.isdir("/proc/self/task")


def start_worker(
    briefing: Briefing, environment: Mapping[str, str], call: Sequence[Any], pipes: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """`call` is a function of `worker`, and its arguments."""
    options: list[str] = getattr(subprocess, "_args_from_interpreter_flags", list)()
    unbuffered = ["-u"] if getattr(sys.__stdout__, "write_through", False) else []
    command = [sys.executable, *options, *unbuffered, "-c", script_that_calls(briefing.code_file, *call)]
    return subprocess.Popen(command, env=environment, pass_fds=pipes)


def wait_for(worker: subprocess.Popen[bytes], clock: Clock) -> int:
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return worker.wait(POLL_SECONDS)
        clock.check(is_member_running=True)


def end_processes(processes: Sequence[int]) -> None:
    """The pause lets a runner print where it was."""
    for ending, pause in (signal.SIGTERM, GRACE_SECONDS), (getattr(signal, "SIGKILL", signal.SIGTERM), 0):
        for process in processes:
            with contextlib.suppress(OSError):
                os.kill(process, ending)
        time.sleep(pause)


class ForkTree:
    """A worker and its forks. Each of `processes` waits for the next, and the last one takes the commands."""

    def __init__(self, briefing: Briefing, environment: Mapping[str, str], loader: Loader, clock: Clock) -> None:
        self.clock = clock
        their_incoming, outgoing = os.pipe()
        incoming, their_outgoing = os.pipe()
        self.channel = Channel(incoming, outgoing)
        theirs = [their_incoming, their_outgoing]
        self.worker = None
        if is_debugged():
            self.root = self.fork_for_debugger(briefing, environment, loader, theirs)
        else:
            self.worker = start_worker(briefing, environment, ["serve", briefing.scratch, *theirs], theirs)
            self.root = self.worker.pid
        self.processes = [self.root]
        for descriptor in theirs:
            os.close(descriptor)

    def fork_for_debugger(
        self, briefing: Briefing, environment: Mapping[str, str], loader: Loader, pipes: list[int]
    ) -> int:
        """A debugger follows a fork, but not a new interpreter."""
        root = os.fork()
        if root:
            return root
        status: Any = 1
        try:
            self.channel.close()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            os.environ.clear()
            os.environ.update(environment)
            loader.load("worker").serve(briefing.scratch, *pipes)
            status = 0
        except SystemExit as ending:
            status = ending.code
        except BaseException:  # noqa: BLE001
            sys.excepthook(*sys.exc_info())
        finally:
            # It must never return to the debugger's own code, which belongs to the supervisor.
            atexit._run_exitfuncs()
            sys.stdout.flush()
            os._exit(status if isinstance(status, int) else int(status is not None))

    def ask(self, command: Message, *values: object) -> tuple[Message, list[Any]]:
        """Returns the first reply that is more than the news of a fork."""
        with contextlib.suppress(BrokenPipeError):
            self.channel.send(command, *values)
        return self.receive(is_member_running=command is Message.GO)

    def receive(self, is_member_running: bool = False) -> tuple[Message, list[Any]]:
        """If the last process ends, or one above it, the reply is EXITED with the status of the last, if known."""
        while True:
            while (
                b"\n" not in self.channel.unread and not select.select([self.channel.incoming], [], [], POLL_SECONDS)[0]
            ):
                self.clock.check(is_member_running)
            try:
                reply, values = self.channel.receive()
            except EOFError:
                self.processes = []
                return Message.EXITED, [None]
            if reply is Message.FORKED:
                self.processes.append(values[0])
            elif reply is Message.EXITED:
                process, status = values
                # A process may die before it can say that it was forked.
                at = self.processes.index(process) if process in self.processes else len(self.processes)
                is_last = at >= len(self.processes) - 1
                del self.processes[at:]
                return reply, [status if is_last else None]
            else:
                return reply, values

    def close(self) -> None:
        if len(self.processes) > 1:
            end_processes(self.processes)
        self.channel.close()
        if self.worker:
            self.worker.wait()
        else:
            os.waitpid(self.root, 0)
