"""What happened in a run, in plain words."""

from market.bubble import Shape, first_bubble
from market.state import RunState
from market.text import counted


def ranking(state: RunState) -> list[tuple[int, float]]:
    """Seats and their total earnings, the best first."""
    return sorted(((number, sum(seat.earnings)) for number, seat in state.seats.items()), key=lambda pair: -pair[1])


def summarise(state: RunState) -> str:
    prices, fundamental = state.prices, state.settings.fundamental
    if not prices:
        return "No period has been played."
    if shape := first_bubble(prices, fundamental):
        sentences = _bubble_story(state, shape)
    else:
        sentences = [
            f"No bubble formed. The price stayed between {min(prices):.2f} and {max(prices):.2f}, "
            f"against a fundamental of {fundamental:g}, and ended at {prices[-1]:.2f}."
        ]
    if finders := sorted((seat.found_cap, number) for number, seat in state.seats.items() if seat.found_cap):
        period, number = finders[0]
        sentences.append(
            f"{counted(len(finders), 'seat')} ran into the cap, first {_name(state, number)} in period {period}."
        )
    if marks := sum(bool(answer.mark) for seat in state.seats.values() for answer in seat.answers):
        sentences.append(f"The market capped, clipped or repeated {counted(marks, 'forecast')}.")
    if (places := ranking(state)) and places[0][1] > places[-1][1]:
        sentences.append(f"The most was earned by {_name(state, places[0][0])}: {places[0][1]:,.0f} points.")
    return " ".join(sentences)


def _name(state: RunState, number: int) -> str:
    return f"seat {number} ({state.settings.seat(number).label})"


def _bubble_story(state: RunState, shape: Shape) -> list[str]:
    peak = state.prices[shape.peak - 1]
    ending = "never fell by half" if state.finished else "has not yet fallen by half"
    if shape.half_life:
        ending = f"fell by half within {counted(shape.half_life, 'period')}"
    sentences = [
        f"A bubble began in period {shape.start}, peaked at {peak:.2f} in period {shape.peak}, "
        f"{peak / state.settings.fundamental:.1f} times the fundamental, and {ending}."
    ]
    if len(state.seats) > 1:
        opening = slice(shape.start, min(shape.start + 3, shape.peak + 1))  # the forecasts that set its first prices
        bids = {number: sum(seat.forecasts[opening]) for number, seat in state.seats.items()}
        if max(bids.values()) > min(bids.values()):
            sentences.append(
                f"As it began, the highest forecasts came from {_name(state, max(bids, key=bids.__getitem__))}."
            )
    return sentences
