"""The API's functions that put questions to models outside a market.

Each returns its tables as DataFrames, by name. Every reply is kept in a journal, so making the same
call again asks only what is still unanswered. These keywords are common to them:

- `budget` is the most to spend, in US dollars, with what the same questions cost earlier.
- `download` allows local models to be downloaded.
- With `dry_run` no model is asked. The one table, `pending`, says what would be, and at what cost.
- `settings` are those of a market file, such as `temperature=0.5`, for the models that are named.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from backends.pool import ModelPool
from backends.remote.prices import tariff_for
from market.analysis.formats.table import Table
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.errors import InputError
from market.files import read_text, refuse_if_exists
from market.play.meter import Meter
from market.probes.interview import Interview
from market.record.state import RunState
from spirits_tui.api.arguments import Names, as_strings, as_whole_number
from spirits_tui.api.frames import as_frames
from spirits_tui.api.loading import Data, as_sources
from spirits_tui.api.own_thread import run_in_own_thread
from spirits_tui.api.user_warnings import warn
from spirits_tui.runtime.probes import aggressiveness, leakage, reasons
from spirits_tui.runtime.probes.classify import Classification, write_sheet
from spirits_tui.runtime.probes.plans import USUAL_REWRITES, journal_folder
from spirits_tui.runtime.probes.probe import Probe

Frames = dict[str, pd.DataFrame]
PENDING_COLUMNS = ("model", "questions", "to_ask", "cost_low", "cost_high")


def probe_aggressiveness(
    models: Names,
    *,
    scores: str | Path | None = None,
    decimal: Literal["point", "comma"] | None = None,
    runs: Data | Iterable[Data] | None = None,
    figure: str | Path | None = None,
    repeats: int = 5,
    seed: int = 1,
    budget: float | None = None,
    download: bool = False,
    out: str | Path | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Frames:
    """Measure how far models extrapolate a rising price, and return the table `main`.

    The keywords are the flags of `spirits probe aggressiveness`.
    """
    probe = aggressiveness.prepare(
        as_strings(models),
        settings | {"seed": seed, "budget": budget},
        journal_folder(out),
        repeats=repeats,
        scores=_as_path(scores),
        decimal=decimal,
        runs=None if runs is None else _states([runs]),
        figure=_as_path(figure),
    )
    tables = _conduct(probe, dry_run, download)
    if figure and not dry_run:
        aggressiveness.save_figure(tables["main"], Path(figure))
    return as_frames(tables)


def probe_leakage(
    models: Names = (),
    *,
    runs: Data | Iterable[Data] | None = None,
    match_case: bool = False,
    repeats: int = 5,
    seed: int = 1,
    budget: float | None = None,
    download: bool = False,
    out: str | Path | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Frames:
    """Check whether models know the original experiment, and return `main` and `answers`.

    With `runs` there is also the table `keywords`. The keywords are the flags of `spirits probe
    leakage`, such as `instructions="original.txt"`.
    """
    probe = leakage.prepare(
        as_strings(models),
        settings | {"seed": seed, "budget": budget},
        journal_folder(out),
        repeats=repeats,
        runs=None if runs is None else _states([runs]),
        match_case=match_case,
        warn=partial(warn, depth=2),
    )
    return as_frames(_conduct(probe, dry_run, download))


def probe_reasons(
    *paths: Data | Iterable[Data],
    judge: str | None = None,
    sample: int | None = None,
    rewrites: int = USUAL_REWRITES,
    seed: int = 1,
    budget: float | None = None,
    yes: bool = False,
    download: bool = False,
    out: str | Path | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Frames:
    """Test whether the justifications in runs bear on their numbers.

    Returns the tables `agreement`, `rewriting` and `answers`. Where a result cannot be known it is
    missing, and the column `reason` says why. A paid `judge` needs a `budget`, or `yes` for the
    expected cost. The keywords are the flags of `spirits probe reasons`.
    """
    probe = reasons.prepare(
        _states(paths),
        journal_folder(out),
        judge=judge,
        judge_settings=settings,
        sample=None if sample is None else as_whole_number("sample", sample),
        rewrites=as_whole_number("rewrites", rewrites),
        seed=as_whole_number("seed", seed),
        budget=budget,
        download=download,
    )
    return as_frames(_conduct(probe, dry_run, download, yes))


def classify(
    *paths: Data | Iterable[Data],
    judge: str | None = None,
    question: str | Path | None = None,
    choices: Names = (),
    periods: str | int = "paper",
    second_judge: str | None = None,
    labels: str | Path | None = None,
    sample: int | None = None,
    out: str | Path | None = None,
    blank: str | Path | None = None,
    seed: int = 1,
    budget: float | None = None,
    yes: bool = False,
    download: bool = False,
    journal: str | Path | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Frames:
    """Have a model label the justifications in runs, and return the tables `shares` and `labels`.

    `question` is a text file, as for `spirits classify`, whose flags the other keywords are too.
    With a `question` or `periods`, a paid judge needs a `budget`, or `yes` for the expected cost.
    `second_judge` adds the table `against_second_judge`, and `labels` adds `against_labels`.
    """
    if bool(judge) == bool(blank):
        raise InputError("Name a model as `judge`, or else a CSV file to label as `blank`.")
    if out:
        refuse_if_exists(Path(out).expanduser())
    classification = Classification(
        _states(paths),
        question=None if question is None else read_text(Path(question).expanduser()),
        choices=as_strings(choices),
        periods=str(periods),
        sample=None if sample is None else as_whole_number("sample", sample),
        seed=as_whole_number("seed", seed),
    )
    if blank:
        sheet = classification.blank_sheet()
        write_sheet(Path(blank), sheet)
        return as_frames({"labels": sheet})

    probe = classification.prepare(
        [name for name in (judge, second_judge) if name],
        settings | {"seed": seed, "budget": budget},
        journal_folder(journal),
        _as_path(labels),
    )
    tables = _conduct(probe, dry_run, download, yes)
    if out and not dry_run:
        write_sheet(Path(out), tables["labels"])
    return as_frames(tables)


def _conduct(probe: Probe, dry_run: bool, download: bool, yes: bool = False) -> dict[str, Table]:
    """Ask what has no answer yet and return the tables, or in a dry run the table `pending`."""
    if dry_run:
        return {"pending": _pending_table(probe)}
    quote = probe.quote()
    if quote:
        if not yes:
            raise quote.error_for_api()
        probe.accept(quote)

    run_in_own_thread(probe.ask(download=download, conduct=_conduct_quietly))
    for notice in probe.notices():
        warn(notice, depth=2)
    return probe.tables()


async def _conduct_quietly(interview: Interview, pool: ModelPool, meter: Meter) -> None:
    await interview.conduct(pool, meter, lambda update: None)


def _pending_table(probe: Probe) -> Table:
    rows = []
    for interview in probe.interviews:
        estimate = interview.estimate(tariff_for(interview.seat))
        costs = (None, None) if estimate.unpriced_seats else (estimate.low, estimate.high)
        cells = (interview.seat.short_name, len(interview.queries), len(interview.pending), *costs)
        rows.append(dict(zip(PENDING_COLUMNS, cells, strict=True)))
    note = "Costs are in US dollars, and are missing where a model's price is unknown."
    return Table("Questions to ask", PENDING_COLUMNS, rows, note)


def _states(paths: Iterable[object]) -> Iterator[RunState]:
    sources = as_sources(paths)
    if not sources:
        raise InputError("Name a run file, a folder of them, or an export.")
    return load_states(sources, ImportOptions(), warn)


def _as_path(path: str | Path | None) -> Path | None:
    return Path(path) if path else None
