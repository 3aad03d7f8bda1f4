"""Times llama.cpp's CPU kernels on some GGUFs: `python -m benchmarks.kernels FILE...`.

Each file is timed with and without repacked weights: how fast it reads a prompt, and how long one
decoding step takes at each batch size.
"""

import sys
import time
from pathlib import Path

import llama_cpp

from backends.local.worker.kernels import STEP_SIZES, calibrate
from backends.local.worker.native import Context, Model, Row
from benchmarks.workload import SEATS

PROMPT_TOKENS = 512
PROMPT_BATCH = 256
ANY_TOKEN = 100
"""The speed does not depend on which tokens are read."""
TRIES = 3
# llama.cpp keeps only a pointer to the callback, so Python must keep the object alive.
_DISCARD_LOG = llama_cpp.llama_log_callback(lambda *_: None)


def start_llama_quietly() -> None:
    """Start llama.cpp in this process, with its log turned off."""
    llama_cpp.llama_log_set(_DISCARD_LOG, None)
    llama_cpp.llama_backend_init()


def _read_prompt(context: Context) -> float:
    """Read a prompt into the first seat's sequence, and return the tokens read a second."""
    started = time.perf_counter()
    for start in range(0, PROMPT_TOKENS, PROMPT_BATCH):
        positions = range(start, start + PROMPT_BATCH)
        context.decode([Row(0, position, ANY_TOKEN + position, False) for position in positions])
    return PROMPT_TOKENS / (time.perf_counter() - started)


def _step_seconds(context: Context, batch_size: int) -> float:
    """Time one step whose rows are dealt out among the seats, and then undo it."""
    rows = []
    for index in range(batch_size):
        tokens_ahead, seat = divmod(index, SEATS)
        rows.append(Row(seat, PROMPT_TOKENS + tokens_ahead, ANY_TOKEN, True))
    rows.sort()

    started = time.perf_counter()
    context.decode(rows)
    seconds = time.perf_counter() - started

    for seat in range(SEATS):
        context.cut(seat, PROMPT_TOKENS)
    return seconds


def measure(path: Path, repack: bool) -> str:
    """Time one file, and return the results as a line of text."""
    model = Model(path, gpu_layers=0, repack=repack)
    exact_sizes = calibrate(model, SEATS)
    context = Context(
        model, SEATS, 2 * PROMPT_TOKENS, PROMPT_BATCH, shared=True, outputs=STEP_SIZES[-1]
    )
    tokens_a_second = _read_prompt(context)
    for seat in range(1, SEATS):
        context.share(0, seat, 0, PROMPT_TOKENS)

    step_times = []
    for batch_size in STEP_SIZES:
        seconds = min(_step_seconds(context, batch_size) for _ in range(TRIES))
        step_times.append(f"{batch_size}: {seconds * 1000:.0f}")

    context.free()
    llama_cpp.llama_model_free(model.pointer)
    return (
        f"reads {tokens_a_second:.0f} tokens a second; ms a step, by batch size: "
        f"{', '.join(step_times)}; batch sizes that are exact for six seats: {exact_sizes}"
    )


def main(files: list[str]) -> None:
    start_llama_quietly()
    for file in files:
        print(f"{file}, repacked: {measure(Path(file), repack=True)}", flush=True)
        print(f"{file}, not repacked: {measure(Path(file), repack=False)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
