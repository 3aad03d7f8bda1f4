"""Lists the templates that a market uses. Runs are compared by the texts of these alone."""

from collections.abc import Sequence

from market.economy import Economy
from market.games.base import Game
from market.prompts.talk import SILENT
from market.prompts.talk_prompts import TALK_TEMPLATES
from market.prompts.templates import Layout
from market.prompts.tool_turns import TOOL_TEMPLATES
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.knowledge import OwnWords, access_of
from market.seats.talking import voice_of


def templates_used(
    game: Game, economy: Economy, layout: Layout, seats: Sequence[SeatSettings], *, has_news: bool
) -> list[str]:
    names = []
    for seat_layout, wording in _layouts_and_wordings(layout, seats):
        names += game.conversation.template_names(seat_layout, economy, wording)
    if has_news:
        names.append("news")

    accesses = {access_of(seat) for seat in seats}
    if any(accesses):
        names.append("information")
    if any(access.history for access in accesses):
        names += ["history", "forgotten"]

    model_seats = [seat for seat in seats if isinstance(seat, ModelSettings)]
    if any(voice_of(seat) != SILENT for seat in model_seats):
        names += map(game.conversation.treatment_template, TALK_TEMPLATES)
    if any(seat.tools for seat in model_seats):
        names += map(game.conversation.treatment_template, TOOL_TEMPLATES)
    return names


def _layouts_and_wordings(
    layout: Layout, seats: Sequence[SeatSettings]
) -> list[tuple[Layout, int]]:
    """Return each pair that some seat reads, or the market's own if no seat reads."""
    pairs: set[tuple[Layout, int]] = set()
    for seat in seats:
        if isinstance(seat, OwnWords):
            pairs.add((seat.seat_layout or layout, seat.wording))
    return sorted(pairs) or [(layout, 1)]
