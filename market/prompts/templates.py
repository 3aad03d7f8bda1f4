"""Loads and renders the prompt templates: the shipped ones, and a user's replacements for them.

A template's name starts with its role, such as `question`. A suffix picks the variant for a layout
(`question-brief`), and `-other` the variant for any economy but the paper's. A last suffix from
`-w2` to `-w5` picks another wording.
"""

import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from backends.record import Record
from market.errors import InputError, suggest
from market.files import read_text
from market.prompts import jinja_renderer, sandbox
from market.text import fingerprint, one_line

Layout = Literal["paper", "compact", "brief", "full"]

SHIPPED_FOLDER = Path(__file__).with_name("templates")
SUFFIX = ".jinja"
PROBES = "probes"
KINDS = ("", PROBES)
"""The kinds of template, named after their subfolders: those of markets, and those of probes."""

ROLES_THAT_NEED_TEXT = ("opening", "question", "news")
WORDINGS = range(1, 6)

_WORDING_SUFFIX = re.compile(r"-w\d$")
_SPACE_AFTER_A_TAG = re.compile(r"^([ \t]*\{%.*%\}|.*#\})[ \t]+$", re.M)
_JINJA_SYNTAX = re.compile(r"\{\{|\{%|\{#\s")
# A variable written as `{dividend}`, where Jinja needs `{{ dividend }}`.
_VARIABLE_IN_SINGLE_BRACES = re.compile(r"(?<![{\\\w])\{ ?(dividend|interest|periods|horizon) ?\}")


def _role_of(name: str) -> str:
    return name.partition("-")[0]


class SeatInstructions(Record):
    """One seat's own instructions. Its settings hold the text, so the file is needed only once."""

    name: str = Field(max_length=255)
    """The name of the file, without its folder."""
    text: str = Field(min_length=1)
    is_template: bool = False

    @classmethod
    def read(cls, path: Path) -> "SeatInstructions":
        templates = load_templates(instructions=path)
        assert templates.instructions
        return cls(
            name=path.name, text=templates.instructions, is_template=templates.fills_instructions
        )

    def __str__(self) -> str:
        """Name the file for a label, with a hash that tells two versions of it apart."""
        return f"{one_line(self.name)}#{fingerprint(self.text, length=8)}"


class Templates(Record):
    """The texts from which a run's prompts are made.

    The run file stores them, so a resumed run keeps the wording that it began with.
    """

    texts: dict[str, str]
    """Each template's source, by name."""
    instructions: str | None = None
    """The user's own instructions, which replace the instructions template."""
    fills_instructions: bool = Field(default=False, exclude_if=lambda fills: not fills)
    """Whether `instructions` is itself a template. If not, it is sent exactly as written."""

    @property
    def are_shipped(self) -> bool:
        """Whether the wording is exactly as shipped, with nothing of the user's."""
        return not self.instructions and self.texts.items() <= shipped_texts().items()

    def only(self, used: Collection[str]) -> "Templates":
        """Return a copy with just the named templates. Any that is missing is taken as shipped.

        Runs are compared by such copies, so that an edit to an unused template does not count.
        """
        texts = {name: text for name, text in self.texts.items() if name in used}
        for name in used:
            if name not in texts:
                texts[name] = shipped_texts()[name]
        return self.model_copy(update={"texts": texts})

    def with_instructions(self, own: SeatInstructions | None) -> "Templates":
        """Return a copy with a seat's own instructions, if it has any."""
        if own is None:
            return self
        return self.model_copy(
            update={"instructions": own.text, "fills_instructions": own.is_template}
        )

    def check_edits_are_used(self, layout: str, used_names: Sequence[str]) -> None:
        """Raise `InputError` if the user edited a template that this market would ignore.

        An example is an edit to `question` under the `brief` layout. It is allowed if
        `question-brief` was edited too, since one folder may serve several layouts.
        """
        shipped = shipped_texts()
        edited_names = {name for name, text in self.texts.items() if text != shipped.get(name)}
        for ignored in sorted(edited_names - set(used_names)):
            used_instead = [name for name in used_names if _role_of(name) == _role_of(ignored)]
            if used_instead and edited_names.isdisjoint(used_instead):
                if any(_WORDING_SUFFIX.search(name) for name in (ignored, *used_instead)):
                    raise InputError(
                        f"No seat's layout and wording use your {ignored}{SUFFIX}. Choose those "
                        f"that do, or edit {used_instead[-1]}{SUFFIX} instead."
                    )
                raise InputError(
                    f"The {layout} layout does not use your {ignored}{SUFFIX} in this economy. "
                    f"Choose its layout with --layout, or edit {used_instead[-1]}{SUFFIX} instead."
                )

    def render(self, name: str, **values: Any) -> str:
        """Render the template of this name. Raises `InputError` if it cannot be used."""
        # A run file that is older than the template does not have it.
        source = self.texts[name] if name in self.texts else shipped_texts()[name]
        text = _render_source(source, values, f"The template {name}{SUFFIX}")
        if not text and name.startswith(ROLES_THAT_NEED_TEXT):
            raise InputError(
                f"The template {name}{SUFFIX} gives no text, so it asks nothing. Fill it in."
            )
        return text

    def own_instructions(self, **values: Any) -> str:
        """Return the user's own instructions, with the market's values filled in."""
        assert self.instructions
        if not self.fills_instructions:
            return self.instructions
        text = _render_source(self.instructions, values, "Your instructions", are_instructions=True)
        if not text:
            raise InputError("Your instructions give no text in this market. Fill them in.")
        return text


