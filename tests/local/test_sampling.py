"""Our sampler and our reading of the grammar, against llama.cpp's own."""

import ctypes
import itertools
import random
from collections import Counter

import llama_cpp
import numpy as np
import pytest

from backends.local.options import Options
from backends.local.worker.grammar import CANDIDATE_DTYPE, Grammar
from backends.local.worker.native import Model
from backends.local.worker.sampling import Sampler, choose
from backends.local.worker.vocabulary import Vocabulary
from backends.protocol import ExtraText, ReplyShape
from tests.support.llama_sources import vocabulary_file

SHAPE = ReplyShape(text_key="justification", number_keys=("prediction_1",), flag_keys=("label",))


def options(temperature=1, top_k=0, top_p=1, min_p=0):
    return Options.model_construct(temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p)


def by_llama_cpp(logits, own):
    candidates = np.zeros(len(logits), CANDIDATE_DTYPE)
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
def test_every_token_has_the_chance_that_llama_cpp_gives_it_in_a_fixed_order(spread):
    """A point just inside either end of a token's stretch must choose that token."""
    generator = np.random.default_rng(1)
    for values in itertools.product((0, 0.3, 1, 2), (0, 1, 20, 5000), (0.5, 0.95, 1), (0, 0.1, 1)):
        own = options(*values)
        logits = generator.normal(0, spread, 1500).astype(np.float32)
        logits[::7] = -np.inf
        chances = by_llama_cpp(logits, own)
        order = np.argsort(-chances) if own.top_p < 1 else np.arange(len(chances))
        ends = dict(zip(order, chances[order].cumsum(), strict=True))
        likely = np.flatnonzero(chances > 1e-4)
        for token in generator.permutation(likely)[:10]:
            for point in (ends[token] - chances[token] + 2e-5, ends[token] - 2e-5):
                assert choose(logits, own, point) == token, values
        assert chances[choose(logits, own, 0)] and chances[choose(logits, own, 1 - 1e-16)], values


def test_tokens_of_equal_weight_are_in_order_of_number():
    logits = np.log([0.2, 0.01, 0.39, 0.2, 0.2]).astype(np.float32)
    chosen = [choose(logits, options(top_p=0.9), point) for point in (0.1, 0.5, 0.7, 0.9)]
    assert chosen == [2, 0, 3, 4]


def test_top_p_reaches_far_into_a_long_tail():
    logits = np.full(100_000, -11.5, np.float32)
    logits[0] = 0
    assert choose(logits, options(top_p=0.9), 0.99) > 70_000


def test_draws_follow_those_chances():
    sampler = Sampler(options(), seed=1)
    logits = np.log([0.6, 0.3, 0.1, 1e-60]).astype(np.float32)
    drawn = Counter(sampler.draw(logits) for _ in range(4000))
    assert {token: count / 4000 for token, count in drawn.items()} == pytest.approx(
        {0: 0.6, 1: 0.3, 2: 0.1}, abs=0.03
    )


@pytest.mark.parametrize("name", ["gpt-2", "phi-3"])
def test_judging_one_token_of_each_kind_finds_what_judging_all_does(name):
    model = Model(vocabulary_file(name))
    vocabulary = Vocabulary(model)
    every = np.arange(model.vocab_size)
    of_byte = {piece[0]: token for token, piece in enumerate(vocabulary.pieces) if len(piece) == 1}
    answer = '\n{ "justification":\n\t"a\\n\\u0aF1日bcdefg","prediction_1": -10.5, "label": true}'
    grammar = Grammar(vocabulary, SHAPE, text_limit=10)
    chance = random.Random(1)
    for token in [*(of_byte[byte] for byte in answer.encode()), model.eos]:
        allowed = grammar.judge(every)
        assert np.array_equal(grammar.allowed(), every[allowed])
        other = chance.randrange(model.vocab_size)
        assert grammar.allows(other) == allowed[other] and grammar.allows(token)
        grammar.accept(token)
    grammar.free()


@pytest.mark.parametrize(
    ("reply", "is_whole"),
    [
        ('{"j": "a", "p": 1, "message": "hi", "notes": ""}', True),
        ('{"tool": "calculator", "input": "1+2"}', True),
        ('{"j": "a", "p": 1, "message": "four", "notes": ""}', False),
        ('{"j": "a", "p": 1}', False),
        ('{"tool": "abacus", "input": "1+2"}', False),
        ('{"tool": "calculator", "input": "1+2", "p": 3}', False),
    ],
)
def test_the_grammar_allows_an_answer_with_its_bounded_texts_or_a_call(reply, is_whole):
    model = Model(vocabulary_file("phi-3"))
    vocabulary = Vocabulary(model)
    every = np.arange(model.vocab_size)
    of_byte = {piece[0]: token for token, piece in enumerate(vocabulary.pieces) if len(piece) == 1}
    extras = (ExtraText("message", 3), ExtraText("notes", 5))
    shape = ReplyShape(text_key="j", number_keys=("p",), extra_texts=extras, tools=("calculator",))
    grammar = Grammar(vocabulary, shape, text_limit=10)
    was_allowed = True
    for token in [*(of_byte[byte] for byte in reply.encode()), model.eos]:
        if is_whole:
            assert np.array_equal(grammar.allowed(), every[grammar.judge(every)])
        was_allowed = grammar.allows(token)
        if not was_allowed:
            break
        grammar.accept(token)
    grammar.free()
    assert was_allowed == is_whole
