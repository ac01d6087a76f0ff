"""Records a profile of this machine's binary, by which the compiler then optimises it."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from .project import ROOT, ReleaseError, output_of
from .training import train

# The instrumented build has a folder of its own, so that it and the final one do not outdate each other.
PROFILING_FOLDER = ROOT / "target/profiling"
COUNTS = PROFILING_FOLDER / "counts"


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


def record_profile(instrumented: Path) -> Path:
    """Trains a binary that writes its counts to `COUNTS`. The profile fits only its system and its compiler."""
    shutil.rmtree(COUNTS, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        train(instrumented, Path(scratch))
    profile = PROFILING_FOLDER / "bzlgen.profdata"
    subprocess.check_call([llvm_profdata(), "merge", "--output", profile, COUNTS])
    return profile


def check_profile_fits(profile: Path, library: Path) -> None:
    """The names of functions hold a hash of how they were built, and rustc ignores a profile whose names differ."""
    hottest = re.findall(r"_[RZ]\w*6bzlgen\w+", output_of(llvm_profdata(), "show", "--topn=50", profile))
    compiled = library.read_bytes()
    if not any(name.encode() in compiled for name in hottest):
        raise ReleaseError(f"{profile} names no function of {library}, so it had no effect")