def _render_source(
    source: str, values: dict[str, Any], title: str, *, are_instructions: bool = False
) -> str:
    """Render a template's source. A failure becomes an `InputError` that begins with `title`."""
    try:
        # Shipped templates are trusted, which spares most runs the child process.
        if source in _shipped_sources():
            return jinja_renderer.compile_template(source).render(values).strip()
        return sandbox.render(source, values, rounds_numbers=are_instructions).strip()
    except sandbox.LimitExceeded as error:
        raise InputError(f"{title} cannot be used: {error}.") from error
    # Even a shipped template can fail, if a run file stores it under another template's name.
    except Exception as error:
        advice = f"The variables are {', '.join(sorted(values))}."
        if are_instructions:
            advice += " Braces that are only text go between {% raw %} and {% endraw %}."
        raise InputError(f"{title} cannot be used: {str(error).rstrip('.')}. {advice}") from error


@cache
def _shipped_sources() -> frozenset[str]:
    sources: set[str] = set()
    for kind in KINDS:
        sources.update(shipped_texts(kind).values())
    return frozenset(sources)


@cache
def shipped_texts(kind: str = "") -> dict[str, str]:
    """Return the source of each shipped template of one of `KINDS`, by name."""
    return {path.stem: path.read_text("utf-8") for path in _template_files(SHIPPED_FOLDER / kind)}


def _template_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*{SUFFIX}"))


def load_templates(
    folder: Path | None = None, instructions: Path | None = None, kind: str = ""
) -> Templates:
    """Return the shipped templates of one of `KINDS`, with the user's changes.

    A file in `folder` replaces the template of the same name. `instructions` is a file with the
    user's own instructions.
    """
    texts = dict(shipped_texts(kind))
    if folder:
        # The folder may hold templates of the other kind only, but it must hold some.
        if not any(_template_files(folder / subfolder) for subfolder in KINDS):
            raise InputError(
                f"There are no {SUFFIX} files in {folder}. `spirits templates DIR` writes a set "
                "to edit."
            )
        for path in _template_files(folder / kind):
            name = path.stem.lower()
            if name not in texts:
                raise InputError(f"{path} replaces no template. {suggest(path.stem, texts)}")
            texts[name] = strip_space_after_tags(read_text(path))

    if not instructions:
        return Templates(texts=texts)
    instructions_text = _read_instructions(instructions)
    if _JINJA_SYNTAX.search(instructions_text):
        return Templates(
            texts=texts,
            instructions=strip_space_after_tags(instructions_text),
            fills_instructions=True,
        )
    return Templates(texts=texts, instructions=instructions_text)


def _read_instructions(path: Path) -> str:
    """Read the user's instructions, refusing an empty file and a variable in single braces."""
    text = read_text(path).strip()
    if not text:
        raise InputError(f"{path} is empty. Put the instructions in it, or leave the option out.")
    mistake = _VARIABLE_IN_SINGLE_BRACES.search(text)
    if mistake:
        raise InputError(
            f"{path} has {mistake[0]}, which would be sent as it stands. To have it filled "
            f"in, write {{{{ {mistake[1]} }}}}."
        )
    return text


def strip_space_after_tags(template: str) -> str:
    """Remove the spaces after a comment, or after a tag that has a line to itself.

    They are invisible in an editor, but they would keep Jinja from dropping the tag's line.
    """
    return _SPACE_AFTER_A_TAG.sub(r"\1", template)
