"""The commentary on a market: why the price moved, and what has happened so far.

It takes two lines under the chart, or several paragraphs beside it.
"""

from typing import NamedTuple

from rich.text import Text

from market.analysis.story.explanation import explain
from market.analysis.story.headlines import compare_with_fundamental, opening_of
from market.analysis.story.moments import moments_of
from market.analysis.story.parent import difference_from_parent
from market.record.recordings import recording_of
from market.record.state import RunState
from market.text import one_line
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

AMOUNT_PATTERN = r"\d+\.\d\d\b"
"""Matches a price or a forecast, such as 63.81. These are shown in bold."""
BUBBLE_START_SIGN = "▲"


class Story(NamedTuple):
    """The commentary on one period.

    `explanations` and `news` each hold alternative wordings from the longest to the shortest, of
    which one is shown.
    """

    explanations: tuple[str, ...]
    news: tuple[str, ...]
    is_alarming: bool = False
    background: tuple[str, ...] = ()
    """Further paragraphs to show where there is room, the most important first."""


class StoryLines(CachedLinesWidget[Story]):
    """Shows why the price moved, the latest news, and as much background as fits."""

    def show_run(self, state: RunState, cleared: int, ahead: int, notice: str) -> None:
        """Show the commentary on period `cleared`, in a run that has got as far as `ahead`.

        A `notice` that is not empty takes the place of the news.
        """
        if self._inputs_changed(state, cleared, ahead, notice):
            self.show(_build_story(state, cleared, ahead, notice))

    def draw(self, story: Story, width: int, height: int, colours: Colours) -> list[Text]:
        news_colour = colours.bad if story.is_alarming else colours.warning
        if height > 2:
            return self._draw_paragraphs(story, width, height, news_colour, colours.muted)
        explanation = _longest_that_fits(story.explanations, width)
        explanation.highlight_regex(AMOUNT_PATTERN, "bold")
        news = _longest_that_fits(story.news, width)
        news.stylize(news_colour)
        return [explanation, news]

    def _draw_paragraphs(
        self, story: Story, width: int, height: int, news_colour: str, background_colour: str
    ) -> list[Text]:
        """Draw the explanation and the news, and then each background paragraph that fits whole."""
        max_news_lines = max(height - 2, 1)  # the explanation keeps two lines
        news_lines = self._wrap(Text(story.news[-1], news_colour), width)[:max_news_lines]
        lines = self._draw_explanation(story.explanations, width, height - len(news_lines))
        lines += news_lines
        for paragraph in story.background:
            paragraph_lines = self._wrap(Text(one_line(paragraph), background_colour), width)
            if len(lines) + len(paragraph_lines) <= height:
                lines += paragraph_lines
        return lines

    def _draw_explanation(self, wordings: tuple[str, ...], width: int, height: int) -> list[Text]:
        """Wrap the longest wording that fits in `height` lines. If none does, draw one line."""
        for wording in wordings:
            explanation = Text(wording)
            explanation.highlight_regex(AMOUNT_PATTERN, "bold")
            lines = self._wrap(explanation, width)
            if len(lines) <= height:
                return lines
        return [_longest_that_fits(wordings, width)]


def _build_story(state: RunState, cleared: int, ahead: int, notice: str) -> Story:
    """Put the commentary together.

    The news is the first of these that exists: the notice, how a fork differs from its parent,
    the latest notable moment, and how the price compares with the fundamental.
    """
    explanations: tuple[str, ...] = (opening_of(state),)
    if cleared:
        explanations = tuple(explain(state, cleared))
    moments = moments_of(state, max(cleared, ahead), cleared)
    newest_first = []
    for moment in reversed(moments):
        newest_first.append(f"{moment.sign} Period {moment.period}: {moment.words}")
    valuation = compare_with_fundamental(state, cleared)
    caveats = []
    recording = recording_of(state)
    if recording:
        caveats.append(recording.caveat)

    headline = notice or difference_from_parent(state, cleared)
    if headline:
        return Story(explanations, (one_line(headline),), background=(*caveats, *newest_first))
    if not moments:
        return Story(explanations, (valuation,), background=tuple(caveats))
    latest, *earlier = newest_first
    return Story(
        explanations,
        _news_wordings(latest, earlier),
        is_alarming=not moments[-1].is_from_outside,
        background=(*earlier, valuation, *caveats),
    )


def _news_wordings(latest: str, earlier: list[str]) -> tuple[str, ...]:
    """Return the wordings of the latest moment. The longer also recalls the last bubble's start.

    `earlier` holds the lines about the other moments, the newest first.
    """
    if not latest.startswith(BUBBLE_START_SIGN):
        for line in earlier:
            if line.startswith(BUBBLE_START_SIGN):
                return (f"{line}  {latest}", latest)
    return (latest,)


def _longest_that_fits(wordings: tuple[str, ...], width: int) -> Text:
    """Return the first wording that fits on one line, or else the last one, cut short."""
    chosen = wordings[-1]
    for wording in wordings:
        if len(wording) <= width:
            chosen = wording
            break
    line = Text(chosen)
    line.truncate(width, overflow="ellipsis")
    return line
