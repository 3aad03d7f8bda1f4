"""What the host can do to a class. The web page and the console both come through `control`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from market.classroom.classroom import Classroom
from market.classroom.group import Group
from market.classroom.journal import BudgetChanged, Freed, Replaced, Revealed, Switched
from market.classroom.refusals import Refusal
from market.classroom.terms import MAX_SECONDS, substitute_for
from market.classroom.views import STAGES, Stage
from market.errors import InputError

DEFAULT_EXTENSION = 30.0

Action = Literal[
    "start",
    "pause",
    "resume",
    "step",
    "extend",
    "fill",
    "free",
    "retry",
    "replace",
    "reveal",
    "end",
]


class Control(BaseModel):
    """One action. Without `group` it is for every group, and without `seat` for every seat."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, populate_by_name=True, defer_build=True
    )

    action: Action
    group: int | None = None
    seat: int | None = None
    seconds: float | None = Field(default=None, gt=0, le=MAX_SECONDS)
    """For `extend`."""
    budget: float | None = Field(default=None, gt=0)
    """For `retry`: a new budget for the class, in US dollars."""
    stage: Stage | None = None
    """For `reveal`. The default is the next stage."""
    substitute: str | None = Field(default=None, validation_alias="with")
    """For `replace` and `start`: what takes the seat, or the free seats, such as `rule:trend`."""


def control(classroom: Classroom, order: Control) -> None:
    """Carry out the host's action, or raise `Refusal` with the reason why it cannot be done."""
    if classroom.is_ended and order.action not in ("reveal", "end"):
        raise _cannot("The class has ended.")
    try:
        _ACTIONS[order.action](classroom, order)
    except Refusal:
        raise
    except InputError as error:
        raise _cannot(str(error)) from error
    finally:
        classroom.changed()


def _start(classroom: Classroom, order: Control) -> None:
    waiting = [group for group in _groups(classroom, order) if group.people and not group.run]
    if not waiting:
        raise _cannot("Nobody is waiting for a group to start.")
    for group in waiting:
        group.problem = None
        classroom.start(group, order.substitute)
    if order.group is None:
        classroom.record(Switched(to="started"))


def _pause_or_resume(classroom: Classroom, order: Control) -> None:
    if order.group is not None:
        raise _cannot("Pausing and resuming are for the whole class. Leave the group out.")
    classroom.record(Switched(to="paused" if order.action == "pause" else "resumed"))


def _step(classroom: Classroom, order: Control) -> None:
    groups = [group for group in _groups(classroom, order) if group.is_under_way]
    if not groups:
        raise _cannot("No group is under way. Start one first.")
    if not classroom.pace.is_paused:
        classroom.record(Switched(to="paused"))
    classroom.pace.step(groups)


def _extend(classroom: Classroom, order: Control) -> None:
    if not classroom.terms.timeout:
        raise _cannot("This class has no deadlines.")
    for group, seats in _awaited_seats(classroom, order).items():
        assert group.desk
        group.deadlines.extend(seats, order.seconds or DEFAULT_EXTENSION)
        if order.seat is not None:  # the host wants this very person waited for, away or not
            group.desk.note_return(order.seat)
        group.desk.review()


def _fill(classroom: Classroom, order: Control) -> None:
    for group, seats in _awaited_seats(classroom, order).items():
        assert group.desk
        group.desk.fill(seats)


def _free(classroom: Classroom, order: Control) -> None:
    group, seat = _one_seat(classroom, order)
    person = group.holder(seat)
    if person is None:
        raise _cannot(f"Nobody holds seat {seat} of group {group.number}.")
    classroom.record(Freed(person=person.number))
    classroom.pace.wake_all()


def _retry(classroom: Classroom, order: Control) -> None:
    stopped = [group for group in _groups(classroom, order) if group.problem]
    if not stopped:
        raise _cannot("No group has stopped.")
    if order.budget:
        if not classroom.budget:
            raise _cannot("This class has no budget to change.")
        classroom.record(BudgetChanged(budget=order.budget))
    for group in stopped:
        if not group.run:
            classroom.start(group)
        group.retry()


def _replace(classroom: Classroom, order: Control) -> None:
    group, seat = _one_seat(classroom, order)
    if not order.substitute:
        raise _cannot("Say what takes the seat, such as rule:trend.")
    if group.is_finished:
        raise _cannot(f"Group {group.number} has finished.")
    if group.holder(seat):
        raise _cannot("A person holds that seat. Free it first.")
    settings = substitute_for(classroom.header.settings, seat, order.substitute)
    classroom.record(Replaced(group=group.number, seat=seat, settings=settings))
    if group.desk:
        group.desk.fill([seat])  # the seat changes hands only between periods
        group.retry()
    classroom.starter.review()


def _reveal(classroom: Classroom, order: Control) -> None:
    if classroom.phase != "finished":
        raise _cannot(
            "That would give the game away to groups that have not finished. Wait for them, or "
            "end the class first."
        )
    next_stage = STAGES[min(STAGES.index(classroom.stage) + 1, len(STAGES) - 1)]
    stage = order.stage or next_stage
    if stage != "prices":
        _end(classroom, Control(action="end"))  # nobody may play who has seen the fundamental
    classroom.record(Revealed(stage=stage))


def _end(classroom: Classroom, order: Control) -> None:
    if order.group is not None:
        raise _cannot("Ending is for the whole class. Leave the group out.")
    if not classroom.is_ended:
        classroom.record(Switched(to="ended"))
        for group in classroom.groups:
            group.halt()
        classroom.starter.cancel()
        classroom.people_list.save()


_ACTIONS = {
    "start": _start,
    "pause": _pause_or_resume,
    "resume": _pause_or_resume,
    "step": _step,
    "extend": _extend,
    "fill": _fill,
    "free": _free,
    "retry": _retry,
    "replace": _replace,
    "reveal": _reveal,
    "end": _end,
}


def _groups(classroom: Classroom, order: Control) -> list[Group]:
    if order.group is None:
        if order.seat is not None:
            raise _cannot("Say which group the seat is in.")
        return classroom.groups
    if not 1 <= order.group <= len(classroom.groups):
        raise _cannot(f"There is no such group. The groups are 1 to {len(classroom.groups)}.")
    return [classroom.groups[order.group - 1]]


def _one_seat(classroom: Classroom, order: Control) -> tuple[Group, int]:
    if order.group is None or order.seat is None:
        raise _cannot(f"To {order.action} a seat, name its group and its number.")
    [group] = _groups(classroom, order)
    if order.seat not in group.settings.seat_numbers:
        raise _cannot(f"There is no such seat. The seats are 1 to {len(group.settings.seats)}.")
    return group, order.seat


def _awaited_seats(classroom: Classroom, order: Control) -> dict[Group, set[int]]:
    """Return the people's seats that the order names and that are being waited for, by group."""
    seats_by_group = {}
    for group in _groups(classroom, order):
        seats = group.desk.awaited_seats if group.desk else set()
        if order.seat is not None:
            seats &= {order.seat}
        if seats:
            seats_by_group[group] = seats
    if not seats_by_group:
        raise _cannot("No person is being waited for there.")
    return seats_by_group


def _cannot(reason: str) -> Refusal:
    return Refusal("cannot-do-that", reason)
