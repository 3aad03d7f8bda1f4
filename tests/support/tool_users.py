"""Scripts for models that call tools."""

import json

from tests.support.scripted import answer


def call(text, tool="calculator"):
    return json.dumps({"tool": tool, "input": text})


def results_in(request):
    """Return the results that a request shows, in order."""
    lines = [message.content.splitlines()[0] for message in request.messages[1:]]
    return [json.loads(line.partition(": ")[2]) for line in lines if line.startswith("The tool")]


def calculating(seat, request):
    """Make two calls, of which the second builds on the first, and forecast the last result."""
    results = results_in(request)
    if not request.shape.tools and not results:
        return answer(request)
    if not results:
        return call(f"50 + {request.seed % 10}")
    if len(results) == 1:
        return call(f"{results[0]} * 1.1")
    return answer(request, float(results[-1]))


def in_turn(*replies):
    """Return a script that gives these replies, of which a number is a forecast, and then 60."""
    waiting = list(replies)

    def script(seat, request):
        reply = waiting.pop(0) if waiting else 60
        return reply if isinstance(reply, str) else answer(request, reply)

    return script
