"""`spirits classify`, which has a language model label the seats' justifications."""

from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from market.files import read_text, refuse_if_exists
from spirits_tui.cli import table_options
from spirits_tui.cli.common import Assignments, DryRun, JournalFolder, overrides
from spirits_tui.cli.inputs import Inputs, Paths
from spirits_tui.cli.interviews import Budget, Seed, Yes, conduct
from spirits_tui.cli.output import print_tables, say
from spirits_tui.runtime.probes.plans import journal_folder

Judge = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="The model that labels. The paper used gemma3-27b."),
]
Question = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A text file with a question of your own about a justification, in place of the "
        "paper's two.",
    ),
]
Choices = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...", help="The answers that --question can have. By default, yes and no."
    ),
]
Periods = Annotated[
    str,
    typer.Option(
        metavar="all|FIRST-LAST",
        help="The periods to label. The paper's are those before the first bubble's peak or "
        "period 12.",
    ),
]
SecondJudge = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        help="A second model to label the same texts. Their agreement is given as Cohen's kappa.",
    ),
]
UserLabels = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A sheet from --blank that you have filled in. The judge's agreement with you is "
        "given as Cohen's kappa.",
    ),
]
Sample = Annotated[
    int | None,
    typer.Option(min=1, help="Label only this many justifications, drawn at random by --seed."),
]
LabelsOut = Annotated[
    Path | None,
    typer.Option(metavar="CSV", help="Also write every label to this file. It must not exist yet."),
]
BlankSheet = Annotated[
    Path | None,
    typer.Option(
        metavar="CSV", help="Ask no model, and write a sheet for you to label to this file."
    ),
]


def classify(
    paths: Paths,
    judge: Judge = None,
    question: Question = None,
    choices: Choices = None,
    periods: Periods = "paper",
    second_judge: SecondJudge = None,
    labels: UserLabels = None,
    sample: Sample = None,
    out: LabelsOut = None,
    blank: BlankSheet = None,
    seed: Seed = 1,
    budget: Budget = None,
    yes: Yes = False,
    assignments: Assignments = None,
    journal: JournalFolder = None,
    dry_run: DryRun = False,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
) -> None:
    """Have a model label the reasons given for forecasts.

    A judge model says of each justification whether it extrapolates non-linearly, and whether it
    anchors on the fundamental price, as in the paper's appendix B.4. The labels are kept, and
    `spirits report` draws them. With --question it answers a question of yours instead.
    """
    # Imported late to keep start-up fast.
    from market.probes.label_files import how_to_fill_in
    from spirits_tui.runtime.probes.classify import Classification, write_sheet

    if bool(judge) == bool(blank):
        raise InputError(
            "Name a judge with --judge MODEL (the paper's was gemma3-27b), or else add --blank CSV."
        )
    if out:
        refuse_if_exists(out.expanduser())

    classification = Classification(
        Inputs(paths).states(),
        question=read_text(question.expanduser()) if question else None,
        choices=[] if choices is None else [choices],
        periods=periods,
        sample=sample,
        seed=seed,
    )
    if blank:
        write_sheet(blank, classification.blank_sheet())
        say(f"Put {how_to_fill_in(classification.rubric)} in {blank}, then give it as --labels.")
        return

    judges = [name for name in (judge, second_judge) if name]
    settings = overrides(assignments, seed=seed, budget=budget)
    probe = classification.prepare(judges, settings, journal_folder(journal), labels)
    tables = conduct(probe, dry_run, yes)
    each_label = tables.pop("labels")
    print_tables(tables, "json" if as_json else style)
    if out:
        write_sheet(out, each_label)
        say(f"Each label is in {out}")
