"""Which table is made, left out or refused when trading runs are among the groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.group import Group, runs_of
from market.analysis.groups.trading_cautions import games_caution, quote_caution
from market.analysis.tables.trading import means, seats
from market.errors import InputError
from market.text import some_of

# These take the place of forecasting's tables of the same name.
TRADING_FORMS: dict[str, Callable[[Sequence[Group]], Table]] = {
    "main": means.main,
    "mispricing": means.mispricing,
    "intervals": means.intervals,
    "earnings": seats.wealth,
    "models": seats.models,
    "runs": means.runs,
    "seats": seats.seats,
}
# These need a trading run.
TRADING_TABLES: dict[str, Callable[[Sequence[Group]], Table]] = {
    "wealth": seats.wealth,
    "games": means.games,
}
# The tables that trading runs are left out of, each with the reason.
FORECASTING_TABLES = {
    **dict.fromkeys(
        ("rules", "rolling", "switching", "shares"),
        "it fits rules to forecasts that set the price, and a trader's do not",
    ),
    **dict.fromkeys(
        ("nearest", "distance"), "it goes by the paper's Table 2, in which nobody trades"
    ),
    **dict.fromkeys(
        ("categories", "evidence", "definitions", "kappa"),
        "it is about the paper's kinds of bubble, in a market where nobody trades",
    ),
}
# The tables whose numbers rest on prices, and so on any quotes among them.
TABLES_OF_PRICES = (
    *("main", "mispricing", "intervals", "games", "effects"),
    *("convergence", "variety", "tipping", "variance"),
)


class NotForThisGame(InputError):
    """A table was asked for that applies to none of the runs' games."""


def has_trading(groups: Sequence[Group]) -> bool:
    return any(group.game == "trading" for group in groups)


def groups_for(name: str, groups: Sequence[Group]) -> list[Group]:
    """Return those of the groups that the table called `name` applies to."""
    if name in FORECASTING_TABLES:
        return [group for group in groups if group.game == "forecasting"]
    if name == "wealth":
        return [group for group in groups if group.game == "trading"]
    if name == "games" and not has_trading(groups):
        return []
    return list(groups)


def refusal(name: str) -> NotForThisGame:
    """Return the error for a table that applies to none of the groups."""
    if name in TRADING_TABLES:
        return NotForThisGame(
            f"The table '{name}' needs a run of the trading game, and these have none. Try --table "
            f"{'earnings' if name == 'wealth' else 'intervals'}."
        )
    return NotForThisGame(
        f"The table '{name}' is for the forecasting game only: {FORECASTING_TABLES[name]}. For "
        "trading runs, try --table main, mispricing, intervals or wealth."
    )


def with_game_notes(
    table: Table, name: str, shown: Sequence[Group], groups: Sequence[Group]
) -> Table:
    """Add what a reader must know of the games. `shown` are the `groups` that the table has."""
    shown_names = {group.name for group in shown}
    left_out = [group for group in groups if group.name not in shown_names]
    if left_out:
        names = some_of([group.name for group in left_out])
        game = left_out[0].game
        table = table.with_note(f"The table is not for the {game} game, and leaves out: {names}.")
    if name in TABLES_OF_PRICES:
        measures = [row["measure"] for row in table.rows if "measure" in row]
        table = table.with_note(trading_note(shown, measures))
    if len({group.game for group in shown}) > 1:
        table = _with_game_column(table, shown)
    return table


def trading_note(groups: Sequence[Group], measures: Sequence[str]) -> str:
    """Return the cautions on quotes, and on comparing the games. Without trading it is empty."""
    sentences = []
    for group in groups:
        quotes = quote_caution(group.runs)
        if quotes:
            sentences.append(f"{group.name}: {quotes}")
    if "bubble" in measures and has_trading(groups):
        sentences.append(means.BUBBLE_LEGEND)
    return join_sentences([*sentences, games_caution(runs_of(groups))])


def _with_game_column(table: Table, groups: Sequence[Group]) -> Table:
    """Show each row's game after its group, unless a row may be about several groups."""
    game_by_group = {group.name: group.game_label for group in groups}
    if "game" in table.columns or "group" not in table.columns:
        return table
    if not all(row["group"] in game_by_group for row in table.rows):
        return table
    position = table.columns.index("group") + 1
    columns = (*table.columns[:position], "game", *table.columns[position:])
    rows = [row | {"game": game_by_group[row["group"]]} for row in table.rows]
    return replace(table, columns=columns, rows=rows)
