"""What the checkout says about the release."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNFILLED_ADDRESS = "OWNER/REPO"


class ReleaseError(Exception):
    """The release cannot be built. The text says why."""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


@dataclass(frozen=True)
class Project:
    """The fields of `[package]` in Cargo.toml."""

    version: str
    description: str
    license: str
    repository: str

    @classmethod
    def read(cls) -> Project:
        package = json.loads(output_of("cargo", "metadata", "--format-version=1", "--no-deps"))["packages"][0]
        return cls(package["version"], package["description"], package["license"], package["repository"])

    @property
    def name(self) -> str:
        """How the name of each file of the release starts."""
        return f"bzlgen-{self.version}"

    def release_url(self) -> str:
        if self.repository.endswith(UNFILLED_ADDRESS):
            raise ReleaseError("fill in `repository` in Cargo.toml, or name your own server with --download-url")
        return f"{self.repository}/releases/download/v{self.version}"

    def check_hooks(self) -> None:
        if f'"bzlgen=={self.version}"' not in (ROOT / "pyproject.toml").read_text(encoding="utf-8"):
            raise ReleaseError(f"pyproject.toml must ask for bzlgen=={self.version}, the version in Cargo.toml")

    def check_tag(self, tag: str) -> None:
        if tag != f"v{self.version}":
            raise ReleaseError(f"the tag is `{tag}`, but the version in Cargo.toml is {self.version}")
        if tag not in output_of("git", "tag", "--points-at=HEAD").split():
            raise ReleaseError(f"the checkout is not at the tag {tag}")
        if output_of("git", "status", "--porcelain"):
            raise ReleaseError(f"the checkout has changes that {tag} lacks")
