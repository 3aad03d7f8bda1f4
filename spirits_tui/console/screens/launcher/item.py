"""The entries of the launcher's lists."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from market.settings.plan import Plan
from spirits_tui.runtime.readiness import Readiness
from widgets.colours import Colours
from widgets.preview import PreviewContent

PreviewMaker = Callable[[Colours], PreviewContent]


@dataclass(frozen=True)
class Item:
    """One entry of a list. Enter opens its `submenu` if it has one, and otherwise calls `start`."""

    title: str
    status: Readiness
    """The few words that are shown at the right of the title."""
    make_preview: PreviewMaker
    """It is called in a thread, so it may be slow."""
    start: Callable[[], Awaitable[object] | object] | None = None
    submenu: "Callable[[], Sections] | None" = None
    plan: Plan | None = None
    """The market that the user can edit, or download the models of, from this entry."""


Sections = dict[str, list[Item]]
"""The items of one list, under their headings."""
