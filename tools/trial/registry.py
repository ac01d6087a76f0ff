"""Publishes archives and modules beside the checkout. Each new content gets a new address or version.

| `[[url NAME]]`, `[[sha256 NAME]]`, `[[integrity NAME]]` | describe the archive of the files under `archive:NAME/` |
| `[[version NAME]]` | is the version that holds the files under `module:NAME/`; the first one is 1.0 |
"""

from __future__ import annotations

import base64
import hashlib
import io
import json
import re
import tarfile
from dataclasses import replace
from pathlib import Path

from .files import File

REFERENCE = re.compile(r"\[\[(url|sha256|integrity|version) (\w+)\]\]")


class Registry:
    def __init__(self, folder: Path) -> None:
        self.root = folder / "registry"
        self.archives = folder / "archives"
        self.versions: dict[str, list[dict[str, str]]] = {}
        self.root.mkdir()
        self.archives.mkdir()
        (self.root / "bazel_registry.json").write_text("{}\n")

    def flags(self) -> str:
        """Downloads are off, so every archive is found by its checksum in the `--distdir`."""
        return f"common --registry={self.root.as_uri()}\ncommon --distdir={self.archives}\n"

    def publish(self, files: dict[str, File]) -> dict[str, File]:
        """Returns the files of the checkout, having published all that they refer to."""
        own = {path: file for path, file in files.items() if not path.startswith(("archive:", "module:"))}
        return {path: replace(file, text=self.resolve(file.text, files)) for path, file in own.items()}

    def resolve(self, text: str, files: dict[str, File]) -> str:
        def value(match: re.Match[str]) -> str:
            fact, name = match.groups()
            prefix = f"module:{name}/" if fact == "version" else f"archive:{name}/"
            paths = [path for path in files if path.startswith(prefix)]
            members = {path.removeprefix(prefix): self.resolve(files[path].text, files) for path in paths}
            return self.add_module(name, members) if fact == "version" else self.add_archive(name, members)[fact]

        return REFERENCE.sub(value, text)

    def add_archive(self, name: str, members: dict[str, str]) -> dict[str, str]:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path, text in members.items():
                header = tarfile.TarInfo(path)
                header.size = len(text.encode())
                archive.addfile(header, io.BytesIO(text.encode()))
        digest = hashlib.sha256(buffer.getvalue())
        file = self.archives / f"{name}-{digest.hexdigest()[:8]}.tar"
        if not file.exists():
            file.write_bytes(buffer.getvalue())
        integrity = "sha256-" + base64.b64encode(digest.digest()).decode()
        return {"url": file.as_uri(), "sha256": digest.hexdigest(), "integrity": integrity}

    def add_module(self, name: str, members: dict[str, str]) -> str:
        published = self.versions.setdefault(name, [])
        if members in published:
            return f"1.{published.index(members)}"
        version = f"1.{len(published)}"
        published.append(members)
        declaration = f'module(name = "{name}", version = "{version}")\n' + members.get("MODULE.bazel", "")
        archive = self.add_archive(name, {**members, "MODULE.bazel": declaration})
        folder = self.root / "modules" / name / version
        folder.mkdir(parents=True)
        (folder / "MODULE.bazel").write_text(declaration)
        (folder / "source.json").write_text(json.dumps({"url": archive["url"], "integrity": archive["integrity"]}))
        return version
