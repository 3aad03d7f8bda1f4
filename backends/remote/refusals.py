"""Finds which parameter a server has refused, so that the request can be sent again without it.

The parameter is guessed from the wording of the error, so a change is kept only if it cures it.
"""

import re
from collections.abc import Collection, Iterable
from http import HTTPStatus

from backends.remote.failure import CURED_BY_FEWER_TOKENS, CallFailed, Cause
from backends.remote.parameters import Parameters, Refusal

REFUSAL_STATUSES = (400, 422, 500)
"""500 is among them because llama-server answers so when a chat template refuses a role."""
MIN_HALVED_TOKEN_LIMIT = 512
NEVER_DROPPED = ("upstream", "service_tier", "thinking_summary")
"""Without these, the prompts could go to a provider that the user has ruled out, cost twice as
much, or go through another API."""
LEFT_TO_THE_USER: dict[str, tuple[str, Cause]] = {
    "service_tier": (r"service[ _]?tier|\bflex\b", "tier"),
    "thinking_summary": (r"reasoning[. ]summar", "summary"),
}
"""How errors refer to these parameters, and the cause that tells the user how to go without."""

PARAMETER_PATTERNS = {
    "reasoning": r"reasoning|thinking|\bthink\b|\beffort\b",
    "json_schema": r"schema|response_?format|(output_config|text)\.format|json mode|mime_?type",
    "system": r"system[ _]?(role|message|prompt|instruction)|developer instruction"
    r"|['\"`]system['\"`]|role:? system|must alternate|only user and assistant roles",
    "chat_template_kwargs": r"chat_template_kwargs|enable_thinking",
    "max_completion_tokens": r"max_completion_tokens|max_?output_?tokens",
    "stream": r"\bstream(ing)?\b",
}
"""How errors refer to these parameters. Any other is looked for under its own name."""

_REFUSAL_PHRASE = re.compile(
    r"\b(un(supported|known|recogni[sz]ed|expected)|invalid|takes no|mandatory"
    r"|only (works|supports?|accepts?)"
    r"|(not|n't|cannot)( \w+){0,2} "
    r"(support|allow|accept|permit|enabl|disabl|valid|recogni[sz])\w*"
    r"|must (be|alternate)|restricted to|only user and assistant)\b",
    re.I,
)
_UNAVAILABLE = re.compile(r"(?<!temporarily )\b(un|not |n't )available\b", re.I)
_LINK = re.compile(r"\w+://\S+|\bwww\.\S+")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+")


class RefusalTracker:
    """Tracks the changes that are tried while getting one reply.

    `confirmed` holds the refusals that the seat's earlier requests have established. It belongs to
    the caller, and `confirm` adds to it.
    """

    def __init__(self, model: str, confirmed: set[Refusal]) -> None:
        self._model = model
        self._confirmed = confirmed
        self._on_trial: dict[Refusal, str] = {}
        """Maps each suspected refusal to the error message that it should cure."""
        self._ruled_out: set[Refusal] = set()

    @property
    def in_force(self) -> set[Refusal]:
        """The refusals, confirmed or suspected, that the next call should work around."""
        return self._confirmed | self._on_trial.keys()

    def confirm(self) -> None:
        """Keep the changes on trial for later requests, now that a call has succeeded with them."""
        self._confirmed |= self._on_trial.keys()

    def adapt(self, failure: CallFailed, parameters: Parameters) -> bool:
        """Put a change on trial that may cure `failure`. Return `False` if none is left to try."""
        if failure.status not in REFUSAL_STATUSES and failure.cause not in CURED_BY_FEWER_TOKENS:
            return False

        # If the same error comes back without a parameter, that parameter was not the cause. A
        # refused value stays on trial, since the next value may be refused in the same words.
        for refusal, message in list(self._on_trial.items()):
            if message == str(failure) and refusal.value is None:
                del self._on_trial[refusal]
                self._ruled_out.add(refusal)

        already_tried = self._ruled_out | self.in_force
        for refusal in self._suspected_refusals(failure, parameters):
            if refusal not in already_tried:
                self._on_trial[refusal] = str(failure)
                return True
        return False

    def _suspected_refusals(self, failure: CallFailed, parameters: Parameters) -> list[Refusal]:
        """Return what the server may have refused, in the order in which to try it."""
        spec = parameters.spec
        if failure.cause in CURED_BY_FEWER_TOKENS:
            # Only our own default is lowered, and never a `max_tokens` that the user has set.
            if spec.max_tokens is None and parameters.token_limit > MIN_HALVED_TOKEN_LIMIT:
                return [Refusal("max_tokens", parameters.token_limit)]
            return []

        # The cause "model" includes errors in a chat template, which one parameter can set off.
        if failure.cause not in ("", "model"):
            return []

        suspects = []
        for name in self._blamed_parameters(failure, parameters.sent):
            if name == "reasoning" and spec.reasoning == "off":
                # A model that cannot stop thinking may still take the next level up.
                suspects.append(Refusal(name, parameters.sent[name]))
            else:
                suspects.append(Refusal(name))
        return suspects

    def _blamed_parameters(self, failure: CallFailed, sent: Iterable[str]) -> list[str]:
        """Return the sent parameters that the error's `param` field, or else its text, refuses."""
        named_in_field = _parameters_named_in(failure.parameter, sent)
        if named_in_field:
            return named_in_field

        # The model's name or a link may hold a word such as "thinking" that blames nothing.
        message = re.sub(rf"\b{re.escape(self._model)}\b", "", str(failure))
        message = _LINK.sub("", message)
        sentences = _SENTENCE_BREAK.split(message)
        refusing = [sentence for sentence in sentences if _is_refusal(sentence, failure)]
        return _parameters_named_in(" ".join(refusing), sent)


def cause_left_to_the_user(failure: CallFailed, sent: Collection[str]) -> Cause:
    """Return the cause if the server refused a parameter that only the user may drop, or ""."""
    if failure.status != HTTPStatus.BAD_REQUEST:
        return ""
    for name, (pattern, cause) in LEFT_TO_THE_USER.items():
        if name in sent and re.search(pattern, f"{failure.parameter} {failure}", re.I):
            return cause
    return ""


def _is_refusal(sentence: str, failure: CallFailed) -> bool:
    """Return whether one sentence of an error says that something is not accepted."""
    if "unsupported" in failure.code or "unknown_parameter" in failure.code:
        return True
    # In a server error, "unavailable" means an outage.
    if failure.status != HTTPStatus.INTERNAL_SERVER_ERROR and _UNAVAILABLE.search(sentence):
        return True
    return bool(_REFUSAL_PHRASE.search(sentence))


def _parameters_named_in(text: str, sent: Iterable[str]) -> list[str]:
    """Return the sent parameters that `text` mentions, in the order of their first mention."""
    positions = {}
    for name in sent:
        # Underscores are optional and case is ignored, so `top_k` also matches "topK".
        pattern = PARAMETER_PATTERNS.get(name, name.replace("_", "_?"))
        mention = re.search(pattern, text, re.I)
        if mention and name not in NEVER_DROPPED:
            positions[name] = mention.start()
    return sorted(positions, key=lambda name: positions[name])
