"""Why the price moved, and what has happened: two lines under the chart, or more beside it."""

from typing import NamedTuple

from rich.text import Text

from market.analysis.story.explanation import explain
from market.analysis.story.moments import moments_of
from market.analysis.story.parent import difference
from market.record.recordings import recording_of
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import Drawn

OPENINGS = {
    1: "Each seat forecasts the coming price, and their mean forecast sets it.",
    2: "Each seat forecasts the next price, and their mean forecast sets this one.",
}
"""By horizon."""
AMOUNT = r"\d+\.\d\d\b"


class Story(NamedTuple):
    why: tuple[str, ...]
    """The longest that fits is shown. The same goes for `news`."""
    news: tuple[str, ...]
    alarming: bool = False
    background: tuple[str, ...] = ()
    """What is shown as well where there is room, the most important first."""


class StoryLines(Drawn[Story]):
    _built_for: object = None

    def show_run(self, state: RunState, cleared: int, ahead: int, notice: str) -> None:
        """`notice` takes the place of the news."""
        if (key := (state, cleared, ahead, notice)) == self._built_for:
            return
        self._built_for = key
        why = tuple(explain(state, cleared)) if cleared else (OPENINGS[state.horizon],)
        moments = moments_of(state, max(cleared, ahead), cleared)
        newest_first = [
            f"{moment.sign} Period {moment.period}: {moment.words}" for moment in reversed(moments)
        ]
        worth = _against_the_fundamental(state, cleared)
        recording = recording_of(state)
        about = [f"Unlike the paper's market: {recording.differences}"] if recording else []
        if news := notice or difference(state, cleared):
            self.show(Story(why, (one_line(news),), background=(*about, *newest_first)))
        elif moments:
            latest, *earlier = newest_first
            starts = [line for line in earlier if line.startswith("▲")]
            both = [f"{starts[0]}  {latest}"] if starts and not latest.startswith("▲") else []
            alarming = not moments[-1].is_from_outside
            self.show(Story(why, (*both, latest), alarming, (*earlier, worth, *about)))
        else:
            self.show(Story(why, (worth,), background=tuple(about)))

    def draw(self, value: Story, width: int, height: int, colours: Colours) -> list[Text]:
        news_colour = colours.bad if value.alarming else colours.warning
        if height > 2:
            return self._paragraphs(value, width, height, news_colour, colours.muted)
        why = _longest_that_fits(value.why, width)
        why.highlight_regex(AMOUNT, "bold")
        news = _longest_that_fits(value.news, width)
        news.stylize(news_colour)
        return [why, news]

    def _paragraphs(
        self, story: Story, width: int, height: int, news_colour: str, background_colour: str
    ) -> list[Text]:
        """The explanation and the news, and then as much background as fits whole."""
        news = self._wrapped(Text(story.news[-1], news_colour), width)[: max(height - 2, 1)]
        for wording in story.why:
            why = Text(wording)
            why.highlight_regex(AMOUNT, "bold")
            lines = [*self._wrapped(why, width), *news]
            if len(lines) <= height:
                break
        else:
            lines = [_longest_that_fits(story.why, width), *news]
        for paragraph in story.background:
            more = self._wrapped(Text(one_line(paragraph), background_colour), width)
            if len(lines) + len(more) <= height:
                lines += more
        return lines


def _longest_that_fits(wordings: tuple[str, ...], width: int) -> Text:
    line = Text(next((wording for wording in wordings if len(wording) <= width), wordings[-1]))
    line.truncate(width, overflow="ellipsis")
    return line


def _against_the_fundamental(state: RunState, cleared: int) -> str:
    if not state.fundamental_known:
        return "The data do not give the fundamental."
    economy = state.settings.economy_in(max(cleared, 1))
    fundamental = economy.fundamental
    worth = {
        "asset": f"The dividends make the stock worth {fundamental:g}.",
        "positive": f"High forecasts raise the price. It balances at {fundamental:g}.",
        "negative": f"High forecasts lower the price. It balances at {fundamental:g}.",
    }[economy.name]
    if not cleared:
        return worth
    gap = state.prices[cleared - 1] / fundamental - 1
    if abs(gap) < 0.005:
        return f"{worth} The price is just that."
    return f"{worth} The price is {abs(gap):.0%} {'above' if gap > 0 else 'below'} that."
