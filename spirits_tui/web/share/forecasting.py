"""The forecasting game's part of a shared page. forecasting.js shows it."""

from statistics import fmean

from market.analysis.story.headlines import is_in_bubble
from market.analysis.story.large_markets import colour_numbers, group_seats
from market.analysis.story.ledger import Ledger, footnotes_for, pulls_in_words
from market.record.marks import Mark
from market.record.state import RunState
from market.settings.market import MarketSettings
from spirits_tui.web.share.periods import Fields, commentary, pane, without_blanks

CREDIT = (
    "after the paper “Machine Spirits” (arXiv 2604.18602), which gives language models the "
    "forecasting task of Hommes, Sonnemans, Tuinstra and van de Velden (2008)"
)
NOTE_BY_MARK: dict[Mark, str] = {
    "capped": "Its last attempt was above the cap, so the market took the cap.",
    "repeated": "It gave no usable answer, so the market repeated its previous forecast.",
    "clipped": "The market kept its forecast between 0 and the cap.",
    "filled": "The person gave no answer, so the market took a fill-in, which earns nothing.",
}


def terms_of(settings: MarketSettings) -> list[tuple[str, str]]:
    return [("Cap on forecasts", f"{settings.cap:g}")]


def periods_of(state: RunState) -> list[Fields]:
    """Describe each period that has a price."""
    ledger = Ledger(state)
    return [_period(state, ledger, period) for period in range(1, len(state.prices) + 1)]


def _period(state: RunState, ledger: Ledger, period: int) -> Fields:
    rows = ledger.rows(period)
    colour_by_seat = colour_numbers(state.settings_in(period))
    seats = []
    for row, pull in zip(rows, pulls_in_words(rows), strict=True):
        cells = {
            "name": row.name,
            "forecast": row.forecast,
            "pull": pull,
            "error": row.error,
            "points": row.points,
            "total": row.total,
            "leads": row.is_leader,
            "colour": colour_by_seat[row.seat],
        }
        seats.append(without_blanks(cells | pane(state, row.seat, period, NOTE_BY_MARK)))

    fields = commentary(state, period) | {
        "inBubble": is_in_bubble(state, period),
        "footnotes": footnotes_for(rows),
        "seats": seats,
    }
    if state.settings.is_large:
        fields["kinds"] = _kinds_of_seat(state, ledger, period)
    return without_blanks(fields)


def _kinds_of_seat(state: RunState, ledger: Ledger, period: int) -> list[Fields]:
    """Return the averages of each kind of seat, which a large market shows in place of rows."""
    kinds = []
    for group in group_seats(state, period, ledger.totals(period)):
        kinds.append(
            {
                "name": f"{len(group.totals)} × {group.title or 'seats'}",
                "forecast": f"{fmean(group.forecasts):.2f}" if group.forecasts else "-",
                "total": f"{fmean(group.totals):,.0f}",
            }
        )
    return kinds
