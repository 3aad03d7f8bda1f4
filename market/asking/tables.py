"""The draws of an answer and the turns of a conversation as tables, for the command and the API."""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.asking import spread
from market.asking.moment import Moment
from market.asking.presenters import presenter_of
from market.asking.redraw import Draw
from market.asking.talk import Turn


def draws_table(moment: Moment, draws: Sequence[Draw]) -> Table:
    """Return a row for each draw. What really happened is in columns, so no mean can count it."""
    presenter = presenter_of(moment)
    given_cells = presenter.cells(spread.given_draw(moment))
    further_cells = [name for name in given_cells if name not in presenter.columns]
    given_columns = [f"given_{name}" for name in presenter.given_columns]
    return Table(
        title=presenter.table_title,
        columns=("draw", *presenter.columns, "remark"),
        rows=[_row_of(moment, draw) for draw in draws],
        note=" ".join([*spread.summary(moment, draws), *moment.caveats]),
        details=("justification", *further_cells, "seed", *given_columns),
    )


def ranked_table(moment: Moment, draws: Sequence[Draw]) -> Table:
    """Return the table for people to read: in order, with the given answer in its place."""
    table = draws_table(moment, draws)
    rows = []
    for draw in spread.in_order(moment, [spread.given_draw(moment), *draws]):
        rows.append(_row_of(moment, draw) | {"draw": str(draw.number or "given")})
    has_remarks = any(row["remark"] for row in rows)
    columns = tuple(column for column in table.columns if column != "remark" or has_remarks)
    return replace(table, rows=rows, columns=columns)


def turns_table(moment: Moment, turns: Sequence[Turn]) -> Table:
    """Return a row for each question. `cost` is in US dollars, as paid when it was first asked."""
    rows: list[Row] = []
    for turn in turns:
        rows.append(
            {
                "question": turn.question,
                "answer": turn.answer,
                "thinking": turn.thinking,
                "problem": turn.problem,
                "cost": turn.reply.cost if turn.reply else 0.0,
            }
        )
    return Table(
        title=moment.heading,
        columns=("question", "answer"),
        rows=rows,
        note=" ".join(moment.caveats),
        details=("thinking", "problem", "cost"),
    )


def _row_of(moment: Moment, draw: Draw) -> Row:
    presenter = presenter_of(moment)
    row: Row = {
        "draw": draw.number,
        **presenter.cells(draw),
        "remark": spread.remark(draw),
        "justification": draw.justification,
        "seed": None if draw.went_without("seed") else draw.seed,
    }
    given_cells = presenter.cells(spread.given_draw(moment))
    return row | {f"given_{name}": given_cells[name] for name in presenter.given_columns}
