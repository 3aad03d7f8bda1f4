"""Refuses the settings that a market's game does not have, so that none is silently ignored."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from market.errors import InputError
from market.games.base import Game
from market.games.registry import DEFAULT_GAME, GAMES
from market.seats.base import SeatSettings
from market.seats.kinds.rule import RuleSettings
from market.seats.knowledge import OwnWords


def with_defaults_of_game(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a market's unvalidated values, with its game's own default for any that it lacks."""
    for name, game in GAMES.items():
        if values.get("game", DEFAULT_GAME) == name:
            return {**game.defaults, **values}
    return dict(values)  # the validation of `game` reports the mistake


def keys_of_other_games(game: Game) -> list[str]:
    return [key for other in GAMES.values() if other is not game for key in other.own_keys]


def refuse_keys(game: Game, keys: Collection[str]) -> None:
    """Raise `ValueError` if any of `keys` is a setting that only another game has."""
    for other in GAMES.values():
        for key in other.own_keys:
            if other is not game and key in keys:
                raise ValueError(
                    f"{key} is a setting of the {other.name} game, and this market's game is "
                    f'{game.name}. Remove it, or set game = "{other.name}".'
                )


def require_keys_of_game(game: Game, written_keys: Collection[str]) -> None:
    """Raise `InputError` if the user wrote a setting of another game, even at its default value."""
    try:
        refuse_keys(game, written_keys)
    except ValueError as error:
        raise InputError(str(error)) from None


def check_layout(game: Game, layout: str, where: str = "") -> None:
    layouts = game.conversation.layouts
    if layout not in layouts:
        raise ValueError(
            f"{where}The {game.name} game has no {layout} layout. Choose {' or '.join(layouts)}."
        )


def check_seats(game: Game, seats: Sequence[SeatSettings]) -> None:
    """Raise `ValueError` if a seat cannot play this game as it is set."""
    for number, seat in enumerate(seats, 1):
        where = f"seat {number}: "
        kind = seat.model.partition(":")[0]
        if kind in game.seats_left_out:
            raise ValueError(where + game.seats_left_out[kind])

        rules = game.rule.descriptions
        if isinstance(seat, RuleSettings) and seat.model not in rules:
            raise ValueError(
                f"{where}the {game.name} game has no {seat.model}. Its rules are "
                f"{', '.join(rules)}."
            )
        if isinstance(seat, OwnWords) and seat.seat_layout:
            check_layout(game, seat.seat_layout, where)

        for key in game.seat_keys_left_out:
            field = type(seat).model_fields.get(key)
            if field and getattr(seat, key) != field.default:
                raise ValueError(f"{where}the {game.name} game has no {key}. Remove it.")
