"""Playing markets and studies."""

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
from spirits_tui.api.habits import Names, listed, wait_for, warn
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

    `settings` are the keys of a market file. Raises `InputError` or `BackendError` if the market
    cannot start, and `MarketStopped` if it stops; that error's `path` is the file to give
    `resume_run`. `trust` lists the addresses to which the file may send the keys that it names.
    """
    plan = load_plan(market, settings)
    consent = Consent.to_market(
        plan.settings, download=download, typed=settings, trust=listed(trust)
    )
    pool = consent.give(ModelPool())
    return _play(Run.new(plan, runs_dir(), Path(out).expanduser() if out else None), pool)


@one_api_call()
def resume_run(
    path: str | Path,
    *,
    budget: float | None = None,
    trust: Sequence[str | Path] = (),
    seat: Mapping[Any, Any] | None = None,
    **settings: Any,
) -> Path:
    """Carry a stopped run on to the end.

    `trust` lists the addresses to which it may send a key, and the files whose code it may run.
    """
    run = Run.resume(Path(path).expanduser())
    try:
        pool = change_run(run, seat or {}, settings | {"budget": budget}, trust=listed(trust))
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
    """Keep the periods before `at`, play on with the changes, and return the new run file's path.

    `seat` is as in `{1: "rule:fundamental"}`, and `settings` are those of `spirits fork --set`.
    """
    target = Path(out).expanduser() if out else None
    run = Run.fork(datasets.locate(Path(path)), at, runs_dir(), target, later_changes=later_changes)
    try:
        pool = change_run(run, seat or {}, settings, download=download, trust=listed(trust))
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

    The keywords are the flags of `spirits study`. If any run is left unfinished it raises
    `MarketStopped`, and the same call again carries on.
    """
    swaps = [f"{old}={new}" for old, new in (swap or {}).items()]
    changes = studies.amendments(
        settings, listed(seats), swaps, listed(groups), listed(trust), rehearse=rehearse
    )
    folder = studies.open_folder(study, changes, Path(out), warn)
    executor = studies.executor_for(
        folder, changes, Jobs(jobs, exact), scheduler, download=download, source=study
    )
    progress = StudyProgress(folder, executor)
    with folder.locked():
        wait_for(progress.play(warn))
    if folder.counts["finished"] < len(folder.slots):
        reason = progress.halted or next((slot.reason for slot in folder.slots if slot.reason), "")
        error = MarketStopped(f"The study stopped at {progress.progress()}. {reason}".strip())
        error.path = folder.root
        raise error
    return folder.root


def _play(run: Run, pool: ModelPool) -> Path:
    notices = Notices(run)

    async def play() -> None:
        async with pool:
            await run.play_through(pool)

    run.listeners.append(lambda event: notices.pass_on(event, warnings.warn))
    try:
        wait_for(play())
    except MarketStopped as error:
        error.path = run.path
        raise
    finally:
        run.close()
    return run.path
