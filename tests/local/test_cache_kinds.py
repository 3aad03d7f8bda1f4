"""Every kind of cache against a new one, on small models with random weights."""

import random

import llama_cpp
import numpy as np
import pytest

from backends.local.fit import CacheStorage
from backends.local.worker import kernels
from backends.local.worker.cache import CacheClaim
from backends.local.worker.native import Context, Model
from backends.local.worker.pooled_cache import PooledCache
from backends.local.worker.shared_cache import SharedCache
from backends.local.worker.split_cache import SplitCache
from tests.support.caches import read, require_exact_kernels
from tests.support.gguf_files import ARCHITECTURES, random_model

pytestmark = pytest.mark.usefixtures("every_core")

TOKENS = range(10, 2000)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    llama_cpp.llama_backend_init()
    folder = tmp_path_factory.mktemp("random")
    files = {kind: random_model(folder / f"{kind}.gguf", kind) for kind in ARCHITECTURES}
    return lambda kind, **storage: Model(files[kind], 0, storage=CacheStorage(**storage))


def history(cache, seats, seed):
    """Seats read overlapping prompts and write, some at a time.

    Returns each reply's seat, prompt, tokens and logits, and how many tokens were found cached.
    """
    chance = random.Random(seed)
    trunk = chance.sample(TOKENS, 500)
    replies = []
    writing = {}
    cached = 0
    for _ in range(3 * seats + 10):
        seat = chance.randrange(seats)
        text = trunk[: chance.choice([70, 200, 450])] + chance.sample(TOKENS, chance.randrange(80))
        cached += read(cache, seat, text, steps=12)
        replies.append((seat, text, [], []))
        writing[seat] = replies[-1]
        for _ in range(chance.randrange(3)):
            writing = {each: reply for each, reply in writing.items() if len(reply[2]) < 8}
            rows = {each: [chance.choice(TOKENS)] for each in writing}
            for each, [logits] in cache.step(rows).items():
                writing[each][2].extend(rows[each])
                writing[each][3].append(logits.copy())
    cache.free()
    return [reply for reply in replies if reply[2]], cached


def worst_error(replies, new_cache, keeps_seat=True):
    errors = []
    for seat, text, tokens, logits in replies:
        cache = new_cache()
        sequence = seat if keeps_seat else 0
        read(cache, sequence, text)
        alone = [cache.step({sequence: [token]})[sequence][0].copy() for token in tokens]
        errors.append(np.abs(np.array(alone) - logits).max() / np.std(alone))
        cache.free()
    return max(errors)


@pytest.mark.parametrize(
    ("kind", "storage", "reuses"),
    [
        ("hybrid", {}, True),
        ("hybrid", {"cache_type": "q8_0"}, True),
        ("window", {}, True),
        ("window", {"window_cache": "small"}, False),
    ],
)
def test_no_history_of_a_split_cache_changes_a_bit(load, kind, storage, reuses):
    model = load(kind, **storage)
    replies, cached = history(SplitCache(model, 3, 600), 3, seed=1)
    assert worst_error(replies, lambda: SplitCache(model, 3, 600)) == 0
    assert (cached > 2000) == reuses


def test_that_depends_on_the_right_snapshot(load, monkeypatch):
    model = load("hybrid")
    snapshot = Context.snapshot

    def spoiled(context, sequence):
        return snapshot(context, sequence)[:-4096] + bytes(4096)

    monkeypatch.setattr(Context, "snapshot", spoiled)
    replies, _ = history(SplitCache(model, 3, 600), 3, seed=1)
    assert worst_error(replies, lambda: SplitCache(model, 3, 600)) > 0


def test_a_hybrid_carries_on_from_where_prompts_part(load):
    cache = SplitCache(load("hybrid"), 3, 900)
    start = list(range(100, 300))
    found = []
    for period in range(4):
        table = [
            list(range(500 * seat + 400, 500 * seat + 500 + 100 * period)) for seat in range(3)
        ]
        prompts = [[*start, *own, 7, 8, 9] for own in table]
        for seat, prompt in enumerate(prompts):
            cache.expect(CacheClaim(seat, prompt, 8))
        found.append([read(cache, seat, prompt) for seat, prompt in enumerate(prompts)])
        for writers in ([0, 1, 2], [1]):
            cache.step({seat: [5] for seat in writers})
    cache.free()
    assert found == [[0, 192, 192], [192] * 3, [256] * 3, [384] * 3]


@pytest.mark.parametrize("cache_type", ["f16", "q8_0"])
def test_a_seat_among_48_gets_the_bits_that_it_would_among_6(load, cache_type):
    model = load("dense", cache_type=cache_type)
    sizes = kernels.exact_step_sizes(model, [6], 48)
    require_exact_kernels(48 in sizes)
    replies, _ = history(SharedCache(model, 48, 4000, sizes), 48, seed=2)
    few = kernels.exact_step_sizes(model, [6], 6)
    assert worst_error(replies[::8], lambda: SharedCache(model, 6, 600, few), False) == 0


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_neighbours_change_only_the_rounding_of_a_cache_that_is_not_exact(load, kind):
    model = load(kind)
    dense = kind == "dense"
    cache = PooledCache(model, 6, 1200) if dense else SplitCache(model, 6, 600, exact=False)
    replies, cached = history(cache, 6, seed=3)
    assert cached and worst_error(replies, lambda: SplitCache(model, 1, 600), False) < 0.2
