"""Reading the table at the top of the combined test, and finding the members' files."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..briefing import Setting
from ..loader import Loader
from ..members import Member, folders_above
from ..origins import Origin, origin_of

# Bazel expands `$(location)` only in a test's `args` and `env`, so the macro passes a member's own through those.
MEMBER_FLAG = "--bzlgen_member="
MEMBER_VARIABLE = r"BZLGEN_MEMBER_(\d+)_(.+)"


class Table(NamedTuple):
    """The combined test."""

    members: list[Member]
    setting: Setting
    loader: Loader


def take_own_folder_off_path(namespace: dict[str, Any]) -> str | None:
    """Says how the launcher spells a main file's folder, if it puts that first on the path.

    What lies beside the combined file must not hide the standard library from it, or from a member elsewhere.
    """
    if getattr(sys.flags, "safe_path", False):
        return None
    if namespace["__name__"] != "__main__" or namespace.get("__spec__"):
        return "realpath"  # It was imported, so the path is the importer's. Its members are still run as files.
    # Python follows a script's links, and rules_python does not.
    for spelling in "realpath", "abspath":
        if os.path.abspath(sys.path[0]) == os.path.dirname(getattr(os.path, spelling)(namespace["__file__"])):
            del sys.path[0]
            return spelling
    return None


def take_member_arguments(words: Sequence[str]) -> tuple[dict[int, list[str]], list[str]]:
    """Parts `--bzlgen_member=0 WORD... --bzlgen_member=` from the arguments that are for all members."""
    own: dict[int, list[str]] = {}
    common: list[str] = []
    current = common
    for word in words:
        if word.startswith(MEMBER_FLAG):
            number = word[len(MEMBER_FLAG) :]
            current = own.setdefault(int(number), []) if number else common
        else:
            current.append(word)
    return own, common


def take_member_variables() -> dict[int, dict[str, str]]:
    own: dict[int, dict[str, str]] = {}
    for match in filter(None, [re.fullmatch(MEMBER_VARIABLE, name) for name in os.environ]):
        own.setdefault(int(match[1]), {})[match[2]] = os.environ.pop(match[0])
    return own


def with_launchers_path(variables: dict[str, str]) -> dict[str, str]:
    """Bazel's launcher puts its own folders before those of a test's PYTHONPATH."""
    if "PYTHONPATH" not in variables:
        return variables
    parts = filter(None, [os.environ.get("PYTHONPATH"), variables["PYTHONPATH"]])
    return {**variables, "PYTHONPATH": os.pathsep.join(parts)}


def repository_roots() -> list[str]:
    """Under Bazel, the files of each repository are in a folder of their own."""
    runfiles = os.environ.get("TEST_SRCDIR", "")
    return [os.path.join(runfiles, name) for name in sorted(os.listdir(runfiles))] if os.path.isdir(runfiles) else []


def root_of(path: str, places: Sequence[str]) -> str:
    root = next((place for place in places if os.path.isfile(os.path.join(place, path))), None)
    if root is None:
        raise SystemExit(f"error: {path} is not on Python's path")
    return os.path.abspath(root)


def read_table(
    namespace: dict[str, Any], loader: Loader, first_modules: Sequence[str], own_arguments: dict[int, list[str]]
) -> Table:
    spelling = take_own_folder_off_path(namespace)
    places = [*sys.path, *folders_above(os.path.abspath(namespace["__file__"])), os.getcwd(), *repository_roots()]
    own_variables = take_member_variables()
    members = [
        Member(
            number=number,
            path=path,
            root=root_of(path, places),
            arguments=[*row.get("args", []), *own_arguments.get(number, [])],
            environment=with_launchers_path({**row.get("env", {}), **own_variables.get(number, {})}),
            is_isolated=row.get("isolated", False),
            slices=row.get("shards", 1),
            seconds=row.get("seconds", 1),
        )
        for number, (path, row) in enumerate(namespace["MEMBERS"].items())
    ]
    known = set(map(os.path.abspath, sys.path))
    roots = dict.fromkeys(member.root for member in members if member.root not in known)
    launcher = namespace["LAUNCHER"]
    setting = Setting(
        combined_file=os.path.abspath(namespace["__file__"]),
        runner=namespace["RUNNER"],
        launcher=launcher and os.path.join(root_of(launcher, places), *launcher.split("/")),
        preload=namespace["PRELOAD"],
        path=[*sys.path, *roots],
        folder_spelling=spelling,
        first_modules=list(filter(is_standard, first_modules)),
    )
    return Table(members, setting, loader)


def is_standard(name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return spec is not None and spec.name == name and bool(spec.origin) and origin_of(spec.origin) is Origin.STANDARD
