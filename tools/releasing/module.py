"""Writes the Bazel module's source archive, and its entry for the Bazel Central Registry."""

import base64
import json
import os
import shutil
from pathlib import Path
from urllib.parse import urlparse

from .archives import Archive, sha256_of, write_tar
from .project import ROOT, Project, ReleaseError, output_of
from .systems import System

# The fixtures hold links and names that not every system can unpack, and no user of the module needs them.
LEFT_OUT = [":!tests", ":!testdata"]
RELEASE_FILE = "bzl/private/release.bzl"


def with_replaced(file: str, old: str, new: str) -> bytes:
    text = (ROOT / file).read_text(encoding="utf-8")
    if text.count(old) != 1:
        raise ReleaseError(f"{file} must hold `{old.strip()}` once")
    return text.replace(old, new).encode()


def module_file(project: Project) -> bytes:
    start = 'module(\n    name = "bzlgen",\n'
    return with_replaced("MODULE.bazel", start, f'{start}    version = "{project.version}",\n')


def download_of(archive: Archive, download_url: str) -> dict[str, str]:
    """A registry's source.json and `http_archive` take the same three keys."""
    return {
        "integrity": "sha256-" + base64.b64encode(sha256_of(archive.path)).decode(),
        "strip_prefix": archive.prefix,
        "url": f"{download_url}/{archive.path.name}",
    }


def write_source_archive(project: Project, binaries: dict[System, Archive], download_url: str, folder: Path) -> Archive:
    names = output_of("git", "ls-files", "-z", "--", *LEFT_OUT).split("\0")[:-1]
    files = {name: (ROOT / name).read_bytes() for name in names}
    downloads = {system.name: download_of(archive, download_url) for system, archive in binaries.items()}
    # JSON that holds only strings is also Starlark.
    filled_in = f"ARCHIVES = {json.dumps(downloads, indent=4, ensure_ascii=False)}"
    files[RELEASE_FILE] = with_replaced(RELEASE_FILE, "ARCHIVES = {}", filled_in)
    files["MODULE.bazel"] = module_file(project)
    archive = Archive(folder / f"{project.name}.tar.gz", project.name)
    write_tar(archive, files, {name for name in names if os.access(ROOT / name, os.X_OK)})
    return archive


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=4) + "\n", encoding="utf-8")


def write_registry_entry(project: Project, source: Archive, download_url: str, registry: Path) -> None:
    module = registry / "modules/bzlgen"
    version = module / project.version
    version.mkdir(parents=True)
    (version / "MODULE.bazel").write_bytes(module_file(project))
    shutil.copy(Path(__file__).with_name("presubmit.yml"), version)
    write_json(version / "source.json", download_of(source, download_url))
    on_github = urlparse(project.repository).path.strip("/")
    metadata = {
        "homepage": project.repository,
        "maintainers": [{"github": on_github.partition("/")[0]}],
        "repository": [f"github:{on_github}"],
        "versions": [project.version],
        "yanked_versions": {},
    }
    write_json(module / "metadata.json", metadata)
