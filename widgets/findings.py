"""Formats a run's analysis for the console's analysis screen and the inspector's Rule page.

This module imports numpy and scipy, which is slow, so import it off the UI loop.
"""

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from market.analysis.formats.display import cell
from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import Row, measure_run
from market.analysis.measures.rule_fit import (
    MAX_INFORMATIVE_MARGIN,
    WINDOW,
    Rule,
    fit_rule,
    rolling_rules,
)
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Reason, Undecided, with_nulls
from market.record.spans import span_names
from market.record.state import RunState
from market.settings.market import MAX_SEATS_SHOWN_SINGLY
from market.text import counted, one_line
from widgets import chart, chart_data
from widgets.colours import Colours
from widgets.findings_parts import TOO_EARLY, errors_table, new_table, occupant_name, with_notes
from widgets.trading import findings as trading_findings

MEASURE_LABELS = {
    "rd": "Mean overpricing",
    "rdmax": "Peak overpricing",
    "iqr": "Interquartile range of the price",
    "bubble": "A bubble formed",
    "time_to_peak": "Periods from start to peak",
    "half_life": "Periods from peak to half",
    "speculative": "Outgrew interest",
    "bias": "Share of biased seats",
    "forecast_error": "Mean forecast error",
}
CONVERGENCE_LABELS = {
    "converged": "Settled within 5% of fundamental",
    "periods_to_converge": "Periods to settle",
    "periods_to_reconverge": "Periods to settle after a shock",
    "coordination": "Share of error in common",
}
"""Measures that are added for economies other than the paper's."""
UNDECIDED_BUBBLE_LABELS = {
    Reason.OUT_OF_REACH: "The cap rules out a bubble",
    Reason.NO_FUNDAMENTAL: "The fundamental is not known",
    Reason.UNFINISHED: "No bubble so far",
}
WEIGHT_HEADINGS = {
    "price_weight": "price",
    "own_weight": "own",
    "fundamental_weight": "fund.",
    "trend": "trend",
}
"""The heading for each weight of a fitted `Rule`, by the name of its field."""
NOISY_WEIGHT = "?"
NO_FUNDAMENTAL = "These data do not give the fundamental."

MAX_CHARTED_WEIGHT = 5
"""The chart's axis stops at plus or minus this, so that one wild fit does not flatten the rest."""


def overview(state: RunState, cleared: int, colours: Colours) -> list[RenderableType]:
    """Analyse the first `cleared` periods, and return the contents of the screen's four boxes."""
    series = Series.of(state, cleared)
    results = measure_run(series, BiasTest(), so_far=True)
    boxes_by_game = {"forecasting": _forecasting_boxes, "trading": trading_findings.boxes}
    return boxes_by_game[state.settings.game](series, results, colours)


def _forecasting_boxes(series: Series, results: Row, colours: Colours) -> list[RenderableType]:
    """Return the measures, the forecast errors, the fitted rules, and the paper's like markets."""
    return [
        _measures_table(results, series.settings.base_economy.is_papers_kind, colours),
        errors_table(with_nulls(results), colours),
        _rules_table(series, colours),
        _similar_markets_table(results, series, colours),
    ]


def _measures_table(results: Row, is_papers_economy: bool, colours: Colours) -> Table:
    """List each measure's label, its value, and its name in exported tables."""
    values = with_nulls(results)
    labels = dict(MEASURE_LABELS)
    if not is_papers_economy:
        labels |= CONVERGENCE_LABELS
    if values["growth_rates"] is not None:
        # The test has one growth rate for each period, and means little with only a few.
        labels["speculative"] += f" ({counted(values['growth_rates'], 'period')})"

    # Where a value is missing for a known reason, the reason takes the place of the label.
    bubble = results["bubble"]
    if isinstance(bubble, Undecided) and bubble.reason in UNDECIDED_BUBBLE_LABELS:
        labels["bubble"] = UNDECIDED_BUBBLE_LABELS[bubble.reason]
    if values["bubble"] and values["peak_period"] and values["half_life"] is None:
        labels["half_life"] = "The price has not halved"

    table = new_table(colours, "", "", "", right_aligned=[1])
    for name, label in labels.items():
        # Some of the paper's measures never apply to other economies, so empty ones are left out.
        if values[name] is None and not is_papers_economy:
            continue
        table.add_row(label, Text(cell(values[name]), "bold"), Text(f"({name})", colours.muted))
    return table


def _rules_table(series: Series, colours: Colours) -> RenderableType:
    """List the forecasting rule fitted to each seat, with a row for each of its occupants."""
    rules = {
        span: fit_rule(series, span) for span in series.spans if span.seat <= MAX_SEATS_SHOWN_SINGLY
    }
    if not rules:
        return Text(TOO_EARLY if series.settings.seats else "These data have no forecasts.")
    if not series.fundamental_known:
        return Text(NO_FUNDAMENTAL)

    table = new_table(
        colours, "seat", "acts as", *WEIGHT_HEADINGS.values(), right_aligned=[2, 3, 4, 5]
    )
    seat_numbers = [span.seat for span in rules]
    has_unidentified_rule = False
    has_noisy_weight = False
    for span, rule in rules.items():
        name = occupant_name(span, colours)
        if seat_numbers.count(span.seat) > 1:
            name.append(f"\n  periods {span.when}", colours.muted)
        if rule is None:
            blanks = [cell(None)] * len(WEIGHT_HEADINGS)
            table.add_row(name, "too few periods", *blanks)
            continue
        description = rule.in_words()
        if not rule.identified:
            description += "*"
            has_unidentified_rule = True
        weights = [_format_weight(rule, term) for term in WEIGHT_HEADINGS]
        if NOISY_WEIGHT in weights:
            has_noisy_weight = True
        table.add_row(name, description, *weights)

    if series.settings.is_large:
        table.caption = "`spirits analyse --table rules` has every seat."
    notes = []
    if has_unidentified_rule:
        notes.append("* Some terms moved together, and cannot be told apart.")
    if has_noisy_weight:
        notes.append(
            f"{NOISY_WEIGHT} The forecasts are too few or too irregular to give this weight."
        )
    return with_notes(table, notes, colours)


