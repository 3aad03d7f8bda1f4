"""From a study file and a command line to the markets that the study repeats."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from market.errors import InputError, suggest
from market.fitting.rehearsal import Understudies
from market.prompts.stated_economy import check_shared_instructions
from market.record.treatment import NOT_SWEPT
from market.settings.changes import SEAT_CHANGE, apply_seat_changes, dotted
from market.settings.market import MarketSettings
from market.settings.plan import (
    TOP_LEVEL_KEYS,
    Plan,
    Table,
    anchor_paths,
    build_plan,
    find_toml,
    read_toml,
    tidy_keys,
    validate,
)
from market.study.cells import MAX_RUNS, Cell, Outline, Study
from market.study.forks import Branch, read_branches
from market.study.swaps import Swaps
from market.study.sweep import fill, label_of, read_sweep, variables_in
from market.text import label_key

SHIPPED = Path(__file__).with_name("shipped")
MAX_CELLS = 2000


MARKET_KEYS = tuple(key for key in TOP_LEVEL_KEYS if key not in Outline.model_fields)
GROUP_KEYS = (*MARKET_KEYS, "seat")
FORK_TABLES = ("effects", "main")
REHEARSAL_CAUTION = (
    "This is a rehearsal. Stand-ins read no prompt and have no temperature or memory, so groups "
    "that differ only in such settings come out alike."
)


@dataclass(frozen=True)
class Amendments:
    """What a command line changes in a study file."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    lineups: Sequence[str] = ()
    """One group each, in place of the file's groups."""
    swaps: Sequence[str] = ()
    only: Sequence[str] = ()
    rehearse_in: Path | None = None
    """If given, stand-ins take the models' seats. It is the folder for those that are fitted."""
    trust: Sequence[str] = ()
    locate: Callable[[Path], Path] = lambda name: name
    """Finds the run to fork, if that goes by a name."""
    later_changes: bool = True
    """False for a folder of forks that were begun without their parent's later changes."""


def load_study(name: str | Path, amendments: Amendments | None = None) -> Study:
    path = find_toml(name, SHIPPED, "study file or shipped study")
    table = read_toml(path)
    try:
        return build_study(table, path, amendments or Amendments())
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def build_study(table: Table, path: Path, amendments: Amendments) -> Study:
    """`path` gives the study its name, and the folder from which its files are found."""
    is_fork = "fork" in map(label_key, table)
    group_keys = (*GROUP_KEYS, "news") if is_fork else GROUP_KEYS
    table = tidy_keys(table, (*Outline.model_fields, "groups", "sweep", "fork", *group_keys))
    given = tidy_keys(amendments.settings, (*Outline.model_fields, *MARKET_KEYS))
    own = {key: value for key, value in (table | given).items() if key in Outline.model_fields}
    outline = validate(
        Outline, {"name": path.stem} | ({"tables": FORK_TABLES} if is_fork else {}) | own
    )
    shared = {key: table[key] for key in group_keys if key in table}
    forced = anchor_paths({key: given[key] for key in MARKET_KEYS if key in given}, Path.cwd())
    sweep = _sweep(table, forced)
    cautions: list[str] = []
    branches = {}
    if is_fork:
        branches = read_branches(
            table["fork"], path.parent, amendments.locate, cautions.append, amendments.later_changes
        )
        sweep["at"] = list(branches)
    if amendments.lineups:
        groups = {
            _lineup(seats): anchor_paths({"seats": seats}, Path.cwd())
            for seats in amendments.lineups
        }
    else:
        has_seats = is_fork or "seats" in shared or "seats" in sweep
        groups = _groups(table.get("groups"), has_seats, outline.name, group_keys)
    if len(groups) * math.prod(map(len, sweep.values())) > MAX_CELLS:
        raise InputError(
            f"Groups times swept values make more than {MAX_CELLS:,} markets. Sweep less."
        )

    swaps = Swaps(amendments.swaps)
    branches = {at: branch.recast(swaps.inherited) for at, branch in branches.items()}
    cells = list[Cell]()
    for (name, group), values in itertools.product(
        groups.items(), itertools.product(*sweep.values())
    ):
        point = dict(zip(sweep, values, strict=True))
        branch = branches[point["at"]] if is_fork else None
        try:
            seat = {"seat": _seat_table(shared) | _seat_table(group)}
            written = fill(shared | group | seat | {"seed": outline.seed}, point)
            repeats = {"repeats": given.get("repeats", written.pop("repeats", outline.repeats))}
            plan = _plan(written, point, forced, path.parent, swaps, branch)
            count = validate(Outline, repeats).repeats
        except InputError as error:
            raise InputError(f"group {name}: {error}") from error
        swept = {key: swaps.rename(label_of(value)) for key, value in point.items()}
        cells.append(Cell(swaps.rename(name), swept, plan, count, branch))
    swaps.check_all_used()
    check_shared_instructions(
        (cell.plan.templates, cell.plan.settings.layout, cell.plan.settings.base_economy)
        for cell in cells
    )
    study = _choose(outline, _distinct(cells), amendments.only)
    if folder := amendments.rehearse_in:
        parent = next((branch.parent for branch in branches.values()), None)
        study = _rehearsed(study, Understudies(folder, parent))
        cautions.append(REHEARSAL_CAUTION)
    for cell in study.cells:
        _check_playable(cell)
    return replace(study, trust=tuple(amendments.trust), cautions=tuple(cautions))


