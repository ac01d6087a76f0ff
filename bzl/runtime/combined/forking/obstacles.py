"""What an import left in the process, or did outside it, that its forks could not each have for themselves."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Collection, Iterator
from typing import Any, Callable

from ..origins import Origin, is_for_project, origin_of, origin_of_caller
from ..patching import listening, patched
from ..survivors import marked_processes

# The allocator of pyarrow and others, which prepares for a fork.
HARMLESS_THREADS = ("jemalloc_bg_thd",)
# pytest-xdist imports this one, which puts the id in its debugging output.
ONLY_LOG_PROCESS_ID = ("execnet.gateway_base",)
HARMLESS_FILES = {"/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"}
STARTS_PROGRAM = ("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")
# For each audit event, which of its values are paths that it changes.
CHANGES_PATHS = {
    "os.link": [1],
    "os.remove": [0],
    "os.rename": [0, 1],
    "os.rmdir": [0],
    "os.symlink": [1],
    "os.truncate": [0],
    "shutil.rmtree": [0],
    "sqlite3.connect": [0],
}


def native_threads() -> list[str]:
    names = []
    for task in os.listdir("/proc/self/task"):
        if task != str(os.getpid()):
            # The thread may have just ended.
            with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/comm", "rb") as name:
                names.append(os.fsdecode(name.read().strip()))
    return [name for name in names if name not in HARMLESS_THREADS]


def has_threads(fork: Callable[[], int]) -> bool:
    if native_threads():
        # A library that prepares for a fork, such as OpenBLAS, stops its threads at the first.
        trial = fork()
        if trial == 0:
            os._exit(0)
        os.waitpid(trial, 0)
    return bool(native_threads())


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def open_files() -> set[str]:
    """Linux names a pipe or a socket as `socket:[123]`."""
    files = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # The listing's own is closed by now.
            files.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    return files - HARMLESS_FILES


def has_shared_memory() -> bool:
    """The semaphores of `multiprocessing` are such memory too."""
    with open("/proc/self/maps", "rb") as maps:
        return b" rw-s " in maps.read()


class ProcessIds:
    """Stands for `os.getpid`. Unlike a function, it stays what it is if a class keeps it."""

    def __init__(self) -> None:
        self.getpid = os.getpid
        self.handed_out: list[int] = []
        self.callers: list[str] = []  # The module that got each of those.
        self.user_in_project = ""

    def __call__(self) -> int:
        process = self.getpid()
        caller = sys._getframe(1)
        module = str(caller.f_globals.get("__name__"))
        origin = origin_of(caller.f_code.co_filename)
        if origin is Origin.PROJECT:
            self.user_in_project = module
        # The rest of the standard library notes it only in order to notice a fork.
        if (origin is Origin.LIBRARY and module not in ONLY_LOG_PROCESS_ID) or module == "multiprocessing.util":
            self.handed_out.append(process)
            self.callers.append(module)
        return process

    def keeper(self) -> str:
        """Each call returns a new object, so a further reference to it means that its module has kept it."""
        self.handed_out.append(self.getpid())
        counts = list(map(sys.getrefcount, self.handed_out))
        keepers = (module for module, count in zip(self.callers, counts) if count > counts[-1])
        return self.user_in_project or next(keepers, "")


class Obstacles:
    """Watches one step."""

    def __init__(self, scratch: str, on_write: Callable[[str], None]) -> None:
        self.scratch = scratch
        self.on_write = on_write
        self.files_before = open_files()
        self.process_ids = ProcessIds()
        self.written: set[str] = set()
        self.processes_before: set[int] | None = None  # Known only once a program is started.
        self.has_fixed_address = False
        self.acted_outside = ""

    @property
    def has_run_program(self) -> bool:
        return self.processes_before is not None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        listeners = {
            "open": self.on_open,
            "os.mkdir": self.on_mkdir,
            "socket.bind": self.on_bind,
            "socket.connect": self.on_connect,
            **dict.fromkeys(CHANGES_PATHS, self.on_change),
            **dict.fromkeys(STARTS_PROGRAM, self.on_program),
        }
        with listening(listeners), patched(os, "getpid", self.process_ids):
            yield

    def on_open(self, _event: str, values: Any) -> None:
        if values[2] & (os.O_WRONLY | os.O_RDWR) and not values[2] & os.O_DIRECTORY:
            self.note_written(values[0])

    def on_mkdir(self, _event: str, values: Any) -> None:
        if not os.path.exists(values[0]):
            self.note_written(values[0])

    def on_change(self, event: str, values: Any) -> None:
        for at in CHANGES_PATHS[event]:
            self.note_written(values[at])

    def note_written(self, path: Any) -> None:
        if not isinstance(path, int):
            file = os.path.abspath(os.fsdecode(path))
            is_compiled_code = "__pycache__" in file or ".pyc" in os.path.basename(file)
            if not is_compiled_code and not file.startswith(("/dev/null", "/proc/")) and not os.path.isdir(file):
                self.written.add(file)
                if origin_of_caller(sys._getframe()) is Origin.PROJECT:
                    self.on_write(file)

    def on_bind(self, _event: str, values: Any) -> None:
        address = values[1]
        self.has_fixed_address |= not isinstance(address, tuple) or address[1:2] != (0,)

    def on_connect(self, _event: str, _values: Any) -> None:
        self.acted_outside = "it connects to a server, where it may set something up"

    def on_program(self, _event: str, _values: Any) -> None:
        if self.processes_before is None:
            self.processes_before = marked_processes(self.scratch)
        if is_for_project(sys._getframe()):
            self.acted_outside = "it runs a program, which may set something up"

    def find(self, fork: Callable[[], int], emptied: Collection[str] = (), has_held_thread: bool = False) -> str:
        """Says why the process cannot be forked, or nothing. The `emptied` files hold nothing between two tests."""
        files = open_files().difference(self.files_before, emptied)
        if has_held_thread and not self.has_fixed_address:
            # A plugin's server waits for its thread, which each member starts for itself.
            files = {file for file in files if not file.startswith("socket:")}
        if has_threads(fork):
            return "it leaves a thread running"
        if has_children() or (self.processes_before and marked_processes(self.scratch) - self.processes_before):
            return "it leaves a process running"
        if files:
            return "it leaves a file or socket open"
        if has_shared_memory():
            return "it makes a semaphore or shared memory"
        timers = signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF
        if any(signal.getitimer(timer)[0] for timer in timers):
            return "it sets a timer"
        if keeper := self.process_ids.keeper():
            return f"{keeper} notes the process id"
        return self.acted_outside
