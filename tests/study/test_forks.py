"""Studies that fork one run."""

import numpy as np
import pytest
from scipy import stats

from market.record.runfile import read_run
from spirits_tui import api
from tests.support.command import spirits
from tests.support.studies import numbers_in, runs_in

STUDY = """
repeats = 6
fork = { run = "bubble.jsonl", at = [4, 8] }

[groups]
control = {}
anchored = { seat = { "1-3" = "rule:fundamental" } }
"""
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def parent(tmp_path):
    settings = {"seats": "6xrule:trend", "noise": 2, "seed": 7, "periods": 30}
    return api.run_market(out=tmp_path / "bubble.jsonl", **settings)


def run_study_command(folder, text=STUDY, *flags, status=0):
    (folder / "study.toml").write_text(text)
    return spirits("study", folder / "study.toml", "--out", folder / "out", *flags, status=status)


def test_arms_share_the_past_and_their_seeds_and_only_the_future_counts(parent, tmp_path):
    before = parent.read_bytes()
    assert "Effects" in run_study_command(tmp_path).stdout and parent.read_bytes() == before
    assert (tmp_path / "out" / "fan-chart.pdf").read_bytes().startswith(b"%PDF")
    forks = runs_in(tmp_path / "out")
    assert len(forks) == 24 and len({tuple(run.prices) for run in forks.values()}) == 24
    assert all(
        forks[f"anchored-at-8-00{k}"].prices[:7] == read_run(parent).prices[:7] for k in (0, 5)
    )

    def rd(arm):
        return np.array([np.mean(forks[f"{arm}-at-8-00{k}"].prices[7:]) / 60 - 1 for k in range(6)])

    effects = api.load_runs(tmp_path / "out").table("effects")
    [row] = effects.query("at == 8 and measure == 'rd'").itertuples()
    test = stats.ttest_rel(rd("anchored"), rd("control"))
    assert (row.effect, row.pairs) == pytest.approx(((rd("anchored") - rd("control")).mean(), 6))
    low, high = test.confidence_interval()
    assert row.low <= low + 1e-9 and high - 1e-9 <= row.high


def test_it_carries_on_and_refuses_another_parent(parent, tmp_path):
    run_study_command(tmp_path)
    whole = numbers_in(tmp_path / "out")
    cut = tmp_path / "out" / "anchored-at-8-002.jsonl"
    cut.write_text("".join(cut.read_text().splitlines(True)[:80]))
    (tmp_path / "out" / "control-at-4-000.jsonl").unlink()
    run_study_command(tmp_path)
    assert numbers_in(tmp_path / "out") == whole
    parent.unlink()
    api.run_market(out=parent, seats="6xrule:trend", noise=2, seed=8, periods=30)
    assert "was forked from another run" in run_study_command(tmp_path, status=2).stderr


def test_without_chance_the_effect_is_exact(tmp_path):
    api.run_market(out=tmp_path / "bubble.jsonl", seats="6xrule:trend", seed=7, periods=20)
    run_study_command(tmp_path)
    effects = api.load_runs(tmp_path / "out").table("effects")
    assert set(effects.method) == {"exact"} and set(effects.pairs) == {1}


def test_outside_data_go_on_with_stand_ins_fitted_to_them(parent, tmp_path):
    table = api.load_runs(parent).forecasts()[["period", "seat", "forecast", "price"]]
    table.to_csv(tmp_path / "lab.csv", index=False)
    text = STUDY.replace("bubble.jsonl", "lab.csv")
    assert "--rehearse" in run_study_command(tmp_path, text, status=2).stderr
    run_study_command(tmp_path, text, "--rehearse", "--repeats", 2)
    forks = list(runs_in(tmp_path / "out").values())
    assert len(forks) == 8 and all(run.finished and "(stand-ins)" in run.group for run in forks)
    assert {tuple(run.prices[:3]) for run in forks} == {tuple(read_run(parent).prices[:3])}
    assert api.load_runs(tmp_path / "out").table("effects").far.notna().all()


def test_an_arm_can_send_news_or_an_instruction_and_the_past_is_not_paid_for_again(
    provider, tmp_path
):
    api.run_market(out=tmp_path / "bubble.jsonl", seats="2xopenai:m", periods=4, seed=1)
    provider.calls.clear()
    groups = {
        "control": {},
        "warned": {"seat": {"all.instruction": "Mind the dividend."}},
        "told": {"news": "Profits are down."},
    }
    fork = {"run": tmp_path / "bubble.jsonl", "at": 4}
    api.run_study({"fork": fork, "groups": groups}, tmp_path / "out")
    sent = list(map(str, provider.calls))
    assert len(sent) == 6
    assert [sum(words in call for call in sent) for words in ("Mind the div", "Profits are")] == [
        2,
        2,
    ]


def test_code_that_only_the_parent_names_is_not_run_untrusted(tmp_path):
    code = tmp_path / "mine.py"
    mark = tmp_path / "ran"
    code.write_text(f"open({str(mark)!r}, 'w').close()\ndef flat(seen, rng):\n    return 61\n")
    api.run_market(out=tmp_path / "bubble.jsonl", seats=f"python:{code}:flat", periods=9, seed=1)
    mark.unlink()
    refused = run_study_command(tmp_path, STUDY, "--repeats", 1, status=3)
    assert "--trust" in refused.stdout + refused.stderr and not mark.exists()
    run_study_command(tmp_path, STUDY, "--repeats", 1, "--trust", code)
    assert mark.exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[4, 8]", "[4, 80]", "periods 1 to 30, not at 80"),
        ("[4, 8]", "[4.5]", "fork: at"),
        ("at =", "period =", "fork needs a run and the periods"),
        ("bubble.jsonl", "gone.jsonl", "gone.jsonl"),
        ("control = {}", 'control = "2xrule:naive"', "has 6 seats"),
        ('"1-3"', '"9"', "seat 9"),
    ],
)
def test_a_mistake_is_named_before_anything_is_played(parent, tmp_path, old, new, message):
    assert message in run_study_command(tmp_path, STUDY.replace(old, new), status=2).stderr
    assert not (tmp_path / "out").exists()
