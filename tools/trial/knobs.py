"""Knobs: the places in a template that the seed fills in, and that an edit changes.

| In a template             | Becomes                                                        |
| `<<word NAME>>`           | a word, which each edit replaces                               |
| `<<pick NAME: A || B>>`   | one of the options                                             |
| `<<try NAME: A || B>>`    | the first option, or another one for the length of one step    |
| `<<use NAME>>`            | the label of a target that an earlier feature offers           |

Knobs may nest. Those of one name turn together, so they need the same number of options.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from random import Random

INNERMOST = re.compile(r"<<(word|pick|try|use) ([\w-]+)(?::((?:(?!<<).)*?))?>>", re.DOTALL)


@dataclass(frozen=True)
class Knob:
    name: str
    # A word has no fixed number of options.
    options: int | None
    is_temporary: bool


class Knobs:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.known: dict[str, Knob] = {}
        self.positions: dict[str, int] = {}

    def fill(self, template: str, scope: str, labels: list[str]) -> str:
        """Replaces the knobs of `template`, whose names are private to `scope`."""

        def value(match: re.Match[str]) -> str:
            kind = match[1]
            name = f"{scope}.{match[2]}"
            if kind == "word":
                return f"w{self.position(Knob(name, None, is_temporary=False))}"
            options = labels if kind == "use" else [option.strip(" ") for option in match[3].split("||")]
            return options[self.position(Knob(name, len(options), is_temporary=kind == "try"))]

        count = 1
        while count:
            template, count = INNERMOST.subn(value, template)
        return template

    def position(self, knob: Knob) -> int:
        if knob.name not in self.known:
            self.known[knob.name] = knob
            is_seeded = knob.options is not None and not knob.is_temporary
            choices = knob.options if is_seeded else None
            self.positions[knob.name] = Random(f"{self.seed} {knob.name}").randrange(choices or 1)
        return self.positions[knob.name]

    def turn(self, knob: Knob, random: Random) -> None:
        position = self.positions[knob.name]
        if knob.options is None:
            self.positions[knob.name] = position + 1
        elif knob.options > 1:
            self.positions[knob.name] = (position + random.randrange(1, knob.options)) % knob.options