def _format_weight(rule: Rule, term: str) -> str:
    """Return a fitted weight as text, or `NOISY_WEIGHT` if it is too uncertain to show.

    It is too uncertain if its 95% margin is both wide in itself and over half of the weight.
    """
    weight = getattr(rule, term)
    margin = rule.margin_of(term) or 0
    if margin > max(MAX_INFORMATIVE_MARGIN, abs(weight) / 2):
        return NOISY_WEIGHT
    return cell(weight)


def _similar_markets_table(results: Row, series: Series, colours: Colours) -> RenderableType:
    """Set this run beside the nearest rows of the paper's Table 2, or say why it cannot be."""
    values = with_nulls(results)
    economy = series.settings.base_economy
    bubble = results["bubble"]
    if not series.fundamental_known:
        return Text(NO_FUNDAMENTAL)
    if values["rd"] is None:
        return Text(TOO_EARLY)
    if not economy.is_papers_kind:
        return Text("The paper has no market with this economy.")
    if isinstance(bubble, Undecided) and bubble.reason is Reason.OUT_OF_REACH:
        return Text("The paper's markets could all have a bubble, and this one cannot.")

    measures = ("rd", "rdmax", "iqr", "bubble")
    table = new_table(colours, "", "mean", "peak", "spread", "bubble", right_aligned=[1, 2, 3, 4])
    run_cells = []
    for name in measures:
        # As a float, a yes or no reads like the shares of runs in the published rows below it.
        value = values[name]
        run_cells.append(cell(None if value is None else float(value)))
    table.add_row("this run", *run_cells, style="bold")
    # The comparison is of the run so far, in which a bubble that has not come counts as none.
    so_far = values | {"bubble": bool(values["bubble"])}
    for market in published.nearest(so_far, economy.fundamental):
        published_cells = [cell(market[name]) for name in measures]
        table.add_row(market["name"], *published_cells)
    note = (
        "Mean and peak are overpricing, where 1 is 100%. The paper's rows average whole runs "
        "(Table 2). A bubble's shape is ignored."
    )
    return with_notes(table, [note], colours)


def rule_over_time(
    canvas: chart.Chart, state: RunState, seat: int, period: int, colours: Colours
) -> Text:
    """Chart on `canvas` how a seat's fitted rule changed, and return the text to go below it.

    The text gives the latest rolling fit up to `period`, and then one fit for each occupant.
    """
    series = Series.of(state)
    spans = state.spans(seat)
    rule_by_period: dict[int, Rule] = {}
    for span in spans:
        rule_by_period |= rolling_rules(series, span)
    _chart_weights(canvas, rule_by_period, state.settings.periods, colours)
    if not series.fundamental_known:
        return Text(NO_FUNDAMENTAL)

    fitted_so_far = [window_end for window_end in rule_by_period if window_end <= period]
    latest = max(fitted_so_far, default=period)
    paragraphs = [f"Up to period {latest}: {_describe_rule(rule_by_period.get(latest))}"]
    for span, name in zip(spans, span_names(spans), strict=True):
        heading = f"{one_line(name)}, periods {span.when}" if len(spans) > 1 else "Whole run"
        paragraphs.append(f"{heading}: {_describe_rule(fit_rule(series, span))}")
    return Text("\n\n".join(paragraphs))


def _chart_weights(
    canvas: chart.Chart, rule_by_period: dict[int, Rule], periods: int, colours: Colours
) -> None:
    """Draw one line for each of the rule's weights. The axis always covers 0 to 1."""
    lines = []
    legend = []
    low: float = 0
    high: float = 1
    for colour_number, (term, heading) in enumerate(WEIGHT_HEADINGS.items(), 1):
        colour = colours.seat(colour_number)
        points = []
        for period in sorted(rule_by_period):
            weight = getattr(rule_by_period[period], term)
            points.append((period, weight))
            low = min(low, max(weight, -MAX_CHARTED_WEIGHT))
            high = max(high, min(weight, MAX_CHARTED_WEIGHT))
        lines.append(chart_data.Series(tuple(points), colour))
        legend.append(Text(f"─ {heading}", colour))
    canvas.border_title = f"Fitted over the last {WINDOW} periods"
    canvas.border_subtitle = Text("  ").join(legend)
    canvas.show(chart_data.ChartData(tuple(lines), periods, round(low, 2), round(high, 2)))


def _describe_rule(rule: Rule | None) -> str:
    """Return the kind of forecaster and its equation, with a warning if the fit is noisy."""
    if rule is None:
        return "too few forecasts of its own to fit a rule."
    equation = (
        f"forecast = {rule.price_weight:z.2f} x last price "
        f"{rule.own_weight:+z.2f} x own last forecast "
        f"{rule.fundamental_weight:+z.2f} x fundamental "
        f"{rule.trend:+z.2f} x last change"
    )
    lines = [rule.in_words(), equation]
    if rule.is_noisy:
        lines.append(f"These weights are mostly noise: one could be off by {rule.margin:.2f}.")
    return "\n".join(lines)
