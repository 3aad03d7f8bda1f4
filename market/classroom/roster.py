"""Who has joined a class, and which seat each of them holds."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from market.classroom.history import History
from market.classroom.journal import Freed, Joined
from market.classroom.refusals import Refusal
from market.text import composed, one_line

MAX_NAME_LENGTH = 40
_OUTSIDE_ID = re.compile(r"[\w.@+-]{1,100}", re.ASCII)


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


class Roster:
    """The people of a class, as its journal's entries add up."""

    def __init__(self) -> None:
        self.people: list[Participant] = []
        self._by_token: dict[str, Participant] = {}
        self._latest_by_seat: dict[tuple[int, int], Participant] = {}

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

    def returning(self, name: str, outside_id: str | None) -> Participant | None:
        """Return the person whom this is, if their seat was freed and nobody has taken it since.

        Raises `Refusal` if someone who holds a seat has this outside id, or without ids this name.
        """
        returning = None
        for person in self._latest_by_seat.values():
            if outside_id:
                is_same = person.outside_id == outside_id
            else:
                is_same = _name_key(person.name) == _name_key(name)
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
        predecessor = self._latest_by_seat.get((entry.group, entry.seat))
        if predecessor:
            predecessor.history.last_period = entry.first_period - 1
        self.people.append(person)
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
    is_visible = any(unicodedata.category(character)[0] in "LNPS" for character in name)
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


def _name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
