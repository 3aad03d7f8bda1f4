"""The entries of the launcher's lists."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rich.text import Text

from market.settings.plan import Plan
from spirits_tui.runtime import datasets
from spirits_tui.runtime.readiness import Readiness
from widgets.colours import Colours
from widgets.preview import PreviewContent

PreviewMaker = Callable[[Colours], PreviewContent]

READY_NOW = Readiness(True, "now")
NEEDS_PAPERS_RUNS = Readiness(False, "0.7 MB")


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
    introduction: str = ""
    """Two lines on the experiment in its `submenu`, if that is not the usual one."""


Sections = dict[str, list[Item]]
"""The items of one list, under their headings."""


def text_preview(title: str, text: str) -> PreviewMaker:
    """Return a preview that has a text and no chart."""
    return lambda colours: PreviewContent(title, Text(text))


def papers_runs_status() -> Readiness:
    return READY_NOW if datasets.is_fetched() else NEEDS_PAPERS_RUNS
