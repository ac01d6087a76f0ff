"""Writes archives whose bytes depend only on the files in them, so that a second build has the same hashes."""

import gzip
import hashlib
import io
import stat
import tarfile
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from .project import Project
from .systems import System

# Contents by their path in the archive.
Files = dict[str, bytes]

# A zip file can hold no date before 1980, and GNU tar warns of 1970.
START_OF_1980 = 315532800


@dataclass(frozen=True)
class Archive:
    """An archive whose files all lie in the folder `prefix`."""

    path: Path
    prefix: str


def sha256_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def mode_of(name: str, programs: Collection[str]) -> int:
    return 0o755 if name in programs else 0o644


def write_tar(archive: Archive, files: Files, programs: Collection[str]) -> None:
    with gzip.GzipFile(archive.path, "wb", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
        for name, contents in files.items():
            entry = tarfile.TarInfo(f"{archive.prefix}/{name}")
            entry.size = len(contents)
            entry.mode = mode_of(name, programs)
            entry.mtime = START_OF_1980
            tar.addfile(entry, io.BytesIO(contents))


def write_zip(path: Path, files: Files, programs: Collection[str]) -> None:
    with zipfile.ZipFile(path, "w") as packed:
        for name, contents in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode_of(name, programs)) << 16
            packed.writestr(entry, contents, zipfile.ZIP_DEFLATED)


def write_binary_archive(project: Project, system: System, binary: Path, others: Files, folder: Path) -> Archive:
    prefix = f"{project.name}-{system.name}"
    files = {system.binary_name: binary.read_bytes(), **others}
    if system.os == "windows":
        archive = Archive(folder / f"{prefix}.zip", prefix)
        inside = {f"{prefix}/{name}": contents for name, contents in files.items()}
        write_zip(archive.path, inside, [f"{prefix}/{system.binary_name}"])
    else:
        archive = Archive(folder / f"{prefix}.tar.gz", prefix)
        write_tar(archive, files, [system.binary_name])
    return archive


def write_checksums(paths: list[Path], out: Path) -> None:
    """The format is that of `sha256sum`."""
    out.write_text("".join(f"{sha256_of(path).hex()}  {path.name}\n" for path in sorted(paths)), encoding="utf-8")
