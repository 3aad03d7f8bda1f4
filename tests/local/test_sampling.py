"""Our sampler against llama.cpp's own."""

import ctypes
import itertools
from collections import Counter

import llama_cpp
import numpy as np
import pytest

from backends.local.options import Options
from backends.local.worker.sampling import CANDIDATE, Sampler, distribution


def options(temperature=1, top_k=0, top_p=1, min_p=0):
    return Options.model_construct(temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p)


def by_llama_cpp(logits, own):
    candidates = np.zeros(len(logits), CANDIDATE)
    candidates["id"] = np.arange(len(logits))
    candidates["logit"] = logits
    data = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
    array = llama_cpp.llama_token_data_array(data=data, size=len(logits), selected=-1, sorted=False)
    for stage in (
        llama_cpp.llama_sampler_init_temp(own.temperature),
        llama_cpp.llama_sampler_init_top_k(own.top_k),
        llama_cpp.llama_sampler_init_top_p(own.top_p, 1),
        llama_cpp.llama_sampler_init_min_p(own.min_p, 1),
        llama_cpp.llama_sampler_init_dist(1),
    ):
        llama_cpp.llama_sampler_apply(stage, ctypes.byref(array))
        llama_cpp.llama_sampler_free(stage)
    return np.bincount(candidates["id"][: array.size], candidates["p"][: array.size], len(logits))


@pytest.mark.parametrize("spread", [1, 4])
def test_every_token_has_the_chance_that_llama_cpp_gives_it(spread):
    generator = np.random.default_rng(1)
    for values in itertools.product((0, 0.3, 1, 2), (0, 1, 20, 5000), (0.5, 0.95, 1), (0, 0.1, 1)):
        logits = generator.normal(0, spread, 500).astype(np.float32)
        logits[::7] = -np.inf
        tokens, weights = distribution(logits, options(*values))
        ours = np.bincount(tokens, weights / weights.sum(), len(logits))
        assert ours == pytest.approx(by_llama_cpp(logits, options(*values)), abs=1e-5), values


def test_draws_follow_those_chances():
    sampler = Sampler(None, options(), seed=1)
    logits = np.log([0.6, 0.3, 0.1, 1e-60]).astype(np.float32)
    drawn = Counter(sampler.draw(logits) for _ in range(4000))
    assert {token: count / 4000 for token, count in drawn.items()} == pytest.approx(
        {0: 0.6, 1: 0.3, 2: 0.1}, abs=0.03
    )
