"""Every honest package passes verification, and one changed number or prompt makes it fail.

A new treatment joins through `tests/support/varied_runs.py` or `varied_trading.py`.
"""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from market.package.manifest import PackedRun
from market.package.verify.findings import Differs, Verification
from market.package.verify.run_file import check_run_file
from market.record.recordings import recordings
from market.record.runfile import read_run
from spirits_tui import api
from tests.support.packages import ONE_TABLE, pack
from tests.support.varied_runs import MARKETS, Family
from tests.support.varied_trading import TradingFamily

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
ENTRIES_OF_PLAY = ("attempt", "tool-call", "tool-result", "substitution", "period")
MEASURED_AS_IT_RAN = ("seconds", "usage", "cost")
"""Nothing else in a run follows from these. The report says that they are taken as recorded."""
CHANGES_PER_FAMILY = 25
FORECASTING_FAMILIES = 2 * len(MARKETS)
TRADING_FAMILIES = len(TradingFamily.markets)


@pytest.fixture(scope="module")
def families(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda descriptor: None)
        kinds = [Family] * FORECASTING_FAMILIES + [TradingFamily] * TRADING_FAMILIES
        return [kind(tmp_path_factory.mktemp("runs"), seed) for seed, kind in enumerate(kinds)]


def packed_and_verified(sources, folder, exhibits=ONE_TABLE):
    result = api.verify(pack(*sources, out=folder / "package", exhibits=exhibits))
    assert result, result
    return result


def test_runs_with_every_treatment_and_mishap_pass_and_all_of_each_is_counted(families, tmp_path):
    paths = [path for family in families for path in family.paths]
    result = packed_and_verified(paths, tmp_path)

    entries = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    counts = Counter(entry["event"] for entry in entries)
    everything = result.checked + result.unchecked
    answers = [kind for kind in everything if kind.startswith(("answers of", "replies of"))]
    assert sum(everything[kind] for kind in answers) == counts["attempt"] + counts["tool-call"]
    prompt_count = sum(bool(entry.get("messages")) for entry in entries)
    assert result.checked["prompts, rendered again"] == prompt_count
    assert result.checked["prices"] == counts["period"]
    put_in = [result.checked[f"{kind} that the market put in"] for kind in ("forecasts", "holds")]
    assert all(put_in) and sum(put_in) == counts["substitution"]
    auctions = result.checked["auctions, with their fills, dividends and holdings"]
    assert auctions == sum("trade" in entry for entry in entries) > 0
    inherited = sum(entry["parent"]["period"] - 1 for entry in entries if entry.get("parent"))
    assert result.checked["periods that forks inherit, against their parents"] == inherited

    # The sample has what it is meant to have.
    assert {entry.get("reason") for entry in entries} >= {"capped", "repeated", "filled"}
    assert {entry.get("outcome") for entry in entries} >= {"over-cap", "unreadable", "cut-off"}
    refused_models = {
        entry["reply"]["model"] for entry in entries if entry.get("outcome") == "bad-orders"
    }
    assert len(refused_models) == 3  # a model, a person and a function
    assert all(counts[kind] for kind in ("stopped", "resumed", "settings", "tool-result"))
    assert any(entry.get("latecomer") for entry in entries)
    assert {read_run(path).finished for path in paths} == {True, False}


def test_the_recordings_pass(tmp_path):
    paths = [recording.unpack(tmp_path / "runs") for recording in recordings().values()]
    result = packed_and_verified(paths, tmp_path, exhibits=None)  # the usual ones, with figures
    assert result.checked["replies of models, read again"] > 900


@pytest.mark.parametrize("name", ["released/format-1", "released/4888feb", "additions"])
def test_what_earlier_releases_wrote_passes(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "runs")
    paths = sorted(folder.rglob("*.jsonl"))
    assert packed_and_verified(paths, tmp_path).checked["runs"] == len(paths)


def test_a_later_release_verifies_a_stored_package(monkeypatch):
    monkeypatch.setattr("market.package.verify.checking.__version__", "99.0")
    result = api.verify(FIXTURES / "package-1")
    assert result, result
    assert result.checked["exhibits, made again from the runs"]


def changeable_places(value, path=()):
    """Yield the path to each number and each prompt's text in an entry."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if key not in MEASURED_AS_IT_RAN:
                yield from changeable_places(value[key], (*path, key))
    elif type(value) in (int, float) or path[-1] == "content":
        yield path


def change(entry, path, rng):
    *way, last = path
    for key in way:
        entry = entry[key]
    value = entry[last]
    if isinstance(value, str):
        position = rng.randrange(len(value))
        entry[last] = value[:position] + rng.choice(["", "#"]) + value[position + 1 :]
    else:
        entry[last] = value + (1 if isinstance(value, int) else rng.choice([1e-6, 0.01, 5]))


@pytest.mark.parametrize("seed", [*range(len(MARKETS)), *range(-TRADING_FAMILIES, 0)])
def test_any_one_changed_number_or_prompt_in_a_run_is_caught_at_its_line(families, seed, tmp_path):
    rng = random.Random(seed)
    for _ in range(CHANGES_PER_FAMILY):
        original = rng.choice(families[seed].paths)
        lines = original.read_text().splitlines()
        entries = [json.loads(line) for line in lines]
        # Each kind of entry is as likely as another, however rare it is.
        kind = rng.choice(sorted({entry["event"] for entry in entries} & set(ENTRIES_OF_PLAY)))
        index = rng.choice([index for index, entry in enumerate(entries) if entry["event"] == kind])
        place = rng.choice(list(changeable_places(entries[index])))
        change(entries[index], place, rng)
        lines[index] = json.dumps(entries[index])
        (tmp_path / "run.jsonl").write_text("\n".join(lines) + "\n")

        run = PackedRun(file="run.jsonl", id=entries[0]["id"])
        with pytest.raises(Differs) as caught:
            check_run_file(tmp_path, run, {}, Verification())
        # An answer that is given to another seat may show only when that seat answers too.
        if place != ("seat",):
            assert caught.value.difference.line == index + 1, (place, caught.value)
