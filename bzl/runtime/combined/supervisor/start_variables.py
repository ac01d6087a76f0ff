"""The variables that an interpreter must have from its start, as opposed to those that a fork can be given."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from pathlib import Path

from ..members import Member
from ..native_code import may_read

# The dynamic linker, the C library and Python put some names together from these.
PREFIXES = ("GLIBC_", "LC_", "LD_", "MALLOC_", "PYTHON")


@functools.lru_cache(maxsize=None)
def is_read_at_start(variable: str) -> bool:
    return variable.startswith(PREFIXES) or may_read(variable) or os.fsencode(variable) in code_run_at_start()


@functools.lru_cache(maxsize=None)
def code_run_at_start() -> bytes:
    """What Python's `site` module runs before any main file."""
    files = [file for folder in sys.path if folder.endswith("-packages") for file in Path(folder).glob("*.pth")]
    files += [Path(str(sys.modules[it].__file__)) for it in ("sitecustomize", "usercustomize") if it in sys.modules]
    code = b""
    for file in files:
        with contextlib.suppress(OSError):  # Python has passed over it too.
            code += file.read_bytes()
    return code


def start_variables(member: Member) -> dict[str, str]:
    return {name: value for name, value in member.environment.items() if is_read_at_start(name)}
