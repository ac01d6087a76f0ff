"""Gathers the licences of all that is linked into a binary."""

import functools
import json
import re
from pathlib import Path
from typing import NamedTuple

from .archives import Files
from .project import ROOT, ReleaseError, output_of
from .systems import System

LICENSE_FILE = re.compile(r"(LICEN[SC]E|UNLICENSE|COPYING|COPYRIGHT|NOTICE)([-_.].*)?|licen[sc]e(-.*|\.md|\.txt)?")
# The Boost licence asks for no notice beside a binary.
NEEDS_NO_NOTICE = {"BSL-1.0"}


class Part(NamedTuple):
    """Something that is linked in, such as a crate."""

    heading: str
    license_files: list[Path]


@functools.cache
def rust_notices() -> Path:
    return Path(output_of("rustc", "--print=sysroot").strip(), "share/doc/rust")


def license_files(crate: dict) -> list[Path]:
    """A crate that was published without its licence's text gets the standard one, of which Rust has a copy."""
    folder = Path(crate["manifest_path"]).parent
    own = sorted(path for path in folder.rglob("*") if LICENSE_FILE.fullmatch(path.name) and path.is_file())
    standard = (rust_notices() / f"licenses/{name}.txt" for name in re.findall(r"[\w.-]+", crate["license"] or ""))
    files = own or [path for path in standard if path.is_file()]
    if not files and crate["license"] not in NEEDS_NO_NOTICE:
        raise ReleaseError(f"there is no text for the licence of the crate {crate['name']}")
    return files


def crates(system: System) -> list[Part]:
    for_system = system.rust_target
    metadata = output_of("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={for_system}")
    # Unlike the metadata, the tree leaves out what only the tests and the compiler use.
    tree = output_of("cargo", "tree", "--locked", "--prefix=none", "-enormal,no-proc-macro", f"--target={for_system}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    parts = []
    for crate in json.loads(metadata)["packages"]:
        name, version = crate["name"], crate["version"]
        if name != "bzlgen" and (name, f"v{version}") in linked:
            authors = ", ".join(crate["authors"]) or "its authors"
            source = f"https://crates.io/crates/{name}/{version}"
            parts.append(Part(f"{name} {version}, by {authors} ({crate['license']}): {source}", license_files(crate)))
    return parts


def added_by_zig(zig: Path, system: System) -> list[Part]:
    parts = [
        Part("Zig's compiler runtime", [zig / "LICENSE"]),
        Part("LLVM's libunwind", [zig / "lib/libunwind/LICENSE.TXT"]),
    ]
    if system.os == "windows":
        parts.append(Part("The runtime of mingw-w64", [zig / "lib/libc/mingw/COPYING"]))
    return parts


def licenses_of(parts: list[Part]) -> Files:
    """The files that go beside the binary. Many parts have the same text, which is given once."""
    headings_by_text: dict[bytes, list[str]] = {}
    for part in parts:
        for file in part.license_files:
            headings_by_text.setdefault(file.read_bytes().strip(), []).append(part.heading)
    sections = ["\n".join(["bzlgen holds these parts.", "", *(part.heading for part in parts)]).encode()]
    sections += ["\n".join([*headings, "", ""]).encode() + text for text, headings in headings_by_text.items()]
    return {
        "LICENSE": (ROOT / "LICENSE").read_bytes(),
        "THIRD-PARTY.txt": (b"\n\n" + b"=" * 80 + b"\n").join(sections) + b"\n",
        "THIRD-PARTY-RUST.html": (rust_notices() / "COPYRIGHT-library.html").read_bytes(),
    }
