"""The systems that a release is for."""

import argparse
import platform
from dataclasses import dataclass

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

    @property
    def name(self) -> str:
        return f"{self.os}-{self.cpu}"

    @property
    def binary_name(self) -> str:
        return "bzlgen.exe" if self.os == "windows" else "bzlgen"


SYSTEMS = [
    System("linux", "x86_64", "x86_64-unknown-linux-gnu", ("manylinux_2_17_x86_64", "manylinux2014_x86_64")),
    System("linux", "aarch64", "aarch64-unknown-linux-gnu", ("manylinux_2_17_aarch64", "manylinux2014_aarch64")),
    System("macos", "x86_64", "x86_64-apple-darwin", ("macosx_11_0_x86_64",)),
    System("macos", "aarch64", "aarch64-apple-darwin", ("macosx_11_0_arm64",)),
    System("windows", "x86_64", "x86_64-pc-windows-gnu", ("win_amd64",)),
]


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
