"""Whether a model makes a market: `python -m benchmarks.sense MODEL [--layout brief]`.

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
NEAR = 0.1
CENT = 0.005


class Sense(NamedTuple):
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
    gaps = []
    points = []
    for state in states:
        for period in range(FIRST_PERIOD, len(state.prices) + 1):
            latest = state.prices[period - 2]
            gaps += [
                (abs(seat.forecasts[period] - latest), latest) for seat in state.seats.values()
            ]
            points += [seat.earnings[period - 1] for seat in state.seats.values()]
    return Sense(
        near=mean(gap <= NEAR * latest for gap, latest in gaps),
        copies=mean(gap < CENT for gap, _ in gaps),
        points=mean(points),
    )


async def _measure(plans: Sequence[Plan]) -> None:
    states = []
    seconds = []
    async with ModelPool() as pool:
        for plan in plans:
            Consent.to_own(plan.settings.model_seats.values(), download=False).give(pool)
            run = Run.new(plan, runs_dir())
            try:
                await run.take_seats(pool)
                while not run.state.finished:
                    started = time.perf_counter()
                    await run.step()
                    if len(run.state.prices) >= FIRST_PERIOD:
                        seconds.append(time.perf_counter() - started)
            finally:
                run.close()
            states.append(run.state)
            print(
                f"  seed {plan.settings.seed}: {sense_of([run.state])}. Its replies are in "
                f"{run.path}",
                flush=True,
            )
    settings = plans[0].settings
    print(
        f"{settings.lineup}, {settings.layout}: {sense_of(states)}, {mean(seconds):.1f} s a period"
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
    settings = {"reasoning": "off"} | overrides(
        assignments, seats=seats, layout=layout, periods=periods
    )
    asyncio.run(
        _measure([load_plan(None, settings | {"seed": each}) for each in seed or (1, 2, 3)])
    )


if __name__ == "__main__":
    typer.run(main)
