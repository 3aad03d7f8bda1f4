"""Turns a study file, and what the command line changes in it, into a `Study`.

A market's setting can be given in these places. Each overrides those before it:

    1. the top of the study file, for every group
    2. the table of the market's game, such as `[trading]`
    3. a group's own table
    4. the sweep
    5. the command line
    6. the command line, for the market's game, as in `--set trading.cash=200`
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from market.errors import InputError, suggest
from market.files import absolute, read_text
from market.fitting.rehearsal import StandInAssigner
from market.games.registry import GAMES
from market.record.treatment import NON_SWEEP_LABELS
from market.settings.market import lineup_of
from market.settings.plan import (
    Table,
    find_toml,
    read_toml,
    seats_named,
    tidy_keys,
    with_absolute_paths,
)
from market.settings.validation import validate
from market.study.cells import MARKET_KEYS, STUDY_KEYS, CellBuilder
from market.study.definition import MAX_RUNS, Cell, Origin, Outline, Study
from market.study.exhibit import read_exhibits
from market.study.forks import read_branches
from market.study.grid import points_of, split_off_condition
from market.study.origin import as_flag, as_toml
from market.study.per_game import split_off_games
from market.study.rehearsed import REHEARSAL_CAUTION, rehearsal_of
from market.study.swaps import Swaps
from market.study.sweep import read_sweep, variables_in
from market.text import label_key

SHIPPED = Path(__file__).with_name("shipped")

GROUP_KEYS = (*MARKET_KEYS, "seat")
"""What a group may set. `seat` is a table of changes to single seats."""
FORK_GROUP_KEYS = (*GROUP_KEYS, "news")
DEFAULT_FORK_TABLES = ("effects", "main")

Sweep = dict[str, list[Any]]


@dataclass(frozen=True)
class Amendments:
    """What a command line changes in a study file."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    lineups: Sequence[str] = ()
    """Line-ups that become one group each, in place of the file's groups."""
    swaps: Sequence[str] = ()
    """Models to replace, each written as `OLD=NEW`."""
    only: Sequence[str] = ()
    """The names of the groups to play. If it is empty, all are played."""
    rehearse_in: Path | None = None
    """If given, stand-ins take the models' seats, and any that must be fitted are kept here."""
    trust: Sequence[str] = ()
    locate: Callable[[Path], Path] = lambda name: name
    """Finds the file of the run to fork, if the study gives a run's name and not a path."""
    later_changes: bool = True
    """It is false for a folder of forks that were begun without their parent's later changes."""

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags of `spirits study` that make these changes to the markets."""
        flags = []
        for key, value in self.settings.items():
            if label_key(key) in GAMES and isinstance(value, Mapping):  # from the Python API
                for setting, inner_value in value.items():
                    flags += ["--set", as_flag(f"{key}.{setting}", inner_value)]
            elif value is not None:
                flags += ["--set", as_flag(key, value)]
        for lineup in self.lineups:
            flags += ["--seats", lineup]
        for swap in self.swaps:
            flags += ["--swap", swap]
        if self.rehearse_in:
            flags.append("--rehearse")
        return tuple(flags)


def load_study(name: str | Path, amendments: Amendments | None = None) -> Study:
    """Read a study from its file, or a shipped one by its name."""
    path = find_toml(name, SHIPPED, "study file or shipped study")
    table = read_toml(path)
    try:
        study = build_study(table, path, amendments or Amendments())
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    origin = Origin(file=absolute(path, Path.cwd()), text=read_text(path), flags=study.origin.flags)
    return replace(study, origin=origin)


def build_study(table: Table, path: Path, amendments: Amendments) -> Study:
    """Check a study file's `table`, and expand its groups and its sweep into cells.

    `path` gives the study its default name, and the folder from which its files are found.
    """
    # Sort the keys into those of the study and those of its markets.
    is_fork = "fork" in map(label_key, table)
    group_keys = FORK_GROUP_KEYS if is_fork else GROUP_KEYS
    table, condition = split_off_condition(table)
    table, shared_by_game = split_off_games(table, group_keys)
    table = tidy_keys(table, (*STUDY_KEYS, "groups", "sweep", "fork", "exhibits", *group_keys))
    origin = Origin(text=as_toml(table | shared_by_game), flags=amendments.flags)
    exhibits = read_exhibits(table.pop("exhibits", {}))
    flags, flags_by_game = split_off_games(amendments.settings, MARKET_KEYS)
    flags = tidy_keys(flags, (*STUDY_KEYS, *MARKET_KEYS))
    outline = _read_outline(table | flags, path.stem, is_fork)
    shared = _pick(table, group_keys)
    overrides = with_absolute_paths(_pick(flags, MARKET_KEYS), Path.cwd())

    # Find the two sides of the grid. The periods of a fork are swept like a setting.
    sweep = _read_sweep_table(table | shared_by_game, overrides)
    cautions: list[str] = []
    branches = {}
    if is_fork:
        branches = read_branches(
            table["fork"], path.parent, amendments.locate, cautions.append, amendments.later_changes
        )
        sweep["at"] = list(branches)
    if amendments.lineups:
        groups = _groups_from_lineups(amendments.lineups)
    else:
        places = (shared, sweep, *shared_by_game.values())
        has_seats = is_fork or any("seats" in place for place in places)
        groups = _read_groups(table.get("groups"), has_seats, outline.name, group_keys)
    points = points_of(sweep, condition, overrides, len(groups))

    # Make the cells, and keep those that were asked for.
    swaps = Swaps(amendments.swaps)
    branches = {period: branch.recast(swaps.in_settings) for period, branch in branches.items()}
    builder = CellBuilder(
        outline,
        shared,
        overrides,
        flags,
        path.parent,
        swaps,
        branches,
        shared_by_game,
        flags_by_game,
    )
    study = _select_groups(outline, builder.all_cells(groups, points), amendments.only)

    if amendments.rehearse_in:
        parent = branches[sweep["at"][0]].parent if is_fork else None
        stand_ins = StandInAssigner(amendments.rehearse_in, parent, min(branches, default=1))
        study = rehearsal_of(study, stand_ins)
        cautions.append(REHEARSAL_CAUTION)
    for cell in study.cells:
        _check_playable(cell)
    return replace(
        study,
        trust=tuple(amendments.trust),
        cautions=tuple(cautions),
        exhibits=exhibits,
        origin=origin,
    )


def _pick(table: Table, keys: Sequence[str]) -> Table:
    return {key: table[key] for key in keys if key in table}


def _read_outline(table: Table, default_name: str, is_fork: bool) -> Outline:
    defaults: Table = {"name": default_name}
    if is_fork:
        defaults["tables"] = DEFAULT_FORK_TABLES
    written = {key: value for key, value in table.items() if key in STUDY_KEYS}
    return validate(Outline, defaults | written)


def _read_sweep_table(table: Table, overrides: Table) -> Sweep:
    """Return the values of each swept name. A setting that the command line fixes is not swept."""
    written = table.get("sweep", {})
    if not isinstance(written, dict):
        raise InputError(
            "sweep must be a table. Write [sweep], and under it lines such as memory = [0, 2, 4]."
        )
    for key in written:
        if key.lower() in STUDY_KEYS:
            raise InputError(
                f"{key} cannot be swept, since it is a setting of the whole study. Move it to the "
                "top of the file. To vary the seed, raise repeats, which gives each run its own."
            )
    variables = variables_in(table) - set(NON_SWEEP_LABELS)
    sweep = read_sweep(written, variables, MARKET_KEYS)
    return {key: values for key, values in sweep.items() if key not in overrides}


def _groups_from_lineups(lineups: Sequence[str]) -> dict[str, Table]:
    """Make a group of each line-up, named like `6 x qwen3-4b`."""
    groups = {}
    for seats in lineups:
        name = lineup_of(seats_named(seats))
        groups[name] = with_absolute_paths({"seats": seats}, Path.cwd())
    return groups


def _read_groups(
    written: Any, has_seats: bool, study_name: str, group_keys: tuple[str, ...]
) -> dict[str, Table]:
    """Return each group's settings by name. A study with seats and no `[groups]` is one group."""
    if written is None and has_seats:
        return {study_name: {}}
    if not isinstance(written, dict) or not written:
        raise InputError(
            'No groups are named. Add a [groups] table, with lines such as trend = "6xrule:trend".'
        )
    groups = {}
    for name, group in written.items():
        try:
            groups[name] = _read_group(name, group, group_keys)
        except InputError as error:
            message = f"group {name}: {error}"
            # TOML reads an unquoted gpt-4.1 as the table gpt-4 with the key 1.
            if re.search("[0-9]$", name):
                message += ' A name with a dot needs quotes, as in "gpt-4.1".'
            raise InputError(message) from error
    return groups


