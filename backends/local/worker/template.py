"""Renders prompts with a GGUF's chat template, and tries the template out to learn about the model.

A chat template is a Jinja program, and nothing declares what it supports. So whether it has a
system role or a switch for thinking is found by rendering small conversations and comparing them.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from os.path import commonprefix

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from backends.local.families import family_of
from backends.local.options import Options, Traits
from backends.protocol import BackendError, Message
from backends.thinking import thinking_marks_in

FIXED_DATE = datetime(2026, 1, 1)
"""The date that templates are given for today, so that a seed gives the same run on any day."""
TRIAL_QUESTION = Message(role="user", content="Hello.")
TRIAL_SYSTEM_MESSAGE = Message(role="system", content="\ufdd1")
"""Its text is a Unicode non-character, which cannot be mistaken for the template's own words."""
CHARACTERS_CHECKED = 40
"""This much of the first message is looked for in the prompt, to be sure that it was rendered."""


class _FixedDateFormatter(Jinja2ChatFormatter):  # type: ignore[misc]
    strftime_now = staticmethod(FIXED_DATE.strftime)


class Template:
    """A model's chat template, with the family that it belongs to."""

    def __init__(self, source: str, bos: str, eos: str) -> None:
        self.family = family_of(source)
        self._source = source
        try:
            self._formatter = _FixedDateFormatter(source, eos_token=eos, bos_token=bos)
        except TemplateError as error:
            raise BackendError(f"The GGUF's chat template is broken: {error}.") from error
        opening = re.escape(self.family.marks.opening)
        closing = re.escape(self.family.marks.closing)
        self._trailing_empty_block = re.compile(rf"{opening}\s*{closing}\s*\Z")
        """Matches the likes of a final `<think></think>`, by which templates turn thinking off."""

    def traits(self) -> Traits:
        """Return what the template shows about the model, by rendering with thinking on and off."""
        with_thinking = ""
        without_thinking = ""
        with suppress(BackendError):  # the first real prompt will raise it again
            with_thinking = self._render([TRIAL_QUESTION], thinking=True)
            without_thinking = self._render([TRIAL_QUESTION], thinking=False)

        has_marks = thinking_marks_in(self._source) is not None
        has_switch = has_marks and with_thinking != without_thinking
        # An opening mark outside an empty block either opens the thinking or asks for it.
        without_empty_block = self._trailing_empty_block.sub("", with_thinking)
        invites_thinking = self.family.marks.opening in without_empty_block

        can_think: bool | None = self.family.thinks or has_switch or invites_thinking
        if has_marks and not can_think:
            can_think = None  # the marks may be there only to strip thinking from earlier turns

        thinking_instructions = ""
        if self.family.needs_instructions and invites_thinking:
            thinking_instructions = self._default_system_prompt(with_thinking)

        return Traits(
            can_think=can_think,
            opens_thinking=self._ends_with_opening_mark(with_thinking),
            has_switch=has_switch,
            efforts=dict(self.family.efforts),
            thinking_instructions=thinking_instructions,
            template_date=f"{FIXED_DATE:%Y-%m-%d}" if "strftime_now" in self._source else "",
        )

    def prompt_text(self, messages: Sequence[Message], options: Options) -> str:
        """Return the prompt, up to where the model writes its first word of thinking or answer."""
        first_message, *later_messages = messages
        if options.thinking_instructions and first_message.role == "system":
            content = f"{options.thinking_instructions}\n\n{first_message.content}"
            messages = [Message(role="system", content=content), *later_messages]
        should_think = options.thinking_budget > 0
        text = self._render(messages, should_think, options.reasoning_effort)

        # Make the prompt end inside a thinking block if the model should think, and else outside.
        if self._ends_with_opening_mark(text):
            if should_think:
                return text
            # The templates of R1 and OLMo open the block whatever they are told.
            return f"{text}\n{self.family.marks.closing}\n\n"
        if options.thinking_start == "left to the model":
            return text
        if should_think:
            # A word in a message, such as SmolLM3's /no_think, may have caused an empty block.
            return self._trailing_empty_block.sub("", text) + self.family.start_with_thinking
        if options.thinking_start == "skipped" and not self._trailing_empty_block.search(text):
            return text + self.family.start_without_thinking
        return text

    @cached_property
    def has_system_role(self) -> bool:
        """Whether the template renders a system message. Others drop it, or raise an error."""
        try:
            text = self._run_jinja([TRIAL_SYSTEM_MESSAGE, TRIAL_QUESTION], thinking=False)
        except BackendError:
            return False
        return TRIAL_SYSTEM_MESSAGE.content in text

    def _ends_with_opening_mark(self, text: str) -> bool:
        return text.rstrip().endswith(self.family.marks.opening)

    def _default_system_prompt(self, without_system: str) -> str:
        """Return the system prompt that the template uses when the conversation has none.

        `without_system` is the trial question rendered alone. The result is the part of it that
        gives way when a system message is added.
        """
        with_system = self._render([TRIAL_SYSTEM_MESSAGE, TRIAL_QUESTION], thinking=True)
        before, _, after = with_system.partition(TRIAL_SYSTEM_MESSAGE.content)
        prefix_length = len(commonprefix([before, without_system]))
        suffix_length = len(commonprefix([after[::-1], without_system[::-1]]))
        return without_system[prefix_length : len(without_system) - suffix_length]

    def _render(self, messages: Sequence[Message], thinking: bool, effort: str = "") -> str:
        """Render a conversation. Without a system role, the system text opens the next message."""
        first_message, *later_messages = messages
        if first_message.role == "system" and later_messages and not self.has_system_role:
            content = f"{first_message.content}\n\n{later_messages[0].content}"
            messages = [Message(role="user", content=content), *later_messages[1:]]
        text = self._run_jinja(messages, thinking, effort)

        first_words = first_message.content.strip()[:CHARACTERS_CHECKED]
        if not self.has_system_role and first_words not in text:
            raise _rendering_error("it leaves out the first message")
        return text

    def _run_jinja(self, messages: Sequence[Message], thinking: bool, effort: str = "") -> str:
        variables: dict[str, object] = {self.family.switch: thinking}
        if effort:
            variables["reasoning_effort"] = effort
        turns = [message.model_dump() for message in messages]
        try:
            return str(self._formatter(messages=turns, **variables).prompt)
        except (ValueError, TypeError, TemplateError) as error:
            raise _rendering_error(str(error)) from error


def _rendering_error(problem: str) -> BackendError:
    return BackendError(
        f"The GGUF's chat template cannot show this conversation: {problem}. Use another model."
    )
