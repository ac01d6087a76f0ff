"""Reads the templates of `testdata/affected`, each of which exercises one feature of Bazel.

A template opens with comments and with these lines:

| `needs TRAIT...`    | the traits that the workspace must have                                  |
| `offers LABEL...`   | public targets, for tests and for other features to depend on            |
| `library FILE NAME` | a rule or macro that takes `name`, `word` and `deps`                     |
| `test FILE NAME`    | a test rule or macro that takes `name` and `data`                        |

Its files follow, in the form that `files.py` describes, with the knobs of `knobs.py`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from .recording import TrialError

TEMPLATES = Path(__file__).resolve().parents[2] / "testdata/affected"


class Trait(Enum):
    BZLMOD = "bzlmod"
    WORKSPACE = "workspace"
    BAZEL_8 = "bazel-8-or-later"
    # The workspace is a subfolder of the git repository.
    NESTED = "nested"
    # Only `affected --fetch` is judged.
    FETCH = "fetch"


@dataclass(frozen=True)
class Symbol:
    file: str
    name: str

    def load(self) -> str:
        return f'load("{self.file}", "{self.name}")\n'


@dataclass
class Feature:
    name: str
    template: str
    needs: set[Trait] = field(default_factory=set)
    offers: list[str] = field(default_factory=list)
    libraries: list[Symbol] = field(default_factory=list)
    tests: list[Symbol] = field(default_factory=list)


def read_feature(path: Path) -> Feature:
    header, separator, files = path.read_text().partition("\n-- ")
    feature = Feature(path.stem, separator.lstrip() + files)
    for line in header.splitlines():
        keyword, *words = line.split()
        if keyword == "needs":
            feature.needs.update(map(Trait, words))
        elif keyword == "offers":
            feature.offers += words
        elif keyword == "library":
            feature.libraries.append(Symbol(*words))
        elif keyword == "test":
            feature.tests.append(Symbol(*words))
        elif keyword != "#":
            raise TrialError(f"{path}: unknown keyword `{keyword}`")
    return feature


def read_features() -> dict[str, Feature]:
    return {path.stem: read_feature(path) for path in sorted(TEMPLATES.glob("*.txt"))}
