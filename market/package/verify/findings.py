"""What a verification finds: what it checked, what it could not, and the first difference."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from market.text import one_line

EXCERPT_CHARS = 70
CHARS_BEFORE_A_DIFFERENCE = 30

Progress = Callable[[str], None]
"""A function that is told of each step as it begins. It may raise, to end the verification."""


@dataclass(frozen=True)
class Difference:
    """One thing in a package that is not what the rest of the package implies."""

    file: str
    """The path inside the package."""
    what: str
    expected: str = ""
    found: str = ""
    line: int | None = None
    run: str | None = None
    period: int | None = None
    seat: int | None = None

    def __str__(self) -> str:
        places = [self.file]
        for name in ("line", "run", "period", "seat"):
            if getattr(self, name) is not None:
                places.append(f"{name} {getattr(self, name)}")
        lines = [one_line(f"{', '.join(places)}: {self.what}")]
        if self.expected or self.found:
            lines.append(f"  expected  {one_line(self.expected)}")
            lines.append(f"  found     {one_line(self.found)}")
        return "\n".join(lines)


class Differs(Exception):
    """Ends a verification at its first difference."""

    def __init__(self, difference: Difference) -> None:
        super().__init__(str(difference))
        self.difference = difference


@dataclass
class Verification:
    """The result of verifying a package. It is true if nothing differs."""

    checked: Counter[str] = field(default_factory=Counter)
    """How many things of each kind were worked out again and found equal, such as `prompts`."""
    unchecked: Counter[str] = field(default_factory=Counter)
    """How many things of each kind had to be taken on trust."""
    notes: list[str] = field(default_factory=list)
    """Sentences on what else a reader should know, such as what the package says it leaves out."""
    difference: Difference | None = None
    """The first difference. Nothing after it was looked at."""

    @property
    def passed(self) -> bool:
        return self.difference is None

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        """Return the report that `spirits verify` prints."""
        return f"{self.details}\n\n{self.verdict}".lstrip("\n")

    @property
    def details(self) -> str:
        heading = "Checked" if self.passed else "Checked before the difference"
        blocks = [_counts(heading, self.checked), _counts("Not checked", self.unchecked)]
        blocks.append("\n".join(map(one_line, self.notes)))
        return "\n\n".join(block for block in blocks if block)

    @property
    def verdict(self) -> str:
        if self.difference:
            return f"FAILED. {self.difference}"
        if self.unchecked.total():
            return "Passed: nothing differs in what could be checked."
        return "Passed: nothing differs."


def _counts(heading: str, counts: Counter[str]) -> str:
    rows = [f"{count:>9,}  {one_line(kind)}" for kind, count in counts.items() if count]
    return "\n".join([heading, *rows]) if rows else ""


def excerpts(expected: object, found: object) -> tuple[str, str]:
    """Return two values for a message. Two texts are cut down to where they first differ."""
    if not (isinstance(expected, str) and isinstance(found, str)):
        return _excerpt(_shown(expected), 0), _excerpt(_shown(found), 0)
    same_chars = len(os.path.commonprefix([expected, found]))
    start = max(same_chars - CHARS_BEFORE_A_DIFFERENCE, 0)
    # `repr` shows a difference in white space or in control characters.
    return repr(_excerpt(expected, start)), repr(_excerpt(found, start))


def _shown(value: object) -> str:
    return "nothing" if value is None else str(value)


def _excerpt(text: str, start: int) -> str:
    end = start + EXCERPT_CHARS
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
