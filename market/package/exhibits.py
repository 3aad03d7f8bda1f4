"""Makes declared exhibits from runs, with the same code as the commands.

Each exhibit has a file NAME.json with its numbers:

    a table or a comparison    {"title": ..., "note": ..., "rows": [{column: value}]}
    a figure                   {"title": ..., "note": ..., "panels": [{"title": ..., "lines": ...}]}
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style

from market.analysis.formats.columns import with_columns
from market.analysis.formats.table import Table
from market.analysis.formats.writers import Format, render
from market.analysis.groups.group import Group
from market.analysis.groups.grouping import make_groups
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.series import Series
from market.analysis.tables.arrange import arrange, read_names
from market.analysis.tables.by_name import make_table
from market.analysis.tables.comparisons import compare_groups
from market.analysis.tables.picking import pick_groups
from market.errors import InputError
from market.package.figure_numbers import panels_of
from market.package.manifest import EXHIBITS_FOLDER, PackedExhibit, PackedRun
from market.record.runfile import read_run
from market.record.state import RunState
from market.report.drawing import FigureOptions, figure_bytes, width_in_inches
from market.report.gallery import draw
from market.study.exhibit import Exhibit

TABLE_FORMATS: dict[str, Format] = {"csv": "csv", "md": "markdown", "tex": "journal"}
# Without the date, the same software draws the same bytes.
UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


class MadeExhibit(NamedTuple):
    numbers: dict[str, Any]
    """What NAME.json holds."""
    files: dict[str, bytes]
    """The other files, by their suffix."""


class ExhibitMaker:
    """Makes exhibits of some runs. Those that group the runs alike share their measures."""

    def __init__(
        self, runs: Sequence[Series], targets: Mapping[str, Sequence[Series]] | None = None
    ) -> None:
        """`targets` has the runs in each folder that an exhibit names as a `target`."""
        self.runs = runs
        self._targets = targets or {}
        self._groupings: dict[object, list[Group]] = {}

    @classmethod
    def of(cls, packed: Iterable[tuple[PackedRun, Series]]) -> "ExhibitMaker":
        """Return the maker for a package, given each of its runs in the manifest's order."""
        runs = []
        targets = defaultdict(list)
        for run, series in packed:
            if run.role == "run":
                runs.append(series)
            elif run.role == "target":
                targets[run.file.rpartition("/")[0]].append(series)
        return cls(runs, targets)

    def groups(self, exhibit: Exhibit) -> list[Group]:
        """Return the groups that the exhibit shows, in its order and under its names."""
        bias = BiasTest(exhibit.bias_level, exhibit.bias_errors)
        grouping = (exhibit.by, exhibit.where, bias, exhibit.include_unfinished)
        if grouping not in self._groupings:
            self._groupings[grouping] = make_groups(self.runs, *grouping)
        groups = self._groupings[grouping]
        if exhibit.compare:
            return pick_groups(groups, exhibit.group, ordered=exhibit.alternative != "two-sided")
        return arrange(groups, exhibit.group, read_names(exhibit.name, groups))

    def make(self, exhibit: Exhibit, *, with_files: bool = True) -> MadeExhibit:
        """Return an exhibit, or only its numbers. Raises `InputError` if the runs allow none."""
        if exhibit.figure:
            # The author's own style, as in a notebook, would give a picture that no reader gets.
            with matplotlib.style.context("default"):
                return self._make_figure(exhibit, with_files)
        table = self.table(exhibit)
        rows = json.loads(render(table, "json"))
        files = {}
        if with_files:
            for suffix, style in TABLE_FORMATS.items():
                files[suffix] = f"{render(table, style)}\n".encode()
        return MadeExhibit({"title": table.title, "note": table.footnote, "rows": rows}, files)

    def table(self, exhibit: Exhibit) -> Table:
        """Return the table of an exhibit that is no figure."""
        groups = self.groups(exhibit)
        if exhibit.table:
            table = make_table(
                exhibit.table,
                groups,
                exhibit.window,
                against=exhibit.against,
                measures=exhibit.measure,
                targets=self._target_groups(exhibit),
            )
        else:
            table = compare_groups(
                groups,
                exhibit.compare,
                exhibit.alternative,
                exhibit.seat,
                named=True,
                equivalent=exhibit.equivalent,
            )
        return replace(with_columns(table, exhibit.columns), title=exhibit.caption or table.title)

    def _target_groups(self, exhibit: Exhibit) -> list[Group]:
        runs: list[Series] = []
        for folder in exhibit.target:
            if folder not in self._targets:
                raise InputError(f"the package has no runs in {folder}, which is its target.")
            runs += self._targets[folder]
        if not runs:
            return []
        groups = make_groups(runs, include_unfinished=exhibit.include_unfinished)
        return arrange(groups, exhibit.target_group, {})

    def _make_figure(self, exhibit: Exhibit, with_files: bool) -> MadeExhibit:
        drawn = draw(exhibit.figure, self.groups(exhibit), figure_options(exhibit))
        numbers = {
            "title": exhibit.caption or f"The {exhibit.figure} figure",
            "note": drawn.caption,
            "panels": panels_of(drawn.figure),
        }
        files: dict[str, bytes] = {}
        if with_files:
            metadata = UNDATED[exhibit.format]
            files[exhibit.format] = figure_bytes(drawn.figure, exhibit.format, metadata=metadata)
            files["txt"] = f"{drawn.caption}\n".encode()
        return MadeExhibit(numbers, files)


def figure_options(exhibit: Exhibit) -> FigureOptions:
    return FigureOptions(
        width=width_in_inches(exhibit.width),
        measure=exhibit.measure[0] if exhibit.measure else None,
        against=exhibit.against,
        period=exhibit.period,
        human=exhibit.human,
        x_label=exhibit.x_label,
        y_label=exhibit.y_label,
    )


def packed_states(folder: Path, runs: Iterable[PackedRun]) -> Iterator[tuple[PackedRun, RunState]]:
    """Read a package's runs one at a time, each with the labels that the manifest gives it."""
    for run in runs:
        state = read_run(folder / run.file)
        state.labels |= run.labels
        yield run, state


def write_exhibit(folder: Path, name: str, exhibit: Exhibit, maker: ExhibitMaker) -> PackedExhibit:
    """Make an exhibit, and write its files where a package in `folder` has them."""
    try:
        made = maker.make(exhibit)
    except InputError as error:
        raise InputError(f"exhibit {name}: {error}") from error

    # A figure can have a million numbers, which would each get a line.
    indent = None if exhibit.figure else 1
    contents = made.files | {"json": f"{json.dumps(made.numbers, indent=indent)}\n".encode()}
    (folder / EXHIBITS_FOLDER).mkdir(parents=True, exist_ok=True)
    files = []
    for suffix, content in contents.items():
        files.append(f"{EXHIBITS_FOLDER}/{name}.{suffix}")
        (folder / files[-1]).write_bytes(content)
    return PackedExhibit(
        name=name,
        declaration=exhibit,
        title=made.numbers["title"],
        numbers=f"{EXHIBITS_FOLDER}/{name}.json",
        files=tuple(files),
    )
