"""Makes a study's cells, by laying each group's settings over those that the groups share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from market.errors import InputError
from market.settings.changes import SEAT_CHANGE, apply_seat_changes, flatten_seat_changes
from market.settings.plan import TOP_LEVEL_KEYS, Plan, Table, build_plan, with_absolute_paths
from market.settings.prompt_checks import check_seat_prompts, instructions_in_use
from market.settings.stated_economy import check_shared_instructions
from market.settings.validation import validate
from market.study.definition import Cell, Outline
from market.study.forks import Branch
from market.study.per_game import (
    TablesByGame,
    game_named_in,
    refuse_keys_of_other_games,
    require_markets_for,
)
from market.study.swaps import Swaps
from market.study.sweep import check_seat_counts, fill_variables, label_of, variables_in

STUDY_KEYS = tuple(Outline.model_fields)
MARKET_KEYS = tuple(key for key in TOP_LEVEL_KEYS if key not in STUDY_KEYS)


@dataclass(frozen=True)
class CellBuilder:
    """Makes cells from what all of them have in common."""

    outline: Outline
    shared: Table
    """The market's settings at the top of the file."""
    overrides: Table
    """The market's settings on the command line."""
    flags: Table
    """All settings on the command line."""
    folder: Path
    swaps: Swaps
    branches: dict[int, Branch]
    """By the period of the fork. It is empty unless this is a study of forks."""
    shared_by_game: TablesByGame
    flags_by_game: TablesByGame

    def all_cells(self, groups: dict[str, Table], points: list[Table]) -> list[Cell]:
        """Return a cell for each group and each combination of swept values."""
        games = {self._game_of(group, point) for group in groups.values() for point in points}
        require_markets_for(self.flags_by_game, games)
        if "game" not in self.overrides:  # which is a way to play one half of a study
            require_markets_for(self.shared_by_game, games)

        cells = []
        for name, group in groups.items():
            for point in points:
                cells.append(self._cell(name, group, point, games))
        self.swaps.check_all_used()
        check_shared_instructions(
            instructions
            for cell in cells
            for instructions in instructions_in_use(cell.plan.settings, cell.plan.templates)
        )
        return _without_duplicates(cells)

    def _game_of(self, group: Table, point: Table) -> str:
        if self.branches:
            return self.branches[point["at"]].settings.game
        return game_named_in(self.shared, group, point, self.overrides)

    def _cell(self, name: str, group: Table, point: Table, games: set[str]) -> Cell:
        """Return the cell of one group at `point`, which has one value for each swept name."""
        branch = self.branches[point["at"]] if self.branches else None
        game = self._game_of(group, point)
        try:
            written: Table = {}
            seat_changes: Table = {}
            for table in (self.shared, self.shared_by_game.get(game, {}), group):
                written |= table
                seat_changes |= _seat_changes_in(table)
            refuse_keys_of_other_games(game, [*written, *point, *self.overrides], games)
            written["seat"] = seat_changes
            written["seed"] = self.outline.seed
            check_seat_counts(point.get("seats", written.get("seats")), point)
            written = fill_variables(written, point)
            repeats = written.pop("repeats", self.outline.repeats)
            plan = self._plan(written, point, branch, game)
            check_seat_prompts(plan.settings, plan.templates)  # with the changes to single seats
            # A group's own count is held to the same limits as the study's.
            repeats = validate(Outline, {"repeats": self.flags.get("repeats", repeats)}).repeats
        except InputError as error:
            raise InputError(f"group {name}: {error}") from error
        swept = {key: self.swaps.rename(label_of(value)) for key, value in point.items()}
        return Cell(self.swaps.rename(name), swept, plan, repeats, branch)

    def _plan(self, written: Table, point: Table, branch: Branch | None, game: str) -> Plan:
        """Return a cell's market, from its settings in the file, the sweep and the command line."""
        # A swept name is a change to some seats ("1.gain"), a setting, or just a variable.
        swept_seat_changes = {key: point[key] for key in point if SEAT_CHANGE.fullmatch(key)}
        swept_settings = {key: point[key] for key in point if key in MARKET_KEYS}
        swept_settings = fill_variables(swept_settings, point)
        _check_no_variables_left(written.get("seats"))
        seat_changes = self.swaps.in_seat_changes(written.pop("seat") | swept_seat_changes)
        overrides = with_absolute_paths(swept_settings, self.folder) | self.overrides
        overrides |= with_absolute_paths(self._flags_for(game, point), Path.cwd())

        if branch:
            # News is not a setting of a market, so it is kept out of `with_absolute_paths`.
            news = {"news": written.pop("news")} if "news" in written else {}
            changes = (
                self.swaps.in_table(with_absolute_paths(written, self.folder) | overrides) | news
            )
            inherited = self.swaps.in_settings(branch.settings)
            return branch.plan(inherited, changes, seat_changes, self.folder)

        market = self.swaps.in_table(with_absolute_paths(written, self.folder))
        plan = build_plan(market, self.swaps.in_table(overrides))
        return replace(plan, settings=apply_seat_changes(plan.settings, seat_changes, self.folder))

    def _flags_for(self, game: str, point: Table) -> Table:
        flags = self.flags_by_game.get(game, {})
        swept_keys = flags.keys() & point.keys()
        if swept_keys:
            key = min(swept_keys)
            raise InputError(
                f"{key} is swept, so with --set {game}.{key} the runs would be labelled with "
                f"values that they lack. Use --set {key}, which ends the sweep, or leave it out."
            )
        return flags


def _seat_changes_in(table: Table) -> Table:
    """Return a table's changes to single seats, with flat keys such as `1` and `1.gain`."""
    seat_changes = table.get("seat", {})
    if not isinstance(seat_changes, dict):
        raise InputError('seat must be a table, as in seat = { "1" = "rule:fundamental" }.')
    return flatten_seat_changes(seat_changes)


def _check_no_variables_left(seats: Any) -> None:
    unfilled = variables_in(seats) if isinstance(seats, str) else set()
    if unfilled:
        raise InputError(
            f"seats uses {{{min(unfilled)}}}, which has no values. Give them under [sweep]."
        )


def _without_duplicates(cells: list[Cell]) -> list[Cell]:
    """Keep the first cell of each name, since a swap can make two groups one and the same."""
    cells_by_id: dict[str, Cell] = {}
    for cell in cells:
        first = cells_by_id.setdefault(cell.run_id(0), cell)
        if first.plan.settings != cell.plan.settings:
            raise InputError(
                f"Two different markets would both be called {cell.name}. Rename a group."
            )
    return list(cells_by_id.values())
