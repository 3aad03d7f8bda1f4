"""Recognises oTree's exports, and brings them into long form.

The export of one app is already long, with a row for each player and round. The export of "all
apps" is wide: a row for each participant, with headings such as `ltf.3.player.forecast`.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from market.data.importing.row_per_person import stack_periods
from market.data.importing.sheet import Column, Sheet, as_text, encode_column
from market.text import label_key

WIDE_HEADING = re.compile(
    r"(?P<app>\w+)\.(?P<round>\d+)\.(?P<field>(?:player|group|subsession)\..+)"
)
SEAT_HEADING = "player.id_in_group"
PERIOD_HEADING = "subsession.round_number"
GROUP_HEADING = "group.id_in_subsession"
# A run is one of oTree's groups, in one app of one session.
RUN_HEADINGS = ("session.code", "app", GROUP_HEADING)

ColumnsByRound = dict[int, dict[str, Column]]


def to_long_form(sheet: Sheet) -> list[Sheet]:
    """Return a long sheet for each app. A sheet that is not oTree's comes back unchanged."""
    if not sheet.rows.size:
        return [sheet]
    rounds_by_app: dict[str, ColumnsByRound] = defaultdict(lambda: defaultdict(dict))
    shared_columns = {}
    for heading, column in zip(sheet.headings, sheet.columns, strict=True):
        match = WIDE_HEADING.fullmatch(label_key(heading))
        if match:
            rounds_by_app[match["app"]][int(match["round"])][match["field"]] = column
        else:
            shared_columns[heading.lower()] = column
    if not rounds_by_app:
        return [_with_run_columns(sheet)]

    app_sheets = []
    for app, rounds in rounds_by_app.items():
        app_sheet = _sheet_of_app(sheet, app, rounds, shared_columns)
        if app_sheet.rows.size:
            app_sheets.append(_with_run_columns(app_sheet))
    return app_sheets


def _sheet_of_app(
    sheet: Sheet, app: str, rounds: ColumnsByRound, shared_columns: dict[str, Column]
) -> Sheet:
    app_column = Column(np.zeros(sheet.rows.size, np.uint8), [app])
    long_sheet = stack_periods(sheet, shared_columns | {"app": app_column}, rounds, PERIOD_HEADING)
    # A participant has no seat in the apps and rounds that were not part of their session.
    if SEAT_HEADING in long_sheet.headings:
        seats = long_sheet.columns[long_sheet.headings.index(SEAT_HEADING)]
        long_sheet = long_sheet.filter_rows(seats.mask(lambda seat: seat != ""))
    return replace(long_sheet, where=f"{sheet.where}, app {app}")


def _with_run_columns(sheet: Sheet) -> Sheet:
    """Return the sheet with the columns that name a run marked as such, if it is oTree's."""
    positions = {label_key(heading): position for position, heading in enumerate(sheet.headings)}
    if GROUP_HEADING not in positions:
        return sheet

    # A spreadsheet or pandas may have saved group 1 as 1.0, which would change the run's name.
    columns = list(sheet.columns)
    group_position = positions[GROUP_HEADING]
    groups = [as_text(cell).removesuffix(".0") for cell in columns[group_position].cells]
    columns[group_position] = encode_column(np.array(groups, object))

    run_headings = [sheet.headings[positions[key]] for key in RUN_HEADINGS if key in positions]
    return replace(sheet, columns=columns, roles={"run": ",".join(run_headings)})
