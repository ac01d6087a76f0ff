"""Compiles bzlgen for any system, with zig as the C compiler and the linker."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from .profiling import COUNTS, PROFILING_FOLDER, check_profile_fits, record_profile
from .project import ROOT, output_of
from .systems import OLDEST_GLIBC, OLDEST_MACOS, System, host_system

HERE = Path(__file__).parent
TARGET_FOLDER = ROOT / "target/cross"
VENV = TARGET_FOLDER / "venv"
# With this variable, cargo compiles the standard libraries itself.
BUILD_STD = "CARGO_UNSTABLE_BUILD_STD"


def install_zig() -> None:
    subprocess.check_call([sys.executable, "-m", "venv", VENV])
    subprocess.check_call([VENV / "bin/pip", "install", "--quiet", "-r", HERE / "requirements.txt"])


@functools.cache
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


def native_environment() -> dict[str, str]:
    """The variables for a build for this machine, which has its standard library already."""
    return {name: value for name, value in os.environ.items() if name != BUILD_STD}


def build(systems: list[System], folder: Path, flags: list[str], environment: dict[str, str]) -> None:
    search_path = os.pathsep.join([str(VENV / "bin"), os.environ["PATH"]])
    environment = {**environment, "PATH": search_path, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    # One command for several systems keeps every core busy, where each final link uses only one.
    command = ["cargo-zigbuild", "build", "--locked", "--release", f"--target-dir={folder}"]
    for system in systems:
        # The stubs there name what bzlgen takes from macOS, so that linking needs no SDK from Apple.
        link_flags = ["-L", f"framework={HERE / 'frameworks'}"] if system.os == "macos" else []
        rustflags = json.dumps(flags + link_flags, ensure_ascii=False)
        command += [f"--target={zig_target(system)}", f"--config=target.{system.rust_target}.rustflags={rustflags}"]
    subprocess.check_call(command, cwd=ROOT, env=environment)


def output_folder(folder: Path, system: System) -> Path:
    return folder / system.rust_target / "release"


def build_with_profile(host: System) -> None:
    """Both builds must be made in the same way, or the profile will not fit."""
    # zig cannot link the code that writes the counts.
    build([host], PROFILING_FOLDER, [f"-Cprofile-generate={COUNTS}", "-Clinker=cc"], native_environment())
    profile = record_profile(output_folder(PROFILING_FOLDER, host) / host.binary_name)
    build([host], TARGET_FOLDER, [f"-Cprofile-use={profile}"], native_environment())
    check_profile_fits(profile, output_folder(TARGET_FOLDER, host) / "libbzlgen.rlib")


def compile_binaries(systems: list[System]) -> dict[System, Path]:
    """This machine's own binary is optimised by a profile. No other can be run here to record one."""
    if not systems:
        return {}
    install_standard_libraries(systems)
    install_zig()
    host = host_system()
    if host in systems:
        build_with_profile(host)
    if others := [system for system in systems if system != host]:
        build(others, TARGET_FOLDER, [], dict(os.environ))
    return {system: output_folder(TARGET_FOLDER, system) / system.binary_name for system in systems}
