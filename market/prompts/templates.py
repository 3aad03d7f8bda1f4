"""The prompt templates: the shipped ones, the user's replacements, and their safe rendering."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from backends.protocol import Record
from market.economy import Economy
from market.errors import InputError, suggest
from market.files import read_text
from market.prompts import jinja_renderer, sandbox

Layout = Literal["paper", "compact", "brief"]

SHIPPED = Path(__file__).with_name("templates")
SUFFIX = ".jinja"
PROBES = "probes"
KINDS = ("", PROBES)
NEVER_EMPTY = ("opening", "question", "news")
_SPACE_AFTER_A_TAG = re.compile(r"^([ \t]*\{%.*%\}|.*#\})[ \t]+$", re.M)
"""Unseen in an editor, it would keep Jinja from removing the tag's line."""
_JINJA_MARK = re.compile(r"\{\{|\{%|\{#\s")
_ONE_PAIR_OF_BRACES = re.compile(r"(?<![{\\\w])\{ ?(dividend|interest|periods|horizon) ?\}")
_FORMAT_1 = (
    "cap",
    "correction",
    "format",
    "instructions-compact",
    "instructions-paper",
    "opening",
    "question",
)
LAYOUT_TEMPLATES = {
    "paper": _FORMAT_1,
    "compact": _FORMAT_1,
    "brief": (
        "cap",
        "correction",
        "format-brief",
        "instructions-brief",
        "opening-brief",
        "question-brief",
    ),
}
"""The templates that make up each layout's wording.

Stored runs are compared by them, so a released set is fixed.
"""
OF_THE_ECONOMY = ("instructions", "opening", "question")
"""In any but the paper's kind of market, these roles go to the templates that end in `-other`."""


def in_economy(name: str, economy: Economy) -> str:
    is_own = name.startswith(OF_THE_ECONOMY) and not economy.is_papers_kind
    return f"{name}-other" if is_own else name


def wording(layout: str, economy: Economy, *, news: bool = False) -> list[str]:
    """The names of the templates that such a market uses."""
    names = [in_economy(name, economy) for name in LAYOUT_TEMPLATES[layout]]
    return [*names, "news"] if news else names


class Templates(Record):
    """Template texts by name.

    A run file keeps them, so a resumed run uses the words it began with.
    """

    texts: dict[str, str]
    instructions: str | None = None
    """The user's own instructions."""
    fills_instructions: bool = Field(default=False, exclude_if=lambda fills: not fills)
    """Whether they are a template. If not, they are sent as they stand."""

    @property
    def are_shipped(self) -> bool:
        return not self.instructions and self.texts.items() <= shipped_texts().items()

    def only(self, used: Collection[str]) -> "Templates":
        """So that a template which a market does not use changes no treatment."""
        texts = {name: text for name, text in self.texts.items() if name in used}
        texts |= {name: shipped_texts()[name] for name in used if name not in texts}
        return self.model_copy(update={"texts": texts})

    def check_edits_are_used(self, layout: str, economy: Economy) -> None:
        """Refuse an edit to a template that this layout or economy would pass over."""
        own = wording(layout, economy)
        edited = {name for name, text in self.texts.items() if text != shipped_texts().get(name)}
        for name in sorted(edited - set(own)):
            role = name.partition("-")[0]
            used = [each for each in own if each.partition("-")[0] == role]
            if used and edited.isdisjoint(used):
                raise InputError(
                    f"The {layout} layout does not use your {name}{SUFFIX} in this economy. "
                    f"Choose its layout with --layout, or edit {used[-1]}{SUFFIX} instead."
                )

    def render(self, name: str, **values: Any) -> str:
        """A run that is older than a template gets the shipped one."""
        source = self.texts[name] if name in self.texts else shipped_texts()[name]
        text = _rendered(source, values, f"The template {name}{SUFFIX}")
        if not text and name.startswith(NEVER_EMPTY):
            raise InputError(
                f"The template {name}{SUFFIX} gives no text, so it asks nothing. Fill it in."
            )
        return text

    def own_instructions(self, **values: Any) -> str:
        """The user's own instructions, filled in with the market's terms."""
        assert self.instructions
        if not self.fills_instructions:
            return self.instructions
        text = _rendered(self.instructions, values, "Your instructions", are_instructions=True)
        if not text:
            raise InputError("Your instructions give no text in this market. Fill them in.")
        return text


def _rendered(
    source: str, values: dict[str, Any], title: str, *, are_instructions: bool = False
) -> str:
    try:
        if source in _our_sources():
            return jinja_renderer.compiled(source).render(values).strip()
        return sandbox.render(source, values, rounds_numbers=are_instructions).strip()
    except sandbox.LimitExceeded as error:
        raise InputError(f"{title} cannot be used: {error}.") from error
    # Even one of ours can fail, if a run file has it under another's name.
    except Exception as error:
        advice = f"The variables are {', '.join(sorted(values))}."
        if are_instructions:
            advice += " Braces that are only text go between {% raw %} and {% endraw %}."
        raise InputError(f"{title} cannot be used: {str(error).rstrip('.')}. {advice}") from error


@cache
def _our_sources() -> frozenset[str]:
    return frozenset(source for kind in KINDS for source in shipped_texts(kind).values())


@cache
def shipped_texts(kind: str = "") -> dict[str, str]:
    return {
        path.stem: path.read_text("utf-8") for path in sorted((SHIPPED / kind).glob(f"*{SUFFIX}"))
    }


def load_templates(
    folder: Path | None = None, instructions: Path | None = None, kind: str = ""
) -> Templates:
    """The shipped templates of a `kind`, each replaced by its namesake in `folder`."""
    texts = dict(shipped_texts(kind))
    if folder:
        files = sorted((folder / kind).glob(f"*{SUFFIX}"))
        if not any(any((folder / each).glob(f"*{SUFFIX}")) for each in KINDS):
            raise InputError(
                f"There are no {SUFFIX} files in {folder}. `spirits templates DIR` writes a set "
                "to edit."
            )
        for path in files:
            if path.stem.lower() not in texts:
                raise InputError(f"{path} replaces no template. {suggest(path.stem, texts)}")
            texts[path.stem.lower()] = tidy(read_text(path))
    if not instructions:
        return Templates(texts=texts)
    own_words = read_text(instructions).strip()
    if not own_words:
        raise InputError(
            f"{instructions} is empty. Put the instructions in it, or leave the option out."
        )
    if slip := _ONE_PAIR_OF_BRACES.search(own_words):
        raise InputError(
            f"{instructions} has {slip[0]}, which would be sent as it stands. To have it filled "
            f"in, write {{{{ {slip[1]} }}}}."
        )
    if _JINJA_MARK.search(own_words):
        return Templates(texts=texts, instructions=tidy(own_words), fills_instructions=True)
    return Templates(texts=texts, instructions=own_words)


def tidy(template: str) -> str:
    return _SPACE_AFTER_A_TAG.sub(r"\1", template)
