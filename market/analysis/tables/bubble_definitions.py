"""The tables that compare the 19 definitions of a bubble in the paper's A.5."""

from collections import defaultdict
from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, undecided_note
from market.analysis.groups.statistics import cohens_kappa, without_nulls
from market.analysis.measures import bubbles
from market.analysis.measures.rows import Row
from market.analysis.measures.unknowns import Readings, Undecided, Verdict


def definitions(groups: Sequence[Group]) -> Table:
    """Return, for each definition, the share of runs with a bubble and how the others agree."""
    verdicts = _verdicts_by_definition(groups)
    rows = []
    for name, kappas in _kappa_matrix(verdicts).items():
        readings = Readings.of(verdicts[name])
        with_others = without_nulls(kappas[other] for other in kappas if other != name)
        row: Row = {
            "definition": name,
            "bubble": readings.mean,
            "undecided": len(readings.undecided),
            "kappa_with_5f/3": kappas["5f/3"],
            "lowest_kappa": min(with_others, default=None),
        }
        if readings.undecided and readings.is_measurable:
            row["bubble_range"] = readings.bounds
        rows.append(row | readings.bounds.as_columns("bubble_"))

    columns = ["definition", "bubble"]
    if any(row["undecided"] for row in rows):
        columns.append("undecided")
    columns += ["kappa_with_5f/3", "lowest_kappa"]
    legend = (
        "5f/3 is a price above 5 times the fundamental for 3 periods in a row, the definition "
        "used elsewhere."
    )
    return Table(
        "Bubble definitions (A.5)",
        tuple(columns),
        rows,
        note=undecided_note(groups, ["bubble"]),
        details=("undecided", "bubble_low", "bubble_high"),
        legend=legend,
    )


def kappa(groups: Sequence[Group]) -> Table:
    """Return Cohen's kappa between every two definitions."""
    matrix = _kappa_matrix(_verdicts_by_definition(groups))
    rows: list[Row] = [{"definition": name, **kappas} for name, kappas in matrix.items()]
    title = "Cohen's kappa between bubble definitions (A.5)"
    return Table(title, ("definition", *matrix), rows, undecided_note(groups, ["bubble"]))


def _verdicts_by_definition(groups: Sequence[Group]) -> dict[str, list[Verdict]]:
    """Return each definition's verdict on each run that could have a bubble."""
    verdicts = defaultdict(list)
    for group in groups:
        for series in group.every_run:
            if not series.settings.base_economy.can_bubble or not series.fundamental_known:
                continue
            for name, verdict in bubbles.definitions(series.path).items():
                verdicts[name].append(verdict)
    return verdicts


def _kappa_matrix(verdicts: dict[str, list[Verdict]]) -> dict[str, dict[str, float | None]]:
    """Return the kappa of every two definitions, over the runs that both decide."""
    labels = {}
    for name, of_runs in verdicts.items():
        labels[name] = [None if isinstance(verdict, Undecided) else verdict for verdict in of_runs]
    matrix = {}
    for name in labels:
        matrix[name] = {other: cohens_kappa(labels[name], labels[other]) for other in labels}
    return matrix
