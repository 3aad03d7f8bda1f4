"""Turns a study into its rehearsal, in which stand-ins take the seats of the models."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from market.errors import InputError
from market.fitting.rehearsal import StandInAssigner, require_a_game_for_stand_ins
from market.settings.market import MarketSettings
from market.study.definition import Cell, Study

REHEARSAL_CAUTION = (
    "This is a rehearsal. Stand-ins read no prompt and have no temperature or memory, so groups "
    "that differ only in such settings come out alike."
)


def rehearsal_of(study: Study, stand_ins: StandInAssigner) -> Study:
    """Return the study with a stand-in in every model's seat.

    A group that gets one is renamed, so that no table credits a model with a stand-in's runs.
    """
    # This comes first, or the user would be told to fit a stand-in for an earlier cell in vain.
    for cell in study.cells:
        if any(market.models for market in cell.markets):
            require_a_game_for_stand_ins(cell.plan.settings)

    unselected = []
    for cell in study.unselected_cells:
        # If a cell cannot be rehearsed, the folder cannot hold rehearsed runs of it either.
        with suppress(InputError):
            unselected.append(_rehearsed_cell(cell, stand_ins))
    selected = [_rehearsed_cell(cell, stand_ins) for cell in study.cells]
    return replace(study, cells=tuple(selected), unselected_cells=tuple(unselected))


def _rehearsed_cell(cell: Cell, stand_ins: StandInAssigner) -> Cell:
    recast = partial(_with_stand_ins, stand_ins=stand_ins)
    if all(recast(market) == market for market in cell.markets):
        return cell
    plan = replace(cell.plan, settings=recast(cell.plan.settings))
    branch = cell.branch.recast(recast) if cell.branch else None
    return replace(cell, group=f"{cell.group} (stand-ins)", plan=plan, branch=branch)


def _with_stand_ins(settings: MarketSettings, stand_ins: StandInAssigner) -> MarketSettings:
    """Replace each model, and in a fork also each person or imported seat of the parent."""
    is_fork = stand_ins.parent is not None
    model_seats = settings.model_seats
    numbers = []
    for number, seat in enumerate(settings.seats, 1):
        if number in model_seats or (is_fork and not seat.plays_unattended):
            numbers.append(number)
    return stand_ins.in_seats(settings, numbers)
