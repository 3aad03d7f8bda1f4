"""oTree's exports.

One app's has a row for each player and round; "all apps" has one for each participant.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from market.data.importing.cells import Column, Sheet
from market.data.importing.row_per_person import stacked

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
        if match := WIDE_HEADING.fullmatch(heading.lower()):
            apps[match["app"]][int(match["round"])][match["field"]] = column
        else:
            shared[heading.lower()] = column
    sheets = [_stacked(sheet, app, rounds, shared) for app, rounds in apps.items()]
    return (
        [_with_roles(each) for each in sheets if each.rows.size] if apps else [_with_roles(sheet)]
    )


def _with_roles(sheet: Sheet) -> Sheet:
    """A market is one group of one session."""
    if RUN[-1] not in sheet.headings:
        return sheet
    return replace(
        sheet, roles={"run": ",".join(heading for heading in RUN if heading in sheet.headings)}
    )


def _stacked(
    sheet: Sheet, app: str, rounds: dict[int, dict[str, Column]], shared: dict[str, Column]
) -> Sheet:
    app_column = Column(np.zeros(sheet.rows.size, np.uint8), [app])
    long = stacked(sheet, shared | {"app": app_column}, rounds, PERIOD)
    if SEAT in long.headings:
        has_played = long.columns[long.headings.index(SEAT)].where(lambda seat: seat != "")
        long = long.only(has_played)
    return replace(long, where=f"{sheet.where}, app {app}")
