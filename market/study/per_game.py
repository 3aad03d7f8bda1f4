"""The settings that a study gives only to its markets of one game.

A market refuses a setting that its game lacks. So a study of several games puts such settings in a
table that is named after the game, or on the command line as `--set trading.cash=200`:

    [trading]
    cash = 200

    [sweep]
    game = ["forecasting", "trading"]
"""

from collections.abc import Collection, Mapping
from typing import Any

from market.errors import InputError
from market.games.registry import DEFAULT_GAME, GAMES
from market.settings.plan import Table, tidy_keys
from market.text import label_key

TablesByGame = dict[str, Table]


def split_off_games(table: Mapping[str, Any], keys: tuple[str, ...]) -> tuple[Table, TablesByGame]:
    """Return the settings that are for every game, and then those for each one, among `keys`."""
    common: Table = {}
    by_game: TablesByGame = {}
    for written_key, value in table.items():
        prefix, dot, setting = str(written_key).partition(".")
        game = label_key(prefix)
        if game not in GAMES:
            common[written_key] = value
        elif value is not None:
            settings = _checked(game, {setting: value} if dot else value, keys)
            repeated = settings.keys() & by_game.setdefault(game, {}).keys()
            if repeated:
                raise InputError(f"'{game}.{min(repeated)}' is given twice. Remove one.")
            by_game[game] |= settings
    return common, by_game


def _checked(game: str, settings: Any, keys: tuple[str, ...]) -> Table:
    if not isinstance(settings, Mapping):
        raise InputError(
            f"{game} must be a table of settings for the markets of that game. Write [{game}], and "
            f'under it lines such as periods = 30. To choose the game, write game = "{game}".'
        )
    for key in settings:
        if label_key(key) == "game":
            raise InputError(f"[{game}] cannot set the game. Move that line above any [table].")
    try:
        return tidy_keys(settings, keys)
    except InputError as error:
        raise InputError(f"[{game}]: {error}") from error


def game_named_in(*tables: Mapping[str, Any]) -> str:
    """Return the game of a market whose settings are in `tables`, from the weakest up."""
    game: object = DEFAULT_GAME
    for table in tables:
        game = table.get("game") or game
    return str(game).strip().lower()  # a market's own validation reports an unknown name


def refuse_keys_of_other_games(game: str, keys: Collection[str], games: Collection[str]) -> None:
    """Raise `InputError` if a market of `game` is given a setting of another of the study's games.

    The market would refuse it too, but could not say where in a study it belongs.
    """
    if game not in GAMES:
        return
    for name, owner in GAMES.items():
        misplaced = [key for key in owner.own_keys if key in keys]
        if misplaced and name != game and name in games:
            key = misplaced[0]
            raise InputError(
                f"{key} is a setting of the {name} game, and this study also plays {game}. Give it "
                f"under [{name}], or as --set {name}.{key}=VALUE. To vary it, write a group for "
                f'each value, with game = "{name}".'
            )


def require_markets_for(by_game: TablesByGame, games: Collection[str]) -> None:
    """Raise `InputError` if there are settings for a game that is none of the study's `games`."""
    for game, settings in by_game.items():
        if settings and game not in games:
            raise InputError(
                f"{min(settings)} is set for the {game} game, which this study does not play. "
                f'Remove it, or set game = "{game}".'
            )
