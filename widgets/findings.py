"""A run's analysis, drawn for the console.

Importing this brings numpy and scipy, so do it off the UI loop.
"""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from market.analysis.formats.display import cell
from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import Row, measure_run
from market.analysis.measures.rule_fit import (
    WIDEST_TELLING_MARGIN,
    WINDOW,
    Rule,
    fit_rule,
    rolling_rules,
)
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Reason, Undecided, with_nulls
from market.analysis.story.moments import telling_name
from market.record.spans import names
from market.record.state import RunState
from market.settings.market import FEW_SEATS
from market.text import counted, one_line
from widgets import chart, chart_data
from widgets.colours import Colours

EXPLAINED = {
    "rd": "Mean overpricing, in fundamentals",
    "rdmax": "Peak overpricing",
    "iqr": "Spread of the middle prices",
    "bubble": "A bubble formed",
    "time_to_peak": "Periods from start to peak",
    "half_life": "Periods from peak to half",
    "speculative": "Beat a rational bubble",
    "bias": "Share of biased seats",
    "forecast_error": "Mean miss",
}
OF_OTHER_ECONOMIES = {
    "converged": "Settled within 5%",
    "periods_to_converge": "Periods until then",
    "periods_to_reconverge": "And after a shock",
    "coordination": "Share of error in common",
}
TERMS = {
    "price_weight": "price",
    "own_weight": "own",
    "fundamental_weight": "fund.",
    "trend": "trend",
}
NOISE = "?"
TOO_EARLY = "Too few periods so far."
NO_FUNDAMENTAL = "These data do not give the fundamental."
WHY_UNDECIDED = {
    Reason.OUT_OF_REACH: "The cap rules out a bubble",
    Reason.NO_FUNDAMENTAL: "The fundamental is not known",
    Reason.UNFINISHED: "No bubble so far",
}


def _table(colours: Colours, *headings: str, numbers: slice) -> Table:
    table = Table(
        box=None,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style=colours.muted,
        show_header=any(headings),
    )
    for at, heading in enumerate(headings):
        table.add_column(
            heading, justify="right" if at in range(len(headings))[numbers] else "left"
        )
    return table


def overview(state: RunState, cleared: int, colours: Colours) -> list[RenderableType]:
    """Measures, errors, rules and nearest published rows, as of `cleared` periods."""
    series = Series.of(state, cleared)
    results = measure_run(series, BiasTest(), so_far=True)
    row = with_nulls(results)
    measures = _table(colours, "", "", "", numbers=slice(1, 2))
    economy = state.settings.base_economy
    explained = EXPLAINED | ({} if economy.is_papers_kind else OF_OTHER_ECONOMIES)
    if row["growth_rates"] is not None:
        explained["speculative"] = (
            f"Beat a rational bubble ({counted(row['growth_rates'], 'rate')})"
        )
    if isinstance(results["bubble"], Undecided):
        explained["bubble"] = WHY_UNDECIDED.get(results["bubble"].reason, explained["bubble"])
    if row["bubble"] and row["peak_period"] and row["half_life"] is None:
        explained["half_life"] = "The price has not halved"
    if not economy.is_papers_kind:
        explained = {name: words for name, words in explained.items() if row[name] is not None}
    for name, meaning in explained.items():
        measures.add_row(meaning, Text(cell(row[name]), "bold"), Text(f"({name})", colours.muted))
    return [
        measures,
        _errors(row, colours),
        _rules(series, colours),
        _nearest(results, series, colours),
    ]


def _errors(row: Row, colours: Colours) -> RenderableType:
    total = (row["common_error"] or 0) + (row["dispersion_error"] or 0)
    if not total:
        return Text("There are no forecast errors to split.")
    table = _table(colours, "", "mean square", "share", "", numbers=slice(1, 3))
    for name, colour in (("common", colours.warning), ("dispersion", colours.seat(1))):
        share = row[f"{name}_error"] / total
        table.add_row(
            name,
            f"{row[f'{name}_error']:,.2f}",
            f"{share:.0%}",
            Text("█" * round(share * 18), colour),
        )
    note = (
        "\nCommon error is the seats being wrong together. Dispersion is their disagreeing with "
        "each other."
    )
    return Group(table, Text(note, colours.muted))


