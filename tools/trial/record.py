"""Edits a generated workspace step by step, and notes which tests Bazel needs after each edit."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from .bazel import Bazel, Outcome
from .features import Trait
from .files import File, update_files
from .knobs import Knob, Knobs
from .recording import CHECKOUT, Recording, Step, TrialError, git, package_of, tag
from .registry import Registry
from .workspace import Workspace


def deal(knobs: Knobs, random: Random) -> Iterator[Knob]:
    """Yields the knobs in random order, round after round. Those that every seed has are mostly passed over."""
    while True:
        deck = list(knobs.known.values())
        random.shuffle(deck)
        yield from (knob for knob in deck if not knob.name.startswith(("base.", "graph.")) or random.random() < 0.3)


def tests_of_broken_packages(before: Outcome, after: Outcome) -> set[str]:
    """Bazel lists no test of a package that fails to load, so these are known only from the step before."""
    if after.has_passed:
        return set()
    loaded = {package_of(test) for test in after.tests}
    return {test for test in before.tests if package_of(test) not in loaded}


class Recorder:
    def __init__(self, folder: Path, workspace: Workspace, bazel: Bazel) -> None:
        self.folder = folder
        self.workspace = workspace
        self.bazel = bazel
        self.registry = Registry(folder)
        self.files: dict[str, File] = {}
        self.outcome = Outcome(has_passed=True, messages="")
        self.recording = Recording(
            seed=workspace.seed,
            major=bazel.major,
            bazel_binary=str(bazel.binary),
            root=str(bazel.workspace.relative_to(folder / CHECKOUT)),
            features=[feature.name for feature in workspace.features],
            needs_fetch=any(Trait.FETCH in feature.needs for feature in workspace.features),
            steps=[],
        )

    def write(self) -> bool:
        """Brings the checkout in line with the knobs, and returns whether that changed it."""
        files = self.registry.publish(self.workspace.files())
        files[".bazelversion"] = File(self.bazel.version + "\n")
        files["offline.bazelrc"] = File(self.bazel.offline_flags + self.registry.flags())
        update_files(self.bazel.workspace, self.files, files)
        has_changed = files != self.files
        self.files = files
        return has_changed

    def commit(self, number: int, message: str) -> None:
        git(self.folder / CHECKOUT, "add", "--all")
        git(self.folder / CHECKOUT, "commit", "--message", message)
        git(self.folder / CHECKOUT, "tag", tag(number))

    def start(self) -> None:
        self.recording.save(self.folder)
        git(self.folder / CHECKOUT, "init")
        self.write()
        self.commit(0, "Start")
        self.outcome = self.bazel.test()
        self.require_passing()

    def require_passing(self) -> None:
        if not self.outcome.has_passed:
            raise TrialError(f"the workspace in {self.folder} should pass, but Bazel says:\n{self.outcome.messages}")

    def add_step(self, edit: str) -> None:
        number = len(self.recording.steps) + 1
        self.commit(number, edit)
        outcome = self.bazel.test()
        unloaded = tests_of_broken_packages(self.outcome, outcome)
        broken = outcome.unbuilt() | unloaded
        # A test with no result in the step before is cached only by the luck of an older step.
        returned = outcome.cached - self.outcome.cached - self.outcome.executed
        needed = outcome.executed | broken | returned
        tests = outcome.tests | unloaded
        self.recording.steps.append(Step(number, edit, sorted(tests), outcome.suites, sorted(needed)))
        self.recording.save(self.folder)
        self.outcome = outcome
        print(f"{number}: {len(needed)} of {len(tests)} tests needed, {len(broken)} broken: {edit}", flush=True)

    def edit(self, turned: list[Knob], random: Random) -> None:
        """Records one edit, and then its undoing if it is temporary or breaks the build."""
        knobs = self.workspace.knobs
        before = dict(knobs.positions)
        for knob in turned:
            knobs.turn(knob, random)
        if not self.write():
            knobs.positions = before
            return
        edit = " and ".join(knob.name for knob in turned)
        self.add_step(edit)
        is_temporary = any(knob.is_temporary for knob in turned)
        if not self.outcome.has_passed and not is_temporary:
            print(f"warning: this edit was not meant to break the build:\n{self.outcome.messages}")
        if is_temporary or not self.outcome.has_passed:
            knobs.positions = before
            self.write()
            self.add_step(f"undo {edit}")
            self.require_passing()


def record(folder: Path, seed: int, major: str, edits: int, feature_count: int) -> None:
    if folder.exists():
        raise TrialError(f"{folder} already exists")
    if feature_count < 1:
        raise TrialError("a workspace needs at least one feature")
    workspace = Workspace(seed, major, feature_count)
    root = folder / CHECKOUT / ("workspace" if Trait.NESTED in workspace.traits else "")
    root.mkdir(parents=True)
    random = Random(f"{seed} edits")
    with tempfile.TemporaryDirectory() as scratch:
        bazel = Bazel(major, root, Path(scratch))
        recorder = Recorder(folder, workspace, bazel)
        try:
            recorder.start()
            deck = deal(workspace.knobs, random)
            while len(recorder.recording.steps) < edits:
                first = next(deck)
                # Some edits turn two knobs. A temporary knob goes alone, so that a failure has one cause.
                second = [next(deck)] if not first.is_temporary and random.random() < 0.1 else []
                recorder.edit([first, *(knob for knob in second if not knob.is_temporary)], random)
        finally:
            bazel.run("shutdown")
