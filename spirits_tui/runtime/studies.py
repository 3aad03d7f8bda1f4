"""From what the user names to a study that is ready to play, for the command and the API."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from backends.catalogue import resolve
from backends.home import stand_ins_dir
from backends.pool import ModelPool
from backends.remote.access import refuse_routes, route_to_agree
from market.errors import InputError
from market.settings.plan import build_plan
from market.settings.reach import cap_remarks
from market.study.design import Amendments, build_study, load_study
from market.study.executor import Executor, Jobs
from market.study.folder import StudyFolder, holds_forks_without_stages
from spirits_tui.runtime import datasets
from spirits_tui.runtime.consent import Consent, Request, model_seats_of, requests_for_keys
from spirits_tui.runtime.estimates import require_room_for_study

NO_CLUSTER = (
    'A cluster needs the `cluster` extra. In the project\'s folder run `pip install ".[cluster]"`.'
)


def amendments(
    settings: Mapping[str, Any],
    seats: Sequence[str],
    swaps: Sequence[str],
    groups: Sequence[str],
    trust: Sequence[str],
    *,
    rehearse: bool,
) -> Amendments:
    folder = stand_ins_dir() if rehearse else None
    return Amendments(settings, seats, swaps, groups, folder, trust, datasets.locate)


def open_folder(
    source: str | Path | Mapping[str, Any],
    changes: Amendments,
    out: Path | None,
    warn: Callable[[str], None],
) -> StudyFolder:
    """Without `out`, as if nothing had been played."""
    from market.study.results import check_outline
    from spirits_tui.runtime.same_arms import check_arms_differ

    if out and holds_forks_without_stages(out.expanduser()):
        changes = replace(changes, later_changes=False)
    if isinstance(source, Mapping):
        study = build_study(dict(source), Path.cwd() / "study", changes)
    else:
        study = load_study(source, changes)
    check_outline(study.outline)
    for model in study.models:
        resolve(model)
    folder = StudyFolder(study, out.expanduser() if out else Path())
    if out:
        folder.survey()
    if all(slot.status == "waiting" for slot in folder.slots):  # a study under way carries on
        check_arms_differ(study)
    for caution in study.cautions:
        warn(caution)
    for cell in study.cells:
        for remark in cap_remarks(cell.plan.settings):
            warn(f"{cell.name}: {remark}")
    for stray in folder.strays:
        warn(f"{stray} is not a run file, and is skipped.")
    return folder


def executor_for(
    folder: StudyFolder,
    changes: Amendments,
    jobs: Jobs,
    scheduler: str | None,
    *,
    download: bool,
    source: object = None,
    agrees: Callable[[Request], bool] = lambda request: False,
) -> AbstractAsyncContextManager[Executor]:
    """A model that `changes` names may be fetched.

    If the study's `source` is a dict, it is the user's own words. `agrees` asks the user about any
    key that only a file would send.
    """
    from spirits_tui.runtime.executors.this_machine import ready_for

    require_room_for_study(folder)
    written = [*changes.lineups, *(each.partition("=")[2] for each in changes.swaps)]
    named = [model for each in written for model in build_plan({"seats": each}).settings.models]
    typed = [changes.settings, source]
    consent = Consent.to_study(folder, download=download, named=named, typed=typed)
    pool = consent.give(ModelPool())
    seats = model_seats_of(folder)
    for request in requests_for_keys(pool, seats):
        if agrees(request):
            request.grant(pool)
    refuse_routes(pool.untrusted(seats))
    if scheduler and folder.unfinished_markets:
        try:
            from spirits_tui.runtime.executors.cluster import Cluster
        except ImportError as error:
            raise InputError(NO_CLUSTER) from error
        return Cluster(scheduler, jobs, consent.downloads, list(filter(route_to_agree, seats)))
    return ready_for(folder, pool, jobs.most, exact=jobs.exact)
