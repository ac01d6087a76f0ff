"""Composes a workspace from the features that a seed picks, with tests and a random graph on top of them."""

from __future__ import annotations

import re
from random import Random

from .features import Feature, Symbol, Trait, read_features
from .files import File, split_files
from .knobs import Knobs

PACKAGES = 3
LIBRARIES = 2
SHORTHANDS = {
    "[[header]]": 'load("//base:defs.bzl", "check_test", "lib")\npackage(default_visibility = ["//visibility:public"])',
    "[[public]]": 'visibility = ["//visibility:public"]',
}


def pick_traits(random: Random, major: str) -> set[Trait]:
    traits = {Trait.WORKSPACE if major == "7" and random.random() < 0.4 else Trait.BZLMOD}
    if major != "7":
        traits.add(Trait.BAZEL_8)
    if random.random() < 0.2:
        traits.add(Trait.NESTED)
    if random.random() < 0.15:
        traits.add(Trait.FETCH)
    return traits


def probes(feature: Feature) -> str:
    """A test for each thing that a feature offers, alone in its package so that no other cause hides a miss."""
    bodies = [f'[[header]]\ncheck_test(name = "t", data = ["{label}"])\n' for label in feature.offers]
    for library in feature.libraries:
        calls = f'{library.name}(name = "lib", word = "w", deps = [])\ncheck_test(name = "t", data = [":lib"])\n'
        bodies.append(f"{library.load()}[[header]]\n{calls}")
    bodies += [f'{test.load()}{test.name}(name = "t", data = [])\n' for test in feature.tests]
    return "".join(f"-- probes/{feature.name}{number}/BUILD --\n{body}" for number, body in enumerate(bodies))


def graph_package(random: Random, name: str, libraries: list[Symbol], tests: list[Symbol]) -> str:
    """The template of a package that mixes the rules, macros and targets of all features."""
    loads = ""
    calls = ""
    sources = ""
    for number in range(LIBRARIES):
        kinds = random.choices(libraries, k=2)
        test = random.choice(tests)
        loads += f'load("{test.file}", test{number} = "{test.name}")\n'
        options = " || ".join(f'"{kind.file}", lib{number} = "{kind.name}"' for kind in kinds)
        loads += f"load(<<pick kind{number}: {options}>>)\n"
        deps = f'["{number}.txt", "<<use dep{number}>>"]'
        calls += f'lib{number}(name = "lib{number}", word = "<<word word{number}>>", deps = {deps})\n'
        calls += f'test{number}(name = "t{number}", data = [":lib{number}"])\n'
        sources += f"-- {name}/{number}.txt --\n<<word source{number}>>\n"
    calls += '<<pick new-test: || test0(name = "new", data = ["0.txt"])>>\n'
    calls += '<<try fault: || fail("broken")>>\n'
    package = 'package(default_visibility = ["//visibility:public"])\n'
    return f"-- {name}/<<pick file-name: BUILD || BUILD.bazel>> --\n{loads}{package}{calls}{sources}"


def as_workspace_file(module: str) -> str:
    """Says in the words of WORKSPACE what a MODULE.bazel without modules says."""
    module = re.sub(r"^module\(", "workspace(", module, flags=re.MULTILINE)
    return re.sub(r"^\w+ = use_repo_rule\(", "load(", module, flags=re.MULTILINE)


class Workspace:
    def __init__(self, seed: int, major: str, feature_count: int) -> None:
        random = Random(f"{seed} features")
        self.seed = seed
        self.knobs = Knobs(seed)
        self.traits = pick_traits(random, major)
        features = read_features()
        base = features.pop("base")
        possible = [feature for feature in features.values() if feature.needs <= self.traits]
        random.shuffle(possible)
        # A feature that needs a rare trait comes first, or few seeds would have it.
        possible.sort(key=lambda feature: not feature.needs & {Trait.WORKSPACE, Trait.NESTED, Trait.FETCH})
        chosen = possible[:feature_count]
        random.shuffle(chosen)
        self.features = [base, *chosen]

    def files(self) -> dict[str, File]:
        """The workspace as the knobs now stand."""
        *lasting, passing = self.features
        labels: list[str] = []
        text = ""
        for feature in lasting:
            text += self.knobs.fill(feature.template + probes(feature), feature.name, labels)
            labels += feature.offers
        # Nothing uses the last feature, so that an edit can remove it whole.
        text += self.knobs.fill(f"<<try removal:{passing.template}{probes(passing)}||>>", passing.name, labels)

        random = Random(f"{self.seed} graph")
        libraries = [library for feature in lasting for library in feature.libraries]
        tests = [test for feature in lasting for test in feature.tests]
        for package in (f"p{number}" for number in range(PACKAGES)):
            text += self.knobs.fill(graph_package(random, package, libraries, tests), f"graph.{package}", labels)
            labels += [f"//{package}:lib{number}" for number in range(LIBRARIES)]

        if Trait.WORKSPACE in self.traits:
            text += "-- .bazelrc --\ncommon --noenable_bzlmod\n"
        for shorthand, meaning in SHORTHANDS.items():
            text = text.replace(shorthand, meaning)
        files = split_files(text)
        if Trait.WORKSPACE in self.traits:
            files["WORKSPACE"] = File(as_workspace_file(files.pop("MODULE.bazel").text))
        return files
