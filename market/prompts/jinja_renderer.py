"""Compiles and renders Jinja templates. Run as a program, it is the child process of `sandbox.py`.

It imports nothing else from this project, so that the process starts quickly and stays small.

For each request the child reads two lines of JSON, and writes one:

    in    {"seconds": 2.0, "characters": 200400}
    in    {"source": "Period {{ period }}?", "values": {"period": 3}, "rounds_numbers": false}
    out   {"text": "Period 3?", "seconds": 0.001}

A failure gives "error" with Jinja's message, or "exceeded" with the limit, in place of "text".
"""

import json
import resource
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Template

MAX_ERROR_CHARACTERS = 500


@lru_cache(maxsize=64)
def compile_template(source: str, rounds_numbers: bool = False) -> "Template":
    """Compile a template that cannot reach Python's internals, or use an undefined variable.

    With `rounds_numbers`, `{{ 0.07 * 100 }}` gives 7.0 and not 7.000000000000001.
    """
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_round_if_float if rounds_numbers else None,
    )
    # `float` makes Jinja name a variable that is undefined.
    environment.filters["number"] = lambda value: f"{float(value):.12g}"
    environment.filters["money"] = lambda value: f"{float(value):.2f}"
    return environment.from_string(source)


def _round_if_float(value: object) -> object:
    if isinstance(value, float):
        return float(f"{value:.12g}")
    return value


def _serve(max_bytes: int) -> None:
    """Answer the requests on standard input until it closes."""
    # Import Jinja now, so that the time is not charged to the first template.
    compile_template("")
    # macOS refuses this limit. The parent watches the memory too, which covers that case.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))

    for line in sys.stdin:
        limits = json.loads(line)
        job = json.loads(sys.stdin.readline())
        started = time.process_time()
        # The timer's signal has no handler, so it ends the process even in the middle of C code.
        signal.setitimer(signal.ITIMER_PROF, limits["seconds"])
        reply = _render(job, limits["characters"])
        signal.setitimer(signal.ITIMER_PROF, 0)
        reply["seconds"] = time.process_time() - started
        print(json.dumps(reply), flush=True)


def _render(job: Mapping[str, Any], max_characters: int) -> dict[str, Any]:
    """Render a job piece by piece, so that endless output is stopped at the limit."""
    pieces = []
    length = 0
    try:
        template = compile_template(job["source"], job["rounds_numbers"])
        for piece in template.generate(job["values"]):
            pieces.append(piece)
            length += len(piece)
            if length > max_characters:
                return {"exceeded": "length"}
    except MemoryError:
        return {"exceeded": "memory"}
    # A template is the user's own code, and can fail in any way.
    except Exception as error:
        return {"error": str(error)[:MAX_ERROR_CHARACTERS]}
    return {"text": "".join(pieces)}


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
