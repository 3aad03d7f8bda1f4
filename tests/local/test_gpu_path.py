"""The batching that a GPU gets. A build without one runs the same steps on the CPU."""

import llama_cpp
import numpy as np

from backends.catalogue import resolve
from backends.local import fit
from backends.local.options import Options, Traits
from backends.local.worker.chat import ChatFormat
from backends.local.worker.native import Model
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.split_cache import SplitCache
from backends.model_spec import ModelSpec
from backends.protocol import Message, Request
from tests.support.caches import read


def on_the_gpu(path):
    llama_cpp.llama_backend_init()
    return Model(path, gpu_layers=99)


def test_a_long_neighbour_changes_no_bit_of_a_seat(smollm_file):
    cache = SplitCache(on_the_gpu(smollm_file), 2, 768)
    results = []
    for neighbour in (5, 700):
        read(cache, 0, list(range(100, 400)))
        read(cache, 1, list(range(900, 900 + neighbour)))
        results.append(
            [cache.step({0: [token], 1: [token]})[0][0].copy() for token in (200, 201, 202)]
        )
    cache.free()
    assert cache.anchored and np.array_equal(*results)


def test_a_request_gets_its_own_length_of_context_whatever_came_before(tiny_model):
    model = on_the_gpu(tiny_model)
    scheduler = Scheduler(model, "model", SplitCache(model, 2, 200))
    lengths = []
    request = Request(messages=(Message(role="user", content="Go on."),), seed=1)
    options = Options.resolve(
        ModelSpec(model="smollm2-135m", max_tokens=2), resolve("smollm2-135m"), Traits()
    )

    def note_length(completion):
        lengths.append(scheduler.cache.length)

    for prompts in ([20, 300], [20]):
        for seat, tokens in enumerate(prompts):
            _, reply = ChatFormat(model).begin(request, options, lambda update: None)
            scheduler.add(
                Job(seat, seat, [100] * tokens, 2, reply, lambda update: None, note_length)
            )
        while scheduler.busy:
            scheduler.work()
    scheduler.cache.free()
    assert lengths == [256, 512, 256]


def test_layers_go_to_the_gpu_as_far_as_it_has_room():
    sizes = fit.ModelSizes(weights=10_000_000_000, token=0)
    facts = fit.ModelFacts.model_construct(sizes=sizes, layers=39, gpu=None, can_share_cache=True)
    footprint = fit.Footprint(name="m", facts=facts, seats=(6,), sequences=6, context=1000)
    gpus = [
        fit.Gpu(name="g", free_bytes=int(size * 1e9), shares_ram=False) for size in (0.1, 5.4, 24)
    ]
    assert [fit.gpu_layers(footprint, gpu) for gpu in (None, *gpus)] == [0, 0, 20, 40]
