"""Files as laboratories save them.

The samples are one small market, whose prices obey the price equation.
"""

import io
import math
import unicodedata

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from market.analysis.summary import summarise
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.economy import PAPERS
from market.errors import InputError
from tests.analysis.support import CASES, run_command, serve_authors

PRICES = [52.38, 57.14, 60.95, 60.95]
FORECASTS = [[50, 54, 58, 60], [46, 50, 56, 62]]
MATRIX = np.column_stack([PRICES, *FORECASTS])
ZTREE = (CASES / "ztree-session.xls").read_text()


def load(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    warnings = []
    return list(load_states([path], ImportOptions(**options), warnings.append)), "\n".join(warnings)


def numbers(state):
    return state.prices, [
        [None if math.isnan(each) else each for each in seat.forecasts]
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
    assert (state.id, numbers(state), state.finished, warnings) == (
        run,
        (PRICES, FORECASTS),
        True,
        "",
    )


def test_otrees_wide_export_with_two_groups_a_survey_and_unplayed_rounds(tmp_path):
    people = []
    for group in (1, 2):
        for seat in (1, 2):
            person = {
                "participant.code": f"p{group}{seat}",
                "session.code": "s1",
                "survey.1.player.age": 20 + seat,
            }
            for t in range(60):
                played = t < (4 if group == 1 else 3)
                fields = {
                    "player.id_in_group": seat,
                    "group.id_in_subsession": group,
                    "subsession.round_number": t + 1,
                }
                fields |= (
                    {"player.forecast": FORECASTS[seat - 1][t], "group.price": PRICES[t]}
                    if played
                    else {}
                )
                fields = (
                    dict.fromkeys(
                        ["player.forecast", "group.price", *(f"player.x{n}" for n in range(20))]
                    )
                    | fields
                )
                person |= {f"ltf.{t + 1}.{key}": value for key, value in fields.items()}
            people.append(person)
    (whole, cut), warnings = load(
        tmp_path / "all_apps_wide.csv", pd.DataFrame(people).to_csv(index=False)
    )
    assert (whole.id, numbers(whole), whole.finished) == ("s1/ltf/1", (PRICES, FORECASTS), True)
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
    assert (numbers(state), state.settings.base_economy.fundamental) == ((PRICES, FORECASTS), 20)
    assert "practice" in warnings and "fundamental of 20" in warnings


def test_ztree_saved_again_by_a_spreadsheet(tmp_path):
    pd.read_csv(io.StringIO(ZTREE), sep="\t", header=None).to_excel(
        tmp_path / "z.xlsx", header=False, index=False
    )
    [from_workbook], _ = load(tmp_path / "z.xlsx")
    [from_text], _ = load(tmp_path / "z.csv", ZTREE.replace("\t", ";").replace(".", ","))
    assert numbers(from_workbook) == numbers(from_text) == (PRICES, FORECASTS)


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    frame = long_frame(treatment=2, session=7).astype({"price": "float32", "forecast": "float32"})
    frame.loc[2, "forecast"] = np.nan
    labels = {"treatment": {1: "small", 2: "large"}}
    frame.to_stata(tmp_path / "lab.dta", write_index=False, version=version, value_labels=labels)
    [state], _ = load(tmp_path / "lab.dta")
    assert (state.group, state.id, numbers(state)) == (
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
    assert [(state.id, numbers(state)) for state in states] == [
        (name, (PRICES, FORECASTS)) for name in names
    ]
    assert "price equation" not in warnings


def test_a_matrix_in_another_order_is_noticed_and_can_be_described(tmp_path):
    savemat(tmp_path / "lab.mat", {"group1": MATRIX[:, [1, 2, 0]]})
    assert "break the price equation" in load(tmp_path / "lab.mat")[1]
    [state], _ = load(tmp_path / "lab.mat", columns={"price": "3"})
    assert numbers(state) == (PRICES, FORECASTS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.dta", b"<stata_dta><header>", "not a readable Stata"),
        ("empty.dta", b"", "not a readable Stata"),
        ("cut.mat", b"MATLAB 5.0 MAT-file", "not a readable MATLAB"),
        ("new.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400), "-v7"),
    ],
)
def test_unreadable_binary_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path / name, content)


def test_a_missed_forecast_stays_missing_in_every_measure(capsys, tmp_path):
    path = CASES / "missed-forecast.csv"
    errors = [50 - 52.38, 54 - 57.14, 58 - 60.95, 60 - 60.95, 46 - 52.38, 50 - 57.14, 62 - 60.95]
    printed = run_command(capsys, "analyse", path, "--json")
    [run] = printed.json["runs"]
    assert (run["missed"], run["capped"], run["finished"]) == (1, None, True)
    assert run["earnings"] == pytest.approx(np.mean([PAPERS.payoff(error) for error in errors]))
    assert run["dispersion_error"] == pytest.approx((4 + 4 + 0 + 1) / 4)
    assert printed.err.count("Warning") == 1 and "1 forecast missed" in printed.err
    assert [
        row["forecasts"]
        for row in run_command(capsys, "analyse", path, "--table", "seats", "--json").json
    ] == [4, 3]
    exported = run_command(capsys, "export", path).out
    [back], _ = load(tmp_path / "export.csv", exported)
    assert numbers(back)[1][1] == [46, 50, None, 62, 60] and not back.marks_known
    assert "nan" not in exported + summarise(back)
    run_command(capsys, "report", path, "--out", tmp_path / "report.html")
    assert "1 missed forecast" in (tmp_path / "report.html").read_text()


def test_a_missing_row_and_a_code_are_missed_forecasts(tmp_path):
    text = long_frame().drop(3).to_csv(index=False).replace(",58,", ",-99.0,")
    with pytest.raises(InputError, match="--missing"):
        load(tmp_path / "lab.csv", text)
    [state], _ = load(tmp_path / "lab.csv", missing=["-99"])
    assert numbers(state) == (PRICES, [[50, 54, None, 60], [46, None, 56, 62]])


@pytest.mark.parametrize("filler", [np.nan, 0])
def test_a_session_that_ended_early_is_unfinished(tmp_path, filler):
    early = MATRIX.copy()
    early[1:] = filler
    savemat(tmp_path / "lab.mat", {"early": early, "whole": MATRIX})
    (cut, whole), _ = load(tmp_path / "lab.mat")
    assert (numbers(cut), cut.finished, whole.finished) == (([52.38], [[50], [46]]), False, True)


def test_forecasts_of_the_next_period(tmp_path):
    text = "period,price,1,2\n1,52.38,54,50\n2,57.14,58,56\n3,60.95,60,62\n4,60.95,62,60\n"
    assert "--forecasts-for next" in load(tmp_path / "lab.csv", text)[1]
    [state], warnings = load(tmp_path / "lab.csv", forecasts_for="next")
    assert (numbers(state), warnings) == (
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


def test_an_accent_saved_two_ways_is_one_name(tmp_path):
    frame = long_frame(group=["Zürich", unicodedata.normalize("NFD", "Zürich")] * 4)
    frame.to_parquet(tmp_path / "lab.parquet")
    for [state], _ in (
        load(tmp_path / "lab.parquet"),
        load(tmp_path / "lab.csv", frame.to_csv(index=False)),
    ):
        assert (state.group, numbers(state)) == ("Zürich", (PRICES, FORECASTS))


@pytest.mark.parametrize(
    ("text", "prices"),
    [
        ((CASES / "prices-with-extras.csv").read_text(), [55, 54, 58, 61]),
        ((CASES / "seats-without-forecasts.csv").read_text(), PRICES),
        ("period,price,turnover\n1,55,3\n2,54,-1\n", [55, 54]),
    ],
)
def test_other_columns_are_not_made_into_forecasts(tmp_path, text, prices):
    assert numbers(load(tmp_path / "lab.csv", text)[0][0]) == (prices, [])
    [state], warnings = load(tmp_path / "lab.csv", prices_only=True)
    assert (numbers(state), warnings) == ((prices, []), "")


def test_a_files_own_fundamental_is_used_and_survives_an_export(capsys, tmp_path):
    printed = run_command(capsys, "analyse", CASES / "own-fundamental.csv", "--json")
    assert (
        printed.json["runs"][0]["rd"] == pytest.approx(1 / 14)
        and "fundamental of 14" in printed.err
    )
    run_command(capsys, "export", CASES / "own-fundamental.csv", "--out", tmp_path / "export.csv")
    assert run_command(capsys, "analyse", tmp_path / "export.csv", "--json").json["runs"][0][
        "rd"
    ] == pytest.approx(1 / 14)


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


def test_treatments_that_differ_in_an_accent_stay_apart_in_excels_csv(capsys):
    printed = run_command(capsys, "analyse", CASES / "excel-windows.csv", "--json")
    rd_by_group = {group["group"]: round(group["rd"], 2) for group in printed.json["groups"]}
    assert (rd_by_group, printed.err) == ({"Gruppe Ä": 0.05, "Gruppe Ö": 3.95}, "")


def test_another_encoding_can_be_named(tmp_path):
    content = "group,period,price\nŁódź,1,50\n".encode("cp1250")
    [state], _ = load(tmp_path / "lab.csv", content, encoding="cp1250")
    assert state.group == "Łódź"
    with pytest.raises(InputError, match="is not in the encoding utf-8"):
        load(tmp_path / "lab.csv", encoding="utf-8")


@pytest.fixture
def sessions(tmp_path):
    frames = [
        long_frame(session=n).assign(price=[each + n for each in np.repeat(PRICES, 2)])
        for n in (1, 2, 3)
    ]
    pd.concat(frames).drop(columns="forecast").to_csv(tmp_path / "lab.csv", index=False)
    return tmp_path / "lab.csv"


def test_labels_are_joined(capsys, sessions, tmp_path):
    (tmp_path / "labels.csv").write_text("Session;Pay\n1;high\n2;low\n9;low\n")
    arguments = (
        "analyse",
        tmp_path,
        "--prices-only",
        "--labels",
        tmp_path / "labels.csv",
        "--json",
    )
    warnings = run_command(capsys, *arguments).err
    assert all(
        words in warnings for words in ("differ in pay", "no row for 1 run: 3", "do not have: 9")
    )
    groups = run_command(capsys, *arguments, "--by", "pay").json["groups"]
    assert [group["group"] for group in groups] == ["(none)", "low", "high"]


def test_labels_spelt_two_ways(capsys, sessions, tmp_path):
    (tmp_path / "labels.csv").write_text("run;pay;bonus\n1;low;1,5\n2;LOW.;1.50\n3;low;1.5E+00\n")
    arguments = ("analyse", sessions, "--labels", tmp_path / "labels.csv", "--json", "--by")
    assert "'LOW.' and 'low' are kept apart" in run_command(capsys, *arguments, "pay").err
    assert [
        group["group"] for group in run_command(capsys, *arguments, "bonus").json["groups"]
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
def test_labels_that_do_not_fit(capsys, sessions, tmp_path, labels, message):
    (tmp_path / "labels.csv").write_text(labels)
    with pytest.raises(InputError, match=message):
        run_command(capsys, "analyse", sessions, "--labels", tmp_path / "labels.csv")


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


def test_the_authors_runs_are_fetched_once_and_only_on_request(capsys, repository):
    with pytest.raises(InputError, match="spirits data fetch authors"):
        run_command(capsys, "analyse", "authors")
    assert not repository.requests
    run_command(capsys, "data", "fetch", "authors")
    run_command(capsys, "data", "fetch", "authors")
    assert repository.requests == ["/dashboard_data.parquet", "/runs_meta.parquet"]
    printed = run_command(capsys, "analyse", "authors", "--json")
    assert [group["group"] for group in printed.json["groups"]] == [
        "o3",
        "o3, nonlinear",
        "o3, temperature=0.3",
    ]
    assert not printed.err
    assert (
        len(
            run_command(capsys, "analyse", "authors", "--where", "table_2=yes", "--json").json[
                "runs"
            ]
        )
        == 1
    )


@pytest.mark.parametrize(
    ("content", "message"), [(b"PAR1" * 100_000, "SHA-256 differs"), (None, "answered 404")]
)
def test_a_wrong_download_keeps_nothing(capsys, repository, home, content, message):
    repository.files["runs_meta.parquet"] = content
    with pytest.raises(InputError, match=message):
        run_command(capsys, "data", "fetch", "authors")
    assert not list(home.rglob("*"))
