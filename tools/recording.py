"""What the recorders share: a scratch workspace in which real Bazel is asked many small questions at once."""

import ast
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent
RECORDED = TOOLS.parent / "src/model/recorded"
MAJORS = ["7", "8", "9"]
NO_AUTOLOADS = "--incompatible_autoload_externally="
# The types of attributes, by the names that `query` has for them.
TYPES = {
    "INTEGER": "int", "STRING": "string", "LABEL": "label", "OUTPUT": "output", "STRING_LIST": "string_list",
    "LABEL_LIST": "label_list", "OUTPUT_LIST": "output_list", "DISTRIBUTION_SET": "distribs", "LICENSE": "license",
    "STRING_DICT": "string_dict", "LABEL_LIST_DICT": "label_list_dict", "STRING_LIST_DICT": "string_list_dict",
    "BOOLEAN": "bool", "TRISTATE": "tristate", "INTEGER_LIST": "int_list",
    "LABEL_DICT_UNARY": "string_keyed_label_dict", "LABEL_KEYED_STRING_DICT": "label_keyed_string_dict",
}  # fmt: skip


class Bazel:
    def __init__(self, major: str, root: Path) -> None:
        self.major = major
        self.root = root

    def run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = [TOOLS / "offline-bazel", self.major, *arguments]
        return subprocess.run(command, cwd=self.root, capture_output=True, check=False)

    def query(self, *arguments: str) -> tuple[str, str]:
        """Its standard output and standard error."""
        done = self.run("query", "--keep_going", "--noshow_progress", *arguments)
        out, err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        if done.returncode not in (0, 1, 3, 7):
            crash = re.search(r"error while evaluating node '[^']*?(p/\d+)", err)
            files = [path.read_text() for path in self.root.glob(f"**/{crash[1]}/*")] if crash else []
            raise RuntimeError("\n".join([err[-1000:], *files]))
        return out, err

    def write(self, path: str, text: str = "") -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def clear(self, folder: str) -> None:
        shutil.rmtree(self.root / folder, ignore_errors=True)


@contextmanager
def scratch(major: str) -> Iterator[Bazel]:
    with tempfile.TemporaryDirectory() as folder:
        bazel = Bazel(major, Path(folder))
        bazel.write("MODULE.bazel")
        bazel.write("BUILD")
        try:
            yield bazel
        finally:
            bazel.run("clean", "--expunge")


def printed(stderr: str) -> dict[str, Any]:
    """The values of each `print("PROBE", KEY, repr(VALUE))`. What Python cannot read becomes None."""
    lines = re.findall(r"PROBE (\S+) (.*)", stderr)
    return {
        key: ast.literal_eval(re.sub(r"select\(.*?}\)|<unknown object [^>]*>", "None", text)) for key, text in lines
    }


def save(name: str, lines: list[str]) -> None:
    (RECORDED / name).write_text("".join(line + "\n" for line in lines))


def fields(data: bytes) -> Iterator[tuple[int, Any]]:
    """The (number, value) pairs of a protobuf message of varint and length-prefixed fields."""
    stream = iter(data)

    def varint() -> int:
        value = 0
        for position, byte in enumerate(stream):
            value |= (byte & 127) << 7 * position
            if byte < 128:
                break
        return value

    while tag := varint():
        value = varint()
        yield tag >> 3, bytes(next(stream) for _ in range(value)) if tag & 7 == 2 else value
