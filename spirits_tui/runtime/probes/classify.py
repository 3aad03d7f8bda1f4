"""Prepares the labelling of justifications, by judges or by the user."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from market.analysis.formats.table import Table, join_sentences
from market.analysis.formats.writers import render
from market.errors import InputError
from market.files import write_new
from market.probes import classify
from market.probes.classify import Labels
from market.probes.forecasting_runs import forecasting_runs
from market.probes.interview import Interview
from market.probes.label_files import label_table, read_labels
from market.probes.periods import parse_periods, periods_in_words
from market.probes.rubric import PAPER_RUBRIC, own_rubric
from market.record.state import RunState
from spirits_tui.runtime.probes.plans import judge_plans, probe_templates, require_count
from spirits_tui.runtime.probes.probe import Probe


class Classification:
    """The justifications that are to be labelled, and what is asked about them."""

    def __init__(
        self,
        runs: Iterable[RunState],
        *,
        question: str | None,
        choices: Sequence[str],
        periods: str,
        sample: int | None,
        seed: int,
    ) -> None:
        if choices and question is None:
            raise InputError("--choices are the answers to a question. Add --question FILE.")
        if sample is not None:
            require_count("sample", sample, 1)
        self.rubric = PAPER_RUBRIC if question is None else own_rubric(question, choices)
        self._periods = parse_periods(periods)
        if self.rubric is PAPER_RUBRIC:
            advice = "Or ask a question of your own, with --question FILE."
            runs = forecasting_runs(runs, "Labelling with the paper's questions", advice)

        self._all_items = classify.items_to_label(runs, self.rubric, self._periods)
        if not self._all_items and self._periods is None:
            raise InputError(
                "No finished run here has justifications to label. Name run files, or an export. "
                "With --periods all, unfinished runs are labelled too."
            )
        if not self._all_items:
            raise InputError(
                "No run here has justifications in these periods. Name other periods, run files, "
                "or an export."
            )
        self._items = classify.sample(self._all_items, sample, seed)

    def blank_sheet(self) -> Table:
        """Return a row for each justification, for the user to label."""
        return label_table(self._items, {}, self.rubric, "")

    def prepare(
        self,
        judges: Sequence[str],
        settings: Mapping[str, Any],
        folder: Path,
        labels_file: Path | None,
    ) -> Probe:
        """Return the probe that has one or two judges label the justifications.

        Its tables are `shares` and `labels`. A second judge adds `against_second_judge`, and a file
        of the user's own labels adds `against_labels`.
        """
        user_labels: Labels = {}
        if labels_file:
            user_labels = read_labels(labels_file.expanduser(), self._all_items, self.rubric)
        # The judges also label whatever the user has, even if it is outside the sample.
        items_to_ask = [*self._items, *(item for item, _ in user_labels)]

        interviews = []
        for plan in judge_plans(judges, settings):
            templates = probe_templates(plan)
            queries = classify.queries(items_to_ask, self.rubric, templates)
            kind, wording = self.rubric.journal_kind, self.rubric.wording_hash(templates)
            interviews.append(Interview(plan, queries, folder, kind, wording))
        # The counts differ if both flags name one model, or if a flag lists several.
        if len(interviews) != len(judges):
            raise InputError("Give --judge one model, and --second-judge another.")

        make_tables = partial(self._tables, interviews, user_labels, labels_file)
        return Probe(interviews, make_tables, asks_first=not self._is_the_papers)

    @property
    def _is_the_papers(self) -> bool:
        return self.rubric is PAPER_RUBRIC and self._periods is None

    def _tables(
        self, interviews: Sequence[Interview], user_labels: Labels, labels_file: Path | None
    ) -> dict[str, Table]:
        main_judge = interviews[0]
        source = classify.credit_for_judge(main_judge.seat)
        labels = classify.labels_in(main_judge.journal, self._items)
        tables = {
            "shares": self._shares(labels, source),
            "labels": label_table(self._items, labels, self.rubric, source),
        }

        for second_judge in interviews[1:]:
            second_labels = classify.labels_in(second_judge.journal, self._items)
            sources = (source, classify.credit_for_judge(second_judge.seat))
            tables["against_second_judge"] = classify.agreement(
                labels, second_labels, self.rubric, sources
            )

        if user_labels:
            user_items = {item for item, _ in user_labels}
            labels_of_user_items = classify.labels_in(main_judge.journal, user_items)
            sources = (source, f"the labels in {labels_file}")
            tables["against_labels"] = classify.agreement(
                labels_of_user_items, user_labels, self.rubric, sources
            )
        return tables

    def _shares(self, labels: Labels, source: str) -> Table:
        if self.rubric.choices:
            table = classify.choice_shares(self._items, labels, self.rubric, source)
        else:
            table = classify.shares(self._items, labels, source)
        notes = []
        if not self._is_the_papers:
            notes.append(periods_in_words(self._periods))
        if len(self._items) < len(self._all_items):
            notes.append(
                f"A random sample of {len(self._items):,} of the {len(self._all_items):,} "
                "justifications was labelled."
            )
        return replace(table, note=join_sentences([*notes, table.note]))


def write_sheet(path: Path, table: Table) -> None:
    """Write a table of labels to a new CSV file."""
    # Excel reads a CSV file as UTF-8 only if it opens with a byte order mark.
    write_new(path.expanduser(), render(table, "csv").encode("utf-8-sig"))
