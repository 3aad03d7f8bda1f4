"""Builds the HTML report: one file with the figures, the tables and the methods."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2

from market import __version__
from market.analysis.formats.display import grid, text_columns
from market.analysis.formats.table import Table
from market.analysis.groups.group import Group
from market.analysis.groups.slices import NothingSwept
from market.analysis.tables.by_name import SWEEP_TABLES, applies_to, make_table
from market.analysis.tables.effects import NothingToPair
from market.report import methods
from market.report.drawing import CaptionedFigure, figure_bytes
from market.report.gallery import report_figures
from market.report.justifications import PeriodJustifications
from market.report.probe_figures import labels_figure
from market.text import without_controls

TEMPLATE_PATH = Path(__file__).with_name("page.html.jinja")
OPEN_TABLES = (
    *("games", "main", "mispricing", "wealth"),
    *("categories", "variety", "errors", "convergence", "rational"),
)
# The reader has to click on these to see them.
COLLAPSED_TABLES = (
    "intervals",
    "evidence",
    "nearest",
    "distance",
    "models",
    "earnings",
    "rules",
    "definitions",
    "kappa",
)


class _TableSection(NamedTuple):
    table: Table
    is_open: bool


def build_report(
    groups: Sequence[Group],
    title: str,
    cautions: Sequence[str],
    pdf: bool,
    label_tables: Sequence[Table] = (),
    justifications: Sequence[PeriodJustifications] = (),
) -> tuple[str, dict[str, bytes]]:
    """Return the page's HTML and, if `pdf` is set, each figure as a PDF by its file name.

    `label_tables` has the results of `spirits classify`, a table for each judge. `justifications`
    are for the report of a single run.
    """
    figures = _figures(groups, label_tables)
    images = []
    for figure, caption, _ in figures.values():
        images.append((caption, base64.b64encode(figure_bytes(figure, "svg")).decode()))
    pdfs = {}
    if pdf:
        pdfs = {f"{name}.pdf": figure_bytes(drawn.figure, "pdf") for name, drawn in figures.items()}

    tables = []
    for table, is_open in _table_sections(groups, label_tables):
        if table.rows:
            tables.append((table, grid(table), text_columns(table), is_open))

    # Names and justifications come from users and models. Every value is escaped, and loses its
    # control characters.
    environment = jinja2.Environment(
        autoescape=True, finalize=lambda value: without_controls(str(value))
    )
    template = environment.from_string(TEMPLATE_PATH.read_text("utf-8"))
    page = template.render(
        title=title,
        version=__version__,
        run_count=sum(len(group.runs) for group in groups),
        cautions=cautions,
        images=images,
        tables=tables,
        justifications=justifications,
        general_methods=methods.general_paragraphs(groups),
        group_methods=[(group.name, methods.group_paragraph(group)) for group in groups],
    )
    return page, pdfs


def _figures(groups: Sequence[Group], label_tables: Sequence[Table]) -> dict[str, CaptionedFigure]:
    """Return the figures by file name. Sorting the names puts them in the paper's order."""
    figures = report_figures(groups)
    for number, table in enumerate(label_tables, 1):
        name = "figure-5-labels" if number == 1 else f"figure-5-labels-{number}"
        figures[name] = labels_figure(table)
    return dict(sorted(figures.items()))


def _table_sections(groups: Sequence[Group], label_tables: Sequence[Table]) -> list[_TableSection]:
    sections = []
    # In a study of forks, the effects of the changes are the main result, so they come first.
    if any(_has_forks(group) for group in groups):
        with suppress(NothingToPair):
            sections.append(_TableSection(make_table("effects", groups), is_open=True))
    for name in OPEN_TABLES:
        if _is_worth_showing(name, groups):
            sections.append(_TableSection(make_table(name, groups), is_open=True))
    for name in SWEEP_TABLES:
        if not _is_worth_showing(name, groups):
            continue
        with suppress(NothingSwept):
            sections.append(_TableSection(make_table(name, groups), is_open=True))
    for name in COLLAPSED_TABLES:
        if _is_worth_showing(name, groups):
            sections.append(_TableSection(make_table(name, groups), is_open=False))
    for table in label_tables:
        sections.append(_TableSection(table, is_open=True))
    return sections


def _is_worth_showing(name: str, groups: Sequence[Group]) -> bool:
    forecasting_groups = [group for group in groups if group.game == "forecasting"]
    if name == "games":
        return 0 < len(forecasting_groups) < len(groups)
    if name == "tipping":
        return any(group.values("bubble") for group in forecasting_groups)
    # `rational` is about the paper's market. `earnings` has the traders' wealth too.
    if name in ("rational", "earnings"):
        return bool(forecasting_groups)
    if name == "wealth":
        return not forecasting_groups
    return applies_to(name, groups)


def _has_forks(group: Group) -> bool:
    return any(series.since > 1 for series in group.runs)
