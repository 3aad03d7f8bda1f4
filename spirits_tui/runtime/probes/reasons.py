"""Prepares the two tests of whether the seats' justifications bear on their numbers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from backends.catalogue import Entry, resolve
from backends.local import files
from backends.protocol import BackendError
from market.analysis.formats.table import Table
from market.errors import InputError
from market.probes.forecasting_runs import forecasting_runs
from market.probes.interview import Interview, Query
from market.probes.reasons import agreement, cases, movement, rewriting
from market.probes.reasons.agreement import Sample
from market.probes.reasons.answers import MIN_ANSWERS, AnswersByModel, ModelAnswers
from market.probes.reasons.movement import Rewritten
from market.probes.reasons.rewriting import RewriteSample
from market.prompts.templates import load_templates
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.settings.validation import validate
from market.text import fingerprint
from spirits_tui.runtime.probes.plans import judge_plans, probe_templates, require_count
from spirits_tui.runtime.probes.probe import Probe
from spirits_tui.runtime.quote import require_valid_budget
from spirits_tui.runtime.readiness import missing_downloads, readiness

ATTEMPTS = 3
NOT_ASKED_FOR = "no numbers were to be written again"
NOT_IN_THE_CATALOGUE = "the catalogue on this machine has no local model of that name"


def prepare(
    runs: Iterable[RunState],
    folder: Path,
    *,
    judge: str | None,
    judge_settings: Mapping[str, Any],
    sample: int | None,
    rewrites: int,
    seed: int,
    budget: float | None,
    download: bool,
) -> Probe:
    """Return the probe, whose tables are `agreement`, `rewriting` and `answers`.

    `download` allows the download of a model that played in the runs.
    """
    require_count("seed", seed, 0)
    if sample is not None:
        require_count("sample", sample, MIN_ANSWERS)
    if rewrites != 0:
        require_count("rewrites, unless it is 0,", rewrites, MIN_ANSWERS)
    market_settings = {"seed": seed, "budget": budget, "attempts": ATTEMPTS}
    require_valid_budget(budget)
    judge_plan = _judge_plan(judge, judge_settings, seed, budget)

    answers = AnswersByModel()
    rewrite_sample = RewriteSample(rewrites, seed)
    for state in forecasting_runs(runs, "The probe of reasons"):
        rewrite_sample.add_run(state, answers.add_run(state))
    models = answers.models()
    if not models:
        raise InputError(
            "These runs hold no forecast after period 1. Name run files, or an export."
        )

    samples = [Sample(model, model.sample(sample, seed)) for model in models]
    justifications = _distinct_justifications(samples)
    judge_interview = None
    judge_queries: dict[str, Query] = {}
    if judge_plan:
        templates = probe_templates(judge_plan)
        judge_queries = {text: agreement.judge_query(text, templates) for text in justifications}
        wording = fingerprint(templates.texts[agreement.TEMPLATE])
        queries = list(judge_queries.values())
        judge_interview = Interview(judge_plan, queries, folder, agreement.JOURNAL_KIND, wording)

    results = []
    for model in models:
        if model.obstacle or not rewrites:
            results.append(Rewritten(model, obstacle=model.obstacle or NOT_ASKED_FOR))
        else:
            results.append(_rewritten(model, rewrite_sample, market_settings, folder, download))

    def make_tables() -> dict[str, Table]:
        if judge_interview:
            stated = agreement.read_by_judge(judge_queries, judge_interview)
        else:
            stated = agreement.read_by_rule(justifications)
        return {
            "agreement": agreement.table(samples, stated),
            "rewriting": movement.table(results),
            "answers": cases.table(samples, stated, results),
        }

    interviews = [judge_interview, *(result.interview for result in results)]
    return Probe([interview for interview in interviews if interview], make_tables, asks_first=True)


def _judge_plan(
    judge: str | None, settings: Mapping[str, Any], seed: int, budget: float | None
) -> Plan | None:
    if not judge:
        if settings:
            raise InputError(
                f"{next(iter(settings))} would be a setting of the judge, since a seat keeps the "
                "settings that it had. Add --judge MODEL, or leave it out."
            )
        return None
    flags = {"seed": seed} if budget is None else {"seed": seed, "budget": budget}
    plans = judge_plans([judge], {**settings, **flags})
    if len(plans) != 1:
        raise InputError("Give --judge one model.")
    return plans[0]


def _distinct_justifications(samples: Iterable[Sample]) -> list[str]:
    justifications = []
    for sample in samples:
        justifications += [answer.justification for answer in sample.answers]
    return list(dict.fromkeys(justifications))


def _rewritten(
    model: ModelAnswers,
    sample: RewriteSample,
    market_settings: Mapping[str, Any],
    folder: Path,
    download: bool,
) -> Rewritten:
    """Return the interview in which a model writes its numbers again, or why there can be none."""
    obstacle = sample.obstacle(model.occupant)
    if obstacle:
        return Rewritten(model, obstacle=obstacle)
    seat = sample.seats[model.occupant]
    entry = _local_entry(seat.model)
    if not entry:
        return Rewritten(model, obstacle=NOT_IN_THE_CATALOGUE)

    rewrites = sample.of(model.occupant)
    queries = [query for rewrite in rewrites for query in rewrite.queries.values()]
    plan = Plan(validate(MarketSettings, {**market_settings, "seats": [seat]}), load_templates())
    # Two files that played under one name are two models, with a journal each.
    file_hash = model.occupant.model_file_sha256 or ""
    interview = Interview(plan, queries, folder, rewriting.JOURNAL_KIND, file_hash)

    # A journal that has every reply needs no model.
    obstacle = _what_is_missing(entry, download) if interview.pending else ""
    if obstacle:
        return Rewritten(model, obstacle=obstacle)
    return Rewritten(model, rewrites, interview)


def _local_entry(model: str) -> Entry | None:
    """Return a local model's entry. A run file may be a stranger's, so it never reaches an API."""
    try:
        entry = resolve(model)
    except BackendError:
        return None
    return entry if entry.is_local else None


def _what_is_missing(entry: Entry, download: bool) -> str:
    """Return why a local model cannot be loaded now, or "" if it can."""
    if missing_downloads([entry.name]):
        if download:
            return ""
        return f"it is not on disk, and --download would fetch it ({files.download_size(entry)})"
    ready, words = readiness(entry)
    return "" if ready else f"it cannot be loaded here ({words})"
