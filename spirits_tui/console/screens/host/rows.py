"""The rows of the host's two tables: of all groups, and of one group's seats.

The room may see this screen. So until the host reveals the seats, only people's are named.
"""

from rich.text import Text

from market.classroom.shown_prices import price_in_words, price_points
from market.classroom.views import STAGES, ClassView, GroupView, HostGroup, HostSeat
from market.text import counted, one_line
from spirits_tui.console.screens.host.games import LOOKS
from widgets.colours import Colours
from widgets.live_table import Rows, Widths
from widgets.sparkline import sparkline

QUOTED_PRICE_WIDTH = 13
PATH_WIDTH = 25
PATHS_FROM_WIDTH = 100
"""A table of groups that is this wide has a column with each group's price path."""
POINTS_FROM_WIDTH = 44
"""A table of seats that is this wide has room for their points while they are played."""


def lobby_rows(groups: list[HostGroup], colours: Colours) -> tuple[Widths, Rows]:
    """Return who has joined each group."""
    rows = {}
    for group in groups:
        names = _names(group.seats)
        places = sum(seat.kind == "person" for seat in group.seats)
        colour = colours.good if len(names) == places else ""
        rows[group.number] = [
            _number(str(group.number)),
            _number(f"{len(names)}/{places}", colour),
            _words(", ".join(names)),
        ]
    return {"group": 5, "joined": 7, "people": None}, rows


def group_rows(view: ClassView, width: int, colours: Colours) -> tuple[Widths, Rows]:
    """Return where each group stands, and whom it is waiting for."""
    assert view.host
    widths: dict[str, int | None] = {"group": 5, "period": 6, "price": 8}
    if any(group.volumes for group in view.groups):
        widths |= {"price": QUOTED_PRICE_WIDTH, "volume": 6}
    if width >= PATHS_FROM_WIDTH:
        widths["path"] = PATH_WIDTH
    widths["missed"] = 6
    widths |= {"state": None} if view.phase == "finished" else {"time": 6, "waiting for": None}

    # All paths share one scale, so that a calm group looks calm beside a bubble.
    top = LOOKS[view.game].least_top_price
    for group in view.groups:
        top = max([top, *_path(group)])
    rows = {}
    for group, details in zip(view.groups, view.host.groups, strict=True):
        colour = colours.seat(group.number)
        fill_ins = sum(seat.fill_ins for seat in details.seats)
        state = _state_of_group(view, group, details, colours)
        cells = {
            "group": _number(str(group.number), f"bold {colour}"),
            "period": _number(str(shown_period(group) or "")),
            "price": _number(price_in_words(group, len(group.prices)) if group.prices else ""),
            "volume": _number(str(group.volumes[-1]) if group.volumes else ""),
            "path": Text(sparkline(_path(group), PATH_WIDTH, top), colour),
            "missed": _number(str(fill_ins or ""), colours.warning),
            "time": _number("" if group.seconds_left is None else f"{group.seconds_left:.0f} s"),
            "waiting for": state,
            "state": state,
        }
        rows[group.number] = [cells[heading] for heading in widths]
    return widths, rows


def _path(group: GroupView) -> list[float]:
    return [price for _, price in price_points(group)]


def shown_period(group: GroupView) -> int:
    """Return the period that a group is in, or the last that it played, or 0 before any."""
    if group.status in ("filling", "finished"):
        return len(group.prices)
    return group.period


def _state_of_group(
    view: ClassView, group: GroupView, details: HostGroup, colours: Colours
) -> Text:
    """Return whom the group is waiting for, or why it is not playing."""
    if group.status == "stopped":
        return _words("stopped: r says why", f"bold {colours.bad}")
    if group.status == "finished":
        has_played_all = len(group.prices) == view.periods
        return _words("finished" if has_played_all else "ended early", colours.good)
    if group.status == "filling" and view.phase == "finished" and not _names(details.seats):
        return _words("nobody joined", colours.muted)
    if group.status == "filling":
        joined = len(_names(details.seats))
        return _words(f"{joined} joined, not started" if joined else "people", colours.muted)
    if group.status == "held":
        return _words("the host" if view.paused else "the other groups", colours.muted)

    awaited = [seat for seat in details.seats if seat.waited_for]
    names = _names(awaited)
    free_seats = sum(seat.kind == "person" and not seat.name for seat in awaited)
    other_seats = sum(seat.kind != "person" for seat in awaited)
    if free_seats:
        names.append(counted(free_seats, "free seat"))
    if other_seats:
        names.append(counted(other_seats, "other seat"))
    return _words(", ".join(names))


def seat_rows(
    view: ClassView, group: HostGroup, width: int, colours: Colours
) -> tuple[Widths, Rows]:
    """Return a row for each of the people's seats, and for the others once they are revealed."""
    is_revealed = STAGES.index(view.stage) >= STAGES.index("seats")
    is_over = view.phase == "finished"
    widths: dict[str, int | None] = {"seat": 4, "name": None}
    if not is_over:
        widths["now"] = 8
    look = LOOKS[view.game]
    has_room_for_points = view.phase == "playing" and width >= POINTS_FROM_WIDTH
    if is_over or (has_room_for_points and look.shows_points_in_play):
        widths[look.points] = look.points_width

    status = view.groups[group.number - 1].status
    rows = {}
    for seat in group.seats:
        if seat.kind != "person" and not is_revealed:
            continue
        if seat.kind != "person":
            name = _words(seat.title, colours.warning)
        else:
            name = _words(seat.name) if seat.name else _words("free", colours.muted)
        cells = {
            "seat": _number(str(seat.seat)),
            "name": name,
            "now": _seat_state(seat, status == "playing", colours),
            look.points: _number(format(seat.points, look.points_format)),
        }
        rows[seat.seat] = [cells[heading] for heading in widths]
    return widths, rows


def _seat_state(seat: HostSeat, is_asked: bool, colours: Colours) -> Text:
    if not seat.name:
        return Text()
    if seat.away:
        return Text("away", colours.bad)
    if not seat.connected:
        return Text("offline", colours.bad)
    if seat.waited_for:
        return Text("thinking", colours.warning)
    return Text("done" if is_asked else "here", colours.good)


def _names(seats: list[HostSeat]) -> list[str]:
    return [seat.name for seat in seats if seat.name]


def _words(text: str, style: str = "") -> Text:
    return Text(one_line(text), style, overflow="ellipsis", no_wrap=True)


def _number(text: str, style: str = "") -> Text:
    return Text(text, style, justify="right")
