"""The API's functions that play markets and studies."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from backends.home import runs_dir
from backends.pool import ModelPool
from market.errors import MarketStopped
from market.play.run import Run
from market.seats.own_code.callables import one_api_call
from market.settings.plan import load_plan
from market.study.executor import Jobs
from spirits_tui.api.arguments import Names, as_strings
from spirits_tui.api.own_thread import run_in_own_thread
from spirits_tui.api.user_warnings import warn
from spirits_tui.runtime import datasets, studies
from spirits_tui.runtime.consent import Consent, change_run
from spirits_tui.runtime.notices import Notices
from spirits_tui.runtime.study_progress import StudyProgress


@one_api_call()
def run_market(
    market: str | Path | None = None,
    *,
    out: str | Path | None = None,
    download: bool = False,
    trust: Sequence[str | Path] = (),
    **settings: Any,
) -> Path:
    """Play a market file, a preset or just `settings` to the end, and return the run file's path.

    `settings` are the keys of a market file, such as `seats="6xrule:trend"`, and override those of
    `market`. `download` allows local models to be downloaded. `trust` lists the addresses to which
    a market file may send the API keys that it names.

    Raises `InputError` or `BackendError` if the market cannot start. Raises `MarketStopped` if it
    stops part way, and that error's `path` is the file to give to `resume_run`.
    """
    plan = load_plan(market, settings)
    consent = Consent.to_market(
        plan.settings, download=download, typed=settings, trust=as_strings(trust)
    )
    pool = consent.give(ModelPool())
    out_path = Path(out).expanduser() if out else None
    return _play(Run.new(plan, runs_dir(), out_path), pool)


@one_api_call()
def resume_run(
    path: str | Path,
    *,
    budget: float | None = None,
    trust: Sequence[str | Path] = (),
    seat: Mapping[Any, Any] | None = None,
    **settings: Any,
) -> Path:
    """Play a stopped run to the end, and return its file's path.

    `seat` and `settings` change the run from here on, as they do in `fork_run`. `budget` is a new
    total for the whole run, in US dollars. `trust` lists the addresses to which the run may send
    an API key, and the Python files whose code it may run.
    """
    run = Run.resume(Path(path).expanduser())
    try:
        assignments = settings | {"budget": budget}
        pool = change_run(run, seat or {}, assignments, trust=as_strings(trust))
        return _play(run, pool)
    finally:
        run.close()


@one_api_call()
def fork_run(
    path: str | Path,
    at: int,
    *,
    out: str | Path | None = None,
    seat: Mapping[Any, Any] | None = None,
    later_changes: bool = True,
    trust: Sequence[str | Path] = (),
    download: bool = False,
    **settings: Any,
) -> Path:
    """Copy a run's periods before `at`, play on with changes, and return the new run file's path.

    `seat` changes seats, as in `{1: "rule:fundamental"}`. `settings` are those of `spirits fork
    --set`, as in `dividend=6`. With `later_changes`, the fork also gets the shocks, news and other
    changes that its parent got from period `at` on. `trust` is as in `resume_run`.
    """
    parent = datasets.locate(Path(path))
    out_path = Path(out).expanduser() if out else None
    run = Run.fork(parent, at, runs_dir(), out_path, later_changes=later_changes)
    try:
        pool = change_run(run, seat or {}, settings, download=download, trust=as_strings(trust))
        return _play(run, pool)
    finally:
        run.close()


@one_api_call()
def run_study(
    study: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    groups: Names = (),
    seats: Names = (),
    swap: Mapping[str, str] | None = None,
    rehearse: bool = False,
    jobs: int | None = None,
    exact: bool = False,
    scheduler: str | None = None,
    download: bool = False,
    trust: Sequence[str | Path] = (),
    **settings: Any,
) -> Path:
    """Play a study file, a shipped study or a dict with a file's keys, and return its folder.

    The keywords are the flags of `spirits study`, and `settings` override the study's own. If any
    run is left unfinished, this raises `MarketStopped`. Making the same call again carries on.
    """
    swaps = [f"{old}={new}" for old, new in (swap or {}).items()]
    changes = studies.amendments(
        settings, as_strings(seats), swaps, as_strings(groups), as_strings(trust), rehearse=rehearse
    )
    folder = studies.open_folder(study, changes, Path(out), warn)
    executor = studies.executor_for(
        folder, changes, Jobs(jobs, exact), scheduler, download=download, source=study
    )
    progress = StudyProgress(folder, executor)
    with folder.locked():
        run_in_own_thread(progress.play(warn))
    if folder.counts["finished"] < len(folder.slots):
        reason = _reason_for_stop(progress)
        error = MarketStopped(f"The study stopped at {progress.progress()}. {reason}".strip())
        error.path = folder.root
        raise error
    return folder.root


def _reason_for_stop(progress: StudyProgress) -> str:
    """Return what halted the whole study, or else why its first failed run failed."""
    if progress.halted:
        return progress.halted
    for slot in progress.study_folder.slots:
        if slot.reason:
            return slot.reason
    return ""


def _play(run: Run, pool: ModelPool) -> Path:
    """Play a run to the end, with its notices as Python warnings, and return its file's path."""
    notices = Notices(run)

    async def play_and_close_pool() -> None:
        async with pool:
            await run.play_through(pool)

    run.listeners.append(lambda event: notices.tell_about(event, warnings.warn))
    try:
        run_in_own_thread(play_and_close_pool())
    except MarketStopped as error:
        error.path = run.path
        raise
    finally:
        run.close()
    return run.path
