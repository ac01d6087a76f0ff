"""Deciding how each member is started, from its text as it is now."""

from __future__ import annotations

import ast
import functools
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from ..briefing import Setting
from ..members import Member, Start, folders_above

ABSL_RUNNERS = {
    "absl.testing.absltest",
    "tensorflow.compat.v1.test",
    "tensorflow.compat.v2.test",
    "tensorflow.python.platform.googletest",
    "tensorflow.python.platform.test",
    "tensorflow.test",
}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Each file that can hold pytest's settings, and what shows that it does.
PYTEST_FILES = {
    **dict.fromkeys(["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"], b""),
    "pyproject.toml": b"[tool.pytest",
    "setup.cfg": b"[tool:pytest]",
    "tox.ini": b"[pytest]",
}


class Outline:
    """The top level of a member's file."""

    def __init__(self, file: str) -> None:
        with open(file, "rb") as source:
            text = source.read()
        try:
            self.body = ast.parse(text).body
            self.is_readable = True
        except (SyntaxError, ValueError, RecursionError):
            self.body = []
            self.is_readable = False
        self.statements = [it for it in self.body if not isinstance(it, DEFINITIONS)]
        self.nodes = [node for statement in self.statements for node in ast.walk(statement)]

    def has_main_block(self) -> bool:
        texts = [node.value for node in self.nodes if isinstance(node, ast.Constant)]
        return not self.is_readable or "__main__" in texts

    def calls_main(self) -> bool:
        """Whether a statement calls some `main`, or exits with its result. That may well be a runner's."""
        statements = [node for node in self.nodes if isinstance(node, (ast.Expr, ast.Raise))]
        callees = [dotted(it.func) for node in statements for it in ast.walk(node) if isinstance(it, ast.Call)]
        return any(f".{callee}".endswith(".main") for callee in callees)

    def imported_names(self) -> dict[str, str]:
        names = {}
        for node in self.nodes:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names.update({alias.asname or alias.name: prefix + alias.name for alias in node.names})
        return names

    def defines(self, name: str) -> bool:
        return any(getattr(statement, "name", None) == name for statement in self.body)

    def is_for_pytest(self) -> bool:
        if any(f"{name}.".startswith("pytest.") for name in self.imported_names().values()):
            return True
        classes = [statement for statement in self.body if isinstance(statement, ast.ClassDef)]
        if any(dotted(base).endswith("TestCase") for kind in classes for base in kind.bases):
            return False
        functions = [it for it in self.body if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))]
        has_plain_class = any(kind.name.startswith("Test") and not kind.bases for kind in classes)
        return has_plain_class or any(function.name.startswith("test") for function in functions)

    def may_hold_tests(self) -> bool:
        """Whether it defines or imports anything that a runner could take for a test."""
        names = [it.name for it in self.body if isinstance(it, DEFINITIONS)] + list(self.imported_names())
        has_subclass = any(isinstance(it, ast.ClassDef) and it.bases for it in self.body)
        return has_subclass or any(name.startswith(("test_", "Test", "*")) for name in names)

    def is_script(self) -> bool:
        """Whether it does its checking at the top level, and has no tests for a runner."""
        has_check = any(isinstance(node, (ast.Assert, ast.Raise)) or is_call(node) for node in self.nodes)
        return not self.may_hold_tests() and has_check

    def place_of_last_call(self) -> tuple[int, int]:
        call = next(node for node in ast.walk(self.body[-1]) if isinstance(node, ast.Call))
        return call.lineno, call.col_offset

    def plain_runner(self) -> str | None:
        """The module whose `main()` the file calls at its end, if its main block does nothing else."""
        block = self.body[-1] if self.body else None
        if not isinstance(block, ast.If) or block.orelse or ast.dump(block.test) not in main_tests():
            return None
        work = [it for it in block.body if not isinstance(it, (ast.Import, ast.ImportFrom))]
        call = work[0].value if len(work) == 1 and isinstance(work[0], ast.Expr) else None
        if not isinstance(call, ast.Call) or call.args or call.keywords:
            return None
        first, dot, rest = dotted(call.func).partition(".")
        module, _, function = (self.imported_names().get(first, first) + dot + rest).rpartition(".")
        return module if function == "main" else None


@functools.lru_cache(maxsize=None)
def main_tests() -> list[str]:
    tests = "__name__ == '__main__'", "'__main__' == __name__"
    return [ast.dump(ast.parse(test, mode="eval").body) for test in tests]


def is_call(node: ast.AST) -> bool:
    """Whether it is a statement that calls something only for its effect."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)


def dotted(expression: ast.expr) -> str:
    if isinstance(expression, ast.Attribute):
        return f"{dotted(expression.value)}.{expression.attr}"
    return expression.id if isinstance(expression, ast.Name) else ""


class Starts:
    """A member that runs itself is started as `python FILE`. For any other, what runs it alone must be inferred."""

    def __init__(self, members: Sequence[Member], setting: Setting) -> None:
        self.members = members
        self.setting = setting
        self.outline_of = functools.lru_cache(maxsize=None)(Outline)

    @functools.cached_property
    def is_pytest_suite(self) -> bool:
        outlines = (self.outline_of(member.file) for member in self.members)
        return any(it.is_for_pytest() and not it.has_main_block() and not it.calls_main() for it in outlines)

    def has_pytest_settings(self, member: Member) -> bool:
        folders = folders_above(member.file)[: member.path.count("/") + 1]
        files = [(Path(folder, name), mark) for folder in folders for name, mark in PYTEST_FILES.items()]
        has_file = any(file.is_file() and mark in file.read_bytes() for file, mark in files)
        return has_file and PathFinder.find_spec("pytest", self.setting.path) is not None

    def decide(self, member: Member) -> Member:
        if self.setting.launcher:
            return member._replace(start=Start.LAUNCHER)
        outline = self.outline_of(member.file)
        chosen = self.setting.runner
        # pytest would pass over the tests that this function adds.
        suits_pytest = not outline.defines("load_tests")
        if outline.has_main_block():
            own = outline.plain_runner()
            is_plain = own == "unittest" or own in ABSL_RUNNERS
            adds_nothing = chosen in (None, "unittest", own) or (own in ABSL_RUNNERS and chosen in ABSL_RUNNERS)
            if not is_plain or adds_nothing or (chosen == "pytest" and not suits_pytest):
                return member
            start = Start.PYTEST if chosen == "pytest" else Start.RUNNER
            return member._replace(start=start, own_start=outline.place_of_last_call())
        # With `Start.RUNNER`, a runner starts only if the file is seen to start none.
        if outline.calls_main():
            return member._replace(start=Start.RUNNER)
        is_among_pytest = chosen is None and (self.has_pytest_settings(member) or self.is_pytest_suite)
        is_meant_for_pytest = (
            chosen == "pytest" or outline.is_for_pytest() or (is_among_pytest and not outline.is_script())
        )
        if is_meant_for_pytest and suits_pytest:
            return member._replace(start=Start.PYTEST)
        # Only a runner that imports a file can have run the tests of one that does not run itself.
        is_importable = member.module.count(".") == member.path.count("/")
        may_run_itself = outline.is_script() or any(map(is_call, outline.body[-1:]))
        return member._replace(start=Start.IMPORT if is_importable and not may_run_itself else Start.RUNNER)
