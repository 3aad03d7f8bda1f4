"""Works out what a market keeps and loses when the editor switches it to another game."""

from collections.abc import Mapping

from market.games.base import Game
from market.seats.base import SeatSettings
from market.seats.kinds.rule import RuleSettings
from market.seats.loader import FIELDS, as_written, changed_values, with_values
from market.settings.changes import changed_seat
from market.settings.plan import Plan, build_plan
from market.settings.reach import as_users_write
from market.settings.seat_prompts import STORED_NAMES
from market.text import counted, one_line, seats_listed
from spirits_tui.console.screens.editor.game_draft import GameDraft

RULE_OF_EVERY_GAME = "rule:trend"
KEPT_KEYS = ("attempts", "takeover", "budget")
"""The market's settings that have no field in the editor, and mean the same in every game."""


def usual_plan(game: Game, old_plan: Plan) -> Plan:
    """Return the game's usual market, with what it can keep of `old_plan` apart from the seats."""
    kept = {key: getattr(old_plan.settings, key) for key in KEPT_KEYS}
    return build_plan({"game": game.name, "seats": RULE_OF_EVERY_GAME}, kept)


class GameSwitch:
    """What going from one draft to another would do to the seats, which are given by number."""

    def __init__(
        self, leaving: GameDraft, entering: GameDraft, seats: Mapping[int, SeatSettings]
    ) -> None:
        self._leaving = leaving
        self._entering = entering
        self.seat_changes: dict[int, tuple[SeatSettings, SeatSettings]] = {}
        """Each seat that changes, before and after."""
        for number, seat in seats.items():
            new_seat = entering.restored(number, seat) or _seat_in_game(seat, entering.game)
            if new_seat != seat:
                self.seat_changes[number] = (seat, new_seat)

    def in_words(self, *, is_new: bool) -> str:
        """Say all that changes. `is_new` if the user has not been in the other game before."""
        arriving = "At their usual values" if is_new else "Back as you left them"
        paragraphs = [
            f"Set aside until you switch back: {_settings_in_words(self._leaving)}.",
            f"{arriving}: {_settings_in_words(self._entering)}.",
            "\n".join(_seat_changes_in_words(self.seat_changes)) or "The seats stay as they are.",
        ]
        return "\n\n".join(paragraphs)


def _seat_in_game(seat: SeatSettings, game: Game) -> SeatSettings:
    """Return the seat without whatever the game lacks, or was written for another game."""
    kind = seat.model.partition(":")[0]
    is_unknown_rule = isinstance(seat, RuleSettings) and seat.model not in game.rule.descriptions
    if is_unknown_rule or kind in game.seats_left_out:
        seat = changed_seat(seat, {"model": RULE_OF_EVERY_GAME}, "")
    lost_keys = (*game.seat_keys_left_out, *STORED_NAMES.values())
    return with_values(seat, {key: FIELDS[key].default for key in lost_keys})


def _seat_changes_in_words(changes: Mapping[int, tuple[SeatSettings, SeatSettings]]) -> list[str]:
    """Return a line for each way in which seats change. `changes` has each one before and after."""
    numbers_by_change: dict[str, list[int]] = {}
    for number, (before, after) in changes.items():
        for change in _differences(before, after):
            numbers_by_change.setdefault(change, []).append(number)
    return [
        f"{seats_listed(numbers, most=len(numbers)).capitalize()}: {change}."
        for change, numbers in numbers_by_change.items()
    ]


def _differences(before: SeatSettings, after: SeatSettings) -> list[str]:
    differences = []
    if before.model != after.model:
        differences.append(f"{one_line(before.short_name)} becomes {one_line(after.short_name)}")
    for key in changed_values(before, after):
        if key not in ("model", "sha256", "stands_for"):
            is_dropped = as_written(after)[key] == FIELDS[key].default
            differences.append(
                f"{as_users_write(key)} {'is set aside' if is_dropped else 'is back'}"
            )
    return differences


def _settings_in_words(draft: GameDraft) -> str:
    """List the settings that belong to a draft's game, with those that have no field on screen."""
    plan = draft.plan
    settings = plan.settings
    fields = type(settings).model_fields
    names = [*draft.terms.shown_keys, "periods", "prompts"]
    for key in (*settings.rules_of_game.own_keys, "on_failure"):
        if key not in names and getattr(settings, key) != fields[key].default:
            names.append(key)
    if settings.events:
        names.append(counted(len(settings.events), "event"))
    names += [f"your {key}" for key in plan.paths]
    if plan.name:
        names.append("the name")
    return ", ".join(names)
