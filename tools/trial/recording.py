"""What `record` leaves for `judge`: a git repository with a tag for each step, and Bazel's answers."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

CHECKOUT = "checkout"
ANSWERS = "answers.json"


class TrialError(Exception):
    """A fault that ends the run with a message."""


@dataclass
class Step:
    number: int
    edit: str
    # The tests that `bazel test //...` means after the edit, and the members of each test suite.
    tests: list[str]
    suites: dict[str, list[str]]
    # The tests that Bazel ran, that it could no longer build, or that had no result before the edit.
    needed: list[str]


@dataclass
class Recording:
    seed: int
    major: str
    bazel_binary: str
    # The workspace's folder within the git repository.
    root: str
    features: list[str]
    # Set if a fetched repository depends on the workspace in a way that a plain clone does not show.
    needs_fetch: bool
    steps: list[Step]

    def save(self, folder: Path) -> None:
        # A recording may be judged while it grows, so the file is replaced in one step.
        draft = folder / f"{ANSWERS}.new"
        draft.write_text(json.dumps(asdict(self), indent=1) + "\n")
        draft.replace(folder / ANSWERS)

    @staticmethod
    def load(folder: Path) -> Recording:
        if not (folder / ANSWERS).is_file():
            raise TrialError(f"{folder} is not a recording: it has no {ANSWERS}")
        fields = json.loads((folder / ANSWERS).read_text())
        fields["steps"] = [Step(**step) for step in fields["steps"]]
        return Recording(**fields)


def tag(step: int) -> str:
    return f"step-{step}"


def package_of(label: str) -> str:
    return label.partition(":")[0]


def git(folder: Path, *arguments: str) -> str:
    """Runs git without the user's settings, and returns its output."""
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Trial", "-c", "user.email=trial@example.invalid", *arguments]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if run.returncode:
        raise TrialError(f"`git {' '.join(arguments)}` failed in {folder}:\n{run.stderr}")
    return run.stdout
