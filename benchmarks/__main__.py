"""Runs benchmarks: `python -m benchmarks [NAME...]`, which is what `make bench` calls.

With no name, it runs all that are in `BENCHMARKS`. `python -m benchmarks markets FILE` is not among
them, since it needs a GGUF of your choice. The package's docstring lists the others that are not.
"""

import asyncio
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import partial

from backends.catalogue import resolve
from backends.home import models_dir
from backends.local.files import on_disk
from benchmarks import (
    again,
    analysis,
    api,
    classroom,
    console,
    local,
    markets,
    package,
    profile,
    scale,
    trading,
)
from benchmarks.workload import MODEL, TINY_MODEL

BENCHMARKS: dict[str, Callable[[], Coroutine[None, None, None]]] = {
    "brief": partial(local.compare_with_llama_server, "brief"),
    "compact": partial(local.compare_with_llama_server, "compact"),
    "paper": partial(local.compare_with_llama_server, "paper"),
    "whole-run": local.whole_run,
    "profile": profile.profile,
    "first-token": local.first_token,
    "again": again.twelve_draws,
    "low-memory": scale.low_memory,
    "attached": console.attached,
    "streaming": console.streaming,
    "first-frame": console.first_frame,
    "api": api.six_seats,
    "analysis": analysis.published_runs,
    "study": scale.study,
    "long-run": scale.long_run,
    "large": scale.large,
    "classroom": classroom.classroom,
    "package": package.package,
    "trading": trading.trading,
}


@contextmanager
def _empty_home() -> Iterator[None]:
    """Keep a benchmark's runs, logs and caches out of the user's own folders."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["SPIRITS_HOME"] = home
        yield


def _run(names: list[str]) -> None:
    if not set(names) <= BENCHMARKS.keys():
        sys.exit(f"The benchmarks are {', '.join(BENCHMARKS)}.")
    needs_models = not names or not set(names) <= {"classroom", "package", "trading"}
    if needs_models and not all(on_disk(resolve(model)) for model in (MODEL, TINY_MODEL)):
        sys.exit(
            f"The benchmarks need two models. Fetch them with `spirits models pull {MODEL} "
            f"{TINY_MODEL}`."
        )
    # Start-up is timed as a user has it, with cached bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # The models stay where they are when the home moves.
    os.environ["SPIRITS_MODELS"] = str(models_dir())
    for name in names:
        with _empty_home():
            asyncio.run(BENCHMARKS[name]())


def main(arguments: list[str]) -> None:
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    if arguments and arguments[0] == "markets":
        with _empty_home():
            markets.main(arguments[1:])
    else:
        _run(arguments or list(BENCHMARKS))


if __name__ == "__main__":
    main(sys.argv[1:])
