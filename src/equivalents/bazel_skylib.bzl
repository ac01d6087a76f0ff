"""Stands in for @bazel_skylib where it is absent."""
