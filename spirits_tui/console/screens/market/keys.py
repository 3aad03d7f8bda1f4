"""The market screen's keys, and when each can be used."""

from textual.binding import Binding, BindingType

from market.analysis.story.facts import bubbles_of
from market.play.what_if import has_cures
from spirits_tui.runtime.playback import Playback, StudyRunPlayback
from spirits_tui.runtime.player import Player


def _shown(keys: str, action: str, name: str, tooltip: str, display: str | None = None) -> Binding:
    """Return a binding that is shown in the footer. Together these must fit 80 columns."""
    return Binding(keys, action, name, key_display=display, tooltip=tooltip)


def _hidden(keys: str, action: str, name: str, tooltip: str) -> Binding:
    """Return a binding that is listed only in the help and the command palette."""
    return Binding(keys, action, name, show=False, tooltip=tooltip)


KEYS: list[BindingType] = [
    # Only one of these two is available at a time, so the footer names what Space will do.
    _shown("space", "play", "Run", "Run the market"),
    _shown("space", "pause", "Pause", "Pause once the period in hand is finished"),
    _shown("n", "step", "Step", "Play exactly one period"),
    _hidden("e", "next_mark", "Run to a mark", "Run until a bubble, a peak, a crash or the cap"),
    _shown("left", "move(-1)", "Rewind", "Look at the period before. The market runs on"),
    _hidden("right", "move(1)", "Forward", "Look at the period after"),
    _hidden("left_square_bracket", "jump(-1)", "Last mark", "Go to the chart's mark before"),
    _hidden("right_square_bracket", "jump(1)", "Next mark", "Go to the chart's next mark"),
    _hidden("home", "go_to(1)", "First period", "Look at period 1"),
    _hidden(
        "end", "end", "Last period", "Return to the period in hand, or look at a replay's last"
    ),
    _shown("1", "inspect(1)", "Seat", "Open a seat: its whole reply, prompts and rule", "1-9"),
    *(Binding(str(seat), f"inspect({seat})", show=False) for seat in range(2, 10)),
    _shown("b", "twin", "Twin", "Watch this recording's twin, which differs in one treatment"),
    _shown("g", "go_live", "Go live", "Play this recording's market with the models themselves"),
    _shown("w,c", "what_if", "What if", "Find what would have stopped the bubble, and try it"),
    # At most one of these is available, where there is no room for both parts.
    _shown(
        "x", "show_part('table')", "Table", "Show cash, shares and wealth in place of the curves"
    ),
    _shown("x", "show_part('curves')", "Curves", "Show supply and demand in place of the table"),
    _shown("f", "fork", "Fork", "Branch here with another seed, seat, instruction or event"),
    _hidden("i", "news", "News", "Send news or a shock to the paused market"),
    _hidden("p", "panes", "Panes", "Choose which seats have panes"),
    _hidden(
        "v", "toggle_chart('parent_in_front')", "Parent", "Switch between a fork and its parent"
    ),
    _hidden("z", "zoom", "Full screen", "Give the chart the whole screen, or take it back"),
    _hidden("j", "read", "Read a seat", "Read one seat's reasons from the first period on"),
    _hidden("k", "ask", "Ask a seat", "Question a seat, which knows only what it knew then"),
    _hidden("d", "redraw_answer", "Draw again", "See what else a seat might have said"),
    _hidden("y", "words", "Words", "Give the seats' words the whole screen, or take it back"),
    _hidden("u", "feed", "Messages", "Switch between the seats' messages and their panes alone"),
    Binding("down", "scroll_feed(1)", show=False),
    Binding("up", "scroll_feed(-1)", show=False),
    _hidden("slash", "search", "Search", "Search all justifications"),
    _hidden("a", "analyse", "Analysis", "Show the measures so far and each seat's rule"),
    _hidden("s", "summary", "Summary", "Say in plain words what has happened"),
    _hidden("h", "share", "Share", "Save this run as one HTML file that replays it in a browser"),
    _hidden("plus,equals_sign", "pace(1)", "Faster", "Play instant seats and replays faster"),
    _hidden("minus", "pace(-1)", "Slower", "Play them slower"),
    _hidden("l", "toggle_chart('log')", "Log scale", "Switch between linear and log scale"),
    _hidden("o", "toggle_chart('rational')", "Overlay", "Overlay a rational bubble"),
    _hidden("r", "remedies", "Retry", "After a stop: retry, or change the model or budget"),
    _shown(
        "escape", "back", "Back", "Leave the rewind or the full screen, and then this run, saved"
    ),
    _hidden("m", "leave", "Markets", "Leave this run saved, and choose another market"),
]


def can_play_on(playback: Playback) -> bool:
    """Return whether the user can run, pause and step this playback.

    A study's run is controlled by the study. A finished replay can be played again, and a
    finished live run cannot.
    """
    if isinstance(playback, StudyRunPlayback):
        return False
    return not (isinstance(playback, Player) and playback.done)


def can_send_news(playback: Playback) -> bool:
    return isinstance(playback, Player) and not playback.done


def is_advancing(playback: Playback) -> bool:
    """Return whether periods are being played without the user asking for each."""
    return playback.running and not playback.done and playback.error is None


def has_shown_a_bubble(playback: Playback, cursor: int | None) -> bool:
    """Return whether the periods that the user has reached hold a bubble to find a cure for."""
    if not has_cures(playback.state.settings):
        return False
    last_period_reached = max(playback.cleared, cursor or 0)
    # Outside data may have prices and no seats, and then there is no seat to replace.
    return bool(playback.state.seats and bubbles_of(playback.state, last_period_reached))


def has_chart_option(playback: Playback, option: object) -> bool:
    """Return whether a field of `ChartOptions` applies to this run."""
    state = playback.state
    if option == "rational":
        return state.fundamental_known and state.settings.base_economy.is_papers_kind
    if option == "parent_in_front":
        return state.header.parent is not None
    return True
