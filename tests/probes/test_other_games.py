"""What belongs to forecasting alone refuses trading runs, before any model is asked."""

import pytest

from market.errors import InputError
from market.fitting.cures import Search
from market.record.runfile import read_run
from spirits_tui import api
from tests.support.command import spirits
from tests.support.remote import OPENAI

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODEL = OPENAI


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
    values = {"MODEL": MODEL, "RUNS": both_games, "OUT": tmp_path / "stand-in.json"}
    done = spirits(*(values.get(word, word) for word in command.split()), status=2)
    assert "is for the forecasting game only" in " ".join(done.stderr.split())
    assert not provider.calls and not values["OUT"].exists()


def test_a_stand_in_can_be_fitted_to_the_forecasting_half(both_games, tmp_path):
    spirits("fit", both_games, "--where", "game=forecasting", "--out", tmp_path / "half.json")
    assert (tmp_path / "half.json").exists()


def test_no_cure_is_searched_for(both_games):
    [path] = both_games.glob("*trading*.jsonl")
    with pytest.raises(InputError, match=r"forecasting game only.*fork the run"):
        Search(read_run(path), 5)
