"""Carries coverage.py's measurement, which follows one process, into the workers and back."""

from __future__ import annotations

import os
import sys
from typing import Any

SETTINGS = "coverage.settings"

# This process's own measurement, if it has one.
MEASUREMENTS: list[Any] = []


def current_coverage() -> Any:
    measurer = getattr(sys.modules.get("coverage"), "Coverage", None)
    return measurer.current() if measurer else None


def offer_coverage(scratch: str) -> None:
    """Leaves the settings of the supervisor's measurement, if it has one, where the workers look."""
    measurement = current_coverage()
    if measurement:
        import copy
        import pickle

        settings = copy.deepcopy(measurement.config)
        # Each process sees only a part, so these would be false alarms.
        settings.disable_warnings += ["no-data-collected", "module-not-imported", "module-not-measured"]
        with open(os.path.join(scratch, SETTINGS), "wb") as file:
            pickle.dump(settings, file)


def restart_coverage(scratch: str) -> None:
    """Gives this process a measurement of its own, in place of any that it inherited."""
    settings = os.path.join(scratch, SETTINGS)
    if os.path.exists(settings):
        import pickle

        if current_coverage():
            current_coverage().stop()
        measurement = __import__("coverage").Coverage(config_file=False)
        with open(settings, "rb") as file:
            measurement.config = pickle.load(file)
        measurement.config.data_file = os.path.join(scratch, f"{os.getpid()}.coverage")
        measurement.start()
        MEASUREMENTS[:] = [measurement]


def save_coverage() -> None:
    for measurement in MEASUREMENTS:
        measurement.stop()
        measurement.save()


def gather_coverage(scratch: str) -> None:
    import warnings

    for name in os.listdir(scratch):
        if ".coverage" in name:
            data = sys.modules["coverage"].CoverageData(os.path.join(scratch, name))
            data.read()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It would warn that this process has measured nothing itself.
                current_coverage().get_data().update(data)
