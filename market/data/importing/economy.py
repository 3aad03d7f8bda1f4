"""Reads the economy of an imported run from the user's flags and the file's columns.

A flag overrules a column. The paper's values fill in what neither states, and `equation.py` then
has to confirm them.
"""

import math
from typing import Any, NamedTuple

from market.data.importing.headings import AMBIGUOUS_INTEREST_HEADINGS, heading_key
from market.data.importing.layout import Layout
from market.data.importing.numbers import distinct_numbers
from market.data.importing.options import ImportOptions
from market.data.importing.run_rows import RunRows
from market.data.importing.sheet import Indices, as_text
from market.errors import InputError
from market.games.forecasting.economy import ECONOMIES, PAPER_ECONOMY

# The asset economy ties these together: fundamental = dividend / interest.
ASSET_TERMS = ("fundamental", "interest", "dividend")
# Two values of the fundamental agree if they are within half a cent.
FUNDAMENTAL_TOLERANCE = 0.005
MOVING_FUNDAMENTAL = (
    "The fundamental moves, and each price is measured against the fundamental of its period."
)

Terms = dict[str, float]


class StatedEconomy(NamedTuple):
    """What the flags and the file say about a run's economy."""

    settings: dict[str, Any]
    """Values for `MarketSettings`."""
    states_fundamental: bool
    """Whether they give the fundamental, or both the interest and the dividend."""
    warning: str
    """What the user should know about where the fundamental came from. It may be empty."""


def read_economy(run: RunRows, options: ImportOptions) -> StatedEconomy:
    """Return the run's economy, with an event wherever the file's fundamental changes."""
    layout = run.layout
    settings: dict[str, Any] = {}
    settings |= _constant_terms(layout, run.rows, options, ("horizon", "price_noise"))
    name = _economy_name(run, options)
    if name:
        settings["economy"] = name
    is_asset = name in (None, "asset")

    # The economy starts with the values that hold before the first event.
    events = _events(run, options, is_asset)
    opening_rows = run.rows
    if events:
        opening_rows = run.rows[run.periods + 1 < events[0]["period"]]
    if is_asset:
        opening = _asset_economy(layout, opening_rows, options)
    else:
        opening = _feedback_economy(layout, opening_rows, options)

    settings |= opening.settings
    settings["events"] = events
    warning = opening.warning
    if events:
        warning = f"{warning} {MOVING_FUNDAMENTAL}".strip()
    return StatedEconomy(settings, opening.states_fundamental, warning)


def _economy_name(run: RunRows, options: ImportOptions) -> str | None:
    """Return the kind of economy, if a flag or a column gives one of `ECONOMIES`."""
    if options.economy:
        return options.economy
    positions = run.layout.roles["economy"]
    if not positions:
        return None
    cell = run.layout.sheet.columns[positions[0]].at(run.rows[0])
    name = as_text(cell).strip().lower()
    return name if name in ECONOMIES else None


def _flag_terms(options: ImportOptions, names: tuple[str, ...]) -> Terms:
    """Return those of the named terms that the user gave."""
    terms = {}
    for name in names:
        value = getattr(options, name)
        if value is not None:
            terms[name] = value
    return terms


def _constant_terms(
    layout: Layout, rows: Indices, options: ImportOptions, names: tuple[str, ...]
) -> Terms:
    """Return the named terms, each from its flag, or else from a column that has one value."""
    terms = _flag_terms(options, names)
    for name in names:
        if name in terms or not layout.roles[name]:
            continue
        position = layout.roles[name][0]
        values = distinct_numbers(layout.sheet, position, rows, options.decimal)
        if not values:
            continue
        if len(values) > 1 or (name == "horizon" and values[0] not in (1, 2)):
            raise layout.sheet.error(
                rows[0],
                f"'{layout.sheet.headings[position]}' should hold one valid {name} for the whole "
                f"run. Give it with --{name.replace('_', '-')}.",
            )
        terms[name] = values[0]
    return terms


def _events(run: RunRows, options: ImportOptions, is_asset: bool) -> list[Terms]:
    """Return an event for each period in which the file's own fundamental changes."""
    if options.fundamental or (options.interest and options.dividend):
        return []  # the flags fix the fundamental, whatever the file says
    layout = run.layout
    # Only in our own exports is a change of the interest or the dividend an event. A laboratory's
    # dividend column is mostly each period's random draw, which leaves the fundamental as it is.
    names = ("interest", "dividend") if layout.is_export and is_asset else ("fundamental",)
    positions = {name: layout.roles[name][0] for name in names if layout.roles[name]}
    if not any(_varies(run, position, options) for position in positions.values()):
        return []

    events = []
    previous: Terms = {}
    for period in range(run.periods.max() + 1):
        period_rows = run.rows[run.periods == period]
        # A blank keeps the value of the period before.
        current = previous | _terms_in_period(layout, positions, period_rows, options)
        changes = {name: value for name, value in current.items() if previous.get(name) != value}
        if previous and changes:
            events.append({"period": period + 1} | changes)
        previous = current
    return events


def _varies(run: RunRows, position: int, options: ImportOptions) -> bool:
    return len(distinct_numbers(run.layout.sheet, position, run.rows, options.decimal)) > 1


