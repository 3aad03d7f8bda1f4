"""Who has joined a class, and which seat each of them holds."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from market.classroom.history import History
from market.classroom.journal import Freed, Joined
from market.classroom.refusals import Refusal
from market.text import composed, one_line

MAX_NAME_LENGTH = 40
_OUTSIDE_ID = re.compile(r"[\w.@+-]{1,100}", re.ASCII)
# Unicode counts the Hangul fillers and the empty Braille cell as letters or symbols.
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"


@dataclass(eq=False)
class Participant:
    number: int
    name: str
    outside_id: str | None
    joined_at: datetime
    group: int
    seat: int
    history: History
    """It is up to date only after `Group.history_of`."""
    is_removed: bool = False
    earlier_seat: "Participant | None" = None
    """The same person, if they lost another seat before they took this one."""
    has_later_seat: bool = False
    """Whether this is the `earlier_seat` of another."""

    def goes_by(self, name: str, outside_id: str | None) -> bool:
        """Return whether they have this outside id, or in a class without ids this name."""
        if outside_id:
            return self.outside_id == outside_id
        return _name_key(self.name) == _name_key(name)


class Roster:
    """The people of a class, as its journal's entries add up."""

    def __init__(self) -> None:
        self.people: list[Participant] = []
        self._by_token: dict[str, Participant] = {}
        self._latest_by_seat: dict[tuple[int, int], Participant] = {}
        self._beginnings: set[tuple[int, int, int]] = set()
        """The group, seat and first period of everyone who joined."""

    def apply(self, entry: Joined | Freed) -> None:
        if isinstance(entry, Freed):
            self.people[entry.person - 1].is_removed = True
        elif entry.person <= len(self.people):
            self._readmit(self.people[entry.person - 1], entry.token_sha256)
        else:
            self._admit(entry)

    def with_token(self, token: str) -> Participant | None:
        return self._by_token.get(token_hash(token))

    def holder(self, group: int, seat: int) -> Participant | None:
        """Return the person who holds a seat now."""
        person = self._latest_by_seat.get((group, seat))
        return person if person and not person.is_removed else None

    def is_taken_over(self, group: int, seat: int, period: int) -> bool:
        """Return whether this is the first period of someone who took the seat in mid-run."""
        return period > 1 and (group, seat, period) in self._beginnings

    def returning(self, name: str, outside_id: str | None) -> Participant | None:
        """Return the person whom this is, if their seat was freed and nobody has taken it since.

        Raises `Refusal` if someone who holds a seat has this outside id, or without ids this name.
        """
        returning = None
        for person in self._latest_by_seat.values():
            is_same = person.goes_by(name, outside_id)
            if is_same and person.is_removed:
                returning = person
            elif is_same and outside_id:
                raise Refusal(
                    "outside-id-taken",
                    "This link has taken a seat already. Carry on in the browser that you "
                    "joined with, or ask the host to free your seat.",
                )
            elif is_same:
                raise Refusal(
                    "name-taken",
                    "Someone has that name already. Add an initial. If it is you, carry on in the "
                    "browser that you joined with, or ask the host to free your seat.",
                )
        return returning

    def _admit(self, entry: Joined) -> None:
        person = Participant(
            entry.person,
            entry.name,
            entry.outside_id,
            entry.at,
            entry.group,
            entry.seat,
            History(entry.first_period, entry.earlier_attempts),
        )
        for earlier in self.people:
            if earlier.is_removed and earlier.goes_by(entry.name, entry.outside_id):
                person.earlier_seat = earlier
        if person.earlier_seat:
            person.earlier_seat.has_later_seat = True
        predecessor = self._latest_by_seat.get((entry.group, entry.seat))
        if predecessor:
            predecessor.history.last_period = entry.first_period - 1
        self.people.append(person)
        self._beginnings.add((entry.group, entry.seat, entry.first_period))
        self._by_token[entry.token_sha256] = person
        self._latest_by_seat[entry.group, entry.seat] = person

    def _readmit(self, person: Participant, new_token_hash: str) -> None:
        # The host may have freed the seat because someone else had the old token.
        self._by_token = {key: who for key, who in self._by_token.items() if who is not person}
        self._by_token[new_token_hash] = person
        person.is_removed = False


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def tidy_name(written: str) -> str:
    """Return a name as one line of plain text, or raise `Refusal`."""
    name = composed(one_line(written))
    is_visible = any(unicodedata.category(character)[0] in "LNPS" for character in _name_key(name))
    if not is_visible or len(name) > MAX_NAME_LENGTH:
        raise Refusal("bad-name", f"Type a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def tidy_outside_id(written: str | None, parameter: str) -> str:
    """Return the outside id from a person's link, or raise `Refusal`."""
    outside_id = (written or "").strip()
    if not _OUTSIDE_ID.fullmatch(outside_id):
        raise Refusal(
            "outside-id-needed",
            f"Your link has no valid {parameter}. Open the link that you were sent, as it is.",
        )
    return outside_id


@lru_cache(maxsize=4096)
def _name_key(name: str) -> str:
    """Return a name without its case and its invisible characters, to compare it with others."""
    drawn = [
        character
        for character in name
        if unicodedata.category(character) != "Cf" and character not in _BLANK_LETTERS
    ]
    return unicodedata.normalize("NFKC", "".join(drawn)).casefold().strip()
