"""Stands in for @bazel_tools where it is absent."""
