"""Stand-ins against the authors' markets: `python -m benchmarks.stand_ins [REPEATS]`.

It needs `spirits data fetch authors`. Each stand-in learns from its model's own markets alone, and
from no mixed line-up.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.report import verdict
from market.analysis.measures.bubbles import CATEGORIES
from market.seats.stand_in.names import known_name
from spirits_tui import api

SEED = 1000
MEASURES = ["bubble", "rd", "rdmax"]
SHARES = ["calm", "volatile", "early", "late", "persistent", "other"]
"""Short names for `CATEGORIES`."""

MIXED_MARKET = "the paper's Table 8"
MIXED_MARKET_MODELS = "Qwen3-14B + OLMO-Think + R1-Llama + Gemma + Gemini-3-Flash + GPT-5 Mini"
MIXED_MARKET_ROW = {"runs": 50, "bubble": 0.52} | dict(
    zip(SHARES, (0.30, 0.18, 0.30, 0.12, 0.10, 0.0), strict=True)
)
"""As the paper prints it for a temperature of 1."""


def seats_for(group: str) -> str | None:
    """From a name such as `5 x Qwen3-14B + GPT-5 Mini`."""
    parts = [part.rpartition(" x ") for part in group.split(" + ")]
    names = [known_name(model) for _, _, model in parts]
    if None in names:
        return None
    counts = [count or ("6" if len(parts) == 1 else "1") for count, _, _ in parts]
    return ",".join(f"{count}xstandin:{name}" for count, name in zip(counts, names, strict=True))


def summary_of(runs: api.Runs) -> pd.DataFrame:
    """Each group's means, and the share of its runs in each of the paper's categories."""
    means = runs.table().set_index("group").reindex(columns=["runs", *MEASURES, "far"])
    shares = runs.table("categories").set_index("group")[list(CATEGORIES)]
    return means.join(shares.set_axis(SHARES, axis="columns"))


def print_errors(real: pd.DataFrame, played: pd.DataFrame) -> None:
    """The category error is the share of runs that would have to change category to match."""
    bubble_errors = (real.bubble - played.bubble).abs()
    category_errors = (real[SHARES] - played[SHARES]).abs().sum(axis="columns") / 2
    mixed = [group for group in real.index if " + " in group]
    single = [group for group in real.index if known_name(group)]
    kinds = {"single models": single, "mixed line-ups": mixed, MIXED_MARKET: [MIXED_MARKET]}
    for kind, groups in kinds.items():
        print(
            f"{kind}, mean error: {bubble_errors[groups].mean():.3f} in the bubble rate, "
            f"{category_errors[groups].mean():.3f} in the categories"
        )
    mean_error = bubble_errors[mixed].mean()
    verdict("bubble rate of mixed line-ups, mean error", mean_error, "", at_most=0.12)


def seconds_a_run(seats: str, folder: Path) -> float:
    api.run_market(seats=seats, out=folder / "first.jsonl")
    started = time.perf_counter()
    for seed in range(10):
        api.run_market(seats=seats, seed=seed, noise=1, out=folder / f"{seed}.jsonl")
    return (time.perf_counter() - started) / 10


def main(repeats: int) -> None:
    warnings.simplefilter("ignore")
    real = summary_of(api.load_runs("authors"))
    real.loc[MIXED_MARKET] = pd.Series(MIXED_MARKET_ROW)
    line_ups = {str(group): seats_for(str(group)) for group in real.index}
    line_ups[MIXED_MARKET] = seats_for(MIXED_MARKET_MODELS)
    groups = {group: seats for group, seats in line_ups.items() if seats}
    real = real.loc[list(groups)]
    with tempfile.TemporaryDirectory() as folder:
        study = {"groups": groups, "repeats": repeats, "seed": SEED}
        played = summary_of(api.load_runs(api.run_study(study, folder, jobs=2)))
        rule, stand_in = (
            seconds_a_run(seats, Path(folder) / seats[:4])
            for seats in ("rule:switching", "standin:qwen3-14b")
        )
    both = pd.concat({"real": real, "stand-ins": played}).swaplevel().sort_index()
    print(both.round(2).to_string(na_rep="-"))
    print_errors(real, played)
    print(f"a run: {stand_in:.3f} s, against {rule:.3f} s of rule:switching")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
