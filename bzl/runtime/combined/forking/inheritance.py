"""Keeping a fork from changing what a member finds: the garbage collector, random seeds and fork handlers."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import sys
from collections.abc import Container, Iterator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Callable

from ..import_hook import after_import
from ..origins import Origin, namespace_of, origin_of

# Its leak checks compare the objects before and after a test. Hiding old ones can fail them, but never pass them.
COMPARES_OBJECTS = "tensorflow.python.framework.test_util"


def finalizer_of(kind: type) -> Any:
    return next((namespace_of(base)["__del__"] for base in kind.__mro__ if "__del__" in namespace_of(base)), None)


def finalizer_origin(kind: type) -> Origin | None:
    """Whose `__del__` a class has, if it has one. That of a native class counts as the standard library's."""
    finalizer = finalizer_of(kind)
    return finalizer and origin_of(getattr(getattr(finalizer, "__code__", None), "co_filename", None))


def needs_finalizing(value: Any) -> bool:
    if isinstance(value, (GeneratorType, CoroutineType, AsyncGeneratorType, io.StringIO, io.BytesIO)):
        return False
    return not (type(value) in (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.FileIO) and value.closed)


class Collector:
    """Hides the shared objects from the garbage collector, for as long as nobody can tell.

    A fork that looked at them would copy every page, and would take four times as long to shut down.
    """

    def __init__(self) -> None:
        self.is_frozen = False
        self.has_finalizers = False  # Whether a hidden object has a `__del__` that the project wrote.
        self.get_objects = gc.get_objects
        for name in "collect", "get_objects", "get_referrers":
            setattr(gc, name, self.thawing(getattr(gc, name)))
        # Handlers run in reverse, so this one is the last.
        atexit.register(self.thaw_for_finalizers, (Origin.STANDARD, Origin.PROJECT))

    def freeze(self) -> None:
        self.has_finalizers |= Origin.PROJECT in map(finalizer_origin, set(map(type, self.get_objects())))
        self.is_frozen = True
        gc.freeze()

    def thaw(self) -> None:
        if self.is_frozen:
            self.is_frozen = False
            gc.unfreeze()

    def thaw_for_finalizers(self, origins: Container[Origin]) -> None:
        """An object in a cycle with a hidden one is never finalized, so any that would notice ends the hiding."""
        if not self.is_frozen:
            return
        objects = self.get_objects()
        kinds = {kind for kind in set(map(type, objects)) if finalizer_origin(kind) in origins}
        with contextlib.suppress(ValueError):  # A text file whose buffer was detached cannot say if it is closed.
            if not self.has_finalizers and not any(type(it) in kinds and needs_finalizing(it) for it in objects):
                return
        self.thaw()

    def thawing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def thaw_and_call(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            # pytest collects at the end of every session, only to have finalizers run.
            if caller.startswith("_pytest."):
                self.thaw_for_finalizers(list(Origin))
            elif caller != COMPARES_OBJECTS or gc.get_debug():
                self.thaw()
            found = function(*args, **kwargs)
            if function.__name__ == "get_referrers":
                found[:] = filter(lambda it: it is not args, found)
            return found

        thaw_and_call.__name__ = function.__name__
        return thaw_and_call


@contextlib.contextmanager
def with_few_collections() -> Iterator[None]:
    """They take a fifth of the time of a large import, and no code may count on when they come."""
    usual = gc.get_threshold()
    raised = (usual[0] and 100_000, 1 << 30, 1 << 30)
    gc.set_threshold(*raised)
    try:
        yield
    finally:
        if gc.get_threshold() == raised:
            gc.set_threshold(*usual)


class Seeds:
    """Gives each fork a random seed of its own, unless an import chose the seed or drew from it."""

    def __init__(self) -> None:
        self.generators: list[tuple[Any, Callable[[], object], object]] = []
        after_import("random", lambda random: self.watch(random, random.getstate))
        after_import("numpy.random", lambda random: self.watch(random, lambda: repr_of_state(random.get_state())))

    def watch(self, module: Any, get_state: Callable[[], object]) -> None:
        self.generators.append((module, get_state, get_state()))

    def before_fork(self) -> Callable[[], None]:
        """Returns what the child must call."""
        # Python seeds `random` anew in each fork.
        random: Any = sys.modules.get("random")
        state = random and random.getstate()
        untouched = [(module, get_state) for module, get_state, first in self.generators if get_state() == first]

        def in_child() -> None:
            if random:
                random.setstate(state)
            self.generators = []
            for module, get_state in untouched:
                module.seed()
                self.watch(module, get_state)

        return in_child


def repr_of_state(state: Any) -> object:
    """NumPy's state holds an array, which `==` would compare element by element."""
    return [part.tobytes() if hasattr(part, "tobytes") else repr(part) for part in state]


class Inheritance:
    """Forks in such a way that the child is as the process would have been without a fork."""

    def __init__(self) -> None:
        self.collector = Collector()
        self.seeds = Seeds()
        self.is_forking = False
        self.real_fork = os.fork
        register = os.register_at_fork
        os.register_at_fork = lambda **handlers: register(**{at: self.muted(it) for at, it in handlers.items()})

    def muted(self, handler: Any) -> Any:
        """Alone, no fork would come before the member, so at ours only `threading` may put its state right."""
        if not callable(handler) or str(getattr(handler, "__module__", "")).startswith("threading"):
            return handler
        return lambda: None if self.is_forking else handler()

    def bare_fork(self) -> int:
        flush_streams()
        self.is_forking = True
        try:
            return self.real_fork()
        finally:
            self.is_forking = False

    def fork(self) -> int:
        self.collector.freeze()
        set_seeds = self.seeds.before_fork()
        process = self.bare_fork()
        if process == 0:
            set_seeds()
        return process


def flush_streams() -> None:
    """A fork would copy what is in their buffers, and `os._exit` would drop it."""
    for stream in sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__:
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
