"""Whatever a cache has been through, a sequence gets the bits that it would in a new one."""

import random

import llama_cpp
import numpy as np
import pytest

from backends.catalogue import resolve
from backends.local.options import Options, Traits
from backends.local.worker import kernels
from backends.local.worker.cache import CacheClaim
from backends.local.worker.chat import ChatFormat
from backends.local.worker.drafts import Drafter
from backends.local.worker.native import Context, Model
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.shared_cache import SharedCache
from backends.local.worker.split_cache import SplitCache
from backends.model_spec import ModelSpec
from backends.protocol import Message, ReplyShape, Request
from benchmarks.requantise import write_q4_k_m
from tests.support import real_model
from tests.support.caches import read, require_exact_kernels

# One process runs them all, so that the model is loaded and calibrated once.
pytestmark = [pytest.mark.usefixtures("every_core"), pytest.mark.xdist_group("real caches")]

SEATS = 6


@pytest.fixture(scope="module")
def files(smollm_file, smollm_q4_file):
    llama_cpp.llama_backend_init()
    k_quant = real_model.derived_file("Q4_K_M.gguf", lambda path: write_q4_k_m(smollm_file, path))
    return {"Q8_0": smollm_file, "Q4_0": smollm_q4_file, "Q4_K": k_quant}


@pytest.fixture(scope="module")
def model(files):
    return Model(files["Q4_0"], gpu_layers=0)


@pytest.mark.parametrize(("features", "repacked"), [(b"AVX2 = 1", True), (b"AMX_INT8 = 1", False)])
def test_a_build_with_amx_kernels_gets_plain_weights(files, monkeypatch, features, repacked):
    monkeypatch.setattr(llama_cpp, "llama_print_system_info", lambda: b"CPU : " + features)
    assert Model(files["Q4_0"], gpu_layers=0).repacked is repacked


def shared(model, cells=2000):
    sizes = kernels.calibrate(model, SEATS)
    require_exact_kernels(bool(sizes))
    return SharedCache(model, SEATS, cells, sizes)


def alone(model, text, steps):
    cache = shared(model)
    read(cache, 0, text)
    bits = [cache.step({0: [token]})[0][0].tobytes() for token in steps]
    cache.free()
    return bits


def mismatches(model, seed, cells=448):
    """Yield the seats whose logits are not those of a new cache.

    First they read overlapping prompts, write, draft wrongly and start again, at random.
    """
    chance = random.Random(seed)
    cache = shared(model, cells)
    trunk = chance.sample(range(1000, 9000), 150)
    texts = {}
    written = {}
    bits = {}
    for _ in range(12):
        seat = chance.randrange(4)
        texts[seat] = trunk[: chance.randrange(20, 150)] + chance.sample(
            range(1000, 9000), chance.randrange(1, 40)
        )
        written[seat] = []
        bits[seat] = []
        read(cache, seat, texts[seat], steps=40)
        for _ in range(2):
            rows = {each: chance.sample(range(1000, 9000), chance.randint(1, 2)) for each in texts}
            for each, logits in cache.step(rows).items():
                kept = chance.randint(1, len(logits))
                written[each] += rows[each][:kept]
                bits[each] += [row.tobytes() for row in logits[:kept]]
                cache.roll_back(each, len(logits) - kept)
    cache.free()
    for seat in texts:
        if bits[seat] != alone(model, texts[seat], written[seat]):
            yield seat


@pytest.mark.parametrize("quantisation", ["Q4_0", "Q8_0", "Q4_K"])
def test_no_history_of_a_shared_cache_changes_a_bit(files, quantisation):
    model = Model(files[quantisation], gpu_layers=0, repack=kernels.should_repack(quantisation, 0))
    assert list(mismatches(model, seed=len(quantisation) + ord(quantisation[1]))) == []


def test_that_depends_on_closing_the_gaps(model, monkeypatch):
    monkeypatch.setattr(Context, "move_down", lambda *arguments: None)
    assert next(mismatches(model, seed=1), None) is not None


