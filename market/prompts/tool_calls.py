"""Reads a call to a tool out of a model's reply.

A server's schema may make the model write every key, with null for those that it does not use.

    {"tool": "calculator", "input": "60 * 1.05"}                    a call
    {"tool": "calculator", "input": "2", "prediction": null}        a call
    {"tool": null, "input": null, "prediction": 63}                 no call, so `reader.py` reads it
    {"tool": "calculator", "input": "60 * 1.05", "prediction": 63}  refused: 63 may be a placeholder
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backends.protocol import MAX_TOOL_INPUT_CHARS, TOOL_INPUT_KEY, TOOL_KEY
from market.prompts.reader import without_talk
from market.prompts.reply_json import (
    LIST_ADVICE,
    NUMBER_ADVICE,
    JsonObject,
    Unreadable,
    leaves,
    split_reply,
    values_under,
)
from market.prompts.talk import SILENT, Voice
from market.text import storable

# Keys that show a call, ours or in the form of a provider's own. They are matched when normalised.
_CALL_KEY = re.compile(rf"{TOOL_KEY}|{TOOL_INPUT_KEY}|toolcalls?|toolname|functioncall|arguments")
# A call in something that is nearly JSON, such as `{'tool': 'calculator'}`.
_MALFORMED_CALL = re.compile(rf"""[{{,]\s*['“‘]?{TOOL_KEY}['”’]?\s*:""", re.I)
_FORECAST_KEY = re.compile(r"prediction\d*")
_CALL_FORM = f'{{"{TOOL_KEY}": "NAME", "{TOOL_INPUT_KEY}": "TEXT"}}'


class ToolRequest(NamedTuple):
    """What a model asks of a tool."""

    tool: str
    input: str


def read_call(
    text: str, names: Sequence[str], calls_left: int, voice: Voice = SILENT, list_key: str = ""
) -> ToolRequest | None:
    """Return the call that a reply makes to one of the tools in `names`, or `None` for no call.

    Raises `Unreadable` if the reply has any sign of a call, and is not just one that may be made.
    `list_key` is the key of the list that an answer has beside its forecast, if it has one.
    """
    reply = without_talk(split_reply(text, LIST_ADVICE if list_key else NUMBER_ADVICE), voice)
    calls = [json_object for json_object in reply.objects if _has_value(json_object, _CALL_KEY)]
    if not calls and not _MALFORMED_CALL.search("".join(reply.prose)):
        return None
    if not calls_left:
        answer = f"forecast and your {list_key}" if list_key else "forecast"
        raise Unreadable(f"it called a tool, and no calls are left (give your {answer})")
    if any(_has_value(json_object, _FORECAST_KEY) for json_object in reply.objects):
        raise Unreadable("it both called a tool and gave a forecast (do one or the other)")
    if list_key and any(_has_items(json_object, list_key) for json_object in reply.objects):
        raise Unreadable(f"it both called a tool and gave {list_key} (do one or the other)")

    requests = {_read_request(call, names) for call in calls}
    if len(requests) != 1:
        raise Unreadable(f"it was not one call of the form {_CALL_FORM}")
    return requests.pop()


def _has_value(json_object: JsonObject, key_pattern: re.Pattern[str]) -> bool:
    """Return whether such a key, at any depth, has a value that is not null or empty."""
    for path, value in leaves(json_object):
        if value not in (None, "") and any(map(key_pattern.fullmatch, path)):
            return True
    return False


def _has_items(json_object: JsonObject, list_key: str) -> bool:
    return any(values_under(json_object, list_key))


def _read_request(call: JsonObject, names: Sequence[str]) -> ToolRequest:
    written_names = values_under(call, TOOL_KEY)
    inputs = values_under(call, TOOL_INPUT_KEY)
    if len(written_names) != 1 or len(inputs) != 1:
        raise Unreadable(f"it was not one call of the form {_CALL_FORM}")

    name_by_spelling = {name.lower(): name for name in names}
    name = name_by_spelling.get(str(written_names[0]).strip().lower())
    if name is None:
        raise Unreadable(f"it called a tool that you do not have (you have {', '.join(names)})")

    [tool_input] = inputs
    if isinstance(tool_input, float):  # which every JSON number is
        tool_input = f"{tool_input:.15g}"
    elif tool_input is None:
        tool_input = ""
    if not isinstance(tool_input, str):
        raise Unreadable(f'its "{TOOL_INPUT_KEY}" was not a text in quotes')
    if len(tool_input) > MAX_TOOL_INPUT_CHARS:
        raise Unreadable(f'its "{TOOL_INPUT_KEY}" had more than {MAX_TOOL_INPUT_CHARS} characters')
    return ToolRequest(name, storable(tool_input))
