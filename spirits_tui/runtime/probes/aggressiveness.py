"""Prepares the probe of how far models extrapolate, with the files that add to its table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from backends.catalogue import resolve
from market.analysis.formats.table import Table
from market.analysis.measures.rows import run_has_bubble
from market.errors import InputError, suggest
from market.files import refuse_if_exists, write_new
from market.numbers import Decimal
from market.probes import aggressiveness
from market.probes.forecasting_runs import forecasting_runs
from market.probes.interview import Interview
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings
from market.text import name_key
from spirits_tui.runtime.probes.plans import MAX_REPEATS, plans_for, require_count
from spirits_tui.runtime.probes.probe import Probe

FIGURE_SUFFIXES = (".pdf", ".svg", ".png")


def prepare(
    models: Sequence[str],
    settings: Mapping[str, Any],
    folder: Path,
    *,
    repeats: int,
    scores: Path | None,
    decimal: Decimal | None,
    runs: Iterable[RunState] | None,
    figure: Path | None,
) -> Probe:
    """Return the probe, whose one table is `main`. `figure` is only checked: see `save_figure`."""
    require_count("repeats", repeats, 1, MAX_REPEATS)
    plans = plans_for(models, settings)
    if not plans:
        raise InputError("Name a model to ask. `spirits models` lists them.")
    seats = [plan.settings.model_seats[1] for plan in plans]

    # Every file is checked or read before any model is asked, so that a mistake costs nothing.
    if figure:
        refuse_if_exists(figure.expanduser())
        if not scores or figure.suffix.lower() not in FIGURE_SUFFIXES:
            raise InputError(
                "--figure needs --scores CSV, and a file name that ends in .pdf, .svg or .png."
            )
    capabilities = _capabilities(seats, scores, decimal) if scores else {}
    bubble_shares = {} if runs is None else _bubble_shares(seats, runs)

    interviews = []
    for plan in plans:
        queries = aggressiveness.queries(plan, repeats)
        interviews.append(Interview(plan, queries, folder, "aggressiveness"))
    return Probe(
        interviews, lambda: {"main": aggressiveness.table(interviews, capabilities, bubble_shares)}
    )


def save_figure(table: Table, path: Path) -> None:
    """Draw the probe's table as the counterpart of the paper's Figure 4."""
    # Imported late, because matplotlib is slow to load.
    from market.report.drawing import figure_bytes
    from market.report.probe_figures import capability_figure

    file_format = path.suffix.lower().removeprefix(".")
    write_new(path.expanduser(), figure_bytes(capability_figure(table), file_format))


def _value_for(seat: ModelSettings, value_by_name: Mapping[str, float]) -> float | None:
    """Look up a model by each name that a user's file may give it. Keys are from `name_key`."""
    entry = resolve(seat.model)
    for name in (seat.short_name, seat.model, entry.name, entry.paper_name):
        if name and name_key(name) in value_by_name:
            return value_by_name[name_key(name)]
    return None


def _capabilities(
    seats: Sequence[ModelSettings], scores: Path, decimal: Decimal | None
) -> dict[str, float | None]:
    """Return each model's capability index from a file of scores, which must list them all."""
    # Imported late to keep start-up fast.
    from market.probes.capability import capability_index

    index_by_name = capability_index(scores.expanduser(), decimal)
    capabilities = {seat.model: _value_for(seat, index_by_name) for seat in seats}
    for seat in seats:
        if capabilities[seat.model] is None:
            hint = suggest(name_key(seat.short_name), index_by_name)
            raise InputError(f"{scores} has no row for {seat.short_name}. {hint}")
    return capabilities


def _bubble_shares(
    seats: Sequence[ModelSettings], runs: Iterable[RunState]
) -> dict[str, float | None]:
    """Return the share of each model's runs that had a bubble, or `None` if it has no runs.

    A run counts only if that model held every seat, and if it is known whether it had a bubble.
    """
    verdicts_by_name = defaultdict(list)
    for state in forecasting_runs(runs, "The probe of aggressiveness"):
        # Data from another experiment may not name their models, so the group's name is used.
        if state.imported:
            names = {state.group}
        else:
            names = {seat.short_name for seat in state.settings.seats}
        had_bubble = run_has_bubble(state)
        if had_bubble is not None and len(names) == 1:
            verdicts_by_name[name_key(names.pop())].append(had_bubble)

    share_by_name = {}
    for name, verdicts in verdicts_by_name.items():
        share_by_name[name] = sum(verdicts) / len(verdicts)
    return {seat.model: _value_for(seat, share_by_name) for seat in seats}