def _terms_in_period(
    layout: Layout, positions: dict[str, int], rows: Indices, options: ImportOptions
) -> Terms:
    """Return the values that one period's rows have in the given columns, skipping blanks."""
    terms = {}
    for name, position in positions.items():
        values = distinct_numbers(layout.sheet, position, rows, options.decimal)
        if not values:
            continue
        if len(values) > 1 or values[0] <= 0:
            raise layout.sheet.error(
                rows[0],
                f"'{layout.sheet.headings[position]}' is not one positive number in each period, "
                "and the measures need one. Give it with --fundamental.",
            )
        terms[name] = values[0]
    return terms


def _feedback_economy(layout: Layout, rows: Indices, options: ImportOptions) -> StatedEconomy:
    """Return the slope and the fundamental of an economy with positive or negative feedback."""
    # It has no interest or dividend. These flags are passed on for `MarketSettings` to refuse.
    terms = _flag_terms(options, ("interest", "dividend"))
    terms |= _constant_terms(layout, rows, options, ("slope", "fundamental"))
    return StatedEconomy(terms, states_fundamental="fundamental" in terms, warning="")


def _asset_economy(layout: Layout, rows: Indices, options: ImportOptions) -> StatedEconomy:
    """Return the interest and the dividend of an asset economy."""
    from_flags = _flag_terms(options, ASSET_TERMS)
    from_file = _asset_terms_in_file(layout, rows, options, from_flags)
    stated = from_file | from_flags
    interest = stated.get("interest", PAPER_ECONOMY.interest)
    dividend = stated.get("dividend", PAPER_ECONOMY.dividend)
    fundamental = stated.get("fundamental")

    # A stated fundamental settles the interest or the dividend, unless the flags give both.
    warnings = []
    if fundamental is not None:
        if not _has_interest_and_dividend(from_flags):
            if _dividend_is_firmer(from_flags, from_file):
                interest = _without_float_error(dividend / fundamental)
            else:
                dividend = _without_float_error(fundamental * interest)
        elif not math.isclose(dividend / interest, fundamental, abs_tol=FUNDAMENTAL_TOLERANCE):
            conflict = (
                f"--dividend over --interest is {dividend / interest:g}, not the fundamental "
                f"{fundamental:g}"
            )
            if "fundamental" in from_flags:
                raise layout.sheet.error(rows[0], f"{conflict}. Give only two of the three.")
            warnings.append(f"{conflict} that the file states. Yours is used.")
    if options.slope is not None:
        raise InputError(
            "--slope is for --economy positive or negative. In the asset economy the slope follows "
            "from the interest rate, so give --interest."
        )

    if from_file and (interest, dividend) != (PAPER_ECONOMY.interest, PAPER_ECONOMY.dividend):
        warnings.append(
            f"going by the file's {' and '.join(from_file)}, prices are measured against a "
            f"fundamental of {dividend / interest:g} (interest {interest:g}, dividend "
            f"{dividend:g})."
        )
    return StatedEconomy(
        settings={"interest": interest, "dividend": dividend},
        states_fundamental=fundamental is not None or _has_interest_and_dividend(stated),
        warning=" ".join(warnings),
    )


def _asset_terms_in_file(
    layout: Layout, rows: Indices, options: ImportOptions, from_flags: Terms
) -> Terms:
    """Return those of `ASSET_TERMS` that no flag gives, and a column gives as one valid number."""
    sheet = layout.sheet
    terms = {}
    for name in ASSET_TERMS:
        if name in from_flags or not layout.roles[name]:
            continue
        position = layout.roles[name][0]
        heading = sheet.headings[position]
        values = distinct_numbers(sheet, position, rows, options.decimal)
        if not values:
            continue
        is_constant = len(values) == 1
        value = values[0]

        if name == "interest" and is_constant and value >= 1:
            if heading_key(heading) in AMBIGUOUS_INTEREST_HEADINGS:
                continue
            raise sheet.error(
                rows[0],
                f"'{heading}' is {value:g}, but an interest rate is a fraction, such as 0.05. Give "
                "it with --interest.",
            )
        if is_constant and value > 0:
            terms[name] = value
        elif name == "fundamental" and not _has_interest_and_dividend(from_flags):
            if heading_key(heading) in AMBIGUOUS_INTEREST_HEADINGS:
                continue
            raise sheet.error(
                rows[0],
                f"'{heading}' is not one positive number throughout the run, and the measures need "
                "one. Give it with --fundamental.",
            )
        # Any other column is ignored, such as a dividend that is drawn anew in each period.
    return terms


def _has_interest_and_dividend(terms: Terms) -> bool:
    return "interest" in terms and "dividend" in terms


def _dividend_is_firmer(from_flags: Terms, from_file: Terms) -> bool:
    """Return whether to keep the dividend, and derive the interest from the fundamental.

    Otherwise the interest is kept, even if it is only the paper's, and the dividend is derived.
    """
    if "dividend" in from_flags:
        return True
    if "interest" in from_flags or "interest" in from_file:
        return False
    return "dividend" in from_file and "fundamental" in from_file


def _without_float_error(value: float) -> float:
    """Round to 12 digits, so that 14 * 0.05 is 0.7 and not 0.7000000000000001."""
    return float(f"{value:.12g}")
