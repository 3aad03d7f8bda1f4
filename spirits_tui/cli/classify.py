"""`spirits classify`, which has a language model label the seats' justifications."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from market.errors import InputError
from market.files import refuse_if_exists, write_new
from market.probes.interview import Interview
from market.text import fingerprint
from spirits_tui.cli import table_options
from spirits_tui.cli.common import Assignments, DryRun, JournalFolder, overrides
from spirits_tui.cli.inputs import Inputs, Paths
from spirits_tui.cli.interviews import (
    Budget,
    Seed,
    conduct,
    journal_folder,
    plans_for,
    probe_templates,
)
from spirits_tui.cli.output import print_tables, say

# The functions import these late, to keep start-up fast.
if TYPE_CHECKING:
    from market.analysis.formats.table import Table
    from market.probes.classify import Item, Labels

DEFAULT_JUDGE_SETTINGS = {"temperature": 0, "reasoning": "off", "attempts": 3}

Judge = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="The model that labels. The paper used gemma3-27b."),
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
    second_judge: SecondJudge = None,
    labels: UserLabels = None,
    sample: Sample = None,
    out: LabelsOut = None,
    blank: BlankSheet = None,
    seed: Seed = 1,
    budget: Budget = None,
    assignments: Assignments = None,
    journal: JournalFolder = None,
    dry_run: DryRun = False,
    style: table_options.Format = "table",
    as_json: table_options.Json = False,
) -> None:
    """Have a model label the reasons given for forecasts.

    A judge model says of each justification whether it extrapolates non-linearly, and whether it
    anchors on the fundamental price, as in the paper's appendix B.4. The labels are kept, and
    `spirits report` draws them.
    """
    from market.probes import classify as judging
    from market.probes.label_files import read_labels

    if bool(judge) == bool(blank):
        raise InputError(
            "Name a judge with --judge MODEL (the paper's was gemma3-27b), or else add --blank CSV."
        )
    if out:
        refuse_if_exists(out.expanduser())

    all_items = judging.items_to_label(Inputs(paths).states())
    if not all_items:
        raise InputError(
            "No finished run here has justifications to label. Name run files, or an export."
        )
    items = judging.sample(all_items, sample, seed)
    if blank:
        _write_label_sheet(blank, items, {}, "")
        say(f"Put 1 or 0 under nonlinear and fundamental in {blank}, then give it as --labels.")
        return

    user_labels = read_labels(labels.expanduser(), all_items) if labels else {}
    # The judges also label whatever the user has, even if it is outside the sample.
    items_to_ask = [*items, *(item for item, _ in user_labels)]
    judges = [name for name in (judge, second_judge) if name]
    settings = DEFAULT_JUDGE_SETTINGS | overrides(assignments, seed=seed, budget=budget)
    interviews = _interviews_for(judges, settings, items_to_ask, journal_folder(journal))
    conduct(interviews, dry_run)

    tables = _result_tables(interviews, items, user_labels, labels)
    print_tables(tables, "json" if as_json else style)
    if out:
        main_judge = interviews[0]
        judge_labels = judging.labels_in(main_judge.journal, items)
        _write_label_sheet(out, items, judge_labels, judging.credit_for_judge(main_judge.seat))
        say(f"Each label is in {out}")


def _interviews_for(
    judges: Sequence[str], settings: Mapping[str, Any], items: "Sequence[Item]", folder: Path
) -> list[Interview]:
    """Return an interview for each judge, with the questions about each of `items`."""
    from market.probes import classify as judging

    interviews = []
    for plan in plans_for(judges, settings):
        templates = probe_templates(plan)
        queries = judging.queries(items, templates)
        # The hash goes into the journal's name, so that labels from different wordings never mix.
        wording_hash = fingerprint(
            [templates.texts[topic] for topic in judging.FIRST_PERIOD_BY_TOPIC]
        )
        interviews.append(Interview(plan, queries, folder, judging.JOURNAL_KIND, wording_hash))
    # The counts differ if both flags name one model, or if a flag lists several.
    if len(interviews) != len(judges):
        raise InputError("Give --judge one model, and --second-judge another.")
    return interviews


def _result_tables(
    interviews: Sequence[Interview],
    items: "Sequence[Item]",
    user_labels: "Labels",
    user_labels_file: Path | None,
) -> "dict[str, Table]":
    """Return the shares of the main judge's labels, and its agreement with any other labels."""
    from market.probes import classify as judging

    main_judge = interviews[0]
    main_source = judging.credit_for_judge(main_judge.seat)
    main_labels = judging.labels_in(main_judge.journal, items)
    tables = {"shares": judging.shares(items, main_labels, main_source)}

    if len(interviews) > 1:
        second_judge = interviews[1]
        second_labels = judging.labels_in(second_judge.journal, items)
        sources = (main_source, judging.credit_for_judge(second_judge.seat))
        tables["against_second_judge"] = judging.agreement(main_labels, second_labels, sources)

    if user_labels:
        user_items = {item for item, _ in user_labels}
        labels_of_user_items = judging.labels_in(main_judge.journal, user_items)
        sources = (main_source, f"the labels in {user_labels_file}")
        tables["against_labels"] = judging.agreement(labels_of_user_items, user_labels, sources)
    return tables


def _write_label_sheet(path: Path, items: "Sequence[Item]", labels: "Labels", source: str) -> None:
    """Write a CSV file with a row for each justification, and its labels if there are any."""
    from market.analysis.formats.writers import render
    from market.probes.label_files import label_table

    text = render(label_table(items, labels, source), "csv")
    # Excel reads a CSV file as UTF-8 only if it opens with a byte order mark.
    write_new(path.expanduser(), text.encode("utf-8-sig"))
