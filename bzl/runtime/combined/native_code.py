"""Finding out whether native code may read an environment variable.

No hook sees it call `getenv`, so its files are searched for the variable's name.
"""

from __future__ import annotations

import contextlib
import functools
import os


def loaded_native_files() -> list[str]:
    with open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps if b" r-xp " in line and b"/" in line]
    return sorted({os.fsdecode(line.split(None, 5)[5].rstrip()) for line in lines})


@functools.lru_cache(maxsize=None)
def is_named_in(variable: str, file: str) -> bool:
    name = os.fsencode(variable) + b"\0"
    with contextlib.suppress(OSError), open(file, "rb") as code:
        tail = b""
        for block in iter(lambda: code.read(1 << 20), b""):
            if name in block or name in tail + block[: len(name)]:
                return True
            tail = block[-len(name) :]
    return False


def may_read(variable: str) -> bool:
    """Whether any native code in this process names the variable."""
    return any(is_named_in(variable, file) for file in loaded_native_files())
