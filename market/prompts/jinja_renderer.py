"""Renders a Jinja template. Run as a program, it is the process behind `sandbox.py`.

It imports nothing else of ours, so that the process starts quickly and stays small.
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


@lru_cache(maxsize=64)
def compiled(source: str, rounds_numbers: bool = False) -> "Template":
    """A template with no access to Python. `rounds_numbers` prints 0.07 * 100 as 7.0."""
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_rounded if rounds_numbers else None,
    )
    environment.filters["number"] = lambda value: f"{value:.12g}"
    environment.filters["money"] = lambda value: f"{value:.2f}"
    return environment.from_string(source)


def _rounded(value: object) -> object:
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _serve(max_bytes: int) -> None:
    """Answer each line of JSON on standard input with one line, until the input closes."""
    compiled("")  # so that no template is charged for importing Jinja
    with suppress(ValueError, OSError):  # macOS refuses the limit, and there the parent watches
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))
    for line in sys.stdin:
        limits = json.loads(line)
        job = json.loads(sys.stdin.readline())
        began = time.process_time()
        # Left unhandled, this timer's signal ends the process, even in the middle of C code.
        signal.setitimer(signal.ITIMER_PROF, limits["seconds"])
        reply = _render(job, limits["characters"])
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(reply | {"seconds": time.process_time() - began}), flush=True)


def _render(job: Mapping[str, Any], max_characters: int) -> dict[str, Any]:
    pieces = []
    length = 0
    try:
        for piece in compiled(job["source"], job["rounds_numbers"]).generate(job["values"]):
            pieces.append(piece)
            length += len(piece)
            if length > max_characters:
                return {"exceeded": "length"}
    except MemoryError:
        return {"exceeded": "memory"}
    # A template is the user's own expression, and can fail in any way.
    except Exception as error:
        return {"error": str(error)[:500]}
    return {"text": "".join(pieces)}


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
