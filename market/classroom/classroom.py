"""A class: its groups, its people and where it stands. It knows nothing of the web.

    classroom = Classroom(plan, terms, folder)    # reads what an earlier process left there
    await classroom.begin(provider)               # loads the models, and starts to play
    ann = classroom.join("Ann").person
    await classroom.answer(ann, 1, (50.0, 55.0))
    await classroom.close()

`controls.py` has the host's actions, and `participant_view.py` and `class_view.py` what is shown.
Whatever must outlive a crash goes through `record`: onto the disk first, and then into effect.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from backends.protocol import Update
from market.classroom import journal as entries
from market.classroom.folder import create_journal, new_token, open_folder, token_from
from market.classroom.games import CLASS_GAMES
from market.classroom.group import Group
from market.classroom.journal import Entry
from market.classroom.pace import Pace
from market.classroom.payments import PeopleList
from market.classroom.refusals import Refusal
from market.classroom.roster import Participant, Roster, tidy_name, tidy_outside_id, token_hash
from market.classroom.shared_models import SharedModels, SharingProvider
from market.classroom.starting import Starter
from market.classroom.terms import MAX_PEOPLE, Terms, check_class, substitute_for
from market.classroom.views import Phase, Stage
from market.classroom.welcome import shared_instructions
from market.games.moves import Order
from market.play.meter import Meter
from market.record.bill import Bill
from market.record.entries import RunUpdate
from market.settings.plan import Plan

Watcher = Callable[[Group | None, int | None], None]
"""Hears that a view has changed: of one seat, of a whole group, or with no group of everyone."""


class Admission(NamedTuple):
    person: Participant
    token: str
    is_new_token: bool


class Classroom:
    """Use it inside a running event loop, and `close` it at the end."""

    def __init__(self, plan: Plan, terms: Terms, folder: Path) -> None:
        """Raises `InputError` if the folder holds another class, or another process has it."""
        check_class(plan.settings, terms)
        shared_instructions(plan.settings, plan.templates, terms)  # which raises if there are none
        self._journal, past_entries = open_folder(folder, plan, terms)
        header, *later_entries = past_entries
        assert isinstance(header, entries.Opened)
        self.header = header
        self.game = CLASS_GAMES[header.settings.game]
        self.terms = terms
        self.folder = folder
        self.is_new = self._journal is None
        self.budget = header.settings.budget
        """The most that all groups together may spend."""

        self.roster = Roster()
        self.groups: list[Group] = []
        self.pace = Pace(self.groups, terms.in_step)
        self.starter = Starter(self.groups, terms, self.start)
        self.people_list = PeopleList(folder, self.roster, self.groups, terms)
        self.stage: Stage = "prices"
        self.is_ended = False
        self.port: int | None = None
        """The port on which the class was last served."""

        self.watchers: list[Watcher] = []
        self.run_listeners: list[Callable[[Group, RunUpdate], None]] = []
        self.meter = Meter(lambda: self.budget, Bill())
        self._models: SharedModels | None = None
        self._has_begun = False
        self._groups_with_files: set[int] = set()

        self._group(1 if terms.groups == "auto" else terms.groups)
        for entry in later_entries:
            self._apply(entry)
        # A command that is only repeated must not undo a budget that the host gave in mid-class.
        self._new_budget: float | None = None
        if plan.settings.budget != entries.latest_budget(past_entries, at_opening=True):
            self._new_budget = plan.settings.budget

    async def begin(
        self,
        provider: SharingProvider,
        on_loading: Callable[[int, Update], None] = lambda seat, update: None,
    ) -> None:
        """Check the seats and load the models, before anyone joins. Then carry on any groups."""
        for group in self.groups:
            if group.path.exists() or group.number in self._groups_with_files:
                group.reopen()
        self.meter.bill = sum((group.state.bill for group in self.groups if group.state), Bill())

        self._models = SharedModels(provider, len(self.groups))
        if not self.is_over:  # a debrief needs no model
            await self._models.load(self.header, self.budget, on_loading)

        self._journal = self._journal or create_journal(self.folder, self.header)
        if self._new_budget:
            self.record(entries.BudgetChanged(budget=self._new_budget, at_opening=True))
        self.people_list.save()
        self._has_begun = True
        if not self.is_ended:
            for group in self.groups:
                if group.is_under_way:
                    group.play(self._models.for_group(group.number), self.meter)
            self.starter.review()

    async def close(self) -> None:
        self.starter.cancel()
        for group in self.groups:
            group.halt()
        for group in self.groups:
            await group.close()
        self.people_list.close()
        if self._journal:
            if self._has_begun:  # else a class that had crashed is still one to take up
                with suppress(Refusal):
                    self.record(entries.Switched(to="closed"))
            self._journal.close()
            self._journal = None

    # Where the class stands

    @property
    def phase(self) -> Phase:
        if self.is_ended:
            return "finished"
        if any(group.is_under_way for group in self.groups):
            return "playing"
        return "finished" if any(group.run for group in self.groups) else "lobby"

    @property
    def is_over(self) -> bool:
        """Whether nothing more can be played, not even by a group that has yet to fill."""
        if self.is_ended:
            return True
        return all(group.is_finished for group in self.groups) and not self._may_add_a_group

    @property
    def has_free_seat(self) -> bool:
        if self.is_ended:
            return False
        return self._may_add_a_group or any(group.free_seats for group in self.groups)

    def group_of(self, person: Participant) -> Group:
        return self.groups[person.group - 1]

    # What people do

    def join(
        self,
        name: str,
        *,
        consents: bool = False,
        outside_id: str | None = None,
        key: str | None = None,
    ) -> Admission:
        """Give a person a seat and a secret token. Raises `Refusal`.

        `key` is a secret of the caller's. With it, a join whose reply was lost can be repeated.
        """
        token = token_from(key, self.header) if key else new_token()
        has_joined = self.roster.with_token(token)
        if has_joined and not has_joined.is_removed:
            return Admission(has_joined, token, is_new_token=False)

        name = tidy_name(name)
        parameter = self.terms.outside_id
        outside_id = tidy_outside_id(outside_id, parameter) if parameter else None
        if self.terms.consent and not consents:
            raise Refusal("consent-needed", "To take part, read the consent text and agree to it.")
        if self.is_ended:
            raise Refusal("class-full", "This class has ended.")

        returning = self.roster.returning(name, outside_id)
        if returning and returning.seat in self.group_of(returning).settings.human_seats:
            number, group, seat = returning.number, self.group_of(returning), returning.seat
        else:
            number = len(self.roster.people) + 1
            group = self._group_with_a_free_seat()
            seat = group.free_seats[0]

        first_period, earlier_attempts = 1, 0
        if group.desk:
            first_period, earlier_attempts = group.desk.start_for_newcomer(seat)
        joined = entries.Joined(
            person=number,
            at=datetime.now(UTC),
            name=name,
            outside_id=outside_id,
            token_sha256=token_hash(token),
            group=group.number,
            seat=seat,
            first_period=first_period,
            earlier_attempts=earlier_attempts,
        )
        self.record(joined)
        if group.desk:
            group.deadlines.restart(seat)
            group.desk.note_return(seat)
            group.desk.review()
        self.starter.review()
        self.changed(group, seat)
        return Admission(self.roster.people[number - 1], token, is_new_token=True)

    async def answer(
        self,
        person: Participant,
        period: int,
        forecasts: tuple[float, ...],
        message: object = None,
        orders: tuple[Order, ...] | None = None,
    ) -> bool:
        """Wait until the answer is on the disk, and return whether it is new. Raises `Refusal`."""
        desk = self.group_of(person).desk
        if person.is_removed:
            raise Refusal("removed", "The host has freed your seat. Join again to take part.")
        if desk is None:
            raise Refusal("not-asked", "Your group has not started, so no answer is wanted yet.")
        return await desk.answer(person, period, self.game.move_from(forecasts, orders), message)

    def note_return(self, person: Participant) -> None:
        """Note that a person has opened their page again, and so is no longer away."""
        desk = self.group_of(person).desk
        if desk and not person.is_removed:
            desk.note_return(person.seat)

    # Starting groups

    def start(self, group: Group, spare_seat: str | None = None) -> None:
        """Start a group. Its free seats go to `spare_seat`, or else stay open to latecomers."""
        assert self._models
        spare_seat = spare_seat or self.terms.spare_seat
        if spare_seat:
            for seat in group.free_seats:
                settings = substitute_for(self.header.settings, seat, spare_seat)
                self.record(entries.Replaced(group=group.number, seat=seat, settings=settings))
        group.begin()
        group.play(self._models.for_group(group.number), self.meter)
        self.changed(group)

    def _group_with_a_free_seat(self) -> Group:
        """Return a group that is filling, or else one under way, or else an empty one."""
        candidates = [group for group in self.groups if group.free_seats]
        if candidates:
            return min(candidates, key=lambda group: (not group.people, group.run is not None))
        if self._may_add_a_group:
            return self._group(len(self.groups) + 1)
        if self.is_over:
            raise Refusal("class-full", "This class has ended.")
        raise Refusal("class-full", "Every seat is taken. Ask the host to free one.")

    @property
    def _may_add_a_group(self) -> bool:
        places = (len(self.groups) + 1) * len(self.header.settings.human_seats)
        return self.terms.groups == "auto" and places <= MAX_PEOPLE

    def _group(self, number: int) -> Group:
        """Return a group, after making it and any before it that do not exist yet."""
        while len(self.groups) < number:
            self.groups.append(
                Group(len(self.groups) + 1, self.header, self.folder, self.roster, self)
            )
        return self.groups[number - 1]

    # The journal

    def record(self, entry: Entry) -> None:
        """Put an entry on the disk, and then into effect. Raises `Refusal` if the disk fails."""
        if self._journal is None:
            raise Refusal("not-saved", "The class is not open at present. Try again in a moment.")
        self._journal.add(entry)
        self._apply(entry)
        if isinstance(entry, entries.Joined | entries.Freed):
            self.people_list.save_soon()

    def _apply(self, entry: Entry) -> None:
        match entry:
            case entries.Listening():
                self.port = entry.port
            case entries.Joined():
                self._group(entry.group)
                self.roster.apply(entry)
            case entries.Freed():
                self.roster.apply(entry)
            case entries.Replaced():
                self._group(entry.group).replacements[entry.seat] = entry.settings
            case entries.GroupStarted():
                self._groups_with_files.add(entry.group)
            case entries.BudgetChanged():
                self.budget = entry.budget
            case entries.Revealed():
                self.stage = entry.stage
            case entries.Switched(to="started"):
                self.starter.when_full = True
            case entries.Switched(to="paused" | "resumed"):
                self.pace.set_paused(entry.to == "paused")
            case entries.Switched(to="ended"):
                self.is_ended = True

    # What groups call: see `Room`

    def may_open_period(self, group: Group) -> bool:
        return self.pace.may_open_period(group)

    def run_was_created(self, group: Group) -> None:
        if group.number not in self._groups_with_files:
            self.record(entries.GroupStarted(group=group.number))

    def run_updated(self, group: Group, update: RunUpdate) -> None:
        for listener in self.run_listeners:
            listener(group, update)

    def group_moved(self, group: Group) -> None:
        self.pace.after_move(group)
        if group.is_finished and self.phase == "finished":
            self.people_list.save()
        else:
            self.people_list.save_soon()
        self.changed(group)

    def changed(self, group: Group | None = None, seat: int | None = None) -> None:
        for watcher in self.watchers:
            watcher(group, seat)
