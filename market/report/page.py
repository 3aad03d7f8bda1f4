"""Puts the report together."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import jinja2

from market import __version__
from market.analysis.formats.display import grid, text_columns
from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group
from market.analysis.tables.by_name import make_table
from market.analysis.tables.effects import NothingToPair
from market.report import methods
from market.report.drawing import saved
from market.report.gallery import paper_figures
from market.report.probe_figures import labels_figure
from market.report.words import PeriodOfWords
from market.text import inert

OPEN_TABLES = ("main", "mispricing", "categories", "errors", "convergence", "rational")
FOLDED_TABLES = (
    "intervals",
    "evidence",
    "nearest",
    "models",
    "earnings",
    "rules",
    "definitions",
    "kappa",
)


def build_report(
    groups: Sequence[Group],
    title: str,
    cautions: Sequence[str],
    pdf: bool,
    labelled: Sequence[Table] = (),
    words: Sequence[PeriodOfWords] = (),
) -> tuple[str, dict[str, bytes]]:
    """The page, and with `pdf` each figure by its file name.

    `labelled` has one table of shares for each judge. `words` are for the report of one run.
    """
    drawn = paper_figures(groups) | {
        f"figure-5-labels-{at}" if at > 1 else "figure-5-labels": labels_figure(table)
        for at, table in enumerate(labelled, 1)
    }
    drawn = dict(sorted(drawn.items()))
    images = [
        (each.caption, base64.b64encode(saved(each.figure, "svg")).decode())
        for each in drawn.values()
    ]
    pdfs = {f"{name}.pdf": saved(each.figure, "pdf") for name, each in drawn.items() if pdf}
    tables = [
        (make_table(name, groups), name in OPEN_TABLES) for name in (*OPEN_TABLES, *FOLDED_TABLES)
    ]
    if any(series.since > 1 for group in groups for series in group.runs):
        with suppress(NothingToPair):
            tables.insert(0, (make_table("effects", groups), True))
    tables += [(table, True) for table in labelled]
    environment = jinja2.Environment(autoescape=True, finalize=lambda value: inert(str(value)))
    page = environment.from_string(
        Path(__file__).with_name("page.html.jinja").read_text("utf-8")
    ).render(
        title=title,
        version=__version__,
        runs=sum(len(group.runs) for group in groups),
        cautions=cautions,
        images=images,
        tables=[
            (table, grid(table), text_columns(table), is_open)
            for table, is_open in tables
            if table.rows
        ],
        words=words,
        general=methods.general(groups),
        methods=[(group.name, methods.of_group(group)) for group in groups],
    )
    return page, pdfs
