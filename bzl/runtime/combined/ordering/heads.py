"""The imports at the top of a file, before any of its own code runs.

They say what is worth sharing. Whether sharing it is safe is decided by what the imports are seen to do.
"""

from __future__ import annotations

import _ast
import functools
import re
from typing import NamedTuple

FIRST_DEFINITION = rb"(?m)^(?:def |class |async def |@)"


class Import(NamedTuple):
    """`import module`, or the part of `from module import name` that comes after `import module`."""

    module: str
    name: str = ""
    is_optional: bool = False  # The file catches the ImportError.

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


class Head(NamedTuple):
    """The imports that a file makes first."""

    imports: list[Import]
    end: int | None  # The line where its own code begins, or None if it has none.


def imports_of(module: str, names: list[str], is_optional: bool = False) -> list[Import]:
    """`import a.b` imports `a` first."""
    parts = module.split(".")
    modules = [Import(".".join(parts[: depth + 1]), "", is_optional) for depth in range(len(parts))]
    return modules + [Import(module, name, is_optional) for name in names]


@functools.lru_cache(maxsize=None)
def read_head(file: str, package: str | None) -> Head:
    """Relative imports start from `package`."""
    try:
        with open(file, "rb") as source:
            statements, next_line = parse_top(source.read())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return Head([], 1)  # The member will meet the same fault, and report it.
    imports: list[Import] = []
    for statement in statements:
        found = imports_in(statement, package)
        if found is None:
            return Head(imports, statement.lineno)
        imports += found
    return Head(imports, next_line)


def parse_top(text: bytes) -> tuple[list[_ast.stmt], int | None]:
    """Most of a file is definitions, which are not parsed. Also returns the line where they begin."""
    definition = re.search(FIRST_DEFINITION, text)
    if definition:
        top = text[: definition.start()]
        try:
            return parse(top), top.count(b"\n") + 1
        except SyntaxError:
            pass  # What looked like a definition is inside a string.
    return parse(text), None


def parse(text: bytes) -> list[_ast.stmt]:
    tree = compile(text, "<head>", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, _ast.Module)
    return tree.body


def imports_in(statement: _ast.stmt, package: str | None, is_optional: bool = False) -> list[Import] | None:
    """None if the statement may do anything but import, and bind names of its own file."""
    if isinstance(statement, _ast.Import) and (len(statement.names) == 1 or not is_optional):
        return [it for alias in statement.names for it in imports_of(alias.name, [], is_optional)]
    if isinstance(statement, _ast.ImportFrom):
        parents = package.split(".") if package else []
        if statement.level > len(parents):
            return None
        base = parents[: len(parents) - statement.level + 1] if statement.level else []
        module = ".".join([*base, *filter(None, [statement.module])])
        return imports_of(module, [alias.name for alias in statement.names], is_optional)
    if isinstance(statement, _ast.Try) and not is_optional:
        handlers = [inner for handler in statement.handlers for inner in handler.body]
        others = [*statement.body[1:], *handlers, *statement.orelse, *statement.finalbody]
        return imports_in(statement.body[0], package, is_optional=True) if all(map(is_inert, others)) else None
    return [] if is_inert(statement) else None


def is_inert(statement: _ast.stmt) -> bool:
    """A docstring, `pass`, `NAME = constant` or a block for type checkers."""
    if isinstance(statement, _ast.Assign):
        names = [target.id if isinstance(target, _ast.Name) else "__path__" for target in statement.targets]
        return "__path__" not in names and is_constant(statement.value)
    if isinstance(statement, _ast.If):
        test = statement.test
        return getattr(test, "id", getattr(test, "attr", None)) == "TYPE_CHECKING" and not statement.orelse
    return isinstance(statement, _ast.Pass) or (isinstance(statement, _ast.Expr) and is_constant(statement.value))


def is_constant(value: _ast.expr) -> bool:
    if isinstance(value, (_ast.List, _ast.Tuple)):
        return all(map(is_constant, value.elts))
    return isinstance(value, _ast.Constant)
