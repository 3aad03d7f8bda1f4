"""`spirits classify`."""

from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from market.files import refuse_existing, write_new
from market.probes.interview import Interview
from market.text import fingerprint
from spirits_tui.cli import data
from spirits_tui.cli.asking import Budget, Seed, conduct, journal_folder, plans_for, wording_for
from spirits_tui.cli.common import Assignments, DryRun, JournalFolder, overrides
from spirits_tui.cli.stderr import say

JUDGE_SETTINGS = {"temperature": 0, "reasoning": "off", "attempts": 3}


def classify(
    paths: data.Paths,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that labels.")
    ] = None,
    second_judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Another, for Cohen's kappa.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own labels, for Cohen's kappa.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Only so many justifications, drawn by the seed.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Also write each label. Never overwritten.")
    ] = None,
    blank: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write a sheet to label, and ask no model.")
    ] = None,
    seed: Seed = 1,
    budget: Budget = None,
    assignments: Assignments = None,
    journal: JournalFolder = None,
    dry_run: DryRun = False,
    style: data.Format = "table",
    as_json: data.Json = False,
) -> None:
    """B.4: have a judge model label justifications.

    Its labels are kept, and `report` draws them.
    """
    from market.analysis.formats.writers import render
    from market.probes import classify as judging
    from market.probes.label_files import label_table, read_labels

    if bool(judge) == bool(blank):
        raise InputError(
            "Name a judge with --judge MODEL (the paper's was gemma3-27b), or else add --blank CSV."
        )
    if out:
        refuse_existing(out.expanduser())
    every = judging.items_of(data.Inputs(paths).states())
    if not every:
        raise InputError(
            "No finished run here has justifications to label. Name run files, or an export."
        )
    items = judging.sample(every, sample, seed)
    if blank:
        write_new(blank.expanduser(), render(label_table(items, {}, ""), "csv").encode("utf-8-sig"))
        say(f"Put 1 or 0 under nonlinear and fundamental in {blank}, then give it as --labels.")
        return
    own = read_labels(labels.expanduser(), every) if labels else None

    settings = JUDGE_SETTINGS | overrides(assignments, seed=seed, budget=budget)
    interviews = []
    for plan in plans_for([name for name in (judge, second_judge) if name], settings):
        wording = wording_for(plan)
        asked = judging.queries([*items, *(item for item, _ in own or ())], wording)
        prompts = fingerprint([wording.texts[topic] for topic in judging.FIRST_PERIODS])
        interviews.append(
            Interview(plan, asked, journal_folder(journal), judging.JOURNAL_KIND, prompts)
        )
    if len(interviews) != 1 + bool(second_judge):
        raise InputError("Give --judge one model, and --second-judge another.")
    conduct(interviews, dry_run)

    sources = [judging.source_of(each.seat) for each in interviews]
    given = [judging.labels_in(each.journal, items) for each in interviews]
    tables = {"shares": judging.shares(items, given[0], sources[0])}
    if second_judge:
        tables["against_second_judge"] = judging.agreement(
            given[0], given[1], (sources[0], sources[1])
        )
    if own:
        judged = judging.labels_in(interviews[0].journal, {item for item, _ in own})
        tables["against_labels"] = judging.agreement(
            judged, own, (sources[0], f"the labels in {labels}")
        )
    data.print_tables(tables, "json" if as_json else style)
    if out:
        write_new(
            out.expanduser(),
            render(label_table(items, given[0], sources[0]), "csv").encode("utf-8-sig"),
        )
        say(f"Each label is in {out}")
