"""Records a profile of this machine's binary, by which the compiler then optimises it."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from .project import ROOT, output_of
from .systems import System
from .training import train

# The instrumented build has a folder of its own, so that it and the final one do not outdate each other.
TARGET_FOLDER = ROOT / "target/profiling"


def rustflags(system: System, *flags: str) -> str:
    """The argument that has cargo pass flags to rustc for one system."""
    return f"--config=target.{system.rust_target}.rustflags={json.dumps(flags, ensure_ascii=False)}"


def llvm_version(*command: str) -> list[str]:
    return re.findall(r"LLVM version:? (\d+)", output_of(*command))


def llvm_profdata() -> str:
    """The tool reads only the counts of its own LLVM. If neither Rust nor PATH has that one, rustup adds it."""
    own = Path(output_of("rustc", "--print=target-libdir").strip()).parent / "bin/llvm-profdata"
    found = shutil.which(own) or shutil.which(own.name)
    if found and llvm_version(found, "merge", "--version") == llvm_version("rustc", "--version", "--verbose"):
        return found
    subprocess.check_call(["rustup", "component", "add", "llvm-tools"], cwd=ROOT)
    return str(own)


def record_profile(system: System, environment: dict[str, str]) -> Path:
    """Builds an instrumented binary, and trains it. The profile fits only that system and that compiler."""
    merger = llvm_profdata()
    counts = TARGET_FOLDER / "counts"
    command = ["cargo", "build", "--locked", "--release", f"--target-dir={TARGET_FOLDER}"]
    command += [f"--target={system.rust_target}", rustflags(system, f"-Cprofile-generate={counts}")]
    subprocess.check_call(command, cwd=ROOT, env=environment)
    shutil.rmtree(counts, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        train(TARGET_FOLDER / system.rust_target / "release" / system.binary_name, Path(scratch))
    profile = TARGET_FOLDER / "bzlgen.profdata"
    subprocess.check_call([merger, "merge", "--output", profile, counts])
    return profile
