"""Sweeps of line-ups, of one seat's setting and of the economy."""

import pytest

from market.errors import InputError
from market.study.design import load_study


@pytest.fixture
def cells(tmp_path):
    def load(text):
        path = tmp_path / "study.toml"
        path.write_text(text)
        return {cell.name: cell.plan.settings for cell in load_study(path).cells}

    return load


def test_a_variable_sweeps_a_line_up_down_to_none(cells):
    markets = cells('seats = "{k}xrule:trend,{6-k}xrule:fundamental"\n[sweep]\nk = [0, 2, 6]')
    assert {name: settings.lineup for name, settings in markets.items()} == {
        "study, k=0": "6 x rule:fundamental",
        "study, k=2": "2 x rule:trend + 4 x rule:fundamental",
        "study, k=6": "6 x rule:trend",
    }


@pytest.mark.parametrize("key", ['"2.gain"', "2.gain"])
def test_one_seats_setting_is_swept(cells, key):
    markets = cells(f'seats = "3xrule:trend"\n[sweep]\n{key} = [0.5, 1]')
    assert [seat.gain for seat in markets["study, 2.gain=0.5"].seats] == [2, 0.5, 2]


def test_an_event_takes_variables_and_other_braces_stay_text(cells):
    events = 'events = [{ period = "{2*t}", fundamental = "{f}", news = "A {cat}." }]'
    [settings] = cells(f'seats = "rule:naive"\n{events}\n[sweep]\nt = [4]\nf = [80.5]').values()
    assert settings.fundamentals[6:8] == [60, 80.5] and settings.events[0].news == "A {cat}."


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("k = [7]", "from 0"),
        ("k = [1.5]", "not a whole number"),
        ("j = [1]", "no setting 'j'"),
        ('k = [1]\n"9.gain" = [1]', "no seat 9"),
        ('k = [1]\n"all.memory" = [1]', "would change nothing"),
        ("noise = [1]", r"\{k\}.*\[sweep\]"),
    ],
)
def test_a_sweep_that_cannot_work_says_why(cells, sweep, message):
    with pytest.raises(InputError, match=message):
        cells(f'seats = "{{k}}xrule:trend,{{6-k}}xrule:naive"\n[sweep]\n{sweep}')
