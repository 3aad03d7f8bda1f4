"""The batching that a GPU gets. A build without one runs the same steps on the CPU."""

import llama_cpp
import numpy as np
import pytest

from backends.catalogue import resolve
from backends.local.options import Options
from backends.local.worker.native import Model
from backends.local.worker.reply import Reply
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.sequences import Sequences
from backends.protocol import ModelSpec, Request


@pytest.fixture(scope="module")
def model(smollm_file):
    llama_cpp.llama_backend_init()
    return Model(smollm_file, gpu_layers=99)


def read(sequences, sequence, prompt):
    sequences.begin(sequence, prompt)
    while sequences.read(sequence, prompt) is None:
        pass


def test_a_long_neighbour_changes_no_bit_of_a_seat(model):
    sequences, results = Sequences(model, 2, 768), []
    for neighbour in (5, 700):
        read(sequences, 0, list(range(100, 400)))
        read(sequences, 1, list(range(900, 900 + neighbour)))
        results.append([sequences.step({0: token, 1: token})[0].copy() for token in (200, 201, 202)])
    sequences.free()
    assert sequences.anchored and np.array_equal(*results)


def test_a_request_gets_its_own_length_of_context_whatever_came_before(model):
    scheduler, lengths = Scheduler(model, "model", 2, 200), []
    options = Options.resolve(ModelSpec(model="smollm2-135m", max_tokens=2), resolve("smollm2-135m"), can_think=False)

    def note_length(completion):
        lengths.append(scheduler.sequences.length)

    for prompts in ([20, 300], [20]):
        for seat, tokens in enumerate(prompts):
            reply = Reply(model, options, Request(messages=(), seed=1), False, lambda update: None)
            scheduler.add(Job(seat, seat, [100] * tokens, 2, reply, lambda update: None, note_length))
        while scheduler.busy:
            scheduler.work()
    scheduler.sequences.free()
    assert lengths == [256, 512, 256]
    assert scheduler.serves(2, 200) and not scheduler.serves(2, 100)
