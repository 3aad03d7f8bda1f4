"""Scripted models that talk, and ways to read back what a model was sent."""

import json
import re

from market.text import fingerprint
from tests.support.scripted import answer

QUOTED_MESSAGE = re.compile(r'^Seat (\d+) wrote: "(.*)"$', re.M)


def with_texts(reply, **texts):
    """Add keys such as `message` to a reply's JSON."""
    return json.dumps(json.loads(reply) | texts)


def with_texts_asked_for(request, reply):
    """Add a message and notes that depend on the whole request, if it asks for them."""
    draw = fingerprint(request.model_dump(), length=6)
    return with_texts(
        reply, **{extra.key: f"{extra.key} {draw}" for extra in request.shape.extra_texts}
    )


def period_of(request):
    """Return the period of a request in the asset market, in any layout."""
    asked = re.search(
        r"Forecast the (?:stock's )?price in period (\d+)", request.messages[-1].content
    )
    return int(asked[1]) - 1 if asked else 1


def chatty(seat, request):
    """Post `m2.3` and note `n2.3` as seat 2 in period 3, whether or not that was asked for."""
    tag = f"{seat}.{period_of(request)}"
    return with_texts(answer(request, 50 + seat), message=f"m{tag}", notes=f"n{tag}")


def heard(request):
    """Return the messages in a request's last question, by seat."""
    return {int(seat): text for seat, text in QUOTED_MESSAGE.findall(request.messages[-1].content)}


def whole_text(request):
    return "\n".join(message.content for message in request.messages)