def _plan(
    written: Table, point: Table, forced: Table, folder: Path, swaps: Swaps, branch: Branch | None
) -> Plan:
    of_seats = written.pop("seat") | {
        key: point[key] for key in point if SEAT_CHANGE.fullmatch(key)
    }
    swept = fill({key: value for key, value in point.items() if key in MARKET_KEYS}, point)
    if isinstance(seats := written.get("seats"), str) and (unknown := variables_in(seats)):
        raise InputError(f"seats has {{{min(unknown)}}}. Give its values under [sweep].")
    of_seats = swaps.among(of_seats)
    overrides = anchor_paths(swept, folder) | forced
    if branch:
        news = {"news": written.pop("news")} if "news" in written else {}
        changes = swaps.apply(anchor_paths(written, folder) | overrides) | news
        return branch.plan(swaps.inherited(branch.settings), changes, of_seats, folder)
    plan = build_plan(swaps.apply(anchor_paths(written, folder)), swaps.apply(overrides))
    return replace(plan, settings=apply_seat_changes(plan.settings, of_seats, folder))


def _seat_table(table: Table) -> Table:
    if not isinstance(written := table.get("seat", {}), dict):
        raise InputError('seat must be a table, as in seat = { "1" = "rule:fundamental" }.')
    return dotted(written)


def _check_playable(cell: Cell) -> None:
    try:
        if cell.branch:
            for market in cell.markets:
                cell.branch.check_playable(market)
        elif not all(seat.plays_unattended for seat in cell.plan.settings.seats):
            raise InputError("a study runs unattended, so every seat must be a model or a rule.")
    except InputError as error:
        raise InputError(f"group {cell.group}: {error}") from error


def _rehearsed(study: Study, understudies: Understudies) -> Study:
    """Groups are renamed, so that no table credits a model with a stand-in's runs."""

    def with_stand_ins(settings: MarketSettings) -> MarketSettings:
        is_fork = understudies.parent is not None
        numbers = [
            number
            for number, seat in enumerate(settings.seats, 1)
            if number in settings.model_seats or (is_fork and not seat.plays_unattended)
        ]
        return understudies.seated(settings, numbers)

    def rehearsed(cell: Cell) -> Cell:
        if all(with_stand_ins(market) == market for market in cell.markets):
            return cell
        plan = replace(cell.plan, settings=with_stand_ins(cell.plan.settings))
        branch = cell.branch and cell.branch.recast(with_stand_ins)
        return replace(cell, group=f"{cell.group} (stand-ins)", plan=plan, branch=branch)

    aside = []
    for cell in study.set_aside:
        with suppress(InputError):  # then the folder cannot hold its rehearsal either
            aside.append(rehearsed(cell))
    return replace(study, cells=tuple(map(rehearsed, study.cells)), set_aside=tuple(aside))


def _lineup(seats: str) -> str:
    return build_plan({"seats": seats}).settings.lineup


def _groups(groups: Any, has_seats: bool, name: str, keys: tuple[str, ...]) -> dict[str, Table]:
    if groups is None and has_seats:
        return {name: {}}
    if not isinstance(groups, dict) or not groups:
        raise InputError(
            'No groups are named. Add a [groups] table, with lines such as trend = "6xrule:trend".'
        )
    found = {}
    for name, group in groups.items():
        try:
            if name.lower() in ("repeats", "seed", *MARKET_KEYS) and not isinstance(group, dict):
                raise InputError(
                    "that is the name of a setting. Move it to the top, above [groups]."
                )
            found[name] = tidy_keys(
                group if isinstance(group, dict) else {"seats": group}, ("repeats", *keys)
            )
        except InputError as error:
            quotes = (
                ' A name with a dot needs quotes, as in "gpt-4.1".'
                if re.search("[0-9]$", name)
                else ""
            )
            raise InputError(f"group {name}: {error}{quotes}") from error
    return found


def _sweep(table: Table, forced: Table) -> dict[str, list[Any]]:
    """A setting fixed on the command line is not swept."""
    sweep = table.get("sweep", {})
    if not isinstance(sweep, dict):
        raise InputError(
            "sweep must be a table. Write [sweep], and under it lines such as memory = [0, 2, 4]."
        )
    if fixed := next((key for key in sweep if key.lower() in Outline.model_fields), None):
        raise InputError(
            f"{fixed} cannot be swept. Move it to the top; repeats gives each run its own seed."
        )
    found = read_sweep(sweep, variables_in(table) - set(NOT_SWEPT), MARKET_KEYS)
    return {key: values for key, values in found.items() if key not in forced}


def _distinct(cells: list[Cell]) -> list[Cell]:
    """Swaps can make two groups one and the same."""
    found: dict[str, Cell] = {}
    for cell in cells:
        if found.setdefault(cell.run_id(0), cell).plan.settings != cell.plan.settings:
            raise InputError(
                f"Two different markets would both be called {cell.name}. Rename a group."
            )
    return list(found.values())


def _choose(outline: Outline, cells: list[Cell], only: Sequence[str]) -> Study:
    groups = {cell.group.lower(): cell.group for cell in cells}
    for name in only:
        if name.lower() not in groups:
            raise InputError(f"There is no group '{name}'. {suggest(name, groups.values())}")
    wanted = {name.lower() for name in only} or set(groups)
    chosen = tuple(cell for cell in cells if cell.group.lower() in wanted)
    study = Study(
        outline, chosen, tuple(cell for cell in cells if cell.group.lower() not in wanted)
    )
    if study.runs > MAX_RUNS:
        raise InputError(
            f"The study has {study.runs:,} runs, and the limit is {MAX_RUNS:,}. Lower repeats."
        )
    return study
