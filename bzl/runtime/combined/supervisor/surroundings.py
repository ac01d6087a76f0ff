"""What Bazel gives each test for itself: a temporary folder, a home, a folder for outputs, and a sandbox.

A shared module may have noted the paths, so they stay the same, and what is in the folders is swapped.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import tempfile
from collections.abc import Collection

from ..members import Member
from ..survivors import MARK, marked_processes

OUTPUTS = "TEST_UNDECLARED_OUTPUTS_DIR"
# Runners differ in which of these they know, so none of them is shown any.
SELECTORS = ("TESTBRIDGE_TEST_ONLY", "TEST_SHARD_INDEX", "TEST_TOTAL_SHARDS")


def new_folder_in(parent: str) -> str:
    os.makedirs(parent, exist_ok=True)
    return os.path.abspath(tempfile.mkdtemp(prefix="", dir=parent))


def is_within(path: str, folder: str) -> bool:
    return f"{path}{os.sep}".startswith(f"{folder}{os.sep}")


class Surroundings:
    """The environment of the workers, and the folders that it names."""

    def __init__(self) -> None:
        given_folder = os.environ.get("TEST_TMPDIR")
        self.scratch = new_folder_in(given_folder or tempfile.gettempdir())
        self.exit_file = os.path.join(self.scratch, "unfinished")
        self.environment = {name: value for name, value in os.environ.items() if name not in SELECTORS}
        self.environment[MARK] = self.scratch
        self.folders: dict[str, str] = {}  # By the variable that names each.
        if given_folder:
            self.folders["TEST_TMPDIR"] = new_folder_in(given_folder)
            self.folders["TMPDIR"] = new_folder_in(tempfile.gettempdir())
            if is_within(os.path.abspath(os.environ.get("HOME", os.sep)), os.path.abspath(given_folder)):
                is_same = os.path.abspath(os.environ["HOME"]) == os.path.abspath(given_folder)
                self.environment["HOME"] = self.folders["TEST_TMPDIR"]
                if not is_same:
                    self.folders["HOME"] = new_folder_in(given_folder)
        if os.environ.get(OUTPUTS):
            self.folders[OUTPUTS] = new_folder_in(os.environ[OUTPUTS])
        self.environment.update(self.folders)
        for name, file in ("XML_OUTPUT_FILE", "report.xml"), ("TEST_PREMATURE_EXIT_FILE", "unfinished"):
            if name in os.environ:
                self.environment[name] = os.path.join(self.scratch, file)
        self.contents: str | None = None  # The copy that the folders are known to equal, or "" if they are empty.
        self.runfiles = Runfiles() if has_own_runfiles() else None

    def holds(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in [self.scratch, *self.folders.values()])

    def remember(self) -> str:
        """Copies what the shared imports have put in the folders."""
        filled = {name: folder for name, folder in self.folders.items() if os.listdir(folder)}
        self.contents = new_folder_in(self.scratch) if filled else ""
        for name, folder in filled.items():
            shutil.copytree(folder, os.path.join(self.contents, name), symlinks=True, ignore=special_files)
        return self.contents

    def restore(self, copy: str) -> None:
        """Makes the folders as they were when the copy was made, for a process that is about to use them."""
        for name, folder in self.folders.items() if copy != self.contents else ():
            move_contents(
                folder, os.path.dirname(folder) if name != OUTPUTS else self.scratch, is_kept=name == "TEST_TMPDIR"
            )
            if copy and os.path.isdir(os.path.join(copy, name)):
                shutil.copytree(os.path.join(copy, name), folder, symlinks=True, dirs_exist_ok=True)
        self.contents = None

    def tidy_after(self, member: Member, processes: Collection[int], files: Collection[str]) -> bool:
        """Clears away what a member left, but for the workers' processes and files. Says if it left its exit file."""
        outputs = self.folders.get(OUTPUTS)
        if outputs and os.path.isdir(outputs) and os.listdir(outputs):
            name = os.path.join(os.path.dirname(outputs), member.module)
            names = (f"{name}.{count}" if count > 1 else name for count in range(1, 1000))
            os.rename(outputs, next(it for it in names if not os.path.lexists(it)))
        if "TEST_SRCDIR" in os.environ:
            for process in marked_processes(self.scratch).difference(processes):
                with contextlib.suppress(OSError):
                    os.kill(process, signal.SIGKILL)
        if self.runfiles:
            self.runfiles.remove_new_files(files)
        has_left_exit_file = os.path.exists(self.exit_file)
        if has_left_exit_file:
            os.remove(self.exit_file)
        return has_left_exit_file

    def close(self) -> None:
        """What is in TEST_TMPDIR stays, where someone who debugs a test can find it."""
        for folder in [self.scratch, *(it for name, it in self.folders.items() if name != "TEST_TMPDIR")]:
            shutil.rmtree(folder, ignore_errors=True)


def special_files(folder: str, names: list[str]) -> list[str]:
    """A socket or a pipe cannot be copied."""
    checks = os.path.islink, os.path.isfile, os.path.isdir
    return [name for name in names if not any(check(os.path.join(folder, name)) for check in checks)]


def move_contents(folder: str, parent: str, is_kept: bool) -> None:
    """Leaves an empty folder at the path, even if a test has removed it or made parts of it read-only."""
    if os.path.isdir(folder) and os.listdir(folder):
        aside = os.path.join(new_folder_in(parent), "left")
        shutil.move(folder, aside)
        if not is_kept:
            shutil.rmtree(os.path.dirname(aside), ignore_errors=True)
    os.makedirs(folder, exist_ok=True)


def has_own_runfiles() -> bool:
    """Without a sandbox, the shards and the repeated runs of a test work in one folder at the same time."""
    here = os.getcwd()
    if not is_within(here, os.path.realpath(os.environ.get("TEST_SRCDIR") or os.devnull)):
        return False
    is_only_run = os.environ.get("TEST_TOTAL_SHARDS", "1") == "1" and "TEST_RUN_NUMBER" not in os.environ
    return is_only_run or "sandbox" in here.split(os.sep)


class Runfiles:
    """The working folder under Bazel, where a test alone finds nothing that another test wrote."""

    def __init__(self) -> None:
        walk = os.walk(os.getcwd())
        self.folders = {folder: (os.stat(folder).st_mtime_ns, {*inner, *files}) for folder, inner, files in walk}

    def remove_new_files(self, kept: Collection[str]) -> None:
        for folder, (changed, names) in self.folders.items():
            with contextlib.suppress(OSError):  # The folder is gone, or is not ours to change.
                for name in set(os.listdir(folder)) - names if os.stat(folder).st_mtime_ns != changed else ():
                    path = os.path.join(folder, name)
                    if name != "__pycache__" and path not in kept:
                        remove(path)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)
