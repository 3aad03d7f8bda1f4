"""Puts a run, the script that replays it and the styles into one HTML file."""

import base64
import gzip
import hashlib
import json
from pathlib import Path

import jinja2

from market import __version__
from market.analysis.story.large_markets import seats_with_panes
from market.record.privacy import Redactor
from market.record.state import RunState
from spirits_tui.web.share.chart_lines import chart_of, moments_by_period
from spirits_tui.web.share.games import shared_game
from spirits_tui.web.share.overview import overview_of
from spirits_tui.web.share.periods import Fields

HERE = Path(__file__).parent
STATIC = HERE.parent / "static"
STYLES = (STATIC / "vendor/uPlot.min.css", STATIC / "theme.css", HERE / "share.css")
CHART_SCRIPTS = ("vendor/uPlot.iife.min.js", "chart-legend.js", "chart-overlays.js", "chart.js")
SCRIPTS = (*(STATIC / name for name in CHART_SCRIPTS), HERE / "elements.js")

MAX_PLAIN_DATA_BYTES = 350_000
"""Larger data are compressed. Smaller ones stay plain JSON, which older browsers can read too."""


def replay_page(state: RunState) -> str:
    """Return the HTML of a page that replays the run, as far as it has been played."""
    redactor = Redactor(state)
    game = shared_game(state)
    style = _joined([*STYLES, *(HERE / name for name in game.styles)])
    script = _joined([*SCRIPTS, *(HERE / name for name in game.scripts), HERE / "share.js"])
    data_type, data = "", ""
    if state.prices:
        data_type, data = _embeddable(redactor.clean(_replay_data(state)))

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    template = environment.from_string((HERE / "page.html.jinja").read_text("utf-8"))
    return template.render(
        **redactor.clean(overview_of(state)),
        data=data,
        data_type=data_type,
        style=style,
        script=script,
        policy=_security_policy(style, script),
        licence=(STATIC / "vendor/uPlot.LICENSE").read_text("utf-8"),
        version=__version__,
    )


def _replay_data(state: RunState) -> Fields:
    """Return all that share.js needs."""
    first_panes = list(state.seats)
    if state.settings.is_large:
        first_panes = seats_with_panes(state)
    return {
        "planned": state.settings.periods,
        "seatCount": len(state.seats),
        "firstPanes": first_panes,
        "chart": chart_of(state),
        "moments": moments_by_period(state),
        "periods": shared_game(state).periods_of(state),
    }


def _embeddable(data: Fields) -> tuple[str, str]:
    """Return a media type, and the data as text that cannot end the element that holds it."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    # Inside a script element, only a `<` can begin anything that is not text.
    text = text.replace("<", "\\u003c")
    content = text.encode()
    if len(content) <= MAX_PLAIN_DATA_BYTES:
        return "application/json", text
    # Without a time in it, the same run always gives the same file.
    return "application/gzip", base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _joined(paths: list[Path]) -> str:
    return "\n".join(path.read_text("utf-8") for path in paths)


def _security_policy(style: str, script: str) -> str:
    """Return a policy that allows exactly this style and this script, and no request at all."""
    return (
        f"default-src 'none'; style-src {_hash_source(style)}; script-src {_hash_source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _hash_source(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
