"""The commands that measure runs."""

from pathlib import Path
from typing import Annotated

import typer

from backends.home import probes_dir
from market.data.sources import load_states
from market.files import refuse_existing
from market.text import one_line
from spirits_tui.cli import data
from spirits_tui.cli.common import JournalFolder, write_new_files
from spirits_tui.cli.data import print_json, print_table
from spirits_tui.cli.output import print_result

TABLE_HELP = (
    "main (the default), mispricing, errors, categories, convergence, intervals, evidence, "
    "earnings, models, rules, switching, shares, effects, nearest, rational, definitions, kappa, "
    "runs, seats or rolling."
)


@data.reads_data
def analyse(
    inputs: data.Inputs,
    table: Annotated[str | None, typer.Option(metavar="NAME", help=TABLE_HELP)] = None,
    by: data.By = "group",
    where: data.Where = None,
    chosen: data.Chosen = None,
    names: data.Names = None,
    style: data.Format = "table",
    caption: data.Caption = None,
    as_json: data.Json = False,
    window: Annotated[
        int, typer.Option(min=5, help="Periods in each fit of the rolling table.")
    ] = 10,
    include_unfinished: data.Unfinished = False,
    bias_level: data.BiasLevel = 0.05,
    bias_errors: data.BiasErrors = "robust",
) -> None:
    """Print the paper's measures."""
    from market.analysis.tables.by_name import make_table

    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished, chosen, names)
    style = "json" if as_json else style
    if style == "json" and table is None:
        everything = {
            "runs": make_table("runs", groups).rows,
            "groups": [group.summary for group in groups],
        }
        print_json(everything)
    else:
        print_table(make_table(table or "main", groups, window), style, caption)


@data.reads_data
def compare(
    inputs: data.Inputs,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A, then B. More are each tested against A."),
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(help="rd, or earnings for a seat. Repeatable.")
    ] = None,
    seat: Annotated[
        int | None, typer.Option(min=1, help="Compare this seat across the groups.")
    ] = None,
    alternative: data.Sides = "two-sided",
    by: data.By = "group",
    where: data.Where = None,
    style: data.Format = "table",
    caption: data.Caption = None,
    as_json: data.Json = False,
    include_unfinished: data.Unfinished = False,
    bias_level: data.BiasLevel = 0.05,
    bias_errors: data.BiasErrors = "robust",
) -> None:
    """Test groups against each other: by Mann-Whitney, and shares by Fisher's exact test."""
    from market.analysis.tables.compare import against_the_first, overlaps, pick_groups

    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished)
    first, *others = pick_groups(groups, group or [], ordered=alternative != "two-sided")
    measures = [name.lower() for name in measure or ["earnings" if seat else "rd"]]
    style = "json" if as_json else style
    table = against_the_first([first, *others], measures, alternative, seat, named=style != "table")
    if style == "table":
        print_result(
            [
                f"A: {one_line(first.name)}\n",
                *(f"B: {one_line(other.name)}\n" for other in others),
                "\n",
            ]
        )
    else:
        for caution in dict.fromkeys(
            caution for other in others for caution in overlaps(first, other, seat)
        ):
            inputs.warn(caution)
    print_table(table, style, caption)


@data.reads_data
def report(
    inputs: data.Inputs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Never overwritten.")] = Path(
        "report.html"
    ),
    pdf: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure there as PDF.")
    ] = None,
    title: str = "Machine Spirits report",
    journal: JournalFolder = None,
    by: data.By = "group",
    where: data.Where = None,
    chosen: data.Chosen = None,
    names: data.Names = None,
    include_unfinished: data.Unfinished = False,
    bias_level: data.BiasLevel = 0.05,
    bias_errors: data.BiasErrors = "robust",
) -> None:
    """Write one self-contained HTML file with figures, tables and methods.

    It shows what `classify` has labelled. The report of one run has all that its seats wrote.
    """
    refuse_existing(out.expanduser())
    from market.analysis.groups.grouping import name_of
    from market.probes import classify
    from market.report.page import build_report
    from market.report.words import words_of

    groups = inputs.groups(by, where, bias_level, bias_errors, include_unfinished, chosen, names)
    labelled = []
    if journals := classify.journals_in(journal.expanduser() if journal else probes_dir()):
        homes = {(name_of(each), each.run): group.name for group in groups for each in group.runs}
        items = classify.items_of(load_states(inputs.paths, inputs.options, lambda warning: None))
        items = [item._replace(group=homes[item[:2]]) for item in items if item[:2] in homes]
        labelled = list(classify.cached_shares(journals, items))
    words = []
    reported = [series for group in groups for series in group.runs]
    if len(reported) == 1:
        [series] = reported
        states = load_states(inputs.paths, inputs.options, lambda warning: None)
        same_run = (state for state in states if state.prices == series.prices.tolist())
        words = words_of(next(state for state in same_run if state.id == series.run))
    page, pdfs = build_report(groups, title, inputs.warnings, pdf is not None, labelled, words)
    write_new_files(
        {out: page.encode()} | {(pdf or Path()) / name: content for name, content in pdfs.items()}
    )
