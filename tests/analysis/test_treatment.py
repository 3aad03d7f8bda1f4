"""What the tables, the export and the methods say was done is what was done."""

import asyncio
import io
import json

import numpy as np
import pandas as pd
import pytest

from backends.protocol import Completion
from market.analysis.groups.grouping import make_groups
from market.analysis.groups.labels import value_of
from market.analysis.measures.series import Series
from market.analysis.story.run_cards import cards
from market.analysis.story.summary import summarise
from market.analysis.tables.by_name import make_table
from market.play.run import Run, header_for
from market.report import methods
from market.settings.changes import apply_seat_changes, change_market
from market.settings.plan import build_plan, parse_assignments
from tests.analysis.support import json_output
from tests.support.command import spirits
from tests.support.scripted import Scripted, answer, by_seed, finish, play


def played(folder, script=by_seed, **settings):
    return asyncio.run(play(folder, Scripted(script), **settings))


def forked(parent, period, *changes, seed=None):
    child = Run.fork(parent.path, period, parent.path.parent)
    changed = apply_seat_changes(child.state.settings, parse_assignments(changes))
    child.change(change_market(changed, {"seed": seed}))
    return asyncio.run(finish(child))


def groups_of(*runs, **options):
    return make_groups([Series.of(run.state) for run in runs], **options)


def replying(**fields):
    return lambda seat, request: Completion(text=by_seed(seat, request), **{"model": "m"} | fields)


def test_each_arm_of_a_fork_has_its_own_row_and_a_name_that_says_what_changed(tmp_path):
    parent = played(tmp_path / "runs", seats="rule:trend", periods=30, noise=1, name="base")
    calm = [f"{seat}=rule:fundamental" for seat in range(1, 7)]
    for seed in (1, 2):
        forked(parent, 3, *calm, seed=seed)
        forked(parent, 3, "1.gain=2.5", seed=seed)
    forked(parent, 3, seed=5)
    expected = {
        "base": (1, 1),
        "base fork, from period 3: seats 1/2/3/4/5/6 rule:fundamental": (2, 0),
        "base fork, from period 3: seat 1 gain=2.5": (2, 1),
        "base fork, from period 3: new seed": (1, 1),
    }
    spirits("export", tmp_path / "runs", "--out", tmp_path / "export.csv")
    for source in ("runs", "export.csv"):
        groups = json_output("analyse", tmp_path / source)["groups"]
        assert {group["group"]: (group["runs"], group["bubble"]) for group in groups} == expected
    assert len(json_output("analyse", tmp_path / "runs", "--where", "group=base fork")["runs"]) == 5
    assert "from period 3: seat 1 gain=2.5" in {
        card.variant for card in cards(tmp_path / "runs", tmp_path / "cache")
    }
    warnings = spirits(
        "compare", tmp_path / "runs", "--group", "base", "--group", "gain", "--json"
    ).stderr
    assert "share early periods" in warnings


def test_a_label_gives_the_forks_value(tmp_path):
    parent = played(tmp_path, seats="2xm")
    alike = "x" * 50
    forks = [forked(parent, 3, f"2.instruction={alike}{ending}") for ending in "ab"]
    names = {group.name for group in groups_of(parent, *forks, by="instruction")}
    assert names == {"(none)", f"seat 2: {alike}a from period 3", f"seat 2: {alike}b from period 3"}
    assert len(groups_of(*forks)) == 2


def test_each_occupant_is_credited_with_its_own_periods(tmp_path):
    parent = played(tmp_path / "runs", seats="rule:fundamental,5xm", periods=30)
    child = forked(parent, 16, "1=rule:naive")
    earned = child.state.seats[1].earnings
    expected = {"rule:fundamental": np.mean(earned[:16]), "rule:naive": np.mean(earned[16:])}
    spirits("export", child.path, "--out", tmp_path / "export.csv")
    for source in (child.path, tmp_path / "export.csv"):
        rows = json_output("analyse", source, "--table", "models")
        assert {row["model"]: row["earnings"] for row in rows[:2]} == pytest.approx(expected)
        before, after, *_ = json_output("analyse", source, "--table", "rules")
        assert (before["periods"], after["periods"]) == ("1-15", "16-30")
        assert (before["fundamental_weight"], after["price_weight"]) == pytest.approx((1, 1))
    text = methods.group_paragraph(*groups_of(child))
    assert (
        "Seat 1, periods 1-15: rule:fundamental" in text
        and "Seat 1, periods 16-30: rule:naive" in text
    )


