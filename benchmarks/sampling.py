"""Times the choice of a token, against llama.cpp's samplers: `python -m benchmarks.sampling GGUF`.

Only the file's vocabulary is read, so models/ggml-vocab-qwen2.gguf in llama.cpp's sources will do.
The logits are made up, in two shapes: peaked as a trained model's are, and random.
"""

import ctypes
import sys
import time
from collections.abc import Callable
from pathlib import Path

import llama_cpp
import numpy as np

from backends.catalogue import Entry
from backends.local.families import family_of
from backends.local.options import Options, Traits
from backends.local.worker.grammar import CANDIDATE_DTYPE, Grammar
from backends.local.worker.native import Logits, Model
from backends.local.worker.reply import Reply
from backends.local.worker.vocabulary import Vocabulary
from backends.model_spec import ModelSpec
from backends.protocol import Request
from benchmarks.kernels import start_llama_quietly
from benchmarks.workload import ignore
from market.prompts.reader import reply_shape

SEQUENCES = 48
SHAPE = reply_shape(1)
ANSWER = (
    '{"justification": "The price has risen in each of the last three periods, by a little less '
    "each time, and my last forecast was 1.25 too low. I expect one more small rise before it "
    'levels off, so I add about one to the latest price.", "prediction": 63.45}'
)
SAMPLING_SETTINGS: dict[str, dict[str, float]] = {
    "no top-k or top-p": {},
    "top-k 20, top-p 0.95": {"top_k": 20, "top_p": 0.95},
    "top-p 0.95": {"top_p": 0.95},
}
HIGHEST_PEAKED_LOGIT = 20
CERTAIN_LOGIT = 30
"""It is so far above the other logits that its token is nearly always drawn."""


def measure(path: Path) -> None:
    """Print the cost of the grammar, and of a token for each shape of logits and each setting."""
    vocabulary = Vocabulary(Model(path))
    _measure_grammar(vocabulary)
    size = vocabulary.model.vocab_size
    for shape, logits in (("peaked", _peaked_logits(size)), ("random", _random_logits(size))):
        for name, settings in SAMPLING_SETTINGS.items():
            options = _options_with(settings)
            seconds = _time_our_sampler(
                vocabulary, options, logits, follow_answer=shape == "peaked"
            )
            llama_seconds = _time_llama_sampler(options, logits)
            print(
                f"{shape} logits, {name}: {seconds * 1e6:.0f} µs a token, "
                f"{seconds * SEQUENCES * 1000:.1f} ms a step of {SEQUENCES}. llama.cpp's chain "
                f"without a grammar: {llama_seconds * 1e6:.0f} µs ({llama_seconds / seconds:.1f}x)",
                flush=True,
            )


def _measure_grammar(vocabulary: Vocabulary) -> None:
    size = vocabulary.model.vocab_size
    grammar = Grammar(vocabulary, SHAPE, None)
    # The first call also sorts the tokens into groups that the grammar treats alike.
    first_call = _milliseconds(grammar.allowed)
    later_call = _milliseconds(grammar.allowed)
    token_by_token = _milliseconds(lambda: grammar.judge(np.arange(size)))
    grammar.free()
    print(
        f"{size:,} tokens. Sorting them into groups takes {first_call:.0f} ms, once. Then the "
        f"grammar finds the allowed ones in {later_call:.1f} ms, against {token_by_token:.1f} ms "
        "one by one."
    )


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.thread_time()
    work()
    return (time.thread_time() - started) * 1000


def _options_with(settings: dict[str, float]) -> Options:
    spec = ModelSpec.model_validate({"model": "any"} | settings)
    return Options.resolve(spec, Entry(name="any", source="gguf:any"), Traits())


def _peaked_logits(vocabulary_size: int) -> Logits:
    """Return a row for each sequence, in which a token's probability is 1 / rank^2, normalised.

    A trained model's probabilities fall roughly as such a power of the rank.
    """
    generator = np.random.default_rng(0)
    ranks = np.arange(1, vocabulary_size + 1, dtype=np.float32)
    by_rank = HIGHEST_PEAKED_LOGIT - 2 * np.log(ranks)
    return np.stack([generator.permutation(by_rank) for _ in range(SEQUENCES)])


def _random_logits(vocabulary_size: int) -> Logits:
    """Return a row of normal noise for each sequence, as a model with random weights gives."""
    generator = np.random.default_rng(0)
    return generator.normal(size=(SEQUENCES, vocabulary_size)).astype(np.float32)


def _time_our_sampler(
    vocabulary: Vocabulary, options: Options, logits: Logits, follow_answer: bool
) -> float:
    """Return the mean seconds a token, over a whole answer for each sequence under the grammar.

    With `follow_answer`, the next token of `ANSWER` is made the likeliest at each step.
    """
    replies = []
    for seed in range(SEQUENCES):
        request = Request(messages=(), seed=seed, shape=SHAPE)
        replies.append(Reply(vocabulary, family_of(""), options, request, ignore))

    model = vocabulary.model
    token_seconds = []
    for next_token in [*model.tokenize(ANSWER), model.eos]:
        saved_column = logits[:, next_token].copy()
        if follow_answer:
            logits[:, next_token] = CERTAIN_LOGIT
        for reply, row in zip(replies, logits, strict=True):
            if not reply.finish:
                started = time.thread_time()
                reply.advance(row)
                token_seconds.append(time.thread_time() - started)
        logits[:, next_token] = saved_column

    for reply in replies:
        reply.free()
    return float(np.mean(token_seconds))


def _time_llama_sampler(options: Options, logits: Logits) -> float:
    """Return the mean seconds a token for llama.cpp's chain of samplers.

    It has no grammar, and the filling of its array of candidates is not timed.
    """
    chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
    for sampler in (
        llama_cpp.llama_sampler_init_top_k(options.top_k),
        llama_cpp.llama_sampler_init_top_p(options.top_p, 1),
        llama_cpp.llama_sampler_init_dist(1),
    ):
        llama_cpp.llama_sampler_chain_add(chain, sampler)

    candidates = np.zeros(logits.shape[1], CANDIDATE_DTYPE)
    pointer = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
    seconds = 0.0
    for row in logits:
        # The chain reorders the candidates, so they are filled again for each row.
        candidates["id"] = np.arange(len(row))
        candidates["logit"] = row
        array = llama_cpp.llama_token_data_array(
            data=pointer, size=len(row), selected=-1, sorted=False
        )
        started = time.thread_time()
        llama_cpp.llama_sampler_apply(chain, ctypes.byref(array))
        seconds += time.thread_time() - started
    llama_cpp.llama_sampler_free(chain)
    return seconds / len(logits)


if __name__ == "__main__":
    start_llama_quietly()
    measure(Path(sys.argv[1]))
