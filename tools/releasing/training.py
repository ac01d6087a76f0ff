"""The runs that show the optimiser which code is hot, on a workspace that is generated here.

The workspace has what large real ones have: long BUILD files of plain lists, macros that wrap rules in layers,
selects, globs, a repository that is absent, and Python tests. No real project is used, so measuring one is a fair test.
"""

from __future__ import annotations

import os
import random
import subprocess
from pathlib import Path

from .project import ReleaseError

PACKAGES = 150
LIBRARIES = 14
WORDS = ["core", "graph", "io", "kernels", "math", "runtime", "service", "support", "text", "util"]

ROOT_BUILD = """
package(default_visibility = ["//visibility:public"])
[config_setting(name = it, define_values = {"mode": it}) for it in ["android", "linux", "macos", "static", "windows"]]
package_group(name = "friends", packages = ["//src/..."])
"""
CONDITIONS = '''
"""Lists that depend on the configuration."""

def clean(target):
    return str(Label(target))

def when(condition, then, otherwise = []):
    return select({clean("//:" + condition): then, "//conditions:default": otherwise})

def if_static(then):
    return select({Label("//:static"): then, "//conditions:default": []})

def flags(level = 2):
    """The compiler's flags.

    Args:
      level: How hard to optimise.
    """
    common = ["-Wall", "-O%d" % level, "-DLEVEL={}".format(level)]
    return common + when("android", ["-Os"]) + if_static(["-static"]) + select({
        clean("//:linux"): ["-pthread"],
        clean("//:macos"): [],
        clean("//:windows"): ["/W3", "/EHsc"],
        "//conditions:default": ["-fPIC"],
    })
'''
MACROS = '''
"""Macros that wrap rules."""

load("@gpu//:defs.bzl", "HAS_GPU", "if_gpu")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load(":conditions.bzl", "clean", "flags", "if_static", "when")

Info = provider(fields = ["files"])

def _report(ctx):
    files = depset(ctx.files.srcs, transitive = [it[Info].files for it in ctx.attr.deps if Info in it])
    return [Info(files = files)]

report = rule(_report, attrs = {"srcs": attr.label_list(allow_files = True), "deps": attr.label_list(), "env": attr.string_dict()})

def library(name, deps = [], copts = None, **kwargs):
    kwargs.setdefault("linkstatic", True)
    native.cc_library(name = name, copts = flags() + (copts or []), deps = deps + if_gpu([clean("//src/p0:l0")]), **kwargs)

def backend_test(name, srcs, deps, backends = ("cpu", "gpu", "tpu"), tags = [], **kwargs):
    """A test for each backend, and a suite of them."""
    tests = []
    for backend in backends:
        if backend == "tpu" and not HAS_GPU:
            continue
        test = "%s_%s" % (name, backend)
        tests.append(":" + test)
        native.cc_test(
            name = test,
            srcs = srcs,
            args = ["--device=" + backend.upper(), "--types=" + ",".join(sorted(["f32", "f16", "i8"]))],
            copts = flags(level = 1),
            env = {key: value for key, value in dict(DEVICE = backend, SEED = "1").items() if value},
            linkopts = when("windows", [], ["-lm"]) + if_static(["-ldl"]),
            tags = tags + ["backend_" + backend, native.package_name().split("/")[-1]],
            deps = deps + when("android", []) + if_static([]),
            **kwargs
        )
    native.test_suite(name = name, tests = tests)

def python_test(name, deps = [], **kwargs):
    base = name.replace("_test", "") if name.endswith("_test") else name
    py_library(name = base + "_lib", srcs = [name + ".py"], data = deps)
    py_test(name = name, srcs = [name + ".py"], deps = [":{base}_lib".format(base = base)], **kwargs)
    native.genrule(name = base + "_log", outs = [base + ".log"], cmd = "echo %s > $@" % name)
'''
MACRO_TEST = """
load(":conditions.bzl", "flags")

def test_flags(t):
    t.equals(type(flags()), "select")
"""
PYTHON_TEST = """import os
import unittest


class PathTest(unittest.TestCase):
    def test_join(self):
        self.assertEqual([os.path.join(it, "b") for it in ("a",)], ["a/b"])


if __name__ == "__main__":
    unittest.main()
"""


def call(function: str, **arguments: str | list[str]) -> str:
    """A call as buildifier lays it out. A text is Starlark, and a list holds strings."""
    lines = [f"{function}("]
    for keyword, value in arguments.items():
        items = "".join(f'        "{item}",\n' for item in value)
        lines.append(f"    {keyword} = {value}," if isinstance(value, str) else f"    {keyword} = [\n{items}    ],")
    return "\n".join([*lines, ")\n"])


