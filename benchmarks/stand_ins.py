"""Compares stand-ins' markets with the authors' own: `python -m benchmarks.stand_ins [REPEATS]`.

It needs `spirits data fetch authors`. Each stand-in has learnt only from markets in which its model
held every seat, so the mixed line-ups are a test on data that it has not seen.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.report import verdict
from benchmarks.workload import SEATS
from market.analysis.measures.bubbles import CATEGORIES
from market.seats.stand_in.names import known_name
from spirits_tui import api

SEED = 1000
DEFAULT_REPEATS = 100
TIMED_RUNS = 10
COLUMNS = ["runs", "bubble", "rd", "rdmax", "far"]
CATEGORY_COLUMNS = ["calm", "volatile", "early", "late", "persistent", "other"]
"""Short names for `CATEGORIES`, in the same order."""

TABLE_8 = "the paper's Table 8"
TABLE_8_MODELS = "Qwen3-14B + OLMO-Think + R1-Llama + Gemma + Gemini-3-Flash + GPT-5 Mini"
TABLE_8_ROW = {
    "runs": 50,
    "bubble": 0.52,
    "calm": 0.30,
    "volatile": 0.18,
    "early": 0.30,
    "late": 0.12,
    "persistent": 0.10,
    "other": 0.0,
}
"""The market of six different models, as the paper prints it for a temperature of 1."""


def stand_in_lineup(group: str) -> str | None:
    """Return the stand-ins for a group such as `5 x Qwen3-14B + GPT-5 Mini`, as --seats takes them.

    Return `None` if one of the group's models has no stand-in.
    """
    parts = group.split(" + ")
    # A model that is named without a count has every seat if it is alone, and otherwise one.
    default_count = SEATS if len(parts) == 1 else 1
    seats = []
    for part in parts:
        count, _, model = part.rpartition(" x ")
        name = known_name(model)
        if name is None:
            return None
        seats.append(f"{count or default_count}xstandin:{name}")
    return ",".join(seats)


def summary_of(runs: api.Runs) -> pd.DataFrame:
    """Return each group's means, and the share of its runs in each of the paper's categories."""
    means = runs.table().set_index("group").reindex(columns=COLUMNS)
    shares = runs.table("categories").set_index("group")[list(CATEGORIES)]
    return means.join(shares.set_axis(CATEGORY_COLUMNS, axis="columns"))


def print_errors(real: pd.DataFrame, played: pd.DataFrame) -> None:
    """Print how far the stand-ins' summaries are from the real ones, for each kind of line-up.

    The error in the categories is the total variation distance, sum(|real - played|) / 2. That is
    the share of runs which would have to change category for the two to match.
    """
    bubble_errors = (real.bubble - played.bubble).abs()
    share_errors = (real[CATEGORY_COLUMNS] - played[CATEGORY_COLUMNS]).abs()
    category_errors = share_errors.sum(axis="columns") / 2
    mixed = [group for group in real.index if " + " in group]
    single = [group for group in real.index if known_name(group)]
    kinds = {"single models": single, "mixed line-ups": mixed, TABLE_8: [TABLE_8]}
    for kind, groups in kinds.items():
        print(
            f"{kind}, mean error: {bubble_errors[groups].mean():.3f} in the bubble rate, "
            f"{category_errors[groups].mean():.3f} in the categories"
        )
    mean_error = bubble_errors[mixed].mean()
    verdict("bubble rate of mixed line-ups, mean error", mean_error, "", at_most=0.12)


def seconds_a_run(seats: str, folder: Path) -> float:
    """Return the mean time of a run, after a first one that pays for imports and loading."""
    api.run_market(seats=seats, out=folder / "first.jsonl")
    started = time.perf_counter()
    for seed in range(TIMED_RUNS):
        api.run_market(seats=seats, seed=seed, noise=1, out=folder / f"{seed}.jsonl")
    return (time.perf_counter() - started) / TIMED_RUNS


def main(repeats: int) -> None:
    warnings.simplefilter("ignore")
    real = summary_of(api.load_runs("authors"))
    real.loc[TABLE_8] = pd.Series(TABLE_8_ROW)

    # Keep the groups for all of whose models there are stand-ins.
    lineups = {}
    for group in map(str, real.index):
        lineup = stand_in_lineup(TABLE_8_MODELS if group == TABLE_8 else group)
        if lineup:
            lineups[group] = lineup
    real = real.loc[list(lineups)]

    with tempfile.TemporaryDirectory() as folder:
        study = {"groups": lineups, "repeats": repeats, "seed": SEED}
        played = summary_of(api.load_runs(api.run_study(study, folder, jobs=2)))
        rule_seconds = seconds_a_run("rule:switching", Path(folder) / "rule")
        stand_in_seconds = seconds_a_run("standin:qwen3-14b", Path(folder) / "stand-in")

    side_by_side = pd.concat({"real": real, "stand-ins": played}).swaplevel().sort_index()
    print(side_by_side.round(2).to_string(na_rep="-"))
    print_errors(real, played)
    print(f"a run: {stand_in_seconds:.3f} s, against {rule_seconds:.3f} s of rule:switching")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_REPEATS)