def test_the_summary_credits_whoever_held_the_seat(tmp_path):
    parent = played(
        tmp_path,
        lambda seat, request: answer(request, [61, 20, 99][seat - 1]),
        seats="3xm",
        periods=10,
    )
    child = forked(parent, 10, "1=rule:naive")
    total = f"{child.state.seats[1].total():,.0f}"
    assert (
        f"seat 1 (m in periods 1-9, {total} points; rule:naive in period 10, 0 points)"
        in summarise(child.state)
    )


@pytest.mark.parametrize(("dropped", "value"), [((), "0.3"), (("temperature",), "0.3 (not sent)")])
def test_a_value_that_a_fork_was_given_says_if_it_reached_no_model(tmp_path, dropped, value):
    def script(seat, request):
        return replying(dropped=dropped if child.state.period > 2 else ())(seat, request)

    parent = played(tmp_path, replying(), seats="2xm")
    child = Run.fork(parent.path, 3, tmp_path)
    child.state.header.labels.update(repeat="0", temperature="0.3")  # as a study gives them
    child.change(apply_seat_changes(child.state.settings, {"all.temperature": "0.3"}))
    asyncio.run(finish(child, Scripted(script)))
    assert value_of(Series.of(child.state), "temperature") == value


def test_one_model_under_two_settings_is_two_occupants(tmp_path):
    run = played(
        tmp_path, seats=[{"model": "m"}, {"model": "m", "temperature": 0.5}, {"model": "other"}]
    )
    rows = make_table("models", groups_of(run)).rows
    assert [(row["model"], row["settings"]) for row in rows] == [
        ("m", "temperature=1"),
        ("m", "temperature=0.5"),
        ("other", ""),
    ]


@pytest.mark.parametrize(
    ("reply", "stated", "warning"),
    [
        (
            {"dropped": ("temperature", "stream")},
            "temperature not sent",
            "m was not sent temperature=0.3.",
        ),
        (
            {"dropped": ("reasoning=off (sent low)",)},
            "reasoning low",
            "m was sent reasoning=low, not reasoning=off.",
        ),
        ({"dropped": ("system",)}, "system not sent", "m was not sent system."),
        (
            {"thinking": "Hm."},
            "still thought",
            "With reasoning off, seats 1/2 still thought, in 1 run.",
        ),
    ],
)
def test_what_was_really_sent_is_stated(tmp_path, reply, stated, warning):
    settings = {"seats": "2xm", "temperature": 0.3, "reasoning": "off", "name": "g"}
    run = played(tmp_path, replying(**reply), **settings)
    [group] = groups_of(run)
    text = methods.group_paragraph(group)
    assert stated in text and ("temperature 0.3" in text) == ("temperature" not in stated)
    assert group.warnings() == [f"g: {warning}"]
    if "thinking" not in reply:
        assert "sent" in pd.read_csv(io.StringIO(spirits("export", run.path).stdout)).settings[0]
        assert (
            "pools"
            in groups_of(run, played(tmp_path, replying(), seed=2, **settings))[0].warnings()[0]
        )


def test_a_setting_dropped_in_mid_run_starts_a_new_span(tmp_path):
    calls = iter(range(99))
    run = played(
        tmp_path,
        lambda *asked: replying(dropped=("seed",) if next(calls) > 1 else ())(*asked),
        seats="1xm",
    )
    assert [(span.when, span.occupant.unsent) for span in run.state.spans(1)] == [
        ("1-2", ()),
        ("3-4", (("seed", ""),)),
    ]


@pytest.mark.parametrize(
    "setting", [{"base_url": "http://127.0.0.1:1/v1"}, {"low_memory": True}, {"attempts": 2}]
)
def test_runs_that_differ_do_not_pool_unseen(tmp_path, setting):
    [group] = groups_of(played(tmp_path, name="g"), played(tmp_path, name="g", seed=2, **setting))
    assert f"differ in {next(iter(setting))}." in group.warnings()[0]


