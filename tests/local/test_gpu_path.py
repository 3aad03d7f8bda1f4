"""The batching that a GPU gets. A build without one runs the same steps on the CPU."""

import llama_cpp
import numpy as np
import pytest

from backends.catalogue import resolve
from backends.local.options import Options
from backends.local.worker.native import Model
from backends.local.worker.reply import Reply
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.split_cache import SplitCache
from backends.protocol import ModelSpec, Request
from tests.support.caches import read


@pytest.fixture(scope="module")
def model(smollm_file):
    llama_cpp.llama_backend_init()
    return Model(smollm_file, gpu_layers=99)


def test_a_long_neighbour_changes_no_bit_of_a_seat(model):
    cache = SplitCache(model, 2, 768)
    results = []
    for neighbour in (5, 700):
        read(cache, 0, list(range(100, 400)))
        read(cache, 1, list(range(900, 900 + neighbour)))
        results.append(
            [cache.step({0: [token], 1: [token]})[0][0].copy() for token in (200, 201, 202)]
        )
    cache.free()
    assert cache.anchored and np.array_equal(*results)


def test_a_request_gets_its_own_length_of_context_whatever_came_before(model):
    scheduler = Scheduler(model, "model", SplitCache(model, 2, 200))
    lengths = []
    options = Options.resolve(
        ModelSpec(model="smollm2-135m", max_tokens=2), resolve("smollm2-135m"), can_think=False
    )

    def note_length(completion):
        lengths.append(scheduler.cache.length)

    for prompts in ([20, 300], [20]):
        for seat, tokens in enumerate(prompts):
            reply = Reply(model, options, Request(messages=(), seed=1), False, lambda update: None)
            scheduler.add(
                Job(seat, seat, [100] * tokens, 2, reply, lambda update: None, note_length)
            )
        while scheduler.busy:
            scheduler.work()
    scheduler.cache.free()
    assert lengths == [256, 512, 256]
