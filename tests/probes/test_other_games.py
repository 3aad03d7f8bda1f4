"""What belongs to forecasting alone refuses trading runs, before any model is asked."""

import pytest

from market.analysis.story.facts import bubbles_of
from market.errors import InputError
from market.fitting.cures import Search
from market.probes.classify import items_to_label
from market.probes.rubric import own_rubric
from market.record.runfile import read_run
from spirits_tui import api
from spirits_tui.console.screens.market.keys import has_shown_a_bubble
from spirits_tui.runtime.playback import Replay
from tests.support.command import spirits
from tests.support.remote import OPENAI
from tests.support.studies import runs_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def both_games(tmp_path):
    study = {"seats": "rule:trend", "periods": 12, "sweep": {"game": ["forecasting", "trading"]}}
    return api.run_study(study | {"noise": 1}, tmp_path / "runs")


@pytest.mark.parametrize(
    "command",
    [
        "probe aggressiveness MODEL --runs RUNS",
        "probe aggressiveness MODEL --set game=trading",
        "probe leakage MODEL --runs RUNS",
        "probe reasons RUNS --judge MODEL",
        "classify RUNS --judge MODEL",
        "fit RUNS --out OUT",
    ],
)
def test_a_folder_with_any_trading_run_is_refused(command, both_games, provider, tmp_path):
    values = {"MODEL": OPENAI, "RUNS": both_games, "OUT": tmp_path / "stand-in.json"}
    done = spirits(*(values.get(word, word) for word in command.split()), status=2)
    assert "is for the forecasting game only" in " ".join(done.stderr.split())
    assert not provider.calls and not values["OUT"].exists()


def test_a_stand_in_can_be_fitted_to_the_forecasting_half(both_games, tmp_path):
    spirits("fit", both_games, "--where", "game=forecasting", "--out", tmp_path / "half.json")
    assert (tmp_path / "half.json").exists()


def test_a_question_of_ones_own_is_put_to_traders_too_and_claims_no_bubble(both_games):
    runs = runs_in(both_games).values()
    items = items_to_label(runs, own_rubric("Is it bold?", ["yes", "no"]), range(1, 3))
    assert {("trading" in item.run, item.bubble is None) for item in items} == {
        (True, True),
        (False, False),
    }


def test_no_cure_is_offered_or_searched_for_though_traders_blow_a_bubble():
    path = api.run_market(game="trading", seats="rule:trend", noise=1, seed=1)
    state = read_run(path)
    assert bubbles_of(state)
    assert not has_shown_a_bubble(Replay(state, path), cursor=30)
    with pytest.raises(InputError, match=r"forecasting game only.*fork the run"):
        Search(state, 5)
