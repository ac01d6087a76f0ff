"""Tests of the project's macros."""

load(":defs.bzl", "backend_test")

def test_targets(t):
    backend_test(name = "a", backends = ["gpu"], tags = ["manual"])
    t.snapshot()

def test_needs_a_backend(t):
    t.fails(lambda: backend_test(name = "a", backends = []), "at least one backend")
