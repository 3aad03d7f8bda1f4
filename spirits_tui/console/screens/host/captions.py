"""The short texts of the host's screen: its status line, and the hint of what to do next."""

from rich.text import Text

from market.classroom.views import ClassView, Stage
from market.text import counted, one_line, some_of
from spirits_tui.console.screens.host.games import LOOKS
from spirits_tui.console.screens.host.rows import shown_period
from widgets.colours import Colours
from widgets.join_code import short_address
from widgets.status import Part, Status

TITLE = "Class"
MAX_GROUPS_LISTED = 5
NEXT_IN_DEBRIEF: dict[Stage, str] = {
    "prices": "The game is over. d reveals the fundamental, on the projector and the phones too.",
    "fundamental": "d reveals who held the other seats, and what they wrote.",
    "seats": "d reveals {last_reveal}.",
    "results": "All is revealed. d shows the results again, and Enter opens a group.",
}


def status_of(view: ClassView, colours: Colours) -> Status:
    assert view.host
    parts: list[Part] = [_mode(view, colours)]
    periods = [shown_period(group) for group in view.groups if group.status != "filling"]
    if periods:
        first, last = min(periods), max(periods)
        extent = str(first) if first == last else f"{first}-{last}"
        parts.append((f"period {extent}/{view.periods}", ""))
    parts.append((f"{view.joined} of {view.places} joined", ""))
    if view.phase == "playing":
        parts.append((f"join at {short_address(view.join_url)}", ""))
    if view.host.cost:
        parts.append((view.host.cost, ""))
    groups = counted(len(view.groups), "group")
    parts.append((f"{groups} in step" if view.in_step else groups, colours.muted))
    return Status(TITLE, tuple(parts))


def _mode(view: ClassView, colours: Colours) -> Part:
    if view.phase == "finished":
        return "finished", f"bold {colours.good}"
    if view.paused:
        return "paused", f"bold {colours.warning}"
    if view.phase == "lobby":
        return "open to join", f"bold {colours.warning}"
    return "playing", f"bold {colours.good}"


def hint(view: ClassView, warnings: list[str], is_local: bool, colours: Colours) -> Text:
    """Return what is wrong, or else what the host can do next. It may be empty.

    `is_local` says that only this computer can join.
    """
    stopped = sum(group.status == "stopped" for group in view.groups)
    if stopped:
        return Text(
            f"{counted(stopped, 'group')} stopped. r says why, and tries again.", colours.bad
        )
    if warnings:
        return Text(one_line(" ".join(warnings)), colours.warning)
    if view.phase == "finished":
        return Text(NEXT_IN_DEBRIEF[view.stage].format(last_reveal=LOOKS[view.game].last_reveal))
    if view.phase == "playing":
        if view.paused:
            return Text("The clocks have stopped. Space runs on, and n plays one period.")
        return Text(_who_is_behind(view), colours.muted)
    if is_local and not view.joined:
        advice = "Only this computer can join. For phones, host with --lan, or tick its box."
        return Text(advice, colours.warning)
    if not view.joined:
        return Text("People scan the code, or type the address. l has the projector's link.")
    if view.joined < view.places:
        return Text("s starts the groups that have someone. Latecomers can take the free seats.")
    return Text("Every seat is taken. s starts the class.")


def _who_is_behind(view: ClassView) -> str:
    """Name the slowest groups, which in a large class may be out of sight in the table."""
    playing = [group for group in view.groups if group.status in ("playing", "held")]
    earliest = min((group.period for group in playing), default=0)
    slowest = [str(group.number) for group in playing if group.period == earliest]
    if len(slowest) == len(playing):
        return ""
    noun = "group" if len(slowest) == 1 else "groups"
    return f"Furthest behind, in period {earliest}: {noun} {some_of(slowest, MAX_GROUPS_LISTED)}."
