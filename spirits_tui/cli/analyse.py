"""The commands that measure runs: `spirits analyse`, `spirits compare` and `spirits report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from market.errors import InputError
from market.files import refuse_if_exists
from market.text import one_line
from spirits_tui.cli import table_options
from spirits_tui.cli.common import JournalFolder
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.output import print_json, print_result, print_table, write_new_files
from spirits_tui.runtime.probes.plans import journal_folder

if TYPE_CHECKING:
    from market.analysis.formats.table import Table
    from market.analysis.groups.group import Group
    from market.report.justifications import PeriodJustifications

TableName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The table to print: main (the default), mispricing, errors, categories, "
        "variety, tipping, variance, convergence, intervals, evidence, earnings, models, rules, "
        "switching, shares, effects, nearest, distance, rational, definitions, kappa, runs, seats "
        "or rolling. Trading runs also have wealth, and games, which sets their mispricing beside "
        "that of forecasting runs.",
    ),
]
SweptSetting = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL",
        help="For the tables tipping and variance: the setting to go along. By default each swept "
        "one, or for variance the wording if that varies.",
    ),
]
SweptMeasures = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="For the tables tipping and variance: the measure. By default bubble, and for "
        "variance rd too. Repeatable.",
    ),
]
Targets = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        help="For the distance table: the runs or data to measure against, in place of the "
        "paper's people. Repeatable.",
    ),
]
TargetGroups = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Keep only this group of the target. Repeatable."),
]
Margin = Annotated[
    float | None,
    typer.Option(
        metavar="MARGIN",
        help="Test instead that the groups' means differ by less than this, in the measure's own "
        "units.",
    ),
]
Window = Annotated[
    int, typer.Option(min=5, help="The number of periods in each fit of the rolling table.")
]
ComparedGroups = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A group to compare. Give it twice or more: the first is group A, and each of the "
        "others is tested against it.",
    ),
]
ComparedMeasures = Annotated[
    list[str] | None,
    typer.Option(
        help="What to compare, such as bubble. By default rd, the price's mean relative deviation "
        "from the fundamental, and for trading runs rad too. With --seat it is the seat's "
        "earnings, or a trader's gain. Repeatable."
    ),
]
ComparedSeat = Annotated[
    int | None,
    typer.Option(min=1, help="Compare the seat with this number, instead of the whole market."),
]
ReportFile = Annotated[
    Path, typer.Option(metavar="FILE", help="The HTML file to write. It must not exist yet.")
]
PdfFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also save each figure in this folder, as PDF.")
]


@reads_data
def analyse(
    inputs: Inputs,
    table: TableName = None,
    by: table_options.By = "group",
    where: table_options.Where = None,
    chosen: table_options.ChosenGroups = None,
    renames: table_options.Renames = None,
    style: table_options.Format = "table",
    caption: table_options.Caption = None,
    as_json: table_options.Json = False,
    window: Window = 10,
    include_unfinished: table_options.IncludeUnfinished = False,
    bias_level: table_options.BiasLevel = 0.05,
    bias_errors: table_options.BiasErrors = "robust",
    shown_columns: table_options.ShownColumns = None,
    against: SweptSetting = None,
    measure: SweptMeasures = None,
    target: Targets = None,
    target_group: TargetGroups = None,
) -> None:
    """Print a table that measures bubbles and forecasts in runs.

    The main table has a row for each group of runs, with the paper's measures, or for trading runs
    their mispricing and turnover. --json without --table prints every measure of every run and
    group.
    """
    # Imported late to keep start-up fast.
    from market.analysis.formats.columns import with_columns
    from market.analysis.tables.by_name import make_table
    from market.analysis.tables.means import summaries

    if target_group and not target:
        raise InputError("--target-group chooses among the groups of --target. Add that too.")
    if target and table is None:
        table = "distance"
    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished, chosen, renames)
    style = "json" if as_json else style
    if style == "json" and not any([table, shown_columns, against, measure]):
        print_json({"runs": make_table("runs", groups).rows, "groups": summaries(groups)})
        return

    targets = []
    if target:
        targets = inputs.with_paths(target).groups(
            include_unfinished=include_unfinished, chosen=target_group
        )
    made = make_table(
        table or "main", groups, window, against=against, measures=measure or (), targets=targets
    )
    print_table(with_columns(made, shown_columns or ()), style, caption)


@reads_data
def compare(
    inputs: Inputs,
    group: ComparedGroups = None,
    measure: ComparedMeasures = None,
    seat: ComparedSeat = None,
    alternative: table_options.Alternative = "two-sided",
    by: table_options.By = "group",
    where: table_options.Where = None,
    style: table_options.Format = "table",
    caption: table_options.Caption = None,
    as_json: table_options.Json = False,
    include_unfinished: table_options.IncludeUnfinished = False,
    bias_level: table_options.BiasLevel = 0.05,
    bias_errors: table_options.BiasErrors = "robust",
    equivalent: Margin = None,
    shown_columns: table_options.ShownColumns = None,
) -> None:
    """Test whether groups of runs differ, or with --equivalent whether they are alike.

    Each run is one observation. A yes-or-no measure, such as bubble, gets Fisher's exact test, and
    any other the Mann-Whitney test.
    """
    # Imported late to keep start-up fast.
    from market.analysis.formats.columns import with_columns
    from market.analysis.groups.trading_cautions import games_caution
    from market.analysis.tables.comparisons import compare_groups
    from market.analysis.tables.overlaps import overlaps
    from market.analysis.tables.picking import pick_groups

    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished)
    first, *others = pick_groups(groups, group or [], ordered=alternative != "two-sided")
    measures = [name.lower() for name in measure or ()]
    style = "json" if as_json else style
    table = compare_groups(
        [first, *others], measures, alternative, seat, named=style != "table", equivalent=equivalent
    )
    table = with_columns(table, shown_columns or ())

    if style == "table":
        # The groups are named above the table, which leaves more width for its columns.
        heading = [f"A: {one_line(first.name)}\n"]
        heading += [f"B: {one_line(other.name)}\n" for other in others]
        print_result([*heading, "\n"])
    else:
        # These cautions are in the table's note, which not every other format prints.
        cautions = []
        for other in others:
            cautions += overlaps(first, other, seat)
            cautions.append(games_caution(first.every_run + other.every_run))
        for caution in dict.fromkeys(filter(None, cautions)):
            inputs.warn(caution)
    print_table(table, style, caption)


@reads_data
def report(
    inputs: Inputs,
    out: ReportFile = Path("report.html"),
    pdf: PdfFolder = None,
    title: Annotated[str, typer.Option(help="The report's title.")] = "Machine Spirits report",
    journal: JournalFolder = None,
    by: table_options.By = "group",
    where: table_options.Where = None,
    chosen: table_options.ChosenGroups = None,
    renames: table_options.Renames = None,
    include_unfinished: table_options.IncludeUnfinished = False,
    bias_level: table_options.BiasLevel = 0.05,
    bias_errors: table_options.BiasErrors = "robust",
) -> None:
    """Write an HTML report with figures, tables and methods.

    The report is one self-contained file. It includes any labels that `spirits classify` has given
    these runs. The report of a single run also has the justifications that its seats wrote.
    """
    refuse_if_exists(out.expanduser())
    # Imported late, because matplotlib is slow to load.
    from market.report.page import build_report

    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished, chosen, renames)
    label_tables = _label_tables(inputs, groups, journal_folder(journal))
    justifications = _justifications_of_only_run(inputs, groups)
    page, pdf_figures = build_report(
        groups, title, inputs.warnings, pdf is not None, label_tables, justifications
    )

    files = {out: page.encode()}
    if pdf is not None:
        for name, content in pdf_figures.items():
            files[pdf / name] = content
    write_new_files(files)


def _label_tables(inputs: Inputs, groups: "list[Group]", folder: Path) -> "list[Table]":
    """Return a table for each judge that `spirits classify` has had label these runs."""
    # Imported late to keep start-up fast.
    from market.analysis.groups.labels import name_of
    from market.probes import classify

    journals = classify.journals_in(folder)
    if not journals:
        return []

    # An item carries its run's own group name, but the report may filter, regroup or rename runs.
    report_group_by_run = {}
    for group in groups:
        for series in group.runs:
            report_group_by_run[name_of(series), series.run] = group.name

    items = []
    for item in classify.items_to_label(inputs.states_without_warnings()):
        run_key = (item.group, item.run)
        if run_key in report_group_by_run:
            items.append(item._replace(group=report_group_by_run[run_key]))
    return list(classify.share_tables_from_journals(journals, items))


def _justifications_of_only_run(
    inputs: Inputs, groups: "list[Group]"
) -> "list[PeriodJustifications]":
    """Return what the seats wrote in each period if the report has just one run, or else []."""
    # Imported late to keep start-up fast.
    from market.report.justifications import justifications_by_period

    runs = []
    for group in groups:
        runs += group.runs
    if len(runs) != 1:
        return []

    # A `Series` holds no text, so the run is read again. Ids can repeat across groups, so its
    # prices are compared too.
    [series] = runs
    for state in inputs.states_without_warnings():
        if state.id == series.run and state.prices == series.prices.tolist():
            return justifications_by_period(state)
    return []
