"""Turns chat messages into a prompt's tokens, and starts the reply that follows them."""

import re
from collections.abc import Sequence

from backends.local.options import Options, Traits
from backends.local.worker.native import Model
from backends.local.worker.reply import Reply
from backends.local.worker.template import Template
from backends.local.worker.vocabulary import Vocabulary
from backends.protocol import BackendError, Message, Report, Request

TOKEN_BREAK = "\ufdd0"
"""A Unicode non-character that marks where the prompt is split before it is tokenized."""
NEVER_MATCHES = "(?!)"
NEUTRAL_SAMPLING_VALUES = {
    "top_k": None,
    "top_p": None,
    "min_p": None,
    "temp": None,
    "sequence": None,
    "penalty_repeat": "1",
    "xtc_probability": "0",
    "mirostat": "0",
}
"""The `general.sampling` keys that we read from a GGUF, which choose or order its samplers.

A key that has the value given here has no effect, and is left out of the record.
"""


class ChatFormat:
    """The way one model's prompts are written: its chat template and its tokenizer."""

    def __init__(self, model: Model) -> None:
        template_source = model.chat_template
        if not template_source:
            raise BackendError(
                "The GGUF has no chat template. Use an instruct or chat version of the model."
            )
        self._model = model
        self._vocabulary = Vocabulary(model)
        bos_text = model.piece(model.bos).decode(errors="replace")
        eos_text = model.piece(model.eos).decode(errors="replace")
        self._template = Template(template_source, bos_text, eos_text)
        self.traits: Traits = self._template.traits().model_copy(
            update={
                "name": _name_in_metadata(model),
                "suppressed_tokens": len(self._vocabulary.suppressed),
                "sampling": _sampling_in_metadata(model),
            }
        )

        control_texts = [*model.control_texts(), *self._template.family.control_texts]
        # A single character cannot be broken in two.
        alternatives = [re.escape(text) for text in control_texts if len(text) > 1]
        self._control_pattern = re.compile("|".join(alternatives) or NEVER_MATCHES)

    def tokens(self, messages: Sequence[Message], options: Options) -> list[int]:
        """Return the prompt's tokens for a conversation."""
        escaped_messages = []
        for message in messages:
            content = self._escape(message.content)
            escaped_messages.append(Message(role=message.role, content=content))
        tokens = self._tokenize(self._template.prompt_text(escaped_messages, options))
        # Some templates write the beginning-of-sequence token themselves.
        if self._model.wants_bos and tokens[:1] != [self._model.bos]:
            tokens.insert(0, self._model.bos)
        return tokens

    def begin(self, request: Request, options: Options, report: Report) -> tuple[list[int], Reply]:
        """Return the prompt's tokens, and the reply that is to follow them.

        If the request gives the start of the reply, that is prefilled as a part of the prompt.
        """
        tokens = self.tokens(request.messages, options)
        reply = Reply(self._vocabulary, self._template.family, options, request, report)
        if request.messages[0].role == "system" and not self._template.has_system_role:
            reply.notes.append(
                "The chat template has no system role, so the instructions open the first question."
            )
        if request.start:
            answer_tokens = self._tokenize(self._escape(request.start.answer))
            thinking_tokens = self._tokenize(self._thinking_block(request.start.thinking, options))
            tokens += thinking_tokens
            tokens += reply.carry_on_from(request.start, answer_tokens, bool(thinking_tokens))
        return tokens, reply

    def _thinking_block(self, thinking: str, options: Options) -> str:
        """Return the text between the prompt and the answer, for thinking that is already done."""
        family = self._template.family
        is_left_to_the_model = options.thinking_start == "left to the model"
        prompt_opens_thinking = options.thinking_budget > 0 and not is_left_to_the_model
        if not thinking and not prompt_opens_thinking:
            return ""
        opening = "" if prompt_opens_thinking else family.start_with_thinking
        return opening + self._escape(thinking) + family.end_of_thinking

    def _escape(self, text: str) -> str:
        """Put a break inside each control token that a text quotes, such as `<|im_end|>`.

        Otherwise the quotation would end a turn.
        """
        return self._control_pattern.sub(_insert_break, text)

    def _tokenize(self, text: str) -> list[int]:
        """Return a text's tokens. The parts on each side of a break are tokenized separately."""
        tokens = []
        for part in text.split(TOKEN_BREAK):
            tokens += self._model.tokenize(part)
        return tokens


def _insert_break(control_match: re.Match[str]) -> str:
    control_text = control_match[0]
    return control_text[0] + TOKEN_BREAK + control_text[1:]


def _name_in_metadata(model: Model) -> str:
    """Return all the names that the GGUF gives the model, which may hint at whether it thinks."""
    names = []
    for key in ("name", "basename", "finetune"):
        name = model.metadata(f"general.{key}")
        if name:
            names.append(name)
    return " ".join(names)


def _sampling_in_metadata(model: Model) -> dict[str, str]:
    """Return the sampling values that the GGUF recommends, as text."""
    values = {}
    for key, neutral_value in NEUTRAL_SAMPLING_VALUES.items():
        text = model.metadata(f"general.sampling.{key}") or ""
        # llama.cpp prints six decimals: make "0.950000" into "0.95", and "1.000000" into "1".
        if re.fullmatch(r"-?\d+\.\d+", text):
            text = text.rstrip("0").removesuffix(".")
        if text and text != neutral_value:
            values[key] = text
    return values
