"""The tables and figures along a sweep, where they meet forks, new names and unfinished runs."""

import shutil
from pathlib import Path

import pytest

from market.analysis.inference.variance_share import variance_share
from spirits_tui import api
from tests.support.command import spirits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A sweep in which the market has a bubble just if K is 3."""
    study = {
        "seats": "{K}xrule:trend,{3-K}xrule:fundamental",
        "noise": 1,
        "repeats": 3,
        "periods": 20,
        "sweep": {"K": [0, 1, 3]},
    }
    return api.run_study(study, tmp_path_factory.mktemp("line"), jobs=1)


def test_a_study_of_forks_is_cut_along_the_settings_that_it_sweeps(tmp_path):
    settings = {"seats": "3xrule:trend", "gain": 1, "noise": 2, "periods": 20, "seed": 1}
    parent = api.run_market(out=tmp_path / "parent.jsonl", **settings)
    study = {
        "fork": {"run": str(parent), "at": [3]},
        "repeats": 2,
        "sweep": {"gain": [0, 3], "noise": [1, 2]},
    }
    runs = api.load_runs(api.run_study(study, tmp_path / "forks", jobs=1))

    tipping = runs.table("tipping", against="gain")
    assert list(tipping.group) == ["study, noise=1, at=3", "study, noise=2, at=3"]
    assert list(tipping.tips_at) == [1.5, 1.5]
    [row] = runs.table("variance", where=["noise=1"], measures=["bubble"]).to_dict("records")
    assert (row["setting"], row["values"], row["runs"], row["share"]) == ("gain", 2, 4, 1)
    assert list(runs.table("runs", where=["gain!=3"]).gain) == [0] * 4
    panel, _colour_bar = runs.figure("phase").axes
    assert [tick.get_text() for tick in panel.get_xticklabels()] == ["0", "3"]


def test_a_renamed_point_stays_in_its_sweep(folder):
    names = {"study": "Mix", "study, K=3": "All chartists"}
    [row] = api.load_runs(folder).table("tipping", names=names).to_dict("records")
    assert (row["group"], row["runs"], row["tips_at"]) == ("Mix", 9, 2)


def test_points_that_are_renamed_one_by_one_name_their_sweep(folder):
    names = {f"study, K={k}": f"Mix, K={k}" for k in (0, 1, 3)}
    assert list(api.load_runs(folder).table("tipping", names=names).group) == ["Mix"]


def test_an_exported_sweep_is_still_one_sweep(tmp_path):
    study = {"seats": "2xrule:trend", "noise": 1, "periods": 12, "sweep": {"dividend": [3, 6]}}
    played = api.run_study(study | {"repeats": 2}, tmp_path / "study", jobs=1)
    assert spirits("export", played, "--out", tmp_path / "all.csv").returncode == 0
    table = api.load_runs(tmp_path / "all.csv").table("tipping", against="dividend")
    assert list(zip(table.group, table.runs, strict=True)) == [("study", 4)]


def test_swept_values_are_labels_again_after_an_export(folder, tmp_path):
    fork = api.fork_run(min(folder.glob("*-3-*.jsonl")), 19, gain=1, noise=2)
    assert spirits("export", folder, fork, "--out", tmp_path / "all.csv").returncode == 0
    played = api.load_runs(folder)
    imported = api.load_runs(tmp_path / "all.csv")
    of_study = [f"group={played.table('runs').group[0].partition(',')[0]}"]
    for name, options in (("main", {"by": "K"}), ("tipping", {"against": "K"})):
        columns = ["group", "runs", "bubble" if name == "main" else "tips_at"]
        expected = played.table(name, **options)[columns]
        assert imported.table(name, where=of_study, **options)[columns].equals(expected)
    with pytest.raises(api.InputError, match="no label 'noise'"):  # that was a change, not a sweep
        imported.table(by="noise")


def test_a_variable_in_capitals_can_choose_and_group_runs(folder):
    table = api.load_runs(folder).table(by="K", where=["K!=1"])
    assert dict(zip(table.group, table.bubble, strict=True)) == {"0": 0, "3": 1}


def test_data_formats_give_the_range_that_undecided_runs_leave(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "cut")
    run_file = min(copy.glob("*-3-*.jsonl"))
    lines = run_file.read_text().splitlines(keepends=True)
    run_file.write_text("".join(lines[: len(lines) // 8]))
    runs = api.load_runs(copy)

    # The share at K = 3 is 1 or 2/3, so a half is reached a half or three quarters of the way.
    [row] = runs.table("tipping").to_dict("records")
    assert (row["tips_at_least"], row["tips_at_most"]) == pytest.approx((2, 2.5))
    variety = runs.table("variety")
    assert list(variety.entropy_most > variety.entropy_least) == [False, False, True]


def test_an_economy_without_bubbles_tips_where_it_stops_converging(tmp_path):
    study = {
        "economy": "negative",
        "seats": "{k}xrule:trend,{2-k}xrule:fundamental",
        "periods": 12,
        "repeats": 2,
        "sweep": {"k": [0, 2]},
    }
    runs = api.load_runs(api.run_study(study, tmp_path, jobs=1))
    [row] = runs.table("tipping").to_dict("records")
    assert (row["measure"], row["course"]) == ("converged", "falls")


@pytest.mark.parametrize("seed_count", [3, 5, 8])
def test_few_runs_get_the_exact_p_value(seed_count):
    # Only the runs' own order and its mirror image set the two values so far apart.
    cells = [{seed: level + seed / 10 for seed in range(seed_count)} for level in (0, 5)]
    assert variance_share(cells, has_humps=False).p == 2 / 2**seed_count


def test_a_distance_counts_the_fill_ins_of_its_target(folder):
    target = api.load_runs(Path(__file__).parents[1] / "fixtures/additions/fill-ins.jsonl")
    table = api.load_runs(folder).table("distance", target=target)
    assert "In the target, 2 x human + rule:trend: Fill-ins were 2 of" in table.attrs["note"]


def test_a_split_journal_table_keeps_an_estimate_with_its_interval(folder):
    latex = api.load_runs(folder).latex("variety", names={"study": "A long name for a study"})
    headings = [part.partition("\\midrule")[0] for part in latex.split("\\toprule")[1:]]
    assert len(headings) > 1
    for heading in headings:
        assert heading.lower().count("low") == heading.lower().count("high")
        assert ("$H$" in heading) == ("Entropy" in heading)


def test_runs_that_stopped_before_their_first_price_are_undecided_in_figures(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "stopped")
    for run_file in copy.glob("*-0-*.jsonl"):
        run_file.write_text(run_file.read_text().splitlines(keepends=True)[0])
    runs = api.load_runs(copy)

    assert list(runs.table("tipping").course) == ["unknown"]
    assert "depends on the undecided runs" in runs.figure(against="K").caption
    panel, _colour_bar = runs.figure("phase", against="K,periods").axes
    assert [text.get_text() for text in panel.texts][:2] == ["-", "n=3"]


def test_forks_that_are_measured_from_different_periods_say_so(tmp_path):
    settings = {"seats": "3xrule:trend", "noise": 2, "periods": 12, "seed": 1}
    parent = api.run_market(out=tmp_path / "parent.jsonl", **settings)
    study = {"fork": {"run": str(parent), "at": [3, 6]}, "repeats": 3}
    forks = api.run_study(study, tmp_path / "forks", jobs=1)
    for command in (
        ("analyse", forks, "--table", "variance", "--against", "at"),
        ("compare", forks, "--measure", "rd"),
        ("compare", forks, "--measure", "rd", "--equivalent", 0.1),
    ):
        shown = " ".join(spirits(*command).stdout.split())
        assert "measured from different periods (3, 6)" in shown, command
