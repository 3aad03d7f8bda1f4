"""Writes a package's README and its GUIDE-LLM checklist, from what the record shows."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from jinja2 import Environment as Jinja
from jinja2 import FileSystemLoader, StrictUndefined

from market.analysis.formats.writers import escape_markdown
from market.analysis.groups.group import Group
from market.package.declarations import command_for
from market.package.design import Design
from market.package.facts import (
    MARKS,
    RECORD_FOLDER,
    REJECTIONS,
    Facts,
    ModelUse,
    date_range,
    listed,
)
from market.package.games import GAMES_IN_PACKAGES, GameInPackage, experiments_in_words
from market.package.manifest import EDITABLE, REMOVALS, RUNS_FOLDER, Manifest, PackedExhibit
from market.package.software import WHEEL
from market.play.cost import describe_bill
from market.report.methods import general_paragraphs, group_paragraph
from market.study.environment import this_environment
from market.study.journal import Sitting
from market.text import counted, duration, one_line

TEMPLATES = Path(__file__).with_name("templates")
LABELS_FILE = "data/labels.csv"
FOR_THE_AUTHOR = "TO BE COMPLETED BY THE AUTHOR"
MAX_ROWS_SHOWN = 30
"""The README shows so many rows of a table, and points to its CSV file for the rest."""


class Markdown(str):
    """Text that is markup already. Everything else that a template prints is escaped."""


@dataclass(frozen=True)
class Account:
    """All that the documents are made from. It holds nothing private, except in `sittings`."""

    manifest: Manifest
    facts: Facts
    design: Design
    sittings: Sequence[Sitting]
    """Only their times and environments may be used."""
    about: str
    groups: Sequence[Group]
    has_declared_exhibits: bool
    rebuild_seconds: float
    unrecorded_runs: int
    """How many runs were begun on a machine that no journal describes."""

    @property
    def dates(self) -> str:
        return date_range(min(self.facts.starts), max(self.facts.starts))

    @property
    def games(self) -> dict[str, GameInPackage]:
        return {name: GAMES_IN_PACKAGES[name] for name in self.facts.games}

    def in_all_games(self, field: str, conjunction: str = "and") -> str:
        """List the nouns that any of the games has in a field, as in `price and payoff`."""
        nouns = [noun for game in self.games.values() for noun in getattr(game, field)]
        *others, last = dict.fromkeys(nouns)
        return f"{', '.join(others)} {conjunction} {last}"

    @property
    def references(self) -> list[Markdown]:
        return [Markdown(text) for game in self.games.values() for text in game.references]

    @property
    def playing_sittings(self) -> list[Sitting]:
        return [sitting for sitting in self.sittings if sitting.runs_to_play]

    @property
    def machines(self) -> list[str]:
        """Each machine that a study's journal shows to have played, with the dates."""
        times: dict[str, list[datetime]] = {}
        for sitting in self.playing_sittings:
            times.setdefault(sitting.environment.in_words, []).append(sitting.at)
        return [f"{words} ({date_range(min(at), max(at))})" for words, at in times.items()]

    @property
    def seeds(self) -> str:
        seeds = sorted(self.facts.seeds)
        if len(seeds) == 1:
            return f"The seed is {seeds[0]}"
        if seeds[-1] - seeds[0] + 1 == len(seeds):
            return f"The seeds are {seeds[0]} to {seeds[-1]}"
        return f"There are {len(seeds):,} seeds, between {seeds[0]} and {seeds[-1]}"

    @property
    def cost(self) -> str:
        return describe_bill(self.facts.bill)

    @property
    def removals(self) -> list[tuple[str, int]]:
        """Each kind of thing that was removed, with the number of run files that had it."""
        counts = Counter(removal for run in self.manifest.runs for removal in run.removed)
        return [(words, counts[removal]) for removal, words in REMOVALS.items() if counts[removal]]

    @property
    def edited_prompts(self) -> int:
        return sum(run.prompts_edited for run in self.manifest.runs)

    @property
    def model_totals(self) -> list[ModelUse]:
        return list(self.facts.model_totals.values())

    def count_of(self, role: str) -> int:
        return sum(run.role == role for run in self.manifest.runs)

    def counts_in_words(self, columns: Sequence[str]) -> str:
        """Return the totals that are not zero, as in `3 unreadable, 1 over-cap`."""
        totals = {column: self.facts.total(column) for column in columns}
        return ", ".join(f"{count:,} {column}" for column, count in totals.items() if count)

    def model_settings(self, key: str) -> list[str]:
        """Return the values that a setting has among the language models."""
        values = [dict(occupant.settings).get(key, "") for occupant in self.facts.models]
        return [
            value for value in dict.fromkeys(values) if value not in ("", "none", "off", "False")
        ]

    def command(self, exhibit: PackedExhibit) -> str:
        inputs = [RUNS_FOLDER]
        if any(run.labels for run in self.manifest.runs):
            inputs += ["--labels", LABELS_FILE]
        return command_for(exhibit.declaration, exhibit.name, inputs)


def write_documents(package: Path, account: Account) -> None:
    _write_environments(package, account)
    write_methods(package, account.groups)
    jinja = Jinja(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_as_markdown,
    )
    jinja.filters |= {"code": _code, "counted": counted, "duration": duration, "listed": listed}
    jinja.filters["suffix"] = lambda name: Path(name).suffix
    size = sum(file.stat().st_size for file in package.rglob("*") if file.is_file())
    values = {
        "account": account,
        "manifest": account.manifest,
        "facts": account.facts,
        "design": account.design,
        "experiments": experiments_in_words(account.facts.games),
        "here": this_environment(),
        "wheel": WHEEL,
        "megabytes": max(round(size / 1e6), 1),
        "has": lambda name: (package / name).exists(),
        "todo": Markdown(f"**{FOR_THE_AUTHOR}:**"),
        "max_rows": MAX_ROWS_SHOWN,
        "rejections": account.counts_in_words(REJECTIONS),
        "substitutions": account.counts_in_words(MARKS),
    }
    for name in EDITABLE:
        text = jinja.get_template(f"{name}.jinja").render(values)
        (package / name).write_text(re.sub(r"\n{3,}", "\n\n", text), "utf-8")


def _write_environments(package: Path, account: Account) -> None:
    played = []
    for sitting in account.playing_sittings:
        when = f"{sitting.at:%Y-%m-%dT%H:%M:%SZ}"
        details = sitting.environment.model_dump()
        played.append({"at": when, "runs_to_play": sitting.runs_to_play} | details)
    environments = {"played": played, "packed": this_environment().model_dump()}
    text = json.dumps(environments, indent=1)
    (package / RECORD_FOLDER / "environments.json").write_text(f"{text}\n", "utf-8")


def write_methods(package: Path, groups: Sequence[Group]) -> None:
    paragraphs = ["# Methods", *map(escape_markdown, general_paragraphs(groups))]
    for group in groups:
        paragraphs.append(f"## {escape_markdown(group.name)}")
        paragraphs += map(escape_markdown, [group_paragraph(group), *group.warnings()])
    (package / RECORD_FOLDER / "methods.md").write_text("\n\n".join(paragraphs) + "\n", "utf-8")


def _as_markdown(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, Markdown):
        return value
    return escape_markdown(str(value))


def _code(text: str) -> Markdown:
    """Return the text as a code span, whatever backticks it has. It is not for a table's cell."""
    line = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if "`" in line else ""
    return Markdown(f"{fence}{padding}{line}{padding}{fence}")
