"""Market files, presets, seat lists and flags."""

import pytest

from market.errors import InputError
from market.seats.loader import as_written
from market.settings.plan import build_plan, load_plan, preset_names


@pytest.mark.parametrize(
    ("seats", "lineup"),
    [
        ("qwen3-14b", "6 x qwen3-14b"),
        ("1xrule:naive", "rule:naive"),
        ("5 X Qwen3-14B, Rule:Weak_Trend,", "5 x qwen3-14b + rule:weak-trend"),
        ("2xgguf:/models/My Model.gguf", "2 x My Model"),
    ],
)
def test_seat_lists(seats, lineup):
    assert build_plan({"seats": seats}).settings.lineup == lineup


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_market_file_as_people_save_it(tmp_path, encoding):
    text = """Seed = 7
        layout = "Compact"
        memory = 4
        [[seats]]
        model = "gguf:my models/a.gguf"
        count = 2
        Max-Tokens = 99
        [[seats]]
        model = "rule:naive"
        memory = 1
        instruction = "café"
    """
    (tmp_path / "my market.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    settings = load_plan(tmp_path / "my market.toml", {"periods": 3, "seed": None}).settings
    assert (settings.seed, settings.layout, settings.periods) == (7, "compact", 3)
    assert [(seat["memory"], seat["max_tokens"]) for seat in map(as_written, settings.seats)] == [
        (4, 99),
        (4, 99),
        (1, None),
    ]
    assert settings.seat(1).model == f"gguf:{tmp_path}/my models/a.gguf"
    assert as_written(settings.seat(3))["instruction"] == "café"


def test_a_flag_beats_a_seats_own_setting():
    plan = build_plan({"seats": [{"model": "m", "memory": 1}]}, {"memory": "5"})
    assert plan.settings.seat(1).memory == 5


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"temprature": 1}, "Did you mean temperature"),
        ({"seats": "rule:trnd"}, "Did you mean rule:trend"),
        ({"seats": "trend"}, "rule:trend"),
        ({"seats": "999999999xrule:naive"}, "1 to 1,000 seats"),
        ({"seats": "0xrule:naive"}, "1 to 1,000 seats"),
        ({"seats": "-1xrule:naive"}, "whole number from 0"),
        ({"seats": [{"count": 2}]}, "model is missing"),
        ({"seats": [{"model": "m", "periods": 2}]}, "Move it to the top"),
        ({"periods": 10**6}, "periods.*1000"),
        ({"periods": True}, "true and false"),
        ({"interest": 0}, "interest"),
        ({"cap": float("nan")}, "cap"),
        ({"layout": "short"}, "'paper', 'compact', 'brief' or 'full'"),
        ({"seed": 1, "SEED": 2}, "twice"),
    ],
)
def test_bad_settings_are_named(table, message):
    with pytest.raises(InputError, match=message):
        build_plan({"seats": "rule:naive"} | table)


@pytest.mark.parametrize("name", preset_names())
def test_presets_load(name):
    assert load_plan(name).about
