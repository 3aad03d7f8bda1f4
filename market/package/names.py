"""The names and ids of participants, and what a package has in their place.

A class keeps them in its journal and its list of people, which are never packed. But people can
write them into their messages, and outside data often name each seat after its person.
"""

import csv
import io
import json
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from backends.catalogue import entries, schemes
from market.classroom.journal import Joined, read_journal
from market.data.class_files import JOURNAL, PEOPLE_LIST, is_list_of_people
from market.files import read_text
from market.prompts.templates import shipped_texts
from market.record.privacy import MATCHES_NOTHING
from market.seats.registry import KINDS
from market.text import composed, name_key, restore_cell

MAX_LIST_BYTES = 100_000_000
MIN_PART_LENGTH = 3
"""A shorter part of a name, such as an initial, names nobody."""
MIN_ID_DIGITS = 5
"""A shorter number could as well be a forecast."""

_ROLE_WORDS = (
    "subject|seat|player|participant|person|agent|forecast|forecaster|prediction|expectation|"
    "id|name|code|label|in|group|student|pid|subj|pe"
)
# A seat that is only numbered, such as `subject 3` or `forecast_12`.
_NUMBERED_SEAT = re.compile(
    rf"(?!person [0-9])(?:(?:{_ROLE_WORDS})[ _.-]?){{0,5}}[a-z]?[ _.-]?[0-9]{{0,3}}", re.IGNORECASE
)
# The last word of a text that was cut, as it is or stored as JSON.
_CUT_WORD = re.compile(
    rf"(?<![\w\\])(?:[^\W_]|\\u(?!20)[0-9a-f]{{4}}){{{MIN_PART_LENGTH},60}}(?=…|\\u2026)"
)
_MODEL_WITH_VERSION = re.compile(
    r"(?:[\w.-]+/)?(?:gpt|o|claude|gemini|gemma|llama|qwen|mistral|deepseek|olmo|phi|grok|smollm)"
    r"(?:-[a-z]+)*-?[0-9][\w.-]*",
    re.IGNORECASE,
)


class Names:
    """Learns who took part, and then hides them."""

    def __init__(self) -> None:
        self._private: dict[str, str] = {}
        """Each spelling of a name or an id, with the one that it stands for."""
        self._numbers: dict[str, int] = {}
        self._pseudonyms: dict[str, str] = {}

    def add_class(self, folder: Path) -> None:
        """Note everyone who joined the class in `folder`, from its journal and its list."""
        if (folder / JOURNAL).is_file():
            journal, _ = read_journal(folder / JOURNAL)
            for entry in journal:
                if isinstance(entry, Joined):
                    self._add(entry.name, entry.outside_id)
        if is_list_of_people(folder / PEOPLE_LIST):
            text = read_text(folder / PEOPLE_LIST, MAX_LIST_BYTES)
            for row in csv.DictReader(io.StringIO(text)):
                self._add(restore_cell(row["name"] or ""), restore_cell(row["outside_id"] or ""))

    def add_seat(self, name: str) -> None:
        """Note a seat of outside data. It is taken for a person's, unless it plainly is not."""
        if name in self._pseudonyms or _NUMBERED_SEAT.fullmatch(name) or _is_model(name):
            return
        self._pseudonyms[name] = f"person {len(self._pseudonyms) + 1}"
        # In long form, a seat's name is the column's heading and then the person's name or id.
        words = name.split()
        if len(words) > 1 and all(map(_is_role_word, re.split(r"[_.]", words[0]))):
            words = words[1:]
        self._add(" ".join(words), None)

    def pseudonym(self, seat_name: str) -> str:
        """Return what a seat of outside data is called in the package."""
        return self._pseudonyms.get(seat_name, seat_name)

    def hidden_in(self, text: str) -> str:
        """Return the text with each known name or id replaced."""
        if not self._private:
            return text
        if "…" in text or "\\u2026" in text:
            text = _CUT_WORD.sub(self._replace_cut_name, text)
        # Most texts name nobody, and this shows it much faster than a pattern of many names.
        if self._first_words.isdisjoint(_words(text)):
            return text
        return self._pattern.sub(self._replacement, text)

    def _replace_cut_name(self, match: re.Match[str]) -> str:
        """Hide the start of a name, where a long message was cut in the middle of it."""
        start = match[0].lower()
        if start in _words_of_prompts() or start.isdecimal():
            return match[0]
        for spelling, name in self._private.items():
            if " " not in spelling and spelling.lower().startswith(start):
                return self._numbered(name)
        return match[0]

    def _replacement(self, match: re.Match[str]) -> str:
        return self._numbered(self._private.get(match[0], composed(match[0]).lower()))

    def _numbered(self, name: str) -> str:
        """Number the names, so that two groups that are called after people stay apart."""
        return f"[name {self._numbers.setdefault(name, len(self._numbers) + 1)}]"

    def _add(self, name: str, outside_id: str | None) -> None:
        parts = [part for part in re.split(r"[\s_,-]+", name) if len(part) >= MIN_PART_LENGTH]
        for text in (name.strip(), *parts, outside_id or ""):
            if _can_name_someone(text):
                # A person's reply is stored as JSON, in which `Zoë` is `Zo\u00eb`.
                for spelling in (text, composed(text), json.dumps(text)[1:-1]):
                    self._private[spelling] = composed(text).lower()

    @cached_property
    def _first_words(self) -> frozenset[str]:
        return frozenset(_words(text)[0] for text in self._private)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        lower_case_words = {word for word in _words_of_prompts() if word.islower()}
        alternatives = []
        for text in sorted(self._private, key=lambda text: (-len(text), text)):
            # A person called Will is hidden, and the verb is not.
            is_also_a_word = text.lower() in lower_case_words
            alternatives.append(re.escape(text) if is_also_a_word else f"(?i:{re.escape(text)})")
        names = "|".join(alternatives) or MATCHES_NOTHING
        return re.compile(rf"(?:(?<![^\W_])(?<!\d\.)|(?<=\\[nrt]))(?:{names})(?![^\W_]|\.\d)")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).lower())


def _can_name_someone(text: str) -> bool:
    """Return whether hiding this text would hide a person, and not a number or a prompt's word."""
    if not _words(text) or text in _words_of_prompts() or _is_role_word(text):
        return False
    if len(text) == 1:
        return not text.isascii() and text.isalpha()
    if not any(character.isalpha() for character in text):
        return sum(character.isdigit() for character in text) >= MIN_ID_DIGITS
    return True


def _is_role_word(word: str) -> bool:
    return bool(re.fullmatch(_ROLE_WORDS, word, re.IGNORECASE))


@cache
def _words_of_prompts() -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", " ".join(shipped_texts().values())))


def _is_model(name: str) -> bool:
    """Return whether a seat's name is that of a model, a rule or another of our kinds of seat."""
    scheme, colon, _ = name.partition(":")
    if name == "human" or (colon and scheme != "data" and scheme in (*schemes(), *KINDS)):
        return True
    return name_key(name) in _keys_of(entries()) or bool(_MODEL_WITH_VERSION.fullmatch(name))


def _keys_of(names: Iterable[str]) -> set[str]:
    return {name_key(name) for name in names}
