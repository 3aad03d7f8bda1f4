"""Sweeps of line-ups, of one seat's setting and of the economy."""

import re

import pytest

from market.errors import InputError
from market.study.design import Amendments, build_study, load_study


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


TRIANGLE = """
seats = "{k}xrule:trend,{j}xrule:naive,{3-k-j}xrule:fundamental"
[sweep]
k = [0, 1, 2, 3]
j = [0, 1, 2, 3]
"""


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("k + j <= 3", lambda k, j: k + j <= 3),
        (" K+j ≤ 3 ", lambda k, j: k + j <= 3),
        ("1 <= k < 3 and j = 1", lambda k, j: 1 <= k < 3 and j == 1),
        ("k == 0 or j == 0 and 2*k != 4", lambda k, j: k == 0 or (j == 0 and k != 2)),
        ("-k - j > -2.5", lambda k, j: k + j < 2.5),
    ],
)
def test_where_keeps_the_combinations_that_meet_it(cells, where, holds):
    expected = [f"study, k={k}, j={j}" for k in range(4) for j in range(4) if holds(k, j)]
    assert list(cells(f'{TRIANGLE}where = "{where}"')) == expected


def test_the_remedy_for_a_triangular_sweep_works(cells):
    with pytest.raises(InputError, match=r"at k=1, j=3, \{3-k-j\} is -1") as refusal:
        cells(TRIANGLE)
    assert len(cells(TRIANGLE + re.search('where = ".*"', str(refusal.value))[0])) == 10


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ('"k + i <= 3"', "'i', which is not swept"),
        ('"k + j"', "cannot be read"),
        ('""', "cannot be read"),
        ('"k <= 3 and"', "cannot be read"),
        ('"k -- j <= 3"', "cannot be read"),
        ('"k <= 1 0"', "cannot be read"),
        ('"(k + j) <= 3"', "without brackets"),
        ("\"len('a') == 1\"", "cannot be read"),
        ("\"k < 'a'\"", "two numbers"),
        ('"k > 9"', "No combination"),
        ("[1, 2]", "one text"),
        (f'"{"k + " * 100}k < 3"', "300 characters"),
    ],
)
def test_a_condition_that_cannot_work_says_why(cells, where, message):
    with pytest.raises(InputError, match=message):
        cells(f"{TRIANGLE}where = {where}")


def test_a_condition_takes_decimals_texts_and_settings_from_the_command_line(tmp_path):
    sweep = {"gain": [0.5, 1.5], "economy": ["asset", "negative"]}
    where = "gain < 1 or economy != 'negative'"
    table = {"seats": "rule:trend", "sweep": sweep | {"where": where}}
    assert len(build_study(table, tmp_path / "s", Amendments()).cells) == 3
    [cell] = build_study(table, tmp_path / "s", Amendments({"gain": 2})).cells
    assert cell.swept == {"economy": "asset"}


def test_a_condition_changes_no_runs_identity(tmp_path):
    def identities(**where):
        table = {"seats": "{k}xrule:trend", "sweep": {"k": [1, 2], **where}}
        study = build_study(table, tmp_path / "s", Amendments())
        return [(cell.run_id(0), cell.labels(0), cell.plan) for cell in study.cells]

    assert identities(where="k > 1") == identities()[1:]


@pytest.mark.parametrize("where", ["economy != 'negtive'", "'Asset' == economy", "economy != 1"])
def test_a_condition_on_a_value_that_is_not_swept_is_refused(cells, where):
    sweep = f'economy = ["asset", "negative"]\nwhere = "{where}"'
    with pytest.raises(InputError, match="none of its swept values"):
        cells(f'seats = "rule:trend"\n[sweep]\n{sweep}')


def test_a_variable_may_still_be_called_where(cells):
    assert len(cells('seats = "{where}xrule:trend"\n[sweep]\nwhere = [1, 2]')) == 2
    with pytest.raises(InputError, match=r"Move it under \[sweep\]"):
        cells(f'where = "k < 2"\n{TRIANGLE}')
