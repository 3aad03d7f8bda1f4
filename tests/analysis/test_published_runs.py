"""Against the paper's authors' own runs."""

import pandas as pd
import pytest

from market.analysis.groups.grouping import make_groups
from market.analysis.inference.power import Goal
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.published import table_2
from market.analysis.measures.series import Series
from market.analysis.tables.by_name import make_table
from market.analysis.tables.compare import comparison_table
from market.data.importing.authors import TABLE_2_NAMES
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from spirits_tui import api
from spirits_tui.runtime.planning import runs_needed
from tests.analysis.support import json_output, serve_authors
from tests.support.command import spirits
from tests.support.shared import PUBLISHED_RUNS, needs

pytestmark = needs(PUBLISHED_RUNS)

GROUPS = {printed: group for group, printed in TABLE_2_NAMES.items()}
WITH_GEMINI = "5Qwen-Qwen3-14B_and_1gemini-3-flash-preview"
WITH_GPT = "5Qwen-Qwen3-14B_and_1gpt-5-mini"


@pytest.fixture(scope="module")
def groups():
    """Any warning fails: every price must obey the price equation."""
    states = load_states([PUBLISHED_RUNS], ImportOptions(), pytest.fail)
    classic = BiasTest(errors="classic")
    return {group.name: group for group in make_groups(map(Series.of, states), bias=classic)}


@pytest.mark.parametrize(
    "printed", [row for row in table_2() if row["name"] in GROUPS], ids=lambda row: row["name"]
)
def test_table_2(groups, printed):
    measured = groups[GROUPS[printed["name"]]].summary
    printed = printed | {"speculative": 0.83} if printed["name"] == "o3" else printed
    for name in (
        "runs",
        "rd",
        "rdmax",
        "iqr",
        "bubble",
        "time_to_peak",
        "half_life",
        "speculative",
    ):
        assert measured[name] == pytest.approx(printed[name], abs=0.00501), name


def test_the_known_differences_in_bias(groups):
    assert [groups[GROUPS[name]].summary["bias"] for name in ("Qwen3-14B", "o3")] == pytest.approx(
        [75 / 120, 29 / 36]
    )


def test_an_effect_through_more_bubbles_needs_about_500_runs(groups):
    [plan] = runs_needed([groups[GROUPS["Qwen3-32B"]]], ["rd"], 0.5, Goal(), in_order=True).rows
    assert plan["runs_low"] < 450 < plan["runs"] < 650 < plan["runs_high"]


def test_section_3_3(groups):
    for name, frontier, qwens in ((WITH_GEMINI, 535.5, 387.9), (WITH_GPT, 320.1, 405.8)):
        first, *rest = (row["earnings"] for row in make_table("earnings", [groups[name]]).rows)
        assert (round(first, 1), round(sum(rest) / 5, 1)) == (frontier, qwens)
    assert (
        comparison_table(
            groups[WITH_GEMINI], groups[WITH_GPT], ["earnings"], "greater", 1, True
        ).rows[0]["p"]
        < 0.001
    )


@pytest.mark.parametrize(("errors", "matches"), [("classic", 3), ("hac", 7)])
def test_how_often_bias_matches_the_paper(groups, errors, matches):
    runs = [series for name in GROUPS.values() for series in groups[name].runs]
    measured = {
        group.name: group.summary["bias"]
        for group in make_groups(runs, bias=BiasTest(errors=errors))
    }
    printed = [row for row in table_2() if row["name"] in GROUPS]
    assert (
        len([row for row in printed if abs(measured[GROUPS[row["name"]]] - row["bias"]) <= 0.00501])
        == matches
    )


@pytest.fixture
def with_treatments():
    return pd.concat(
        [
            pd.read_parquet(PUBLISHED_RUNS),
            pd.read_parquet(PUBLISHED_RUNS.with_name("more-runs.parquet")),
        ]
    )


def test_prompt_treatments_stay_out_of_table_2(with_treatments, tmp_path):
    olmo = GROUPS["OLMO-Instruct"]
    with_treatments[with_treatments.model_group == olmo].to_parquet(tmp_path / "whole.parquet")
    with pytest.warns(UserWarning, match="seed of -1"):
        table = api.load_runs(tmp_path / "whole.parquet").table().set_index("group")
    assert table.runs.to_dict() == {f"{olmo}, prompt treatment": 20, olmo: 20}
    assert table.rd[olmo] == pytest.approx(0.14, abs=0.005)


def test_fetched_runs_give_table_2(with_treatments, monkeypatch):
    labels = pd.read_parquet(PUBLISHED_RUNS.with_name("runs_meta.parquet"))
    with serve_authors(monkeypatch, with_treatments, labels) as server:
        spirits("data", "fetch", "authors", "--from", server.url)
    measured = {row["group"]: row for row in json_output("analyse", "authors")["groups"]}
    for printed in (row for row in table_2() if row["name"] in GROUPS):
        for name in ("runs", "rd", "rdmax", "iqr", "bubble", "time_to_peak", "half_life"):
            assert measured[printed["name"]][name] == pytest.approx(printed[name], abs=0.00501)
    assert measured["OLMO-Instruct, extrapolate"]["runs"] == 20
