"""Runs the end-to-end tests on a released binary."""

import subprocess
from pathlib import Path

from .compiling import native_environment
from .project import ROOT


def run_tests_on(binary: Path) -> None:
    """The usual tests run a debug build, and so would not show a fault of the optimiser or of the linker."""
    environment = {**native_environment(), "BZLGEN_UNDER_TEST": str(binary)}
    subprocess.check_call([ROOT / "tools/test", "--test=e2e"], env=environment)
