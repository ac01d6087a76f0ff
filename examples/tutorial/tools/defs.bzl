"""The project's macros."""

load("@rules_python//python:py_test.bzl", "py_test")

def backend_test(name, backends, tags = []):
    """Runs NAME.py once on each backend."""
    if not backends:
        fail("a test needs at least one backend")
    for backend in backends:
        py_test(
            name = name + "_" + backend,
            srcs = [name + ".py"],
            main = name + ".py",
            tags = tags + ["requires-" + backend],
        )
