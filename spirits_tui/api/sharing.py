"""The API's function that writes a run as a page to send."""

from functools import partial
from pathlib import Path
from typing import Any

from market.data.sources import load_states, pick_run
from market.files import refuse_if_exists, write_new
from spirits_tui.api.loading import Data, as_sources, import_options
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
    states = load_states(
        as_sources([path]), import_options(reading, "share_run"), partial(warn, depth=3)
    )
    state = pick_run(states, run, option="run=")
    write_new(page_path, replay_page(state).encode())
    return page_path
