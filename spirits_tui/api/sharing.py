"""The API's function that writes a run as a page to send."""

from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from market.data.importing.options import ImportOptions
from market.data.sources import load_states, pick_run
from market.errors import InputError, suggest
from market.files import refuse_if_exists, write_new
from spirits_tui.api.arguments import as_strings
from spirits_tui.api.loading import Data, as_sources
from spirits_tui.api.user_warnings import warn
from spirits_tui.web.share.page import replay_page


def share_run(
    path: Data, out: str | Path = "replay.html", *, run: str | None = None, **reading: Any
) -> Path:
    """Write one HTML file that replays a run in any browser, and return its path.

    `path` is anything that `load_runs` reads. If it holds several runs, `run` picks one, as ID or
    GROUP/ID. `reading` takes the keywords of `load_runs` for another experiment's data.
    """
    page_path = Path(out).expanduser()
    refuse_if_exists(page_path)
    states = load_states(as_sources([path]), _import_options(reading), partial(warn, depth=3))
    state = pick_run(states, run, option="run=")
    write_new(page_path, replay_page(state).encode())
    return page_path


def _import_options(reading: dict[str, Any]) -> ImportOptions:
    known_keywords = [field.name for field in fields(ImportOptions)]
    for keyword in reading:
        if keyword not in known_keywords:
            raise InputError(f"share_run has no '{keyword}'. {suggest(keyword, known_keywords)}")
    labels = reading.get("labels")
    converted: dict[str, Any] = {
        "columns": reading.get("columns") or {},
        "missing": as_strings(reading.get("missing", ())),
        "labels": Path(labels).expanduser() if labels else None,
    }
    return ImportOptions(**reading | converted)
