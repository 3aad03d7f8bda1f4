"""Prepares the probe of whether models know the original experiment."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from market.analysis.formats.table import Table
from market.errors import InputError
from market.probes import keywords, leakage
from market.probes.forecasting_runs import forecasting_runs
from market.probes.interview import Interview
from market.record.state import RunState
from spirits_tui.runtime.probes.plans import MAX_REPEATS, plans_for, probe_templates, require_count
from spirits_tui.runtime.probes.probe import Probe

RECONSTRUCTED_INSTRUCTIONS_WARNING = (
    "These instructions are a reconstruction, so a model that knows the original "
    "wording may not recognise them. Put the wording of Hommes et al. (2008) in a file, and add "
    "--instructions FILE."
)
NOTHING_NAMED = "Name models to ask, or runs to search for keywords with --runs PATH, or both."


def prepare(
    models: Sequence[str],
    settings: Mapping[str, Any],
    folder: Path,
    *,
    repeats: int,
    runs: Iterable[RunState] | None,
    match_case: bool,
    warn: Callable[[str], None],
) -> Probe:
    """Return the probe. Its tables are `main`, `answers` and, if there are `runs`, `keywords`."""
    require_count("repeats", repeats, 1, MAX_REPEATS)
    plans = plans_for(models, settings)
    if not plans and runs is None:
        raise InputError(NOTHING_NAMED)

    searched_runs = forecasting_runs(runs or (), "The search for the experiment's keywords")
    keyword_hits = keywords.search(searched_runs, match_case)
    if runs is not None and not keyword_hits:
        raise InputError(
            "These runs hold no justifications to search. Name run files, or an export."
        )
    if any(not plan.templates.instructions for plan in plans):
        warn(RECONSTRUCTED_INSTRUCTIONS_WARNING)

    interviews = []
    for plan in plans:
        queries = leakage.queries(plan, probe_templates(plan), repeats)
        interviews.append(Interview(plan, queries, folder, "leakage"))

    def make_tables() -> dict[str, Table]:
        tables = {
            "main": leakage.table(interviews, keyword_hits),
            "answers": leakage.answers(interviews),
        }
        if keyword_hits:
            tables["keywords"] = keywords.table(keyword_hits)
        return tables

    return Probe(interviews, make_tables)