def test_a_column_of_outside_data_that_differs_is_named(tmp_path):
    rows = [
        (run, t, 50 + run + t, run % 2, f"day {run}", run * 1.5) for run in range(8) for t in (1, 2)
    ]
    pd.DataFrame(rows, columns=["run", "period", "price", "bonus", "date", "peak"]).to_csv(
        tmp_path / "lab.csv"
    )
    assert "differ in bonus." in spirits("analyse", tmp_path / "lab.csv", "--prices-only").stderr


def test_a_copy_is_no_observation(tmp_path):
    for seed in (1, 2, 2, 3):
        parent = played(tmp_path / "runs", seats="rule:trend", periods=8, seed=seed, name="g")
    for seed in (7, 8, 9):
        forked(parent, 4, "1=rule:naive", seed=seed)
    spirits("export", tmp_path / "runs", "--out", tmp_path / "export.csv")
    for source in ("runs", "export.csv"):
        done = spirits("analyse", tmp_path / source, "--json")
        printed = json.loads(done.stdout)
        counts = [(group["runs"], group["copies"]) for group in printed["groups"]]
        assert sorted(counts) == [(1, 2), (3, 1)]
        assert len([run for run in printed["runs"] if run["copy_of"]]) == 3
        assert "not a new observation" in done.stderr


def test_models_that_agree_under_different_seeds_are_no_copies(tmp_path):
    runs = [played(tmp_path, lambda seat, request: answer(request), seed=seed) for seed in (1, 2)]
    assert groups_of(*runs)[0].summary["runs"] == 2


def test_a_sweep_keeps_its_points_apart_and_in_order(tmp_path):
    for gain in (0.5, 2, 1):
        for repeat in (0, 1):
            plan = build_plan({"seats": "rule:trend", "gain": gain, "seed": repeat, "periods": 20})
            labels = {"group": "g", "gain": str(gain), "repeat": str(repeat)}
            name = f"{gain}-{repeat}"
            asyncio.run(
                finish(Run.begin(header_for(plan, name, labels), tmp_path / f"{name}.jsonl"))
            )

    def names(*flags):
        return [group["group"] for group in json_output("analyse", tmp_path, *flags)["groups"]]

    assert names() == names("--by", "group,gain") == ["g, gain=0.5", "g, gain=1", "g, gain=2"]
    assert (names("--by", "gain"), names("--by", "base_group")) == (["0.5", "1", "2"], ["g"])


@pytest.mark.parametrize(
    ("forecasts", "periods", "words"),
    [
        (
            [60, 60, 400, 500],
            9,
            ["After 4 of 9", "No bubble so far", "above 300 for the last 2 periods"],
        ),
        (
            [60, 400, 60, 60],
            4,
            ["No bubble formed. The price moved", "passed 300, but never for the 3"],
        ),
        ([60, 200, 250, 60], 4, ["No bubble formed", "A bubble is 3 periods in a row above 300"]),
        ([60, 400, 500, 600], 9, ["A bubble began", "has not yet turned"]),
        (
            [60, 400, 500, 400, 60] * 3,
            15,
            ["3 bubbles formed", "peaks in periods 3, 8, 13", "The first began"],
        ),
    ],
)
def test_the_summary_says_only_what_is_so(tmp_path, forecasts, periods, words):
    script = iter(forecasts)
    run = played(
        tmp_path,
        lambda seat, request: answer(request, next(script)),
        seats="1xm",
        periods=len(forecasts),
    )
    run.state.settings = change_market(run.state.settings, {"periods": periods})
    assert all(phrase in summarise(run.state) for phrase in words), summarise(run.state)


def test_two_studies_that_overlap_in_their_seeds(tmp_path):
    for first in (1, 2):
        for repeat in range(3):
            plan = build_plan({"seats": "rule:trend", "seed": first + repeat, "periods": 5})
            header = header_for(plan, f"g-{repeat}", {"group": "g", "repeat": str(repeat)})
            asyncio.run(
                finish(Run.begin(header, tmp_path / "runs" / str(first) / f"{header.id}.jsonl"))
            )
    spirits("export", tmp_path / "runs", "--out", tmp_path / "export.csv")
    for sources in (["runs"], ["export.csv"], ["runs", "export.csv"]):
        [group] = json_output("analyse", *(tmp_path / source for source in sources))["groups"]
        assert (group["runs"], group["copies"]) == (4, 2)
