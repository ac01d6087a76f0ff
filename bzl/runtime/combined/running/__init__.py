"""Runs one member, selects its tests and records their results."""
