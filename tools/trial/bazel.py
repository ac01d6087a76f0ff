"""Runs `bazel test //...` offline, and reads from its build events what became of each test."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from .recording import TrialError

OFFLINE_BAZEL = Path(__file__).resolve().parents[1] / "offline-bazel"
# A server that lives for a minute gains nothing from the optimizing compiler.
JVM_FLAGS = ["--host_jvm_args=-XX:TieredStopAtLevel=1", "--host_jvm_args=-XX:+UseSerialGC"]
TEST_FLAGS = [
    "--keep_going",
    "--build_tests_only",
    "--spawn_strategy=local",
    "--experimental_convenience_symlinks=ignore",
    "--noshow_progress",
    "--test_summary=terse",
]


@dataclass
class Outcome:
    has_passed: bool
    messages: str
    tests: set[str] = field(default_factory=set)
    suites: dict[str, list[str]] = field(default_factory=dict)
    cached: set[str] = field(default_factory=set)
    executed: set[str] = field(default_factory=set)
    incompatible: set[str] = field(default_factory=set)

    def unbuilt(self) -> set[str]:
        return self.tests - self.cached - self.executed - self.incompatible


class Bazel:
    def __init__(self, major: str, workspace: Path, scratch: Path) -> None:
        self.major = major
        self.workspace = workspace
        self.scratch = scratch
        # This call also installs Bazel, if need be.
        asked = subprocess.run([OFFLINE_BAZEL, major, "--version"], stdout=subprocess.PIPE, text=True, check=False)
        if asked.returncode:
            raise TrialError(f"cannot run Bazel {major}")
        self.version = asked.stdout.split()[1].rstrip("-")
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
        home = cache / "offline-bazel" / self.version
        self.binary = home / "conda/bin/bazel-real"
        script = hashlib.sha256(OFFLINE_BAZEL.read_bytes()).hexdigest()[:12]
        self.offline_flags = (home / f"modules-{script}/bazelrc").read_text()

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(OFFLINE_BAZEL), self.major, f"--output_base={self.scratch}/base", *JVM_FLAGS, *arguments]
        return subprocess.run(command, cwd=self.workspace, capture_output=True, text=True, check=False)

    def test(self) -> Outcome:
        events = self.scratch / "events.json"
        events.write_text("")
        run = self.run("test", "//...", *TEST_FLAGS, f"--build_event_json_file={events}")
        # Any other status means that Bazel itself failed, and says nothing of the tests.
        if run.returncode not in (0, 1, 3):
            raise TrialError(f"Bazel exited with {run.returncode}:\n{run.stderr}")
        outcome = Outcome(run.returncode == 0, run.stderr + run.stdout)
        for event in map(json.loads, events.read_text().splitlines()):
            if "expanded" in event:
                children = [child for child in event.get("children", []) if "targetConfigured" in child]
                outcome.tests.update(child["targetConfigured"]["label"] for child in children)
                for suite in event["expanded"].get("testSuiteExpansions", []):
                    members = [label.lstrip("@") for label in suite.get("testLabels", [])]
                    outcome.suites[suite["suiteLabel"].lstrip("@")] = members
            elif "testResult" in event:
                group = outcome.cached if event["testResult"].get("cachedLocally") else outcome.executed
                group.add(event["id"]["testResult"]["label"])
            elif event.get("aborted", {}).get("reason") == "SKIPPED" and "targetCompleted" in event["id"]:
                outcome.incompatible.add(event["id"]["targetCompleted"]["label"])
        return outcome