def _rules(series: Series, colours: Colours) -> RenderableType:
    table = _table(colours, "seat", "acts as", *TERMS.values(), numbers=slice(2, None))
    rules = {span: fit_rule(series, span) for span in series.spans if span.seat <= FEW_SEATS}
    if not rules:
        return Text(TOO_EARLY if series.settings.seats else "These data have no forecasts.")
    if not series.fundamental_known:
        return Text(NO_FUNDAMENTAL)
    seats = [span.seat for span in rules]
    for span, rule in rules.items():
        name = Text(
            f"{span.seat} {one_line(telling_name(span.occupant.title).removeprefix('rule:'))}",
            colours.seat(span.seat),
        )
        name.truncate(15, overflow="ellipsis")
        if seats.count(span.seat) > 1:
            name.append(f"\n  periods {span.when}", colours.muted)
        if rule is None:
            table.add_row(name, "too few periods", *(cell(None) for _ in TERMS))
        else:
            words = rule.in_words() if rule.identified else f"{rule.in_words()}*"
            table.add_row(name, words, *(_weight(rule, term) for term in TERMS))
    if series.settings.is_large:
        table.caption = "`spirits analyse --table rules` has every seat."
    fitted = [rule for rule in rules.values() if rule]
    notes = []
    if not all(rule.identified for rule in fitted):
        notes.append("* Some terms moved together, and cannot be told apart.")
    if any(_weight(rule, term) == NOISE for rule in fitted for term in TERMS):
        notes.append(f"{NOISE} The forecasts are too few or too irregular to give this weight.")
    return Group(table, Text("\n".join(["", *notes]), colours.muted)) if notes else table


def _weight(rule: Rule, term: str) -> str:
    """A weight, unless its margin is wide, and also over half of its size."""
    weight = getattr(rule, term)
    is_noise = (rule.margin_of(term) or 0) > max(WIDEST_TELLING_MARGIN, abs(weight) / 2)
    return NOISE if is_noise else cell(weight)


def _nearest(results: Row, series: Series, colours: Colours) -> RenderableType:
    row = with_nulls(results)
    if not series.fundamental_known:
        return Text(NO_FUNDAMENTAL)
    if row["rd"] is None:
        return Text(TOO_EARLY)
    if not (economy := series.settings.base_economy).is_papers_kind:
        return Text("The paper has no market with this economy.")
    bubble = results["bubble"]
    if isinstance(bubble, Undecided) and bubble.reason is Reason.OUT_OF_REACH:
        return Text("The paper's markets could all have a bubble, and this one cannot.")
    measures = ("rd", "rdmax", "iqr", "bubble")
    table = _table(
        colours, "", "mean over", "peak over", "spread", "bubble", numbers=slice(1, None)
    )
    values = (None if row[name] is None else float(row[name]) for name in measures)
    table.add_row("this run", *map(cell, values), style="bold")
    # The comparison is of the run so far, in which a bubble that has not come counts as none.
    for other in published.nearest(row | {"bubble": bool(row["bubble"])}, economy.fundamental):
        table.add_row(other["name"], *(cell(other[name]) for name in measures))
    note = "\nPublished means over whole runs (Table 2). A bubble's shape is ignored."
    return Group(table, Text(note, colours.muted))


def rule_over_time(
    canvas: chart.Chart, state: RunState, seat: int, period: int, colours: Colours
) -> Text:
    """Draws the rolling fit on `canvas`, and returns the words to go with it."""
    series = Series.of(state)
    spans = state.spans(seat)
    rules = dict(sorted(pair for span in spans for pair in rolling_rules(series, span).items()))
    paths = tuple(
        chart_data.Series(
            tuple((at, getattr(rule, term)) for at, rule in rules.items()), colours.seat(index)
        )
        for index, term in enumerate(TERMS, 1)
    )
    values = [min(max(y, -5), 5) for path in paths for _, y in path.points]
    canvas.border_title = f"Fitted over the last {WINDOW} periods"
    canvas.border_subtitle = Text("  ").join(
        Text(f"─ {name}", colours.seat(at)) for at, name in enumerate(TERMS.values(), 1)
    )
    canvas.show(
        chart_data.ChartData(
            paths, state.settings.periods, round(min([0, *values]), 2), round(max([1, *values]), 2)
        )
    )
    if not series.fundamental_known:
        return Text(NO_FUNDAMENTAL)
    period = max((at for at in rules if at <= period), default=period)
    parts = [f"Up to period {period}: {_equation(rules.get(period))}"]
    for span, name in zip(spans, names(spans), strict=True):
        whose = f"{one_line(name)}, periods {span.when}" if len(spans) > 1 else "Whole run"
        parts.append(f"{whose}: {_equation(fit_rule(series, span))}")
    return Text("\n\n".join(parts))


def _equation(rule: Rule | None) -> str:
    if rule is None:
        return "too few forecasts of its own to fit a rule."
    doubt = ""
    if rule.is_noisy:
        doubt = f"\nThese weights are mostly noise: one could be off by {rule.margin:.2f}."
    return (
        f"{rule.in_words()}\nforecast = {rule.price_weight:z.2f} x last price "
        f"{rule.own_weight:+z.2f} x own last {rule.fundamental_weight:+z.2f} x fundamental "
        f"{rule.trend:+z.2f} x last change{doubt}"
    )
