"""Files as laboratories save them.

The samples are one small market, whose prices obey the price equation.
"""

import io
import json
import math
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from market.analysis.story.summary import summarise
from market.data.export import write_csv
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.errors import InputError
from market.games.forecasting.economy import PAPER_ECONOMY
from tests.analysis.support import CASES, json_output, serve_authors
from tests.support.command import spirits

PRICES = [52.38, 57.14, 60.95, 60.95]
FORECASTS = [[50, 54, 58, 60], [46, 50, 56, 62]]
MATRIX = np.column_stack([PRICES, *FORECASTS])
ZTREE = (CASES / "ztree-session.xls").read_text()


def load(path, content=None, **options):
    """Returns the runs in the file, written first if there is `content`, and all the warnings."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    warnings = []
    return list(load_states([path], ImportOptions(**options), warnings.append)), "\n".join(warnings)


def prices_and_forecasts(state):
    return state.prices, [
        [None if math.isnan(forecast) else forecast for forecast in seat.forecasts]
        for seat in state.seats.values()
    ]


def long_frame(**labels):
    rows = [(t + 1, seat + 1, FORECASTS[seat][t], PRICES[t]) for t in range(4) for seat in (0, 1)]
    return pd.DataFrame(rows, columns=["period", "subject", "forecast", "price"]).assign(**labels)


@pytest.mark.parametrize(
    ("name", "run"), [("otree-export.csv", "demo1/1"), ("ztree-session.xls", "250101_0900/1/1")]
)
def test_otree_and_ztree(name, run):
    [state], warnings = load(CASES / name)
    assert (state.id, prices_and_forecasts(state), state.finished, warnings) == (
        run,
        (PRICES, FORECASTS),
        True,
        "",
    )


def test_otrees_wide_export_with_two_groups_a_survey_and_unplayed_rounds(tmp_path):
    unused_fields = [f"player.x{number}" for number in range(20)]
    people = []
    for group, rounds_played in ((1, 4), (2, 3)):
        for seat in (1, 2):
            person = {
                "participant.code": f"p{group}{seat}",
                "session.code": "s1",
                "survey.1.player.age": 20 + seat,
            }
            for t in range(60):
                fields = dict.fromkeys(["player.forecast", "group.price", *unused_fields])
                fields["player.id_in_group"] = seat
                fields["group.id_in_subsession"] = group
                fields["subsession.round_number"] = t + 1
                if t < rounds_played:
                    fields["player.forecast"] = FORECASTS[seat - 1][t]
                    fields["group.price"] = PRICES[t]
                person |= {f"ltf.{t + 1}.{key}": value for key, value in fields.items()}
            people.append(person)
    (whole, cut), warnings = load(
        tmp_path / "all_apps_wide.csv", pd.DataFrame(people).to_csv(index=False)
    )
    assert (whole.id, prices_and_forecasts(whole), whole.finished) == (
        "s1/ltf/1",
        (PRICES, FORECASTS),
        True,
    )
    assert (cut.prices, cut.finished) == (PRICES[:3], False)
    assert "ends early" in warnings


def test_ztree_with_the_price_in_globals_a_quiz_and_practice(tmp_path):
    lines = ["s\t1\tsubjects\tPeriod\tSubject\tGroup\tAnswer", "s\t1\tsubjects\t1\t1\t1\t7"]
    for period in range(5):
        lines += [
            "s\t2\tglobals\tPeriod\tPrice\tRate\tDiv",
            f"s\t2\tglobals\t{period}\t{PRICES[period - 1]}\t0.1\t2",
        ]
        lines += ["s\t2\tcontracts\tPeriod\tPrice", f"s\t2\tcontracts\t{period}\t999"]
        lines += ["s\t2\tsubjects\tPeriod\tSubject\tGroup\tForecast"]
        lines += [
            f"s\t2\tsubjects\t{period}\t{seat + 1}\t1\t{FORECASTS[seat][period - 1]}"
            for seat in (0, 1)
        ]
    [state], warnings = load(tmp_path / "s.xls", "\r\n".join(lines))
    assert (prices_and_forecasts(state), state.settings.base_economy.fundamental) == (
        (PRICES, FORECASTS),
        20,
    )
    assert "practice" in warnings and "fundamental of 20" in warnings


def test_ztree_saved_again_by_a_spreadsheet(tmp_path):
    pd.read_csv(io.StringIO(ZTREE), sep="\t", header=None).to_excel(
        tmp_path / "z.xlsx", header=False, index=False
    )
    [from_workbook], _ = load(tmp_path / "z.xlsx")
    [from_text], _ = load(tmp_path / "z.csv", ZTREE.replace("\t", ";").replace(".", ","))
    assert (
        prices_and_forecasts(from_workbook)
        == prices_and_forecasts(from_text)
        == (PRICES, FORECASTS)
    )


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    frame = long_frame(treatment=2, session=7).astype({"price": "float32", "forecast": "float32"})
    frame.loc[2, "forecast"] = np.nan
    labels = {"treatment": {1: "small", 2: "large"}}
    frame.to_stata(tmp_path / "lab.dta", write_index=False, version=version, value_labels=labels)
    [state], _ = load(tmp_path / "lab.dta")
    assert (state.group, state.id, prices_and_forecasts(state)) == (
        "large",
        "7",
        (PRICES, [[50, None, 58, 60], FORECASTS[1]]),
    )


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"group1": MATRIX, "group2": MATRIX, "n": 2, "note": "hello"}, ["group1", "group2"]),
        ({"data": {"a": MATRIX}}, ["data.a"]),
        ({"data": np.stack([MATRIX, MATRIX], axis=2)}, ["data(:,:,1)", "data(:,:,2)"]),
        ({"cells": np.array([MATRIX, "label"], object)}, ["cells{1}"]),
        ({"counted": np.column_stack([[1, 2, 3, 4], MATRIX])}, ["counted"]),
        ({"forecasts": MATRIX[:, 1:], "price": MATRIX[:, 0]}, ["lab"]),
    ],
)
def test_matlab(tmp_path, variables, names):
    savemat(tmp_path / "lab.mat", variables)
    states, warnings = load(tmp_path / "lab.mat")
    assert [(state.id, prices_and_forecasts(state)) for state in states] == [
        (name, (PRICES, FORECASTS)) for name in names
    ]
    assert "price equation" not in warnings


def test_a_matrix_in_another_order_is_noticed_and_can_be_described(tmp_path):
    savemat(tmp_path / "lab.mat", {"group1": MATRIX[:, [1, 2, 0]]})
    assert "break the price equation" in load(tmp_path / "lab.mat")[1]
    [state], _ = load(tmp_path / "lab.mat", columns={"price": "3"})
    assert prices_and_forecasts(state) == (PRICES, FORECASTS)


def test_a_missed_forecast_stays_missing_in_every_measure(tmp_path):
    path = CASES / "missed-forecast.csv"
    errors = [50 - 52.38, 54 - 57.14, 58 - 60.95, 60 - 60.95, 46 - 52.38, 50 - 57.14, 62 - 60.95]
    printed = spirits("analyse", path, "--json")
    [run] = json.loads(printed.stdout)["runs"]
    assert (run["missed"], run["capped"], run["finished"]) == (1, None, True)
    assert run["earnings"] == pytest.approx(
        np.mean([PAPER_ECONOMY.payoff(error) for error in errors])
    )
    assert run["dispersion_error"] == pytest.approx((4 + 4 + 0 + 1) / 4)
    assert printed.stderr.count("Warning") == 1 and "1 forecast missed" in printed.stderr
    assert [row["forecasts"] for row in json_output("analyse", path, "--table", "seats")] == [4, 3]
    exported = spirits("export", path).stdout
    [reloaded], _ = load(tmp_path / "export.csv", exported)
    assert (
        prices_and_forecasts(reloaded)[1][1] == [46, 50, None, 62, 60] and not reloaded.marks_known
    )
    assert "nan" not in exported + summarise(reloaded)
    spirits("report", path, "--out", tmp_path / "report.html")
    assert "1 missed forecast" in (tmp_path / "report.html").read_text()


def test_a_missing_row_and_a_code_are_missed_forecasts(tmp_path):
    text = long_frame().drop(3).to_csv(index=False).replace(",58,", ",-99.0,")
    with pytest.raises(InputError, match="--missing"):
        load(tmp_path / "lab.csv", text)
    [state], _ = load(tmp_path / "lab.csv", missing=["-99"])
    assert prices_and_forecasts(state) == (PRICES, [[50, 54, None, 60], [46, None, 56, 62]])


@pytest.mark.parametrize("filler", [np.nan, 0])
def test_a_session_that_ended_early_is_unfinished(tmp_path, filler):
    early = MATRIX.copy()
    early[1:] = filler
    savemat(tmp_path / "lab.mat", {"early": early, "whole": MATRIX})
    (cut, whole), _ = load(tmp_path / "lab.mat")
    assert (prices_and_forecasts(cut), cut.finished, whole.finished) == (
        ([52.38], [[50], [46]]),
        False,
        True,
    )


def test_forecasts_of_the_next_period(tmp_path):
    text = "period,price,1,2\n1,52.38,54,50\n2,57.14,58,56\n3,60.95,60,62\n4,60.95,62,60\n"
    assert "--forecasts-for next" in load(tmp_path / "lab.csv", text)[1]
    [state], warnings = load(tmp_path / "lab.csv", forecasts_for="next")
    assert (prices_and_forecasts(state), warnings) == (
        (PRICES, [[None, 54, 58, 60, 62], [None, 50, 56, 62, 60]]),
        "",
    )


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "total-row.csv").read_text(),
        "period,price\n1,52.38\n2,57.14\n3,60.95\n4,60.95\nSumme,231.42\n",
        "when,price\nmon,52.38\ntue,57.14\nwed,60.95\nthu,60.95\nAverage,57.86\n",
        "run,period,price\naverage,1,52.38\naverage,2,57.14\naverage,3,60.95\naverage,4,60.95\n"
        "Grand Total,4,231.42\n",
        long_frame().to_csv(index=False) + "1,mean,48,52.38\n2,mean,52,57.14\n",
    ],
)
def test_totals_are_left_out_and_named(tmp_path, text):
    [state], warnings = load(tmp_path / "lab.csv", text)
    assert state.prices == PRICES and len(state.seats) in (0, 2)
    assert "left out as a total" in warnings


@pytest.mark.parametrize(
    ("column", "spelling"),
    [
        ("subject", "ANNA"),
        ("subject", "Anna."),
        ("subject", "Ａｎｎａ"),
        ("treatment", "Low\xa0pay"),
        ("session", "M1"),
    ],
)
def test_a_name_that_is_spelt_two_ways_is_one(tmp_path, column, spelling):
    frame = long_frame(subject=["Anna", "Bo"] * 4, treatment="Low pay", session="m1")
    frame.loc[0, column] = spelling
    [state], warnings = load(tmp_path / "lab.csv", frame.to_csv(index=False))
    assert (state.group, state.id, prices_and_forecasts(state)) == (
        "Low pay",
        "m1",
        (PRICES, FORECASTS),
    )
    assert "is taken for" in warnings


def test_names_that_share_a_period_stay_apart_however_alike(tmp_path):
    frame = pd.concat([long_frame(subject=["a", "A"] * 4, run=run) for run in ("1.1", "1.10")])
    states, warnings = load(tmp_path / "lab.csv", frame.to_csv(index=False))
    assert ([len(state.seats) for state in states], warnings) == ([2, 2], "")


def test_otrees_runs_keep_their_names_when_the_file_is_saved_again(tmp_path):
    frame = pd.read_csv(CASES / "otree-export.csv").astype({"group.id_in_subsession": float})
    [state], _ = load(tmp_path / "lab.csv", frame.rename(columns=str.upper).to_csv(index=False))
    assert state.id == "demo1/1"


def test_an_accent_saved_two_ways_is_one_name(tmp_path):
    frame = long_frame(group=["Zürich", unicodedata.normalize("NFD", "Zürich")] * 4)
    frame.to_parquet(tmp_path / "lab.parquet")
    for [state], _ in (
        load(tmp_path / "lab.parquet"),
        load(tmp_path / "lab.csv", frame.to_csv(index=False)),
    ):
        assert (state.group, prices_and_forecasts(state)) == ("Zürich", (PRICES, FORECASTS))


@pytest.mark.parametrize(
    ("text", "prices"),
    [
        ((CASES / "prices-with-extras.csv").read_text(), [55, 54, 58, 61]),
        ((CASES / "seats-without-forecasts.csv").read_text(), PRICES),
        ("period,price,turnover\n1,55,3\n2,54,-1\n", [55, 54]),
    ],
)
def test_other_columns_are_not_made_into_forecasts(tmp_path, text, prices):
    assert prices_and_forecasts(load(tmp_path / "lab.csv", text)[0][0]) == (prices, [])
    [state], warnings = load(tmp_path / "lab.csv", prices_only=True, fundamental=60)
    assert (prices_and_forecasts(state), warnings) == ((prices, []), "")


def test_a_files_own_fundamental_is_used_and_survives_an_export(tmp_path):
    printed = spirits("analyse", CASES / "own-fundamental.csv", "--json")
    assert (
        json.loads(printed.stdout)["runs"][0]["rd"] == pytest.approx(1 / 14)
        and "fundamental of 14" in printed.stderr
    )
    spirits("export", CASES / "own-fundamental.csv", "--out", tmp_path / "export.csv")
    assert json_output("analyse", tmp_path / "export.csv")["runs"][0]["rd"] == pytest.approx(1 / 14)


@pytest.mark.parametrize(
    ("columns", "options", "interest", "fundamental"),
    [
        ({"Fundamental value": 14}, {}, 0.05, 14),
        ({"fundamental": 20, "dividend": 2}, {}, 0.1, 20),
        ({"fundamental": 20, "dividend": [1, 3] * 4}, {}, 0.05, 20),
        ({"interest": "10%", "dividend": 2}, {}, 0.1, 20),
        ({"rate": 250}, {}, 0.05, 60),
        ({"fundamental": 14}, {"interest": 0.1}, 0.1, 14),
        ({"fundamental": 14}, {"interest": 0.1, "dividend": 1}, 0.1, 10),
        ({"fundamental": range(8)}, {"fundamental": 30}, 0.05, 30),
        ({}, {"dividend": 0.7}, 0.05, 14),
        ({}, {"dividend": 1, "fundamental": 10}, 0.1, 10),
    ],
)
def test_the_economy(tmp_path, columns, options, interest, fundamental):
    [state], _ = load(tmp_path / "lab.csv", long_frame(**columns).to_csv(index=False), **options)
    assert (state.settings.interest, state.settings.base_economy.fundamental) == (
        interest,
        fundamental,
    )


@pytest.mark.parametrize(
    ("columns", "remedy"), [({"fv": range(8)}, "--fundamental"), ({"interest": 5}, "--interest")]
)
def test_an_economy_in_doubt_stops(tmp_path, columns, remedy):
    with pytest.raises(InputError, match=remedy):
        load(tmp_path / "lab.csv", long_frame(**columns).to_csv(index=False))


def market_frame(fundamental, periods=12, economy="asset", noise=0.0):
    """Three seats whose forecasts set the prices. A row holds the forecast of its period."""
    rng = np.random.default_rng(1)
    forecasts = (fundamental * rng.uniform(0.9, 1.1, (periods + 1, 3))).round(2)
    slope = {"asset": 1 / 1.05, "positive": 20 / 21, "negative": -20 / 21}[economy]
    lead = 1 if economy == "asset" else 0
    means = forecasts.mean(axis=1)[lead : lead + periods]
    prices = fundamental + slope * (means - fundamental) + rng.normal(0, noise, periods)
    columns = {f"p{seat + 1}": forecasts[:periods, seat] for seat in range(3)}
    return pd.DataFrame({"period": range(1, periods + 1), "price": prices.round(2)} | columns)


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        (market_frame(60), {}, 60),
        (market_frame(60).assign(p3=lambda frame: frame.p3.where(frame.period != 5)), {}, 60),
        (market_frame(60), {"prices_only": True}, None),
        (market_frame(60, periods=1), {}, None),
        (market_frame(14), {}, None),
        (market_frame(59), {}, None),
        (market_frame(14), {"fundamental": 14}, 14),
        (market_frame(14), {"dividend": 0.7}, 14),
        (market_frame(14), {"interest": 0.1}, None),
        (market_frame(14).assign(dividend=1.4), {}, None),
        (market_frame(14).assign(dividend=1.4), {"interest": 0.1}, 14),
        (market_frame(14).assign(fundamental=np.nan), {}, None),
        (market_frame(14).assign(p3=np.nan), {}, None),
        (market_frame(14), {"price_noise": 1}, None),
        (market_frame(60, 50, "negative", 0.5), {"economy": "negative"}, 60),
        (market_frame(58, 50, "negative", 0.5), {"economy": "negative"}, None),
        (market_frame(60, 50, "positive", 0.5), {"economy": "positive"}, 60),
        (market_frame(60, 6, "positive", 0.5), {"economy": "positive"}, None),
        (market_frame(52, 50, "positive", 0.5), {"economy": "positive"}, None),
    ],
)
def test_the_fundamental_is_known_only_if_it_is_stated_or_the_forecasts_confirm_it(
    tmp_path, frame, options, expected
):
    [state], warnings = load(tmp_path / "lab.csv", frame.to_csv(index=False), **options)
    assert (state.settings.fundamentals[0] if state.fundamental_known else None) == expected
    assert ("Give it with --fundamental" in warnings) == (expected is None)
    exported = io.StringIO()
    write_csv([state], exported)
    [reloaded], _ = load(tmp_path / "export.csv", exported.getvalue())
    assert reloaded.fundamental_known == state.fundamental_known


def test_nothing_is_forked_or_fitted_without_the_fundamental(tmp_path):
    market_frame(14).to_csv(tmp_path / "lab.csv", index=False)
    fit = ("fit", tmp_path / "lab.csv", "--out", tmp_path / "lab.json")
    assert re.search(
        r"not known in run lab\. Give it with --fundamental", spirits(*fit, status=2).stderr
    )
    spirits(*fit, "--fundamental", 14)
    assert json.loads((tmp_path / "lab.json").read_text())["runs"][0]["fundamental"] == 14

    study = tmp_path / "study.toml"
    groups = 'repeats = 1\n[groups]\nanchored = { seat = { all = "rule:fundamental" } }'
    for period in (1, 6):
        study.write_text(f'fork = {{ run = "lab.csv", at = [{period}] }}\n{groups}')
        assert re.search(
            "fundamental is not known",
            spirits("study", study, "--out", tmp_path / "forks", status=2).stderr,
        )
    study.write_text(f'fork = {{ run = "lab.csv", at = [6], fundamental = 14 }}\n{groups}')
    spirits("study", study, "--out", tmp_path / "forks")
    [fork], _ = load(tmp_path / "forks")
    assert fork.prices[-1] == 14


def test_a_fundamental_in_the_labels_is_the_one_that_prices_are_measured_against():
    labels = ("--labels", CASES / "two-fundamentals-labels.csv", "--by", "fundamental")
    printed = spirits("analyse", CASES / "two-fundamentals.mat", *labels, "--json")
    rd_by_group = {
        group["group"]: round(group["rd"], 3) for group in json.loads(printed.stdout)["groups"]
    }
    assert rd_by_group == {"60": -0.003, "40": 0.003} and "equation" not in printed.stderr


@pytest.mark.parametrize(
    ("labels", "options", "fundamental"),
    [
        ("Run;Fundamental value\nlab;14,0", {}, 14),
        ("run,interest rate,dividend\nlab,10%,1.4", {}, 14),
        ("run,dividend\nlab,0.7", {}, 14),
        ("run,fv\nlab,14", {"fundamental": 60}, 14),
        ("run,fundamental,pay\nlab,,low", {"fundamental": 14}, 14),
        ("run,fundamental\nlab,low", {}, None),
    ],
)
def test_labels_can_give_the_economy(tmp_path, labels, options, fundamental):
    (tmp_path / "labels.csv").write_text(labels)
    content = market_frame(14).to_csv(index=False)
    [state], _ = load(tmp_path / "lab.csv", content, labels=tmp_path / "labels.csv", **options)
    assert (state.settings.fundamentals[0] if state.fundamental_known else None) == fundamental


def test_a_label_of_words_is_kept_beside_the_number_that_gives_the_economy(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("run,div,dividend\nlab,low,0.7\n")
    [state], _ = load(tmp_path / "lab.csv", market_frame(14).to_csv(index=False), labels=labels)
    assert (state.labels["div"], state.settings.dividend) == ("low", 0.7)


def test_a_label_cannot_name_another_economy_than_the_runs_own(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("run,fundamental\nlab,40\n")
    with pytest.raises(InputError, match="row 2: run lab has fundamental '14' itself, not '40'"):
        load(tmp_path / "lab.csv", market_frame(14).assign(fv=14).to_csv(), labels=labels)
    labels.write_text("run,fundamental\nlab,about 14\nother,60\n")
    with pytest.raises(InputError, match="'about 14' under 'fundamental' cannot be"):
        load(tmp_path / "lab.csv", labels=labels)
    run_file = CASES.parent / "released" / "4888feb" / "forks" / "control-at-9-000.jsonl"
    labels.write_text("run,FV\ncontrol-at-9-000,40\n")
    with pytest.raises(InputError, match="has fundamental '60' itself, not '40'"):
        load(run_file, labels=labels)


def test_otrees_practice_rounds_are_left_out():
    flags = ("--prices-only", "--fundamental", 14, "--json")
    printed = spirits("analyse", CASES / "practice-rounds.csv", *flags)
    assert json.loads(printed.stdout)["runs"][0]["rd"] == 1 and "left out 6 rows" in printed.stderr


def after_practice(practice_periods, first_period, **columns):
    """The sample market after two periods of nonsense. Each column is (in practice, after it)."""
    practice = pd.DataFrame(
        {"period": np.repeat(practice_periods, 2), "subject": [1, 2] * 2, "price": 999}
    ).assign(forecast="?", **{name: values[0] for name, values in columns.items()})
    market = long_frame(**{name: values[1] for name, values in columns.items()})
    market["period"] += first_period - 1
    return pd.concat([practice, market]).to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (after_practice([1, 2], 3, is_practice=(True, False)), {}),
        (after_practice([1, 2], 1, Practice=("yes", "")), {}),
        (after_practice([-1, 0], 1, practice_round=(1.0, 0.0)), {}),
        (after_practice([1, 2], 3, phase=("Training", "paid")), {}),
        (after_practice(["Practice 1", "Practice 2"], 1), {}),
        (after_practice([1, 2], 3, oefen=(1, 0)), {"columns": {"practice": "oefen"}}),
        (after_practice([1, 2], 3), {"periods": "3-"}),
        (after_practice([-1, 7], 3), {"periods": "3-6"}),
    ],
)
def test_practice_and_unwanted_periods_are_left_out(tmp_path, text, options):
    [state], warnings = load(tmp_path / "lab.csv", text, **options)
    assert (prices_and_forecasts(state), state.finished) == ((PRICES, FORECASTS), True)
    assert ("as practice" in warnings) == ("periods" not in options)


def test_a_treatment_that_is_called_training_is_no_practice(tmp_path):
    frame = pd.concat([long_frame(session=1, training=1), long_frame(session=2, training=0)])
    states, warnings = load(tmp_path / "lab.csv", frame.to_csv(index=False))
    assert ([state.labels["training"] for state in states], warnings) == (["1", "0"], "")


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (long_frame(is_practice=[0, 0, 1, 1, 0, 0, 0, 0]), {}, "2 is practice.*--periods 3-"),
        (long_frame(is_practice=3), {}, "does not say whether the row is practice"),
        (long_frame(), {"periods": "last"}, "as in 4-53"),
        (long_frame(), {"periods": "4-2"}, "should come before"),
        (long_frame(), {"periods": "9-"}, "There is no run"),
        (long_frame()[["price"]], {"periods": "2-"}, "no period column"),
    ],
)
def test_periods_in_doubt_stop(tmp_path, frame, options, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path / "lab.csv", frame.to_csv(index=False), **options)


@pytest.mark.parametrize("timeouts", [[4, 9], range(12)], ids=["some", "a seat that left"])
@pytest.mark.parametrize("forecasts_for", ["same", "next"])
def test_timeouts_that_are_coded_0_draw_the_advice_that_mends_them(
    tmp_path, forecasts_for, timeouts
):
    frame = market_frame(60, periods=13)
    seats = ["p1", "p2", "p3"]
    frame.loc[[period + 1 for period in timeouts], "p3"] = np.nan
    frame["price"] = ((frame[seats].mean(axis=1).shift(-1) + 3) / 1.05).round(2)
    if forecasts_for == "next":
        frame[seats] = frame[seats].shift(-1)
    _, advice = load(tmp_path / "lab.csv", frame[:12].fillna(0).to_csv(index=False))
    assert "use --missing 0" in advice and "--economy" not in advice
    assert ("--forecasts-for next" in advice) == (forecasts_for == "next")
    [state], warnings = load(tmp_path / "lab.csv", missing=["0"], forecasts_for=forecasts_for)
    assert state.fundamental_known and "equation" not in warnings


def test_stata_labels_that_repeat(tmp_path):
    [state], _ = load(CASES / "repeated-label.dta")
    assert (state.prices, len(state.seats)) == ([63.19, 65.35, 60.28, 62.43, 57.82], 3)
    frame = pd.concat([long_frame(treatment=number) for number in (1, 2, 3)])
    labels = {"treatment": {1: "other", 2: "other", 3: "large"}}
    frame.to_stata(tmp_path / "lab.dta", write_index=False, value_labels=labels)
    states, _ = load(tmp_path / "lab.dta")
    assert [state.group for state in states] == ["large", "other (1)", "other (2)"]


def test_statas_wide_form():
    columns = {"price": "mk_price", "forecast": "ind_fcast"}
    (first, second), warnings = load(CASES / "row-per-person.dta", columns=columns)
    assert (first.prices[:2], first.seats[2].forecasts[:2]) == ([63.67, 66.61], [61.23, 65.19])
    assert (second.id, len(second.prices), len(second.seats), warnings) == ("2", 8, 3, "")


@pytest.mark.parametrize("heading", ["{}_{}", "{}{}", "{}.{}", "{} {:02}"])
def test_a_row_for_each_person_in_a_csv(tmp_path, heading):
    frame = long_frame().pivot(index="subject", columns="period")
    frame.columns = [heading.format(*column) for column in frame.columns]
    frame = frame.iloc[:, ::-1].assign(group1=0, group2=1)
    [state], warnings = load(tmp_path / "lab.csv", frame.to_csv())
    assert (prices_and_forecasts(state), warnings) == ((PRICES, FORECASTS), "")


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("last-price.csv", {}, "are period, LastPrice, Fundamental.*--column 'price=LastPrice'"),
        ("last-price.csv", {"price": "LastPrise"}, "called 'LastPrise'.*Did you mean LastPrice"),
        ("row-per-person.dta", {}, "are participantcode, .*--column 'price=mk_price'"),
    ],
)
def test_a_file_without_a_price_column_is_told_what_it_has(name, columns, message):
    with pytest.raises(InputError, match=message):
        load(CASES / name, columns=columns)


def test_headings_are_listed_from_under_a_title(tmp_path):
    table = pd.DataFrame({"Ronde": [1, 2], "Koers": [58.5, 63.5]})
    table.to_excel(tmp_path / "lab.xlsx", startrow=2, index=False)
    (tmp_path / "lab.csv").write_text(
        "Sessie 1\n" + table.to_csv(sep=";", decimal=",", index=False)
    )
    for name in ("lab.xlsx", "lab.csv"):
        with pytest.raises(InputError, match=r"headings are Ronde, Koers\. If Koers is the price"):
            load(tmp_path / name)


def test_treatments_that_differ_in_an_accent_stay_apart_in_excels_csv():
    printed = spirits("analyse", CASES / "excel-windows.csv", "--json")
    rd_by_group = {
        group["group"]: round(group["rd"], 2) for group in json.loads(printed.stdout)["groups"]
    }
    assert (rd_by_group, printed.stderr) == ({"Gruppe Ä": 0.05, "Gruppe Ö": 3.95}, "")


def test_another_encoding_can_be_named(tmp_path):
    content = "group,period,price\nŁódź,1,50\n".encode("cp1250")
    [state], _ = load(tmp_path / "lab.csv", content, encoding="cp1250")
    assert state.group == "Łódź"
    with pytest.raises(InputError, match="is not in the encoding utf-8"):
        load(tmp_path / "lab.csv", encoding="utf-8")


@pytest.fixture
def sessions(tmp_path):
    frames = [
        long_frame(session=n).assign(price=[price + n for price in np.repeat(PRICES, 2)])
        for n in (1, 2, 3)
    ]
    pd.concat(frames).drop(columns="forecast").to_csv(tmp_path / "lab.csv", index=False)
    return tmp_path / "lab.csv"


def test_labels_are_joined(sessions, tmp_path):
    (tmp_path / "labels.csv").write_text("Session;Pay\n1;high\n2;low\n9;low\n")
    arguments = (
        "analyse",
        tmp_path,
        "--prices-only",
        "--labels",
        tmp_path / "labels.csv",
        "--json",
    )
    warnings = spirits(*arguments).stderr
    assert all(
        words in warnings for words in ("differ in pay", "no row for 1 run: 3", "do not have: 9")
    )
    groups = json.loads(spirits(*arguments, "--by", "pay", "--fundamental", 60).stdout)["groups"]
    assert [group["group"] for group in groups] == ["(none)", "low", "high"]


def test_labels_spelt_two_ways(sessions, tmp_path):
    (tmp_path / "labels.csv").write_text("run;pay;bonus\n1;low;1,5\n2;LOW.;1.50\n3;low;1.5E+00\n")
    arguments = ("analyse", sessions, "--labels", tmp_path / "labels.csv", "--json", "--by")
    assert "'LOW.' and 'low' are kept apart" in spirits(*arguments, "pay").stderr
    assert [
        group["group"] for group in json.loads(spirits(*arguments, "bonus").stdout)["groups"]
    ] == ["1.5"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("run,pay\n1,high\n1,low\n", "row 3: run 1 is labelled otherwise in row 2"),
        ("run,pay\nx,high\n", "labels none of the runs"),
        ("run,pay,Pay\n1,a,b\n", "two columns"),
        ("name,pay\n1,a\n", "a column called run"),
        ("run,session\n1,5\n", "has session '1' itself"),
    ],
)
def test_labels_that_do_not_fit(sessions, tmp_path, labels, message):
    (tmp_path / "labels.csv").write_text(labels)
    assert re.search(
        message, spirits("analyse", sessions, "--labels", tmp_path / "labels.csv", status=2).stderr
    )


@pytest.fixture
def repository(monkeypatch):
    names = {
        "period": "time_step",
        "subject": "agent_id",
        "forecast": "predicted_price",
        "price": "actual_price",
    }
    files = ["res_seed_0.pkl", "res_seed_0_nonlinear.pkl", "res_seed_1.pkl"]
    labels = pd.DataFrame(
        {"run_id": [0, 1, 2], "seed": [0, -1, 1], "temperature": ["1.0", "1.0", "0.3"]}
    )
    labels = labels.assign(model_group="6o3", filename=files)
    runs = labels.drop(columns="filename").merge(long_frame().rename(columns=names), how="cross")
    with serve_authors(monkeypatch, runs, labels) as server:
        yield server


def test_the_authors_runs_are_fetched_once_and_only_on_request(repository):
    assert re.search("spirits data fetch authors", spirits("analyse", "authors", status=2).stderr)
    assert not repository.requests
    spirits("data", "fetch", "authors")
    spirits("data", "fetch", "authors")
    assert repository.requests == ["/dashboard_data.parquet", "/runs_meta.parquet"]
    printed = spirits("analyse", "authors", "--json")
    assert [group["group"] for group in json.loads(printed.stdout)["groups"]] == [
        "o3",
        "o3, nonlinear",
        "o3, temperature=0.3",
    ]
    assert not printed.stderr
    assert len(json_output("analyse", "authors", "--where", "table_2=yes")["runs"]) == 1


@pytest.mark.parametrize(
    ("content", "message"), [(b"PAR1" * 100_000, "SHA-256 differs"), (None, "answered 404")]
)
def test_a_wrong_download_keeps_nothing(repository, home, content, message):
    repository.files["runs_meta.parquet"] = content
    assert re.search(message, spirits("data", "fetch", "authors", status=2).stderr)
    assert not list(home.rglob("*"))
