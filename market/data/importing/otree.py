"""oTree's exports.

One app's has a row for each player and round; "all apps" has one for each participant.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from market.data.importing.cells import Column, Sheet, column_of

WIDE_HEADING = re.compile(
    r"(?P<app>\w+)\.(?P<round>\d+)\.(?P<field>(?:player|group|subsession)\..+)"
)
SEAT = "player.id_in_group"
PERIOD = "subsession.round_number"
RUN = ("session.code", "app", "group.id_in_subsession")


def in_long_form(sheet: Sheet) -> list[Sheet]:
    """A sheet for each app, with its roles. One that is not oTree's comes back as it is."""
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
    count = sheet.rows.size
    blank = np.full(count, "", object)
    fields = dict.fromkeys(field for own in rounds.values() for field in own)
    cells = {heading: np.tile(column.cells, len(rounds)) for heading, column in shared.items()}
    for field in fields:
        cells[field] = np.concatenate(
            [own[field].cells if field in own else blank for own in rounds.values()]
        )
    cells[PERIOD] = np.repeat(list(rounds), count)
    cells["app"] = np.full(count * len(rounds), app, object)
    played = cells[SEAT] != "" if SEAT in cells else np.ones(count * len(rounds), bool)
    columns = [column_of(own[played]) for own in cells.values()]
    rows = np.tile(sheet.rows, len(rounds))[played]
    return Sheet(
        f"{sheet.where}, app {app}", sheet.name, list(cells), columns, rows, sheet.separator
    )
