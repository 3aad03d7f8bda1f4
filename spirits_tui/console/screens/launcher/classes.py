"""The launcher's list for hosting a class: line-ups for a new one, and past ones to carry on.

It loads the web server, so the launcher imports it only when the list is opened.
"""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

from backends.home import runs_dir
from market.classroom.journal import Joined, Opened, latest_budget, read_journal
from market.data.class_files import JOURNAL
from market.errors import InputError
from market.settings.plan import load_plan
from market.text import counted
from spirits_tui.console.host import Host
from spirits_tui.console.screens.host.opening import carry_on, host_line_up
from spirits_tui.console.screens.launcher.item import (
    READY_NOW,
    Item,
    Sections,
    papers_runs_status,
    text_preview,
)
from spirits_tui.runtime.readiness import Readiness

MAX_PAST_CLASSES = 8
AMONG_STAND_INS = "4xhuman,2xstandin:qwen3-14b"
HOW_TO_CHANGE = "You can change the seats in the next step. Or press h on any market in the lists."


def class_sections(app: Host) -> Sections:
    alone = "The experiment as it was made: six people in each group, who see only the prices."
    among_rules = "Four people in each group, and two rules that follow the trend."
    return {
        "a new class": [
            _line_up_item(app, "People alone", "6xhuman", alone),
            _line_up_item(app, "People among rules", "4xhuman,2xrule:trend", among_rules),
            _stand_ins_item(app),
        ],
        "carry on, or debrief again": _past_class_items(app),
    }


def _line_up_item(app: Host, title: str, seats: str, about: str) -> Item:
    preview = text_preview(title, f"{about}\n\n{HOW_TO_CHANGE}")
    return Item(title, READY_NOW, preview, partial(host_line_up, app, seats))


def _stand_ins_item(app: Host) -> Item:
    async def start() -> None:
        from spirits_tui.console.screens.library.papers_runs import fetch_if_agreed

        if await fetch_if_agreed(app):
            # This fits the stand-in, which the form would otherwise do while the screen froze.
            await asyncio.to_thread(load_plan, None, {"seats": AMONG_STAND_INS})
            await host_line_up(app, AMONG_STAND_INS)

    title = "People among stand-ins"
    about = (
        "Four people in each group, and two stand-ins, which forecast as Qwen3-14B did in the "
        f"paper's runs, at once and at no cost.\n\n{HOW_TO_CHANGE}"
    )
    return Item(title, papers_runs_status(), text_preview(title, about), start)


def _past_class_items(app: Host) -> list[Item]:
    """Return the newest classes among the user's runs that anybody joined."""
    items: list[Item] = []
    for path in sorted(runs_dir().glob(f"class-*/{JOURNAL}"), reverse=True):
        with suppress(InputError):  # a damaged journal must not keep the list from opening
            entries, _ = read_journal(path)
            people = {entry.person for entry in entries if isinstance(entry, Joined)}
            if people and isinstance(entries[0], Opened):
                budget = latest_budget(entries)
                items.append(_past_class_item(app, path.parent, entries[0], len(people), budget))
        if len(items) == MAX_PAST_CLASSES:
            break
    return items


def _past_class_item(
    app: Host, folder: Path, header: Opened, people: int, budget: float | None
) -> Item:
    title = f"{header.created.astimezone():%d %b %Y, %H:%M:%S}"
    settings = header.settings
    about = f"{settings.lineup}, for {counted(settings.periods, 'period')}.\n\nIt is in {folder}"
    status = Readiness(True, f"{people} joined")
    start = partial(carry_on, app, folder, header, budget)
    return Item(title, status, text_preview(title, about), start)
