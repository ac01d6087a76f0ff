"""Asks bzlgen about each recorded edit, in each form of `affected`, and compares its answers with Bazel's."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .recording import CHECKOUT, Recording, Step, TrialError, git, package_of, tag


class Form(Enum):
    REVISIONS = "revisions"
    FETCH = "fetch"
    FILES = "files"
    WORKING_TREE = "working-tree"

    def __str__(self) -> str:
        return self.value


@dataclass
class Tally:
    edits: int = 0
    # These three count edits, and the rest count tests.
    misses: int = 0
    errors: int = 0
    partial: int = 0
    tests: int = 0
    needed: int = 0
    selected: int = 0
    needless: int = 0

    def __str__(self) -> str:
        return (
            f"{self.edits} edits, {self.misses} with a miss, {self.errors} with an error, {self.partial} with status 3; "
            f"Bazel needed {self.needed / max(self.tests, 1):.1%} of the tests, "
            f"bzlgen selected {self.selected / max(self.tests, 1):.1%}, "
            f"and {self.needless / max(self.selected, 1):.1%} of its selections were needless"
        )


def matches(pattern: str, label: str) -> bool:
    package, _, name = pattern.partition(":")
    if package.endswith("/..."):
        return f"{package_of(label)}/".startswith(package.removesuffix("..."))
    return pattern == label or (name in ("all", "*") and package == package_of(label))


def selected_tests(patterns: list[str], step: Step) -> set[str]:
    labels = [label for label in [*step.tests, *step.suites] if any(matches(it, label) for it in patterns)]
    return {test for label in labels for test in step.suites.get(label, [label])}


class Clone:
    """A fresh clone of a recording, from which neither Bazel's output base nor the user's caches can be seen."""

    def __init__(self, folder: Path, recording: Recording, scratch: Path) -> None:
        self.folder = folder
        self.recording = recording
        self.scratch = scratch
        self.workspace = scratch / CHECKOUT / recording.root
        git(scratch, "clone", str(folder / CHECKOUT), CHECKOUT)

    def prepare(self, step: Step, form: Form) -> list[str]:
        """Puts the clone in the state that `form` needs, and returns bzlgen's arguments."""
        revisions = [tag(step.number - 1), tag(step.number)]
        git(self.workspace, "reset", "--hard", revisions[1])
        git(self.workspace, "clean", "-d", "--force", ":/")
        if form is Form.WORKING_TREE:
            git(self.workspace, "reset", "--mixed", revisions[0])
            return []
        if form is Form.FILES:
            changed = git(self.workspace, "diff", "--name-only", "--no-renames", *revisions).splitlines()
            return ["--files", *(os.path.relpath(path, self.recording.root) for path in changed)]
        if form is Form.FETCH:
            # The rc files say the same, but no fault in reading them may lead to the network.
            offline = [f"--registry={(self.folder / 'registry').as_uri()}", "--repository_disable_download"]
            return ["--fetch", "--run-programs", f"--bazel={self.recording.bazel_binary}", *offline, *revisions]
        return revisions

    def ask(self, bzlgen: Path, step: Step, form: Form) -> subprocess.CompletedProcess[str]:
        command = [str(bzlgen), "affected", "--tests", *self.prepare(step, form)]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.scratch / "home"),
            "BZLGEN_STORE": str(self.scratch / f"store-{form}"),
        }
        return subprocess.run(command, cwd=self.workspace, env=environment, capture_output=True, text=True, check=False)


def score(run: subprocess.CompletedProcess[str], step: Step, tally: Tally) -> str | None:
    """Adds an answer to the tally, and returns what is wrong with it."""
    tally.edits += 1
    if run.returncode not in (0, 3):
        tally.errors += 1
        return f"exit status {run.returncode}\n{run.stderr}"
    selected = selected_tests(run.stdout.splitlines(), step)
    tally.partial += run.returncode == 3
    tally.tests += len(step.tests)
    tally.needed += len(step.needed)
    tally.selected += len(selected)
    tally.needless += len(selected.difference(step.needed))
    missed = [test for test in step.needed if test not in selected]
    tally.misses += bool(missed)
    return f"missed {' '.join(missed)}" if missed else None


def judge(bzlgen: Path, folders: list[Path], forms: list[Form], edit: str, is_verbose: bool) -> bool:
    """Prints each fault and a summary, and returns whether bzlgen passed."""
    if not os.access(bzlgen, os.X_OK):
        raise TrialError(f"{bzlgen} is not a program")
    tallies = {form: Tally() for form in forms}
    judged: list[Step] = []
    for folder in folders:
        recording = Recording.load(folder)
        steps = [step for step in recording.steps if edit in step.edit]
        fair_forms = [form for form in forms if form is Form.FETCH or not recording.needs_fetch]
        if not steps or not fair_forms:
            continue
        judged += steps
        with tempfile.TemporaryDirectory() as scratch:
            clone = Clone(folder, recording, Path(scratch))
            for step in steps:
                for form in fair_forms:
                    place = f"{folder.name}: seed {recording.seed}, step {step.number} ({step.edit}), {form}"
                    run = clone.ask(bzlgen, step, form)
                    if is_verbose:
                        print(f"{place}: Bazel needed {step.needed}\n$ {shlex.join(run.args)}")
                        print(run.stderr + run.stdout)
                    if fault := score(run, step, tallies[form]):
                        print(f"{place}: {fault}", flush=True)

    for form, tally in tallies.items():
        print(f"{form}: {tally}")
    effective = sum(bool(step.needed) for step in judged)
    print(f"Bazel needed a test after {effective} of {len(judged)} edits")
    # An edit that the user singled out may well be one that should select nothing.
    has_enough = bool(judged) if edit else effective * 2 > len(judged)
    if not has_enough:
        print("too few edits made Bazel run a test")
    return has_enough and not any(tally.misses or tally.errors for tally in tallies.values())
