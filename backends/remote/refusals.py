"""What to send instead when a server refuses a parameter.

A change is kept only if it cures the refusal.
"""

import re
from collections.abc import Mapping
from typing import Any

from backends.protocol import ModelSpec
from backends.remote.failure import CallFailed
from backends.remote.profiles import LIMIT_NAMES, SMALLEST_LIMIT

STATUSES = (400, 422, 500)
"""llama-server answers 500 when a chat template refuses a role."""
NAMES = {
    "reasoning": r"reasoning|thinking|\bthink\b",
    "json_schema": r"schema|response_?format|json mode|mime_?type",
    "system": r"system[ _]?(role|message|prompt|instruction)|developer instruction"
    r"|['\"`]system['\"`]|role:? system",
    "max_completion_tokens": r"max_completion_tokens|max_?output_?tokens",
    "stream": r"\bstream(ing)?\b",
}
_REFUSING = re.compile(
    r"\b(un(supported|known|recogni[sz]ed|expected)|invalid|takes no|mandatory"
    r"|only (works|supports?|accepts?)"
    r"|(not|n't|cannot)( \w+){0,2} "
    r"(support|allow|accept|permit|enabl|disabl|valid|recogni[sz])\w*|must be)\b",
    re.I,
)
_LINK = re.compile(r"\w+://\S+|\bwww\.\S+")


class Refusals:
    """The changes of one call.

    Each is a parameter's name, or `name=value` where another value may still do.
    """

    def __init__(self, spec: ModelSpec, model: str, known: set[str]) -> None:
        self._spec = spec
        self._model = model
        self._known = known
        self._on_trial: dict[str, str] = {}
        self._useless: set[str] = set()

    @property
    def in_force(self) -> set[str]:
        return self._known | self._on_trial.keys()

    def keep(self) -> None:
        """The call went through, so later ones start from these changes."""
        self._known |= self._on_trial.keys()

    def adapt(self, failure: CallFailed, sent: Mapping[str, Any]) -> bool:
        """Whether there is another request to try."""
        if failure.status not in STATUSES:
            return False
        for change, refusal in list(self._on_trial.items()):
            if refusal == str(failure) and "=" not in change:
                del self._on_trial[change]
                self._useless.add(change)
        changes = (
            each
            for each in self._changes(failure, sent)
            if each not in self._useless | self.in_force
        )
        if untried := next(changes, None):
            self._on_trial[untried] = str(failure)
        return untried is not None

    def _changes(self, failure: CallFailed, sent: Mapping[str, Any]) -> list[str]:
        if failure.cause == "context":  # only a limit that we chose ourselves is ours to lower
            limit = next((sent[name] for name in LIMIT_NAMES if name in sent), 0)
            return (
                [f"max_tokens={limit}"]
                if self._spec.max_tokens is None and limit > SMALLEST_LIMIT
                else []
            )
        blamed = [] if failure.cause else self._blamed(failure, sent)
        lowest = self._spec.reasoning == "off"
        return [
            f"reasoning={sent[name]}" if name == "reasoning" and lowest else name for name in blamed
        ]

    def _blamed(self, failure: CallFailed, sent: Mapping[str, Any]) -> list[str]:
        """The error's `param`, or else those that a sentence of refusal names, in its order."""
        if named := _named_in(failure.parameter, sent):
            return named
        # A name can say "thinking".
        message = _LINK.sub("", re.sub(rf"\b{re.escape(self._model)}\b", "", str(failure)))
        sentences = re.split(r"(?<=[.!?])\s+", message)
        coded = "unsupported" in failure.code or "unknown_parameter" in failure.code
        return _named_in(
            " ".join(each for each in sentences if coded or _REFUSING.search(each)), sent
        )


def _named_in(text: str, sent: Mapping[str, Any]) -> list[str]:
    found = {name: re.search(NAMES.get(name, name.replace("_", "_?")), text, re.I) for name in sent}
    places = {name: match.start() for name, match in found.items() if match}
    return sorted(places, key=places.__getitem__)