def _read_group(name: str, group: Any, group_keys: tuple[str, ...]) -> Table:
    """Return the settings of one group, which is written as a table or as just its seats."""
    if not isinstance(group, dict):
        if name.lower() in ("repeats", "seed", *MARKET_KEYS):
            raise InputError("that is the name of a setting. Move it to the top, above [groups].")
        group = {"seats": group}
    return tidy_keys(group, ("repeats", *group_keys))


def _select_groups(outline: Outline, cells: list[Cell], names: Sequence[str]) -> Study:
    """Return the study with the named groups selected, or all if none is named. Case is ignored."""
    groups = {cell.group.lower(): cell.group for cell in cells}
    for name in names:
        if name.lower() not in groups:
            raise InputError(f"There is no group '{name}'. {suggest(name, groups.values())}")
    wanted = {name.lower() for name in names} if names else set(groups)
    selected = tuple(cell for cell in cells if cell.group.lower() in wanted)
    unselected = tuple(cell for cell in cells if cell.group.lower() not in wanted)
    study = Study(outline, selected, unselected)
    if study.runs > MAX_RUNS:
        raise InputError(
            f"The study has {study.runs:,} runs, and the limit is {MAX_RUNS:,}. Lower repeats."
        )
    return study


def _check_playable(cell: Cell) -> None:
    """Raise `InputError` if the cell has a seat that a study cannot ask, such as a person."""
    try:
        if cell.branch:
            for market in cell.markets:
                cell.branch.check_playable(market)
        elif not all(seat.plays_unattended for seat in cell.plan.settings.seats):
            raise InputError("a study runs unattended, so every seat must be a model or a rule.")
    except InputError as error:
        raise InputError(f"group {cell.group}: {error}") from error
