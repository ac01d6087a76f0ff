"""Tests of the project's macros."""

load(":defs.bzl", "kernel")

# buildifier: disable=unnamed-macro
def test_targets(t):
    kernel(name = "a", backends = ["gpu"], tags = ["manual"])
    t.snapshot()

# buildifier: disable=unnamed-macro
def test_needs_a_backend(t):
    t.fails(lambda: kernel(name = "a", backends = []), "at least one backend")