def test_a_common_start_is_read_once_and_stored_once(model):
    cache = shared(model, cells=448)
    start = list(range(1000, 1300))
    assert [read(cache, seat, [*start, 10 + seat]) for seat in range(SEATS)] == [0] + [300] * 5
    assert cache.capacity < 2 * len(start)
    assert cache.begin(CacheClaim(0, list(range(2000, 2300)), 8)) is None
    cache.free()


def test_a_split_cache_gives_the_same_bits_warm_or_cold_and_alone_or_in_company(model):
    text = list(range(1000, 1330))

    def logits(earlier, company):
        cache = SplitCache(model, 3, 600)
        cached = [read(cache, sequence, tokens) for sequence, tokens in [*earlier, (1, text)]][-1]
        bits = cache.step(company | {1: [7]})[1][0].tobytes()
        cache.free()
        return cached, bits

    cold = logits([], {})
    warm = logits([(1, [*text[:77], 5]), (0, [*text[:301], 5, 5])], {0: [9]})
    assert (cold[0], warm[0]) == (0, 256) and cold[1] == warm[1]


def replies(model, cache):
    scheduler = Scheduler(model, "model", cache)
    texts = {}
    options = Options.resolve(
        ModelSpec(model="smollm2-135m", max_tokens=40), resolve("smollm2-135m"), Traits()
    )
    for seat in range(SEATS):
        messages = (Message(role="user", content=f"Guess a price near {seat}0. " * 4),)
        request = Request(
            messages=messages,
            seed=seat,
            shape=ReplyShape(text_key="justification", number_keys=("p",)),
        )
        prompt, reply = ChatFormat(model).begin(request, options, lambda update: None)
        scheduler.add(
            Job(
                seat,
                seat,
                prompt,
                options.max_tokens,
                reply,
                lambda _: None,
                lambda done, at=seat: texts.update({at: done}),
            )
        )
    while scheduler.busy:
        scheduler.work()
    cache.free()
    return {seat: done.text for seat, done in texts.items()}


def test_drafts_save_steps_and_change_no_reply_nor_does_a_cache_too_small_for_all(
    model, monkeypatch
):
    # Steps are counted for each seat. The longest reply alone sets the number of batches, and
    # whether its drafts are right depends on how this CPU rounds.
    seat_steps = []
    step = SharedCache.step

    def counted_step(cache, batch):
        seat_steps.extend(batch)
        return step(cache, batch)

    monkeypatch.setattr(SharedCache, "step", counted_step)
    drafted = replies(model, shared(model))
    steps_with_drafts = len(seat_steps)
    seat_steps.clear()
    monkeypatch.setattr(Drafter, "learn", lambda *arguments: None)
    assert replies(model, shared(model)) == drafted
    assert steps_with_drafts < len(seat_steps)
    assert replies(model, shared(model, cells=64)) == drafted


@pytest.mark.parametrize("overflow", [np.nan, np.inf])
def test_logits_that_overflowed_give_no_reply(model, overflow):
    options = Options.resolve(ModelSpec(model="smollm2-135m"), resolve("smollm2-135m"), Traits())
    request = Request(messages=(Message(role="user", content="Guess a price."),), seed=1)
    _, reply = ChatFormat(model).begin(request, options, lambda update: None)
    reply.advance(np.array([1, overflow, 2], dtype=np.float32))
    completion = reply.completion("model", 0, 0)
    assert (completion.finish, completion.text) == ("broken", "")
    assert "overflowed" in completion.notes[-1]


def test_a_step_takes_drafts_only_where_they_are_likely_to_pay():
    drafter = Drafter()
    phrase = list(range(20))
    assert drafter.plan({0: phrase[:10]}, (1, 4, 8)) == {0: [9]}
    for _ in range(9):
        drafter.learn(phrase, 20)
    assert drafter.plan({0: phrase[:10], 1: [50] * 10}, (2, 4)) == {0: [9, 10, 11], 1: [50]}
    assert drafter.plan({0: phrase[:10]}, ()) == {0: [9]}
