"""Reads what a user's function returns: its move alone, or a dict like a model's reply."""

import json
import reprlib
from collections.abc import Mapping

from backends.protocol import Completion
from market.errors import MarketStopped, suggest
from market.games.base import Replies
from market.prompts.observation import Observation
from market.prompts.reader import TEXT_KEY
from market.prompts.reply_json import Unreadable
from market.prompts.talk import MESSAGE_KEY, NOTES_KEY, said_by
from market.seats.base import Response
from market.text import storable

MAX_JUSTIFICATION_CHARACTERS = 100_000


def response_from(
    result: object, seen: Observation, replies: Replies, name: str, location: str
) -> Response:
    """Return the response of the function `name`. Raises `MarketStopped` if `result` is not one."""
    values = result if isinstance(result, Mapping) else {replies.keys[0]: result}
    _check_keys(values, replies.keys, location)
    try:
        move = replies.read_returned(values, seen)
    except Unreadable as error:
        raise MarketStopped(f"{location}: {error}. Mend it, and try again.") from None
    justification = _justification(values.get(TEXT_KEY), location)
    said = said_by(seen.inbox.voice, values.get(MESSAGE_KEY), values.get(NOTES_KEY))

    reply: dict[str, object] = {TEXT_KEY: justification} if justification else {}
    reply.update(replies.write(move))
    if said:
        reply.update(said.as_reply)
    completion = Completion(text=json.dumps(reply, ensure_ascii=False), model=name)
    return Response.of(completion, move, justification, said=said)


def _check_keys(values: Mapping[object, object], move_keys: tuple[str, ...], location: str) -> None:
    required_key = move_keys[0]
    if required_key not in values:
        raise MarketStopped(
            f'{location}: it returned {reprlib.repr(values)}, which has no "{required_key}". '
            "Put the answer under that key, and try again."
        )
    # A misspelt key would otherwise silence the seat for a whole run.
    known_keys = (*move_keys, TEXT_KEY, MESSAGE_KEY, NOTES_KEY)
    for key in values:
        if key not in known_keys:
            raise MarketStopped(
                f"{location}: it returned the unknown key {reprlib.repr(key)}. "
                f"{suggest(str(key), known_keys)}"
            )


def _justification(given: object, location: str) -> str:
    if given is None:
        return ""
    if not isinstance(given, str) or len(given) > MAX_JUSTIFICATION_CHARACTERS:
        raise MarketStopped(
            f"{location}: its {TEXT_KEY} was {reprlib.repr(given)}, but it must be text of at "
            f"most {MAX_JUSTIFICATION_CHARACTERS:,} characters. Mend it, and try again."
        )
    return storable(given)
