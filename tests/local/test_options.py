"""The values in force for a local seat: whose they are, and which could not be honoured."""

import pytest

from backends.catalogue import Entry, resolve
from backends.local.options import Options, Traits
from backends.local.worker.chat import ChatFormat
from backends.local.worker.native import Model
from backends.model_spec import ModelSpec
from tests.support.tiny_family import tiny_gguf

THINKER = Traits(can_think=True)


def options(traits, entry=None, **spec):
    entry = Entry(name="m", source="gguf:m.gguf", **entry or {})
    return Options.resolve(ModelSpec(model="m", **spec), entry, traits)


def traits_with(tmp_path, **sampling):
    return ChatFormat(Model(tiny_gguf(tmp_path / "m.gguf", "phi", sampling))).traits


def test_each_cut_is_the_seats_or_else_the_catalogues_or_else_the_files(tmp_path):
    traits = traits_with(tmp_path, top_k=20, top_p=0.95, min_p=0.05)
    own = options(traits)
    assert (own.top_k, own.top_p, own.min_p) == (20, 0.95, 0.05)
    assert own.from_file == "top_p 0.95, top_k 20, min_p 0.05"
    mixed = options(traits, {"top_p": 1.0, "top_k": 5}, top_k=0)
    assert (mixed.top_k, mixed.top_p, mixed.min_p, mixed.from_file) == (0, 1, 0.05, "min_p 0.05")


def test_what_the_file_suggests_in_vain_is_listed(tmp_path):
    traits = traits_with(tmp_path, temp=0.6, penalty_repeat=1.05, mirostat=0, xtc_probability=0.0)
    assert (options(traits).temperature, options(traits).unused_from_file) == (
        1,
        "temp 0.6, penalty_repeat 1.05",
    )
    assert options(traits, temperature=0.6).unused_from_file == "penalty_repeat 1.05"


@pytest.mark.parametrize(
    ("key", "value", "unused"),
    [
        ("top_k", -1, ""),
        ("top_k", 2.5, "top_k 2.5"),
        ("top_k", "many", "top_k many"),
        ("top_p", 0.0, "top_p 0"),
        ("top_p", float("nan"), "top_p nan"),
        ("min_p", 7.0, "min_p 7"),
    ],
)
def test_a_value_that_no_seat_could_set_cuts_nothing(tmp_path, key, value, unused):
    own = options(traits_with(tmp_path, **{key: value}))
    assert (own.top_k, own.top_p, own.min_p, own.unused_from_file) == (0, 1, 0, unused)


@pytest.mark.parametrize(
    ("traits", "spec", "dropped"),
    [
        (Traits(), {}, ()),
        (Traits(), {"reasoning": "low", "thinking_budget": 9}, ("reasoning", "thinking_budget")),
        (Traits(), {"json_schema": True}, ("json_schema",)),
        (THINKER, {"reasoning": "high"}, ()),
        (THINKER, {"reasoning": "off", "thinking_budget": 9}, ("thinking_budget",)),
        (THINKER, {"max_tokens": 600}, ()),
        (THINKER, {"reasoning": "high", "max_tokens": 600}, ("reasoning=high (sent 300 tokens)",)),
        (THINKER, {"thinking_budget": 500, "max_tokens": 600}, ("thinking_budget=500 (sent 300)",)),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_listed_and_a_default_is_not(traits, spec, dropped):
    own = options(traits, **spec)
    assert tuple(map(str, own.unhonoured)) == dropped
    assert Options.model_validate(own.model_dump()) == own


def test_limits_leave_room_to_answer_after_thinking():
    limits = [options(THINKER), options(THINKER, max_tokens=600)]
    assert [(each.thinking_budget, each.max_tokens) for each in limits] == [
        (4096, 5120),
        (300, 600),
    ]


def test_a_model_that_plays_as_in_the_first_release_is_recorded_as_it_was():
    own = Options.resolve(ModelSpec(model="m"), resolve("smollm2-135m"), Traits())
    assert own.model_dump() == {
        "temperature": 1,
        "top_p": 0.9,
        "top_k": 0,
        "min_p": 0.1,
        "thinking_budget": 0,
        "max_tokens": 384,
        "grammar": True,
        "justification_limit": 300,
    }
