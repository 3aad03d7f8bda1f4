"""A class's groups are ordinary run files, with people told from others and fill-ins from both."""

import asyncio
import csv
import io
import json
from operator import itemgetter
from pathlib import Path

import pytest

from market.record.runfile import read_run
from tests.support.command import spirits
from tests.support.people import absences, people, play_class

PERIODS = 24
LATE = {(3, period) for period in range(1, 9)}
ABSENT = absences([1, 2], PERIODS, every=9) | LATE


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two groups of three people and a rule. The person in seat 3 comes in period 9."""
    folder = tmp_path_factory.mktemp("class")
    for seed in (1, 2):
        market = {"seed": seed, "periods": PERIODS, "noise": 1, "name": "class"}
        asyncio.run(play_class(folder, person=people(absent=ABSENT), **market))
    return folder


def first_run(folder):
    return min(folder.glob("*.jsonl"))


def table(source, name):
    return json.loads(spirits("analyse", source, "--table", name, "--json").stdout)


def test_an_export_keeps_fill_ins_out_of_its_forecasts(folder):
    state = read_run(first_run(folder))
    rows = list(csv.DictReader(io.StringIO(spirits("export", first_run(folder)).stdout)))
    assert {row["model"] for row in rows} == {"human", "rule:trend"}
    for row in rows:
        seat, period = int(row["seat"]), int(row["period"])
        is_fill_in = (seat, max(period - 1, 1)) in ABSENT
        taken, blank = ("fill_in", "forecast") if is_fill_in else ("forecast", "fill_in")
        assert (float(row[taken]), row[blank]) == (state.seats[seat].forecasts[period - 1], "")
        assert (row["mark"] == "filled") == is_fill_in
        assert not is_fill_in or row["earnings"] in ("0.0", "")


def test_an_export_reads_back_as_its_runs(folder, tmp_path):
    exported = tmp_path / "class.csv"
    spirits("export", folder, "--out", exported)
    columns = ("run", "seat", "model", "earnings", "bias", "trend", "forecasts", "filled")
    original, read_back = (
        sorted([row[column] for column in columns] for row in table(source, "seats"))
        for source in (folder, exported)
    )
    assert read_back == original
    [row] = json.loads(spirits("analyse", exported, "--json").stdout)["groups"]
    assert (row["filled"], row["missed"]) == (2 * len(ABSENT), 0)
    again = csv.DictReader(io.StringIO(spirits("export", exported).stdout))
    first = csv.DictReader(io.StringIO(exported.read_text("utf-8-sig")))
    kept = itemgetter("run", "period", "seat", "forecast", "fill_in", "mark", "earnings")
    assert sorted(map(kept, again)) == sorted(map(kept, first))


def test_a_comparison_counts_each_groups_fill_ins(folder, tmp_path):
    for seed in (1, 2):
        asyncio.run(play_class(tmp_path, seed=seed, periods=PERIODS, noise=1, name="present"))
    command = ("compare", folder, tmp_path, "--group", "class", "--group", "present", "--json")
    for flags, count in (((), len(ABSENT)), (("--seat", 3, "--measure", "earnings"), len(LATE))):
        row = json.loads(spirits(*command, *flags).stdout)[0]
        assert (row["filled_a"], row["filled_b"]) == (2 * count, 0)


def test_the_report_names_the_people_and_states_the_fill_in(folder, tmp_path):
    spirits("report", folder, "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text().replace("&#39;", "'")
    assert "Seats 1/2/3: people." in page
    count = f"Fill-ins were {2 * len(ABSENT)} of the people's {6 * PERIODS} answers."
    assert f"{count} For a person who did not answer in time, the market took the latest" in page


def test_a_stand_in_learns_only_what_the_people_gave(folder, tmp_path):
    path = tmp_path / "class.json"
    spirits("fit", folder, "--model", "human", "--out", path)
    for run in json.loads(path.read_text())["runs"]:
        for seat, track in enumerate(run["seats"], 1):
            assert track["periods"] and not {(seat, period) for period in track["periods"]} & ABSENT
        assert run["seats"][2]["forecasts"][:9] == [None] * 9

    played = spirits("run", "--seats", f"24xstandin:{path}", "--seed", 1, "--periods", 1)
    openings = {seat.forecasts[0] for seat in read_run(Path(played.stdout.strip())).seats.values()}
    latecomers = {read_run(run).seats[3].forecasts[9] for run in folder.glob("*.jsonl")}
    assert not openings & latecomers


def test_a_fork_needs_others_in_the_peoples_seats(folder, tmp_path):
    parent = first_run(folder)
    out = tmp_path / "fork.jsonl"
    refused = spirits("fork", parent, "--at", 12, "--out", out, status=2)
    assert "spirits host" in refused.stderr and "--seat human=rule:trend" in refused.stderr
    assert not out.exists()

    spirits("fork", parent, "--at", 12, "--seat", "human=rule:naive", "--out", out)
    assert read_run(out).prices[:11] == read_run(parent).prices[:11]
    filled = {row["model"]: row["filled"] for row in table(out, "models")}
    before_the_fork = sum(period < 12 for _, period in ABSENT)
    assert filled == {"human": before_the_fork, "rule:naive": 0, "rule:trend": 0}


def test_a_study_forks_a_class_with_stand_ins_for_its_people(folder, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f'fork = {{ run = "{first_run(folder)}", at = 15 }}\n[groups]\ncontrol = {{}}')
    spirits("study", study, "--rehearse", "--out", tmp_path / "out", "--headless")
    [path] = (tmp_path / "out").glob("*.jsonl")
    state = read_run(path)
    assert state.finished and state.settings.seat(1).model.startswith("standin:")


def test_several_people_cannot_play_at_one_keyboard():
    assert "spirits host" in spirits("run", "--seats", "2xhuman,rule:naive", status=2).stderr
