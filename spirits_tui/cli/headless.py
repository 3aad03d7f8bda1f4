"""Plays a run without the console. Progress goes to standard error."""

from backends.protocol import ModelProvider
from market.analysis.story.headlines import price_in_words
from market.play.cost import describe_cost
from market.play.run import Run
from market.record.entries import (
    Attempt,
    CallFault,
    PeriodCleared,
    RunUpdate,
    Streamed,
    Substitution,
    ToolReturned,
)
from market.record.live import Live
from market.text import duration, one_line
from spirits_tui.cli.output import say
from spirits_tui.cli.progress import ProgressDisplay, progress_display
from spirits_tui.runtime.code_and_hosts import describe_code_and_hosts
from spirits_tui.runtime.notices import Notices


class ProgressReporter:
    """A listener for a run, which prints its progress, its notices and whatever goes wrong."""

    def __init__(self, run: Run, display: ProgressDisplay) -> None:
        self._state = run.state
        self._display = display
        self._live = Live(run.state)  # for its estimate of the time left
        self._notices = Notices(run)

    def __call__(self, event: RunUpdate) -> None:
        self._live.apply(event)
        self._notices.tell_about(event, say)
        match event:
            case Streamed():
                model_name = self._state.settings.seat(event.seat).short_name
                self._display.show_preparation(model_name, event.update)
            case Attempt() if event.outcome != "accepted":
                _say_about_seat(event, f"attempt {event.number} failed because {event.problem}")
            case ToolReturned() if event.failed:
                use = self._state.seats[event.seat].tools.in_period(event.period)[-1]
                _say_about_seat(event, one_line(use.in_words))
            case CallFault() if event.retry_in:
                _say_about_seat(event, f"{event.reason}; again in {event.retry_in:.0f} s")
            case Substitution() if not event.forecasts:
                _say_about_seat(event, f"{event.reason} with no orders")
            case Substitution():
                _say_about_seat(event, f"{event.reason} at {event.forecasts[-1]:.2f}")
            case PeriodCleared():
                self._show_period(event)

    def _show_period(self, event: PeriodCleared) -> None:
        """Show a period's price, with the cost so far and the time left."""
        details = [price_in_words(self._state, event.period)]
        cost = describe_cost(self._state.bill)
        if cost:
            details.append(cost)
        seconds_left = self._live.seconds_left() or 0
        if seconds_left >= 1:
            details.append(f"{duration(seconds_left)} left")

        periods = self._state.settings.periods
        heading = f"period {event.period}/{periods}"
        self._display.show(heading, event.period / periods, ", ".join(details))


def _say_about_seat(event: Attempt | CallFault | Substitution | ToolReturned, text: str) -> None:
    say(f"period {event.period}, seat {event.seat}: {text}")


async def play_headless(run: Run, provider: ModelProvider) -> None:
    """Say what the market is and what it will run and call, then play it to the end."""
    settings = run.state.settings
    # Forecasting is the default, and goes without saying.
    game = "" if settings.game == "forecasting" else f" of {settings.game}"
    say(
        f"{settings.lineup}: {settings.periods} periods{game}, {settings.layout} layout, seed "
        f"{settings.seed}"
    )
    if not run.state.finished:
        for sentence in describe_code_and_hosts([settings]):
            say(sentence)
    with progress_display() as display:
        run.listeners.append(ProgressReporter(run, display))
        await run.play_through(provider)
