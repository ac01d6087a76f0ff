"""The parts of `tools/affected-trial`."""
