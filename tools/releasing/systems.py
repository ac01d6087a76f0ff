"""The systems that a release is for."""

import argparse
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from .project import ReleaseError

OLDEST_GLIBC = "2.17"
OLDEST_MACOS = "11.0"


@dataclass(frozen=True, order=True)
class System:
    """`os` and `cpu` are the words of Bazel's @platforms, which the module relies on."""

    os: str
    cpu: str
    rust_target: str
    wheel_tags: tuple[str, ...]
    # A regular expression for how the system's programs start: the format's mark, and then the processor's.
    header: bytes

    @property
    def name(self) -> str:
        return f"{self.os}-{self.cpu}"

    @property
    def binary_name(self) -> str:
        return "bzlgen.exe" if self.os == "windows" else "bzlgen"


SYSTEMS = [
    System(
        "linux",
        "x86_64",
        "x86_64-unknown-linux-gnu",
        ("manylinux_2_17_x86_64", "manylinux2014_x86_64"),
        rb"\x7fELF.{14}\x3e",
    ),
    System(
        "linux",
        "aarch64",
        "aarch64-unknown-linux-gnu",
        ("manylinux_2_17_aarch64", "manylinux2014_aarch64"),
        rb"\x7fELF.{14}\xb7",
    ),
    System("macos", "x86_64", "x86_64-apple-darwin", ("macosx_11_0_x86_64",), rb"\xcf\xfa\xed\xfe\x07"),
    System("macos", "aarch64", "aarch64-apple-darwin", ("macosx_11_0_arm64",), rb"\xcf\xfa\xed\xfe\x0c"),
    System("windows", "x86_64", "x86_64-pc-windows-gnu", ("win_amd64",), rb"MZ"),
]


def check_binary(system: System, file: Path) -> None:
    """Refuses a file that is missing, or is a program of another system."""
    if not file.is_file():
        raise ReleaseError(f"there is no binary {file}")
    contents = file.read_bytes()
    for other in SYSTEMS:
        if other != system and re.match(other.header, contents, re.DOTALL):
            raise ReleaseError(f"{file} is for {other.name}, and not for {system.name}")


def system_named(name: str) -> System:
    for system in SYSTEMS:
        if system.name == name:
            return system
    raise argparse.ArgumentTypeError(f"`{name}` is none of {', '.join(system.name for system in SYSTEMS)}")


def host_system() -> System:
    os = platform.system().lower().replace("darwin", "macos")
    cpu = platform.machine().replace("arm64", "aarch64")
    for system in SYSTEMS:
        if (system.os, system.cpu) == (os, cpu):
            return system
    raise ReleaseError(f"a release is built on Linux or macOS, and this is {os} on {cpu}")
