"""Splits a filled template into files, and writes them.

| `-- PATH --`             | starts a file, or adds to one that an earlier template started  |
| `-- PATH (executable) --`| the same, with that mode                                        |
| `-- PATH -> TARGET --`   | is a symbolic link                                              |
| `-- --`                  | starts text that is dropped, so that a knob can remove a file   |

A path under `archive:NAME/` or `module:NAME/` lies outside the checkout, as `registry.py` describes.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

HEADING = re.compile(r"^-- (.*?) ?--\n", re.MULTILINE)


@dataclass(frozen=True)
class File:
    text: str
    is_executable: bool = False
    link: str | None = None


def split_files(text: str) -> dict[str, File]:
    files: dict[str, File] = {}
    parts = HEADING.split(text)
    for heading, body in zip(parts[1::2], parts[2::2]):
        path, _, rest = heading.partition(" ")
        if rest.startswith("-> "):
            files[path] = File("", link=rest.removeprefix("-> "))
        elif path:
            earlier = files.get(path, File(""))
            files[path] = File(earlier.text + body, is_executable=rest == "(executable)")
    return files


def update_files(root: Path, old: dict[str, File], new: dict[str, File]) -> None:
    """Touches only the files that differ, and leaves no empty folder, since a clone would have none."""
    for name, file in old.items():
        if new.get(name) != file:
            (root / name).unlink()
    for name in old.keys() - new.keys():
        folder = (root / name).parent
        while folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
            folder = folder.parent
    for name, file in new.items():
        if old.get(name) == file:
            continue
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.link:
            path.symlink_to(file.link)
        else:
            path.write_text(file.text)
            path.chmod(0o755 if file.is_executable else 0o644)
