"""Writes a wheel that holds only the binary, which an installer puts among its scripts."""

import base64
import hashlib
from pathlib import Path

from .archives import Files, write_zip
from .project import Project
from .systems import System


def metadata(project: Project, licenses: Files) -> str:
    fields = [
        "Metadata-Version: 2.4",
        "Name: bzlgen",
        f"Version: {project.version}",
        f"Summary: {project.description}",
        f"Project-URL: Repository, {project.repository}",
        f"License-Expression: {project.license}",
        *(f"License-File: {name}" for name in licenses),
        "Description-Content-Type: text/plain",
    ]
    return "\n".join([*fields, "", f"{project.description}. The manual is at {project.repository}.", ""])


def record_line(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(contents)}\n"


def write_wheel(project: Project, system: System, binary: Path, licenses: Files, folder: Path) -> None:
    program = f"{project.name}.data/scripts/{system.binary_name}"
    about = f"{project.name}.dist-info"
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in system.wheel_tags)
    files = {
        program: binary.read_bytes(),
        f"{about}/METADATA": metadata(project, licenses).encode(),
        f"{about}/WHEEL": f"Wheel-Version: 1.0\nGenerator: bzlgen\nRoot-Is-Purelib: false\n{tags}".encode(),
        **{f"{about}/licenses/{name}": text for name, text in licenses.items()},
    }
    record = "".join(record_line(name, contents) for name, contents in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    write_zip(folder / f"{project.name}-py3-none-{'.'.join(sorted(system.wheel_tags))}.whl", files, [program])
