"""oTree's exports.

One app's has a row for each player and round; "all apps" has one for each participant.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from market.data.importing.cells import Column, Sheet, as_text, column_of
from market.data.importing.row_per_person import stacked
from market.text import label_key

WIDE_HEADING = re.compile(
    r"(?P<app>\w+)\.(?P<round>\d+)\.(?P<field>(?:player|group|subsession)\..+)"
)
SEAT = "player.id_in_group"
PERIOD = "subsession.round_number"
RUN = ("session.code", "app", "group.id_in_subsession")


def in_long_form(sheet: Sheet) -> list[Sheet]:
    """A sheet for each app, with its roles. One that is not oTree's comes back as it is."""
    if not sheet.rows.size:
        return [sheet]
    apps: dict[str, dict[int, dict[str, Column]]] = defaultdict(lambda: defaultdict(dict))
    shared = {}
    for heading, column in zip(sheet.headings, sheet.columns, strict=True):
        if match := WIDE_HEADING.fullmatch(label_key(heading)):
            apps[match["app"]][int(match["round"])][match["field"]] = column
        else:
            shared[heading.lower()] = column
    sheets = [_stacked(sheet, app, rounds, shared) for app, rounds in apps.items()]
    return (
        [_with_roles(each) for each in sheets if each.rows.size] if apps else [_with_roles(sheet)]
    )


def _with_roles(sheet: Sheet) -> Sheet:
    """A market is one group of one session."""
    positions = {label_key(heading): at for at, heading in enumerate(sheet.headings)}
    if RUN[-1] not in positions:
        return sheet
    # A spreadsheet or pandas may have saved group 1 as 1.0.
    columns = list(sheet.columns)
    groups = columns[positions[RUN[-1]]].cells
    numbers = [as_text(group).removesuffix(".0") for group in groups]
    columns[positions[RUN[-1]]] = column_of(np.array(numbers, object))
    names = [sheet.headings[positions[key]] for key in RUN if key in positions]
    return replace(sheet, columns=columns, roles={"run": ",".join(names)})


def _stacked(
    sheet: Sheet, app: str, rounds: dict[int, dict[str, Column]], shared: dict[str, Column]
) -> Sheet:
    app_column = Column(np.zeros(sheet.rows.size, np.uint8), [app])
    long = stacked(sheet, shared | {"app": app_column}, rounds, PERIOD)
    if SEAT in long.headings:
        has_played = long.columns[long.headings.index(SEAT)].where(lambda seat: seat != "")
        long = long.only(has_played)
    return replace(long, where=f"{sheet.where}, app {app}")
