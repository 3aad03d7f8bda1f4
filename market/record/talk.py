"""What seats have said in a run, and whose messages each seat reads.

The seats that talk in a period sit in a ring, in order of number, and all others are left out. A
message passes between two of them if they sit side by side, or if both have `talk = "all"`:

    seat     1         2           3      4             5           6
    talk     all       all         off    neighbours    all         all
    reads    2 5 6     1 4 5 6            2 5           1 2 4 6     1 2 5

Messages are delivered only when the period has its price. So none is read in the period in which
it was written, and the order in which seats answer makes no difference.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from market.prompts.talk import MAX_MESSAGES_READ, SILENT, Inbox, Post, Said, Voice
from market.text import fingerprint

NOTHING_SAID = Said()


class Turn(NamedTuple):
    """What a seat was allowed to say in one period, and what it said."""

    voice: Voice
    said: Said


class TalkRecord:
    """The part of a run's state that holds messages and notes. It is empty if no seat has any."""

    def __init__(self) -> None:
        self._turns: dict[int, dict[int, Turn]] = defaultdict(dict)
        """Each seat's turn, by period and then by seat."""
        self._delivered: dict[int, dict[int, tuple[Post, ...]]] = {}
        """The messages that reached each seat, by the period of their writing and then by seat."""

    def add_turn(self, period: int, seat: int, voice: Voice, said: Said | None) -> None:
        """Note a seat's answer. A substitute says nothing, but the seat keeps its place."""
        if voice != SILENT or said:
            self._turns[period][seat] = Turn(voice, said or NOTHING_SAID)

    def deliver(self, period: int, seed: int) -> None:
        """Pass on the messages of a period that has just been given its price."""
        if period in self._turns:
            self._delivered[period] = _deliveries(self._turns[period], f"{seed} {period}")

    def said(self, period: int, seat: int) -> Said:
        turn = self._turns.get(period, {}).get(seat)
        return turn.said if turn else NOTHING_SAID

    def turn_count(self, period: int) -> int:
        return len(self._turns.get(period, ()))

    def sayings_of_talkers(self, period: int) -> dict[int, Said]:
        """Return what each talking seat that has answered a period said, in order of seat."""
        turns = sorted(self._turns.get(period, {}).items())
        return {seat: turn.said for seat, turn in turns if turn.voice.talks}

    def inbox(self, period: int, seat: int, voice: Voice, *, with_notes: bool = True) -> Inbox:
        """Return what a seat with this voice is shown in `period`."""
        messages: tuple[Post, ...] = ()
        if voice.talks:
            messages = self._delivered.get(period - 1, {}).get(seat, ())
        notes = self.said(period - 1, seat).notes if voice.notes and with_notes else ""
        return Inbox(period, voice, messages, notes, seat)

    def inboxes(
        self, period: int, seat: int, voice: Voice, hidden_periods: int = 0
    ) -> tuple[Inbox, ...]:
        """Return a seat's inbox in each period up to `period` in which it could say anything.

        `voice` is the one that it has in `period`. The notes of the first `hidden_periods` are a
        predecessor's, and are left out.
        """
        voices = {}
        for earlier, turns in self._turns.items():
            if earlier < period and seat in turns:
                voices[earlier] = turns[seat].voice
        voices[period] = voice

        inboxes = []
        for when, voice_then in voices.items():
            if voice_then != SILENT:
                notes_are_own = when - 1 > hidden_periods
                inboxes.append(self.inbox(when, seat, voice_then, with_notes=notes_are_own))
        return tuple(inboxes)


def _posts(turns: Mapping[int, Turn]) -> list[Post]:
    posts = []
    for seat, turn in sorted(turns.items()):
        if turn.voice.talks and turn.said.message:
            posts.append(Post(seat, turn.said.message))
    return posts


def _deliveries(turns: Mapping[int, Turn], draw: str) -> dict[int, tuple[Post, ...]]:
    """Return the messages that each talking seat reads. `draw` seeds the choice among too many."""
    ring = sorted(seat for seat, turn in turns.items() if turn.voice.talks)
    post_by_seat = {post.seat: post for post in _posts(turns)}

    # In a large market the open messages are shuffled and dealt out like cards, so that all find
    # about as many readers, and a seat hears other voices in each period.
    deck = [post for post in post_by_seat.values() if turns[post.seat].voice.talk == "all"]
    deck.sort(key=lambda post: fingerprint(draw, post.seat))
    next_card = 0

    deliveries = {}
    for place, seat in enumerate(ring):
        hears_all = turns[seat].voice.talk == "all"
        inbox = set()
        for neighbour in {ring[place - 1], ring[(place + 1) % len(ring)]} - {seat}:
            is_in_the_deck = hears_all and turns[neighbour].voice.talk == "all"
            if neighbour in post_by_seat and not is_in_the_deck:
                inbox.add(post_by_seat[neighbour])
        if hears_all:
            for _ in deck:
                if len(inbox) == MAX_MESSAGES_READ:
                    break
                post = deck[next_card % len(deck)]
                next_card += 1
                if post.seat != seat:
                    inbox.add(post)
        deliveries[seat] = tuple(sorted(inbox))
    return deliveries
