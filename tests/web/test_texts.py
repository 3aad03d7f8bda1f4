"""The pages and texts.toml agree: every key that is used exists, and every text is used."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import spirits_tui.web
from market.classroom import refusals, views

WEB = Path(spirits_tui.web.__file__).parent
TEXTS = tomllib.loads((WEB / "texts.toml").read_text(encoding="utf-8"))
PAGES = [WEB / "static" / name for name in ("index.html", "projector.html", "host.html")]
SCRIPTS = [
    script
    for folder in ("common", "participant", "projector", "host")
    for script in (WEB / "static" / folder).glob("*.js")
]
RULE_KINDS = ("trend-follower", "contrarian", "fundamentalist", "adaptive", "naive", "mixed")

# The scripts put these keys together, as in text(`phase-${view.phase}`).
ENDINGS_BY_PREFIX = {
    "refusal": get_args(refusals.Code),
    "kind": get_args(views.SeatKind),
    "phase": get_args(views.Phase),
    "stage": views.STAGES,
    "status": get_args(views.GroupView.model_fields["status"].annotation),
    "rule": RULE_KINDS,
    "habit": RULE_KINDS,
    "number": ("missing", "unreadable", "negative", "too-long"),
    "side": ("buy", "sell"),
    "limit": ("buy", "sell"),
    "order": ("buy", "sell"),
    "fate": ("buy", "sell"),
    "slide": ("prices", "seats", "leaderboard", "comparison"),
}


def keys_in_use():
    keys = set()
    for page in PAGES:
        keys.update(re.findall(r'data-(?:text|label)="([^"]+)"', page.read_text()))
    for script in SCRIPTS:
        source = script.read_text()
        keys.update(re.findall(r'\btext\(\s*"([^"]+)"', source))
        for prefix in re.findall(r"\btext\(`([a-z]+)-\$", source):
            keys.update(f"{prefix}-{ending}" for ending in ENDINGS_BY_PREFIX[prefix])
    return keys


def test_every_key_that_a_page_uses_has_a_text():
    assert keys_in_use() - TEXTS.keys() == set()


def test_every_text_is_used():
    # The server puts a game's own version of a text in that text's place.
    assert {key.removeprefix("trading-") for key in TEXTS} - keys_in_use() == set()


def test_the_pages_have_no_words_of_their_own():
    for page in PAGES:
        # These two show before any text can have been fetched.
        markup = re.sub(r"<(title|noscript)>.*?</\1>", "", page.read_text())
        assert re.findall(r"[A-Za-z]+", re.sub(r"<[^>]*>", "", markup)) == [], page.name


def test_no_script_turns_text_into_markup():
    for script in SCRIPTS:
        assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|\beval\b", script.read_text())


def test_no_script_needs_https():
    """A class is served over plain HTTP. Only on loopback, as in these tests, would these work."""
    secure_only = r"crypto\.subtle|randomUUID|navigator\.(clipboard|wakeLock|locks|serviceWorker)"
    for script in SCRIPTS:
        assert not re.search(secure_only, script.read_text())
