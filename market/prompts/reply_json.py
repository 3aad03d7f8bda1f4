"""Finds the JSON objects in a model's reply, and the prose around them.

Libraries that repair JSON are not used, because they turn `1 050.5` into 1 and a cut-off `123.5`
into 12. Only the backslashes in strings are repaired here. Numbers go through the standard parser.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from backends.protocol import MAX_REPLY_CHARS
from backends.thinking import split_thinking

# What a model is told if its JSON was broken. The second is for a reply that holds a list.
NUMBER_ADVICE = "a prediction must be one plain number"
LIST_ADVICE = "every number must be one plain number, and every bracket must be closed"

# Only a brace that is followed by a quoted key starts an object, so `\frac{3}{r}` is prose.
_OBJECT_START = re.compile(r'\{\s*"')
# LaTeX commands that begin like a JSON escape. A parser would read `\times` as a tab and "imes".
_LATEX = r"[bf][a-z]|t(?:imes|ext|heta|ilde|frac|au\b|o\b)|n(?:eq\b|abla|u\b)|r(?:ight|angle|ho\b)"
# Matches every backslash. Group 1 is set where the backslash starts a true JSON escape.
_BACKSLASH = re.compile(rf'(\\(?!{_LATEX})(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}))|\\')


class Unreadable(ValueError):
    """The reply gives no usable answer.

    The message is sent to the model when it is asked again, so it must reveal nothing of the
    market.
    """


class JsonObject(list[tuple[str, Any]]):
    """A JSON object as a list of (key, value) pairs. A dict would hide a key that occurs twice."""


# `parse_int` makes every number a float. `strict=False` allows raw newlines and tabs in strings.
_DECODER = json.JSONDecoder(object_pairs_hook=JsonObject, parse_int=float, strict=False)


class SplitReply(NamedTuple):
    """The answer in a reply, taken apart.

    `Sure! {"prediction": 61} Bye.` has one object, and the prose `["Sure! ", " Bye."]`.
    """

    objects: list[JsonObject]
    """The top-level objects, in order. There is at least one."""
    prose: list[str]
    """`prose[i]` is the text before `objects[i]`. One more item has the text after the last."""
    afterthought: str
    """Any thinking that came after the answer. Thinking that came before it is dropped."""


def split_reply(text: str, advice: str = NUMBER_ADVICE) -> SplitReply:
    """Take a reply apart. Raises `Unreadable` if it has no JSON object, or has a broken one."""
    if len(text) > MAX_REPLY_CHARS:
        raise Unreadable("it was far too long")
    parts = split_thinking(text)
    answer = _repair_backslashes(parts.answer)

    objects = []
    prose = []
    position = 0
    while True:
        object_start = _OBJECT_START.search(answer, position)
        if not object_start:
            break
        prose.append(answer[position : object_start.start()])
        try:
            json_object, position = _DECODER.raw_decode(answer, object_start.start())
        except (ValueError, RecursionError) as error:
            # One broken object spoils the whole reply, since it may be the one that was meant.
            raise Unreadable(f"its JSON was not valid ({advice})") from error
        objects.append(json_object)
    prose.append(answer[position:])

    if not objects:
        raise Unreadable("it held no JSON object with keys in double quotes")
    return SplitReply(objects, prose, parts.afterthought)


def _repair_backslashes(text: str) -> str:
    r"""Double each backslash that is not a JSON escape, as in `\$5`, `\(p\)` and `\frac`."""
    return _BACKSLASH.sub(lambda match: match[1] or "\\\\", text)


def normalise_key(key: str) -> str:
    """Drop case and separators, so that `Prediction 1` and `prediction_1` are the same key."""
    return re.sub(r"[\s_-]", "", key.lower())


def values_under(json_object: JsonObject, key: str) -> list[Any]:
    """Return every value that the object gives for a top-level key, however the key is spelt."""
    wanted_key = normalise_key(key)
    return [value for written_key, value in json_object if normalise_key(written_key) == wanted_key]


def without_keys(reply: SplitReply, keys: Iterable[str]) -> SplitReply:
    """Return the reply without these top-level keys, however they are spelt."""
    unwanted_keys = {normalise_key(key) for key in keys}
    objects = []
    for json_object in reply.objects:
        pairs = [pair for pair in json_object if normalise_key(pair[0]) not in unwanted_keys]
        objects.append(JsonObject(pairs))
    return reply._replace(objects=objects)


def all_keys(json_object: JsonObject) -> Iterator[str]:
    """Yield every key at any depth, normalised. `leaves` passes over that of an empty list."""
    stack: list[Any] = [json_object]
    while stack:
        value = stack.pop()
        if isinstance(value, JsonObject):
            for key, child in value:
                yield normalise_key(key)
                stack.append(child)
        elif isinstance(value, list):
            stack += value


def leaves(json_object: JsonObject) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each string, number or constant in the object, in order, with the keys leading to it.

    The keys are normalised. `{"A": {"b": [1, 2]}}` yields `(("a", "b"), 1)` and `(("a", "b"), 2)`.
    """
    # A stack is used because a deeply nested reply could exhaust Python's recursion limit.
    # Children are pushed in reverse, so that they come off in the order in which they were written.
    stack: list[tuple[tuple[str, ...], Any]] = [((), json_object)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, JsonObject):
            for key, child in reversed(value):
                stack.append(((*path, normalise_key(key)), child))
        elif isinstance(value, list):
            for child in reversed(value):
                stack.append((path, child))
        else:
            yield path, value