def dependencies(package: int, library: int, chance: random.Random) -> list[str]:
    """Only earlier libraries are used, so there is no cycle."""
    near = {f":l{chance.randrange(library)}" for _ in range(3) if library}
    far = {f"//src/p{chance.randrange(package) // 2}:l{chance.randrange(LIBRARIES)}" for _ in range(6) if package}
    outside = {f"@base//base/{chance.choice(WORDS)}:{chance.choice(WORDS)}" for _ in range(4)}
    return sorted(near) + sorted(far) + sorted(outside)


def package_files(number: int, chance: random.Random) -> dict[str, str]:
    # Every tenth package has a copy of the macros, since real workspaces have many large .bzl files.
    has_macros = number % 10 == 0
    macros = ":defs.bzl" if has_macros else "//tools:defs.bzl"
    statements = [
        f'# The libraries of part {number}.\n\nload("{macros}", "backend_test", "library", "python_test", "report")\n',
        call("package", default_visibility=["//:friends"]),
        call("report", name='"report"', srcs='glob(["**/*.h"], exclude = ["*_test*"])', env='{"A": "b"}'),
    ]
    files = {"defs.bzl": MACROS.replace('":conditions', '"//tools:conditions')} if has_macros else {}
    for library in range(LIBRARIES):
        name = f"l{library}"
        deps = dependencies(number, library, chance)
        function = chance.choice(["cc_library", "cc_library", "library"])
        statements.append(call(function, name=f'"{name}"', srcs=f'["{name}.cc"]', hdrs=f'["{name}.h"]', deps=deps))
        files |= {f"{name}.cc": "", f"{name}.h": ""}
        if library % 3 == 0:
            sources = f'["{name}.cc"]'
            statements.append(call("backend_test", name=f'"{name}_test"', size='"small"', srcs=sources, deps=deps))
        if library % 7 == 0:
            statements.append(call("python_test", name=f'"py{name}_test"', shard_count="2", deps=[f":{name}"]))
            files[f"py{name}_test.py"] = PYTHON_TEST
    return files | {"BUILD": "\n".join(statements)}


def write_workspace(folder: Path) -> None:
    chance = random.Random(1)
    files = {
        "main/WORKSPACE": "",
        "main/BUILD": ROOT_BUILD,
        "main/.bazelrc": "".join(f"build:{word} --copt=-D{word} --define=mode={word}\n" for word in WORDS * 20),
        "main/tools/BUILD": "",
        "main/tools/conditions.bzl": CONDITIONS,
        "main/tools/defs.bzl": MACROS,
        "main/tools/defs.test.bzl": MACRO_TEST,
        "gpu/BUILD": "",
        "gpu/defs.bzl": "HAS_GPU = True\n\ndef if_gpu(deps):\n    return select({'//conditions:default': []})\n",
        "rules_python/python/BUILD": "",
        "rules_python/python/defs.bzl": "py_library = lambda **it: native.py_library(**it)\npy_test = lambda **it: native.py_test(**it)\n",
    }
    for word in WORDS:
        files[f"base/base/{word}/BUILD"] = (
            f"[cc_library(name = it, visibility = ['//visibility:public']) for it in {WORDS}]"
        )
    for number in range(PACKAGES):
        files |= {f"main/src/p{number}/{name}": text for name, text in package_files(number, chance).items()}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def train(binary: Path, folder: Path) -> None:
    """Runs the commands that load packages, in a workspace that is written to an empty folder."""
    write_workspace(folder)
    root = folder / "main"
    # The user's own settings and repositories must have no say in a release.
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "BZLGEN_STORE": str(folder / "store")}

    def run(*command: str | Path) -> None:
        finished = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, check=False)
        if finished.returncode != 0:
            raise ReleaseError(f"the training run `{' '.join(map(str, command))}` failed:\n{finished.stderr[-2000:]}")

    run("git", "init")
    run("git", "add", "--all")
    run("git", "-c", "user.name=training", "-c", "user.email=training@example.com", "commit", "--message=start")
    (root / "tools/conditions.bzl").write_text(CONDITIONS.replace("-Wall", "-Wextra"), encoding="utf-8")
    common = ["--bazel-version=7.7.1", "--nohome_rc", "--nosystem_rc"]
    present = [f"--repo={name}={folder / name}" for name in ("base", "gpu", "rules_python")]
    for repositories in present, []:
        for command in (
            ["expand", "//..."],
            ["expand", "--output=jsonl", "//..."],
            ["expand", "--output=jsonl", "//src/p10:all"],
            ["query", "--keep_going", "--noimplicit_deps", "kind(test, rdeps(//..., //src/p0:l1.h))"],
            ["diff"],
            ["affected", "--tests"],
            ["check"],
            ["audit"],
            ["test"],
            ["combine", "--package=src/p1", ":pyl0_test", ":pyl7_test"],
        ):
            run(binary, *command, *common, *repositories)
