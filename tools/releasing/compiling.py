"""Compiles bzlgen for any system, with zig as the C compiler and the linker."""

import json
import os
import subprocess
import sys
from pathlib import Path

from .project import ROOT, output_of
from .systems import OLDEST_GLIBC, OLDEST_MACOS, System

HERE = Path(__file__).parent
TARGET_FOLDER = ROOT / "target/cross"
VENV = TARGET_FOLDER / "venv"
# With this variable, cargo compiles the standard libraries itself.
BUILD_STD = "CARGO_UNSTABLE_BUILD_STD"


def install_zig() -> None:
    subprocess.check_call([sys.executable, "-m", "venv", VENV])
    subprocess.check_call([VENV / "bin/pip", "install", "--quiet", "-r", HERE / "requirements.txt"])


def zig_folder() -> Path:
    return Path(output_of(VENV / "bin/python", "-c", "import ziglang; print(ziglang.__path__[0])").strip())


def install_standard_libraries(systems: list[System]) -> None:
    if BUILD_STD in os.environ:
        return
    for target in (system.rust_target for system in systems):
        if not Path(output_of("rustc", "--print=target-libdir", "--target", target).strip()).is_dir():
            subprocess.check_call(["rustup", "target", "add", target], cwd=ROOT)


def zig_target(system: System) -> str:
    return f"{system.rust_target}.{OLDEST_GLIBC}" if system.os == "linux" else system.rust_target


def run_tests_on(binary: Path) -> None:
    """The usual tests run a debug build, and so would not show a fault of the optimiser or of the linker."""
    environment = {name: value for name, value in os.environ.items() if name != BUILD_STD}
    subprocess.check_call([ROOT / "tools/test", "--test=e2e"], env={**environment, "BZLGEN_UNDER_TEST": str(binary)})


def compile_binaries(systems: list[System]) -> dict[System, Path]:
    if not systems:
        return {}
    install_standard_libraries(systems)
    install_zig()
    search_path = os.pathsep.join([str(VENV / "bin"), os.environ["PATH"]])
    environment = {**os.environ, "PATH": search_path, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    # One command for all systems keeps every core busy, where each final link uses only one.
    command = ["cargo-zigbuild", "build", "--locked", "--release", f"--target-dir={TARGET_FOLDER}"]
    command += [f"--target={zig_target(system)}" for system in systems]
    # The stubs there name what bzlgen takes from macOS, so that linking needs no SDK from Apple.
    link_flags = json.dumps(["-L", f"framework={HERE / 'frameworks'}"], ensure_ascii=False)
    macos_targets = [system.rust_target for system in systems if system.os == "macos"]
    command += [f"--config=target.{target}.rustflags={link_flags}" for target in macos_targets]
    subprocess.check_call(command, cwd=ROOT, env=environment)
    return {system: TARGET_FOLDER / system.rust_target / "release" / system.binary_name for system in systems}
