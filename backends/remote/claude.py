"""What each Claude model accepts, as far as its name tells, through whichever API it is called."""

import re
from typing import NamedTuple

Version = tuple[int, int]

FIRST_ADAPTIVE: Version = (4, 6)
"""From this version on, a model takes an effort and decides for itself how long to think."""
FIRST_WITHOUT_SAMPLING: Version = (4, 7)
"""From this version on, a model has no temperature, top-p or top-k."""
FIRST_ALWAYS_THINKING: dict[str, Version] = {
    "opus": (5, 5),
    "sonnet": (5, 6),
    "fable": (0, 0),
    "mythos": (0, 0),
}
"""The version of each line from which thinking cannot be turned off."""
NEWEST_KNOWN: Version = (5, 6)

FIRST_OPUS_WITH_LONG_REPLIES: Version = (4, 5)
EARLY_OPUS_TOKEN_CEILING = 32_000
OLD_TOKEN_CEILING = 64_000
TOKEN_CEILING = 128_000

# One or two digits, so that the date in `claude-opus-4-20250514` is no minor version.
_VERSION = re.compile(r"-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)")
_LINE = re.compile(r"claude-(?:[\d.-]+-)?([a-z]+)")


class Claude(NamedTuple):
    """A Claude model, such as `Claude("sonnet", (5, 5))` for `claude-sonnet-5-5`."""

    line: str
    version: Version

    @classmethod
    def named(cls, model: str) -> "Claude":
        """Read a model's name. One without a version is taken to be as new as any."""
        name = model.rpartition("/")[2].lower()
        line = _LINE.search(name)
        numbers = _VERSION.search(name) if line else None
        version = (int(numbers[1]), int(numbers[2] or 0)) if numbers else NEWEST_KNOWN
        return cls(line[1] if line else "", version)

    @property
    def is_adaptive(self) -> bool:
        return self.version >= FIRST_ADAPTIVE

    @property
    def always_thinks(self) -> bool:
        first_version = FIRST_ALWAYS_THINKING.get(self.line)
        return first_version is not None and self.version >= first_version

    @property
    def word_for_no_thinking(self) -> str:
        """The `thinking.type` that turns thinking off.

        Sonnet 5.5 refuses `disabled`. It can be told to think only between calls of tools, and a
        seat has no tools.
        """
        return "between_tools" if self == ("sonnet", (5, 5)) else "disabled"

    @property
    def token_ceiling(self) -> int:
        if self.line == "opus" and self.version < FIRST_OPUS_WITH_LONG_REPLIES:
            return EARLY_OPUS_TOKEN_CEILING
        return TOKEN_CEILING if self.is_adaptive else OLD_TOKEN_CEILING


def is_claude(model: str) -> bool:
    """Return whether a name is Claude's, also as a gateway writes it: `anthropic/claude-opus-5`."""
    return "claude-" in model.rpartition("/")[2].lower()


def is_claude_without_sampling(model: str) -> bool:
    return is_claude(model) and Claude.named(model).version >= FIRST_WITHOUT_SAMPLING
