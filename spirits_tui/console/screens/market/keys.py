"""The market screen's keys. Those that are shown fit the footer at 80 columns."""

from textual.binding import Binding, BindingType


def _key(keys: str, action: str, name: str, tooltip: str, display: str | None = None) -> Binding:
    return Binding(keys, action, name, key_display=display, tooltip=tooltip)


def _hidden(keys: str, action: str, name: str, tooltip: str) -> Binding:
    return Binding(keys, action, name, show=False, tooltip=tooltip)


KEYS: list[BindingType] = [
    _key("space", "play", "Run", "Run the market"),
    _key("space", "pause", "Pause", "Pause once the period in hand is finished"),
    _key("n", "step", "Step", "Play exactly one period"),
    _hidden("e", "next_event", "Run to an event", "Run until a bubble, a peak, a crash or the cap"),
    _key("left", "move(-1)", "Rewind", "Look at the period before. The market runs on"),
    _hidden("right", "move(1)", "Forward", "Look at the period after"),
    _hidden("left_square_bracket", "jump(-1)", "Last mark", "Go to the chart's mark before"),
    _hidden("right_square_bracket", "jump(1)", "Next mark", "Go to the chart's next mark"),
    _hidden("home", "go_to(1)", "First period", "Look at period 1"),
    _hidden(
        "end", "end", "Last period", "Return to the period in hand, or look at a replay's last"
    ),
    _key("1", "inspect(1)", "Seat", "Open a seat: its whole reply, prompts and rule", "1-9"),
    *(Binding(str(seat), f"inspect({seat})", show=False) for seat in range(2, 10)),
    _key("b", "twin", "Twin", "Watch this recording's twin, which differs in one treatment"),
    _key("g", "go_live", "Go live", "Play this recording's market with the models themselves"),
    _key("w,c", "what_if", "What if", "Find what would have stopped the bubble, and try it"),
    _key("f", "fork", "Fork", "Branch here with another seed, seat, instruction or event"),
    _hidden("i", "news", "News", "Send news or a shock to the paused market"),
    _hidden("p", "panes", "Panes", "Choose which seats have panes"),
    _hidden(
        "v", "toggle_chart('parent_in_front')", "Parent", "Switch between a fork and its parent"
    ),
    _hidden("z", "zoom", "Full screen", "Give the chart the whole screen, or take it back"),
    _hidden("y", "words", "Words", "Give the seats' words the whole screen, or take it back"),
    _hidden("slash", "search", "Search", "Search all justifications"),
    _hidden("a", "analyse", "Analysis", "Show the measures so far and each seat's rule"),
    _hidden("s", "summary", "Summary", "Say in plain words what has happened"),
    _hidden("plus,equals_sign", "pace(1)", "Faster", "Play instant seats and replays faster"),
    _hidden("minus", "pace(-1)", "Slower", "Play them slower"),
    _hidden("l", "toggle_chart('log')", "Log scale", "Switch between linear and log scale"),
    _hidden("o", "toggle_chart('rational')", "Overlay", "Overlay a rational bubble"),
    _hidden("r", "remedies", "Retry", "After a stop: retry, or change the model or budget"),
    _key("escape", "back", "Back", "Leave the rewind or the full screen, and then this run, saved"),
    _hidden("m", "leave", "Markets", "Leave this run saved, and choose another market"),
]
