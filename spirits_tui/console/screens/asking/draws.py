"""The screen that draws one answer again under fresh seeds, and shows the spread."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from backends.home import asked_dir
from backends.pool import ModelPool
from market.asking import spread
from market.asking.moment import Moment
from market.asking.presenters import presenter_of
from market.asking.recalled import RecalledModel
from market.asking.redraw import MAX_DRAWS, USUAL_DRAWS, Draw, Redraws
from market.record.state import RunState
from spirits_tui.console.screens.asking.base import AnswerScreen
from spirits_tui.runtime.asking import notices_about
from widgets import asking
from widgets.asking import SpreadPlot, Writing
from widgets.colours import colours_of
from widgets.footer import KeyFooter
from widgets.lists import MenuList


class DrawsScreen(AnswerScreen):
    """Plots the draws of one answer, and lists them with the price that each would have made."""

    ABOUT = (
        "Each draw gives the seat the very prompt that it had in this period, with another seed. "
        "Its price is the one that the period would have had, with the other seats' answers as "
        "they were. A reply that cannot be read, or that the market refuses, is counted and makes "
        "no price.\n\nThe run is never changed. Every draw is kept, so none is paid for twice."
    )
    DEFAULT_CSS = """
    DrawsScreen SpreadPlot { height: 8; }
    DrawsScreen #spread-in-words { height: auto; max-height: 40%; padding: 0 2; }
    DrawsScreen #draws { height: 1fr; max-height: 100%; text-wrap: wrap; text-overflow: fold; }
    """
    AUTO_FOCUS = "#draws"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back", tooltip="Stop the draws under way, or else go back"),
        Binding("enter", "draw_more", "Draw more", tooltip=f"Draw {USUAL_DRAWS} more"),
        Binding("left", "move(-1)", "Earlier", priority=True, tooltip="Show the period before"),
        Binding("right", "move(1)", "Later", priority=True, tooltip="Show the period after"),
        Binding(
            "right_square_bracket",
            "next_seat(1)",
            "Seat",
            tooltip="Show the next seat; digits choose one",
        ),
        *(Binding(str(seat), f"seat({seat})", show=False) for seat in range(1, 10)),
    ]

    def __init__(
        self, state: RunState, seat: int, period: int, pool: ModelPool, *, frees_pool: bool
    ) -> None:
        super().__init__(state, seat, period, pool, frees_pool=frees_pool)
        self._redraws: Redraws | None = None
        self._wanted = USUAL_DRAWS
        """How many draws there will be when those under way are finished."""
        self._has_opened = False
        self._plot = SpreadPlot(classes="box")
        self._words = Static(id="spread-in-words")
        self._list = MenuList(id="draws")
        self._drawn_for: object = None

    def compose(self) -> ComposeResult:
        yield Static(classes="bar")
        yield self._plot
        yield self._words
        yield self._list
        yield KeyFooter()

    @property
    def model(self) -> RecalledModel | None:
        return self._redraws.model if self._redraws and self.moment else None

    def take_up(self, moment: Moment) -> None:
        self._redraws = Redraws(moment, asked_dir())

    def choose(self, seat: int, period: int) -> None:
        super().choose(seat, period)
        # A model draws unasked only as the screen opens, and not at each seat that the user passes.
        draws_unasked = self.model is None or not self._has_opened
        self._has_opened = True
        if self.moment and draws_unasked and not self.writing and not self._draws:
            self.action_draw_more()

    @property
    def _draws(self) -> list[Draw]:
        return self._redraws.draws() if self._redraws and self.moment else []

    def redraw(self) -> None:
        colours = colours_of(self.app)
        moment = self.moment
        draws = self._draws
        self.draw_bar()
        self._list.display = moment is not None
        self._plot.display = moment is not None and spread.has_spread(moment, draws)

        status = ""
        if self.writing:
            status = f"{len(draws)} of {self._wanted} drawn: {self.writing.status}"
        elif not draws:
            status = f"Enter draws it {USUAL_DRAWS} times"
        self._list.border_subtitle = status

        inputs = (self._redraws, moment is None, len(draws), self.problem, colours)
        if inputs == self._drawn_for:
            return
        self._drawn_for = inputs
        if moment is None:
            self._words.update(asking.problem_text(self.problem, colours))
            return

        assert self._redraws
        notices = notices_about(moment, self._redraws.replies())
        self._words.update(asking.spread_in_words(moment, draws, notices, self.problem, colours))
        presenter = presenter_of(moment)
        self._plot.border_title = presenter.plotted(draws).title
        self._plot.show(asking.Spread(moment, tuple(draws)))

        listed = [spread.given_draw(moment), *spread.in_order(moment, draws)]
        self._list.border_title = presenter.list_title
        self._list.set_options([asking.draw_row(moment, draw, colours) for draw in listed])
        self._list.highlighted = 0
        self._list.focus()

    def action_draw_more(self) -> None:
        redraws = self._redraws
        if not (redraws and self.moment) or self.writing:
            return
        # Going to the next multiple first finishes a set that was stopped part way.
        finished_sets = len(self._draws) // USUAL_DRAWS
        wanted = self._wanted = min((finished_sets + 1) * USUAL_DRAWS, MAX_DRAWS)

        async def draw(writing: Writing) -> None:
            await redraws.draw(wanted, self.provider, writing.report_one_of_many)

        self.start(redraws.pending(wanted), draw)

    def action_move(self, periods: int) -> None:
        self.choose(self.seat, self.period + periods)

    def action_seat(self, seat: int) -> None:
        if seat in self._state.seats:
            self.choose(seat, self.period)
