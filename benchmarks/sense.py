"""Checks that a model's forecasts follow the price: `python -m benchmarks.sense MODEL`.

Periods 1 and 2 are left out, since a seat then has next to nothing to go by. An API model is paid
for as in any run.
"""

import asyncio
import time
from collections.abc import Sequence
from statistics import mean
from typing import Annotated, NamedTuple

import typer

from backends.home import runs_dir
from backends.pool import ModelPool
from market.play.run import Run
from market.record.state import RunState
from market.settings.plan import Plan, load_plan
from spirits_tui.cli.common import Assignments, overrides
from spirits_tui.runtime.consent import Consent

FIRST_PERIOD = 3
NEAR_SHARE = 0.1
HALF_A_CENT = 0.005
DEFAULT_SEEDS = (1, 2, 3)


class Sense(NamedTuple):
    """Three signs of whether seats understand the market."""

    near: float
    """The share of forecasts within 10% of the latest price that the seat had seen."""
    copies: float
    """The share of forecasts that are that price, to the cent."""
    points: float
    """A seat's mean earnings in a period, out of 1,300."""

    def __str__(self) -> str:
        return (
            f"{self.near:.0%} near the latest price, {self.copies:.0%} copies of it, "
            f"{self.points:.0f} points"
        )


def sense_of(states: Sequence[RunState]) -> Sense:
    """Return the `Sense` of all the seats in these runs together."""
    is_near = []
    is_copy = []
    points = []
    for state in states:
        for period in range(FIRST_PERIOD, len(state.prices) + 1):
            # Prices and earnings are lists in which period 1 has index 0.
            previous_price = state.prices[period - 2]
            for seat in state.seats.values():
                gap = abs(seat.forecasts[period] - previous_price)
                is_near.append(gap <= NEAR_SHARE * previous_price)
                is_copy.append(gap < HALF_A_CENT)
                points.append(seat.earnings[period - 1])
    return Sense(near=mean(is_near), copies=mean(is_copy), points=mean(points))


async def _play_timed(run: Run, pool: ModelPool) -> list[float]:
    """Play a run to its end, and return the seconds of each period that counts."""
    period_seconds = []
    try:
        await run.take_seats(pool)
        while not run.state.finished:
            started = time.perf_counter()
            await run.step()
            if len(run.state.prices) >= FIRST_PERIOD:
                period_seconds.append(time.perf_counter() - started)
    finally:
        run.close()
    return period_seconds


async def _measure(plans: Sequence[Plan]) -> None:
    states = []
    period_seconds = []
    async with ModelPool() as pool:
        for plan in plans:
            Consent.to_typed_seats(plan.settings.model_seats.values(), download=False).give(pool)
            run = Run.new(plan, runs_dir())
            period_seconds += await _play_timed(run, pool)
            states.append(run.state)
            print(
                f"  seed {plan.settings.seed}: {sense_of([run.state])}. Its replies are in "
                f"{run.path}",
                flush=True,
            )
    settings = plans[0].settings
    print(
        f"{settings.lineup}, {settings.layout}: {sense_of(states)}, "
        f"{mean(period_seconds):.1f} s a period"
    )


def main(
    seats: Annotated[str, typer.Argument(help="A model, or a line-up as --seats takes it.")],
    layout: str = "brief",
    seed: Annotated[
        list[int] | None, typer.Option(help="Repeatable. 1, 2 and 3 if not given.")
    ] = None,
    periods: Annotated[int, typer.Option(min=FIRST_PERIOD)] = 12,
    assignments: Assignments = None,
) -> None:
    """Play a short market for each seed, and say how closely the forecasts follow the price."""
    chosen = overrides(assignments, seats=seats, layout=layout, periods=periods)
    settings = {"reasoning": "off"} | chosen
    plans = [load_plan(None, settings | {"seed": number}) for number in seed or DEFAULT_SEEDS]
    asyncio.run(_measure(plans))


if __name__ == "__main__":
    typer.run(main)
