"""Outside data that look like trading: what is read of them, and how a wrong guess is corrected."""

import pytest

from market.errors import InputError
from spirits_tui import api


def saved(tmp_path, text):
    path = tmp_path / "lab.csv"
    path.write_text(text)
    return path


def test_bids_and_asks_beside_a_volume_are_not_taken_for_forecasts(tmp_path):
    rows = "1,14,2,13,15\n2,21,1,20,22\n3,28,1,27,29\n"
    path = saved(tmp_path, "period,price,volume,best bid,best ask\n" + rows)
    with pytest.warns(match="only its prices are measured"):
        runs = api.load_runs(path, fundamental=14)
    assert runs.forecasts().forecast.isna().all()
    assert list(runs.table("runs").rd) == [0.5]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("period,price,volume,p1,p2\n1,14,2,13,15\n", {}),
        ("period,seat,price,volume,Schatting\n1,1,14,2,15\n", {"forecast": "Schatting"}),
    ],
)
def test_forecasts_beside_a_volume_are_refused_under_any_heading(tmp_path, text, columns):
    with pytest.raises(InputError, match="--prices-only"):
        api.load_runs(saved(tmp_path, text), fundamental=14, columns=columns)


@pytest.mark.parametrize("heading", ["Order type", "orders", "Sound volume"])
def test_a_refusal_names_the_column_that_looks_like_trade(tmp_path, heading):
    path = saved(tmp_path, f"period,seat,price,forecast,{heading}\n1,1,60,60,AB\n")
    with pytest.raises(InputError, match=f"rename {heading}\\."):
        api.load_runs(path)
