"""The screen for a conversation with a seat, which carries on from one of its answers."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, OptionList, Static

from backends.home import asked_dir
from backends.pool import ModelPool
from market.asking.moment import Moment
from market.asking.presenters import presenter_of
from market.asking.recalled import RecalledModel
from market.asking.talk import Talk, ready_questions
from market.errors import InputError
from market.record.state import RunState
from spirits_tui.console.screens.asking.base import AnswerScreen
from spirits_tui.runtime.asking import notices_about
from widgets import asking
from widgets.asking import Writing
from widgets.chart import Chart
from widgets.colours import colours_of
from widgets.footer import KeyFooter


class QuestionBox(Input, inherit_bindings=False):
    """A text field that leaves ↑, ↓ and the page keys to its screen."""

    # These are the field's own keys, without those that it inherits as a scrolling widget.
    BINDINGS: ClassVar[list[BindingType]] = list(Input.BINDINGS)


class TalkScreen(AnswerScreen):
    """Shows the seat's answer, the conversation since, some ready questions and a box for more."""

    ABOUT = (
        "The seat has exactly the messages that it was sent in this period, and its own reply. It "
        "does not know this period's price, or anything later. Each question is followed by a "
        "request for plain words.\n\nWhat it says now is one more thing that the model writes, "
        "and need not be why it gave that answer. The run is never changed. Every answer is kept, "
        "so asking the same again costs nothing."
    )
    DEFAULT_CSS = """
    TalkScreen #talk { height: 1fr; }
    TalkScreen #transcript { width: 2fr; padding: 0 2; margin-top: 1; }
    TalkScreen Chart { width: 1fr; height: 100%; max-height: 20; }
    TalkScreen.-narrow Chart, TalkScreen Chart.-empty { display: none; }
    TalkScreen #ready { height: auto; }
    TalkScreen #typed { margin: 0 1; width: 1fr; background: $panel; }
    TalkScreen #typed > .input--placeholder { color: $text-muted; }
    """
    AUTO_FOCUS = "#typed"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back", tooltip="Stop the answer under way, or else go back"),
        Binding(
            "down",
            "pick(1)",
            "Ready question",
            key_display="↑↓",
            tooltip="Choose a ready question. Enter asks it, unless you have typed one",
        ),
        Binding("up", "pick(-1)", show=False),
        Binding("tab", "next_seat(1)", "Seat", priority=True, tooltip="Turn to the next seat"),
        Binding("shift+tab", "next_seat(-1)", show=False, priority=True),
        Binding(
            "pageup", "page(-1)", "Scroll", key_display="pgup", tooltip="Scroll the conversation"
        ),
        Binding("pagedown", "page(1)", show=False),
        Binding(
            "ctrl+n", "start_over", "Start over", tooltip="Make the seat forget your questions"
        ),
    ]

    def __init__(
        self, state: RunState, seat: int, period: int, pool: ModelPool, *, frees_pool: bool
    ) -> None:
        super().__init__(state, seat, period, pool, frees_pool=frees_pool)
        self._talk: Talk | None = None
        self._question_under_way = ""
        self._history = Static()
        self._latest = Static()
        self._history_drawn_for: object = None
        self._follows = True
        self._last_scroll_y = 0.0
        self._chart = Chart(classes="box")
        self._ready = OptionList(id="ready")
        self._ready.can_focus = False
        self._typed = QuestionBox(placeholder="Or type your own", compact=True, id="typed")

    def compose(self) -> ComposeResult:
        yield Static(classes="bar")
        transcript = VerticalScroll(self._history, self._latest, id="transcript", can_focus=False)
        yield Horizontal(transcript, self._chart, id="talk")
        yield self._ready
        yield self._typed
        yield KeyFooter()

    @property
    def model(self) -> RecalledModel | None:
        return self._talk.model if self._talk and self.moment else None

    def take_up(self, moment: Moment) -> None:
        self._talk = Talk(moment, asked_dir())
        self._talk.carry_on_from_journal()
        self._ready.set_options([Text(question) for question in ready_questions(moment)])
        self._offer_a_new_question(self._talk)
        self._ready.border_title = "Enter asks"

    def _offer_a_new_question(self, talk: Talk) -> None:
        """Highlight the first ready question that has no answer yet, or else the very first."""
        answered = {turn.question for turn in talk.turns if turn.answer}
        is_new = [question not in answered for question in ready_questions(talk.moment)]
        self._ready.highlighted = is_new.index(True) if any(is_new) else 0

    def choose(self, seat: int, period: int) -> None:
        super().choose(seat, period)
        if self.moment and not self.model and not self.writing:
            self._ask(presenter_of(self.moment).how_question)

    def redraw(self) -> None:
        colours = colours_of(self.app)
        self.draw_bar()
        self._ready.display = self._typed.display = self.model is not None
        if self.model:
            self._typed.focus()

        # The finished turns are laid out only when they change, and not for each streamed word.
        talk = self._talk if self.moment else None
        history_inputs = (talk, len(talk.turns) if talk else 0, colours)
        if history_inputs != self._history_drawn_for:
            self._history_drawn_for = history_inputs
            history = Text()
            if talk:
                notices = notices_about(talk.moment, talk.replies)
                history = asking.conversation(talk, notices, colours)
            self._history.update(history)
            self._draw_chart()

        latest = Text()
        if self.writing:
            latest = asking.turn_under_way(self._question_under_way, self.writing, colours)
        elif self.problem:
            latest = asking.problem_text(self.problem, colours)
        self._latest.update(latest)
        self._latest.display = bool(latest)
        self._follow_new_text()

    def _follow_new_text(self) -> None:
        """Keep the end in view, unless the user has scrolled up and not come back to it."""
        transcript = self.query_one(VerticalScroll)
        if transcript.scroll_y >= transcript.max_scroll_y:
            self._follows = True
        elif transcript.scroll_y < self._last_scroll_y:
            self._follows = False
        self._last_scroll_y = transcript.scroll_y
        if self._follows:
            transcript.scroll_end(animate=False)

    def _draw_chart(self) -> None:
        """Chart the prices before this period, and the seat's forecasts up to this one."""
        self._chart.set_class(self.moment is None or self.period == 1, "-empty")
        if self.moment:
            colours = colours_of(self.app)
            self._chart.border_title = Text.assemble(
                ("━ price", colours.price),
                ("  · its forecasts", colours.seat(self.seat)),
            )
            self._chart.show(asking.chart_until(self._state, self.moment, colours))

    def on_input_changed(self) -> None:
        # A typed question takes the place of the ready ones, so they are dimmed.
        self._ready.disabled = bool(self._typed.value.strip())

    def on_input_submitted(self) -> None:
        if self.moment and self.model:
            ready_question = ready_questions(self.moment)[self._ready.highlighted or 0]
            self._ask(self._typed.value.strip() or ready_question)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.moment:
            self._ask(ready_questions(self.moment)[event.option_index])

    def _ask(self, question: str) -> None:
        talk = self._talk
        assert talk
        if self.writing:
            self.show_notice("It is still answering. Esc stops it.")
            return

        async def ask(writing: Writing) -> None:
            await talk.ask(question, self.provider, writing.report)
            # A typed question stays in the box until it is answered, so that a failure loses none.
            if self._typed.value.strip() == question:
                self._typed.clear()
            self._offer_a_new_question(talk)

        try:
            requests = talk.pending([question])
        except InputError as error:
            self.show_notice(str(error))
            return
        self._question_under_way = question
        self.query_one(VerticalScroll).scroll_end(animate=False, immediate=True)
        self.start(requests, ask)

    def action_pick(self, step: int) -> None:
        if self._ready.option_count:
            index = (self._ready.highlighted or 0) + step
            self._ready.highlighted = index % self._ready.option_count

    def action_page(self, direction: int) -> None:
        transcript = self.query_one(VerticalScroll)
        transcript.scroll_relative(y=direction * (transcript.size.height - 1), animate=False)

    def action_start_over(self) -> None:
        if self._talk and self.model and not self.writing:
            self._talk.turns.clear()
            self._offer_a_new_question(self._talk)
            self.problem = ""
            self.redraw()
