"""Puts a seat's tools, and the calls that it has made to them in this period, into its request.

    system      ..., and what the tools are
    user        the period's question, and a reminder of the tools
    assistant   {"tool": "calculator", "input": "60 * 1.05"}
    user        the result, and how many calls are left

Later periods remember only the answer that followed.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from backends.protocol import MAX_TOOL_INPUT_CHARS, TOOL_INPUT_KEY, TOOL_KEY, Message, ReplyShape
from market.errors import InputError
from market.prompts.observation import Observation
from market.prompts.talk import as_json_string
from market.prompts.templates import SUFFIX, Layout, Templates

MAX_CALLS = 3
"""How many calls a seat may make in one period, over all of its attempts."""
MAX_RESULT_CHARS = 500
MAX_DESCRIPTION_CHARS = 500
TOOL_TEMPLATES = ("tools", "toolhint", "toolresult")
SAMPLE_SUM = "123.45 + "
SAMPLE_NUMBER = "123.4567891"
USUAL_INPUT_CHARS = 45


class OfferedTool(NamedTuple):
    """A tool as a model is told of it."""

    name: str
    is_function: bool
    """Whether it is a user's function. The template itself describes the calculator."""
    description: str = ""


class ToolTurn(NamedTuple):
    """A call and its result, as the model is shown them."""

    tool: str
    input: str
    result: str
    failed: bool = False


@dataclass(frozen=True)
class ToolPrompts:
    """The parts of one seat's requests that are about tools. With no tools they are all empty."""

    templates: Templates
    layout: Layout
    tools: tuple[OfferedTool, ...]
    name_in_game: Callable[[str], str]
    """Returns the name of the game's own template for one of `TOOL_TEMPLATES`."""
    shape_of_answer: Callable[[Observation], ReplyShape]

    def for_system_prompt(self) -> str:
        if not self.tools:
            return ""
        text = self.templates.render("tools", **self._variables)
        for tool in self.tools:
            _require_in(text, tool.name, "tools", f"the name of the tool {tool.name}")
        return text

    def from_question_on(
        self, question: str, seen: Observation, turns: Sequence[ToolTurn]
    ) -> list[Message]:
        """Return the period's question, and a pair of messages for each call that has been made."""
        if not self.tools:
            return [Message(role="user", content=question)]
        # A small model forgets its tools unless the question ends with a reminder.
        hint_template = self.name_in_game("toolhint")
        hint = self.templates.render(hint_template, target=seen.target, **self._variables)
        messages = [Message(role="user", content=f"{question}\n\n{hint}".strip())]

        shape = self.shape_of_answer(seen)
        keys = [shape.text_key, *shape.number_keys]
        if shape.item_list:
            keys.append(shape.item_list.key)
        keys += [extra.key for extra in shape.extra_texts]

        result_template = self.name_in_game("toolresult")
        for calls_made, turn in enumerate(turns, 1):
            call = {TOOL_KEY: turn.tool, TOOL_INPUT_KEY: turn.input}
            # Nothing in a result may pass for words of the experimenter's.
            result = as_json_string(turn.result)
            text = self.templates.render(
                result_template,
                tool=turn.tool,
                result=result,
                failed=turn.failed,
                calls_left=MAX_CALLS - calls_made,
                keys=keys,
                target=seen.target,
            )
            _require_in(text, result, result_template, "{{ result }}")
            if seen.cap is not None and calls_made == len(turns):
                # Told only in its system prompt, a small model keeps to a result above the cap.
                text += "\n\n" + self.templates.render("cap", cap=seen.cap)
            messages.append(Message(role="assistant", content=json.dumps(call, ensure_ascii=False)))
            messages.append(Message(role="user", content=text))
        return messages

    def check(self, seen: Observation) -> None:
        """Raise `InputError` if a user's template fails, before a call has been paid for."""
        self.for_system_prompt()
        for failed in (False, True):
            turns = [turn._replace(failed=failed) for turn in self.sample_turns(MAX_CALLS)]
            self.from_question_on("", seen, turns)

    def sample_turns(self, count: int, *, longest: bool = False) -> tuple[ToolTurn, ...]:
        """Invent so many calls, of a usual length or of the longest, for estimates and checks."""
        if not self.tools:
            return ()
        input_chars = MAX_TOOL_INPUT_CHARS if longest else USUAL_INPUT_CHARS
        result = SAMPLE_NUMBER
        if any(tool.is_function for tool in self.tools):
            result = _filled(MAX_RESULT_CHARS if longest else MAX_RESULT_CHARS // 4)
        return (ToolTurn(self.tools[0].name, _filled(input_chars), result),) * count

    @property
    def _variables(self) -> dict[str, Any]:
        tools = [tool._asdict() for tool in self.tools]
        return {"tools": tools, "max_calls": MAX_CALLS, "layout": self.layout}


def _filled(characters: int) -> str:
    return SAMPLE_SUM * (characters // len(SAMPLE_SUM))


def _require_in(text: str, part: str, template: str, what: str) -> None:
    """Refuse a user's template that would leave a seat with tools that it cannot use."""
    if part not in text:
        raise InputError(f"The template {template}{SUFFIX} leaves out {what}. Put it in.")
