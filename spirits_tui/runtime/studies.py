"""Prepares a study for playing, for `spirits study` and `api.run_study`.

Both call `amendments`, `open_folder` and `executor_for`, in that order.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from backends.catalogue import resolve
from backends.home import stand_ins_dir
from backends.pool import ModelPool
from backends.remote.access import key_route_needing_consent, refuse_untrusted_keys
from market.errors import InputError
from market.seats.kinds.model import ModelSettings
from market.settings.cap_warnings import cap_remarks
from market.settings.plan import seats_named
from market.study.design import Amendments, build_study, load_study
from market.study.executor import Executor, Jobs
from market.study.folder import StudyFolder, has_forks_from_version_0_1
from spirits_tui.runtime import datasets
from spirits_tui.runtime.consent import (
    Consent,
    ConsentRequest,
    requests_for_keys,
    unfinished_model_seats,
)
from spirits_tui.runtime.estimates import require_room_for_study

DASK_NOT_INSTALLED = (
    "A cluster needs the `cluster` extra, which is not installed. Run "
    '`pip install "dask[distributed]>=2025.1"`.'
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
    """Return the changes that the flags of `spirits study` make to a study file."""
    return Amendments(
        settings=settings,
        lineups=seats,
        swaps=swaps,
        only=groups,
        rehearse_in=stand_ins_dir() if rehearse else None,
        trust=trust,
        locate=datasets.locate,
    )


def open_folder(
    source: str | Path | Mapping[str, Any],
    changes: Amendments,
    out: Path | None,
    warn: Callable[[str], None],
) -> StudyFolder:
    """Load and check a study, and find out which of its runs the folder `out` already holds.

    `source` is a study file, the name of a shipped study, or a dict with a file's keys. Without
    `out`, as in a dry run, every run counts as not yet played.
    """
    # Imported late to keep start-up fast.
    from market.study.outline_checks import check_outline
    from spirits_tui.runtime.duplicate_arms import check_arms_differ

    # A folder whose forks began without their parent's later changes must carry on that way.
    if out and has_forks_from_version_0_1(out.expanduser()):
        changes = replace(changes, later_changes=False)
    if isinstance(source, Mapping):
        # This imaginary file names the study, and makes its paths relative to the working folder.
        study = build_study(dict(source), Path.cwd() / "study", changes)
    else:
        study = load_study(source, changes)

    check_outline(study)
    if study.exhibits:
        # Imported late, because it loads matplotlib.
        from market.package.exhibit_checks import check_study_exhibits

        renames_groups = bool(changes.lineups or changes.swaps)
        check_study_exhibits(study, datasets.locate, has_own_groups=not renames_groups)
    for model in study.models:
        resolve(model)  # raises for an unknown name

    if out:
        folder = StudyFolder(study, out.expanduser())
        folder.survey()
    else:
        folder = StudyFolder(study, Path())
    # A study that has begun may always be finished.
    if all(slot.status == "waiting" for slot in folder.slots):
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
    user_agrees: Callable[[ConsentRequest], bool] = lambda request: False,
) -> AbstractAsyncContextManager[Executor]:
    """Return what will play the study: the Dask cluster at `scheduler`, or else this machine.

    It first checks the disk space and the user's consent. If the study's `source` is a dict, its
    settings count as typed by the user. `user_agrees` is asked about each key that only a file
    would send.
    """
    # Imported late to keep start-up fast.
    from spirits_tui.runtime.executors.this_machine import prepare_this_machine

    require_room_for_study(folder)

    consent = Consent.to_study(
        folder, download=download, named=_models_named_in(changes), typed=[changes.settings, source]
    )
    pool = consent.give(ModelPool())
    seats = unfinished_model_seats(folder)
    for request in requests_for_keys(pool, seats):
        if user_agrees(request):
            request.grant(pool)
    refuse_untrusted_keys(pool.untrusted(seats))

    # A finished study only prints its tables, which needs no cluster.
    if scheduler and folder.unfinished_markets:
        try:
            from spirits_tui.runtime.executors.cluster import Cluster
        except ImportError as error:
            raise InputError(DASK_NOT_INSTALLED) from error
        # `refuse_untrusted_keys` has passed, so every key that needs the user's agreement has it.
        agreed_seats = [seat for seat in seats if key_route_needing_consent(seat)]
        return Cluster(scheduler, jobs, consent.downloads, agreed_seats)
    return prepare_this_machine(folder, pool, jobs.most, exact=jobs.exact)


def _models_named_in(changes: Amendments) -> list[str]:
    """Return the models that the user typed with `--seats` or `--swap`, which may be downloaded."""
    lineups = list(changes.lineups)
    for swap in changes.swaps:
        _, _, replacement = swap.partition("=")
        lineups.append(replacement)

    models: list[str] = []
    for lineup in lineups:
        models += [seat.model for seat in seats_named(lineup) if isinstance(seat, ModelSettings)]
    return list(dict.fromkeys(models))
