"""What to send instead when a server refuses a parameter.

A change is kept only if it cures the refusal.
"""

import re
from collections.abc import Iterable

from backends.remote.failure import CURED_BY_FEWER_TOKENS, CallFailed
from backends.remote.parameters import SMALLEST_LIMIT, Parameters, Refusal

STATUSES = (400, 422, 500)
"""llama-server answers 500 when a chat template refuses a role."""
NAMES = {
    "reasoning": r"reasoning|thinking|\bthink\b",
    "json_schema": r"schema|response_?format|json mode|mime_?type",
    "system": r"system[ _]?(role|message|prompt|instruction)|developer instruction"
    r"|['\"`]system['\"`]|role:? system|must alternate|only user and assistant roles",
    "chat_template_kwargs": r"chat_template_kwargs|enable_thinking",
    "max_completion_tokens": r"max_completion_tokens|max_?output_?tokens",
    "stream": r"\bstream(ing)?\b",
}
_REFUSING = re.compile(
    r"\b(un(supported|known|recogni[sz]ed|expected)|invalid|takes no|mandatory"
    r"|only (works|supports?|accepts?)"
    r"|(not|n't|cannot)( \w+){0,2} "
    r"(support|allow|accept|permit|enabl|disabl|valid|recogni[sz])\w*"
    r"|must (be|alternate)|restricted to|only user and assistant)\b",
    re.I,
)
_UNAVAILABLE = re.compile(r"(?<!temporarily )\b(un|not |n't )available\b", re.I)
NEVER_DROPPED = ("upstream",)
"""To go on without it would send the prompts to a provider that the user has ruled out."""
_LINK = re.compile(r"\w+://\S+|\bwww\.\S+")


class Refusals:
    """The changes that one call has tried, on top of those that earlier calls found to work."""

    def __init__(self, model: str, known: set[Refusal]) -> None:
        self._model = model
        self._known = known
        self._on_trial: dict[Refusal, str] = {}
        """Each with the error that it is meant to cure."""
        self._useless: set[Refusal] = set()

    @property
    def in_force(self) -> set[Refusal]:
        return self._known | self._on_trial.keys()

    def keep(self) -> None:
        """The call went through, so later ones start from these changes."""
        self._known |= self._on_trial.keys()

    def adapt(self, failure: CallFailed, parameters: Parameters) -> bool:
        """Whether there is another request to try."""
        if failure.status not in STATUSES and failure.cause not in CURED_BY_FEWER_TOKENS:
            return False
        for refusal, error in list(self._on_trial.items()):
            if error == str(failure) and refusal.value is None:
                del self._on_trial[refusal]
                self._useless.add(refusal)
        for refusal in self._suspects(failure, parameters):
            if refusal not in self._useless | self.in_force:
                self._on_trial[refusal] = str(failure)
                return True
        return False

    def _suspects(self, failure: CallFailed, parameters: Parameters) -> list[Refusal]:
        spec = parameters.spec
        if failure.cause in CURED_BY_FEWER_TOKENS:
            # Only a limit that we chose ourselves is ours to lower.
            may_halve = spec.max_tokens is None and parameters.token_limit > SMALLEST_LIMIT
            return [Refusal("max_tokens", parameters.token_limit)] if may_halve else []
        if failure.cause not in ("", "model"):  # a chat template may fail on one parameter
            return []
        suspects = []
        for name in self._blamed(failure, parameters.sent):
            # A model that cannot stop thinking may still take the next level up.
            has_other_values = name == "reasoning" and spec.reasoning == "off"
            suspects.append(Refusal(name, parameters.sent[name] if has_other_values else None))
        return suspects

    def _blamed(self, failure: CallFailed, sent: Iterable[str]) -> list[str]:
        """The error's `param`, or else those that a sentence of refusal names, in its order."""
        if named := _named_in(failure.parameter, sent):
            return named
        # A name can say "thinking".
        message = _LINK.sub("", re.sub(rf"\b{re.escape(self._model)}\b", "", str(failure)))
        sentences = re.split(r"(?<=[.!?])\s+", message)
        refusing = [sentence for sentence in sentences if _refuses(sentence, failure)]
        return _named_in(" ".join(refusing), sent)


def _refuses(sentence: str, failure: CallFailed) -> bool:
    if "unsupported" in failure.code or "unknown_parameter" in failure.code:
        return True
    # In a server error, "unavailable" means an outage.
    is_ruled_out = failure.status != 500 and _UNAVAILABLE.search(sentence)
    return bool(is_ruled_out or _REFUSING.search(sentence))


def _named_in(text: str, sent: Iterable[str]) -> list[str]:
    """The parameters that the text names, in its order."""
    places = {}
    for name in sent:
        mention = re.search(NAMES.get(name, name.replace("_", "_?")), text, re.I)
        if mention and name not in NEVER_DROPPED:
            places[name] = mention.start()
    return sorted(places, key=places.__getitem__)
