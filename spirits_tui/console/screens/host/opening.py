"""Opens a market to people from the first screen or the editor, after asking how."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from textual import events
from textual.app import ComposeResult
from textual.widgets import Checkbox

from backends.pool import ModelPool
from market.classroom.journal import Opened
from market.classroom.terms import DEFAULT_TIMEOUT, Terms, check_class
from market.errors import InputError
from market.settings.changes import change_market, change_seats
from market.settings.plan import Plan, load_plan
from market.settings.validation import validate
from market.text import counted
from spirits_tui.console.class_session import ClassSession
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog, Field, FormDialog
from spirits_tui.console.screens.host.remedies import read_budget
from spirits_tui.console.screens.host.screen import ClassScreen
from spirits_tui.runtime.consent import Consent, reasons_to_confirm
from spirits_tui.runtime.estimates import expected_cost
from spirits_tui.runtime.readiness import load_known_plan
from spirits_tui.web.server.network import Network

TITLE = "Host a class"
ABOUT = (
    "Each group plays a market of its own. With auto, another group opens whenever all are full. "
    "The timeout is the seconds for an answer, or 0 for no deadline."
)
LAN_LABEL = "Let phones on this network join too (space ticks it)"


class ClassForm(FormDialog[ClassSession]):
    """A form with a box for listening beyond this computer, which starts without a tick.

    `make_session` gets the `Network`, and then the text of each field.
    """

    AUTO_FOCUS = "Input, Checkbox"

    def __init__(
        self,
        title: str,
        text: str,
        fields: Sequence[Field],
        make_session: Callable[..., ClassSession],
    ) -> None:
        self._lan = Checkbox(LAN_LABEL, compact=True, classes="field")
        super().__init__(
            title, text, fields, lambda *texts: make_session(Network(lan=self._lan.value), *texts)
        )

    def compose_below_fields(self) -> ComposeResult:
        yield self._lan

    def on_key(self, event: events.Key) -> None:
        # Enter would tick the box, when the user meant to say OK.
        if event.key == "enter" and self._lan.has_focus:
            event.stop()
            self.action_submit()


async def host_line_up(app: Host, seats: str) -> None:
    """Ask for a class in the paper's market, with `seats` as the line-up to start from."""

    def plan_for(typed_seats: str) -> Plan:
        return load_known_plan(None, {"seats": typed_seats})

    await _ask_and_open(app, Field("Seats", seats), load_plan(None, {"seats": "human"}), plan_for)


async def host_market(app: Host, plan: Plan) -> None:
    """Ask for a class in this market, some of whose seats go to people."""
    settings = plan.settings
    people = len(settings.human_seats)
    if people < 2:
        people = max(len(settings.seats) * 2 // 3, 1)
    field = Field(f"People, of {len(settings.seats)}", str(people))
    await _ask_and_open(app, field, plan, lambda typed: with_people(plan, typed))


def with_people(plan: Plan, typed_count: str) -> Plan:
    """Return the market with so many people. They take its human seats, and then its first."""
    settings = plan.settings
    fewest = max(len(settings.human_seats), 1)
    if typed_count not in map(str, range(fewest, len(settings.seats) + 1)):
        raise InputError(f"Give a number of people from {fewest} to {len(settings.seats)}.")
    others = [number for number in settings.seat_numbers if number not in settings.human_seats]
    taken = others[: int(typed_count) - len(settings.human_seats)]
    if not taken:
        return plan
    changed = change_seats(settings, {number: {"model": "human"} for number in taken})
    # The preset's name and description would no longer be true of this market.
    return replace(plan, settings=changed, name="", about="")


async def _ask_and_open(
    app: Host, seats_field: Field, default: Plan, plan_for: Callable[[str], Plan]
) -> None:
    def make_session(
        network: Network, seats: str, groups: str, periods: str, timeout: str
    ) -> ClassSession:
        plan = plan_for(seats)
        plan = replace(plan, settings=change_market(plan.settings, {"periods": periods}))
        terms = validate(Terms, {"groups": groups, "timeout": timeout})
        check_class(plan.settings, terms)
        return ClassSession(plan, terms, None, ModelPool(), network)

    fields = [
        seats_field,
        Field("Groups", "1", suggestions=["auto"]),
        Field("Periods", str(default.settings.periods)),
        Field("Timeout", f"{DEFAULT_TIMEOUT:g}"),
    ]
    session = await app.push_screen_wait(ClassForm(TITLE, ABOUT, fields, make_session))
    if session and await _settle_budget(app, session):
        await _confirm_and_open(app, session)


async def _settle_budget(app: Host, session: ClassSession) -> bool:
    """Ask for a budget if the class calls paid models. Return whether the host goes on."""
    plan = session.plan
    cost = await asyncio.to_thread(expected_cost, plan)
    # A budget cannot hold a model whose price is not known.
    if not cost.high or cost.unpriced_seats:
        return True
    is_required = session.terms.groups == "auto"

    def with_budget(typed: str) -> Plan:
        budget = read_budget(typed) if typed or is_required else None
        return replace(plan, settings=change_market(plan.settings, {"budget": budget}))

    text = f"Expected cost of each group: {cost}. The budget is for all groups together."
    if not is_required:
        text += " Leave it empty for no limit."
    field = Field("Budget, $", f"{plan.settings.budget:g}" if plan.settings.budget else "")
    budgeted = await app.push_screen_wait(FormDialog("Paid models", text, [field], with_budget))
    if budgeted:
        session.plan = budgeted
    return budgeted is not None


async def carry_on(app: Host, folder: Path, header: Opened, budget: float | None) -> None:
    """Open the class in `folder` again. People's pages come back to it by themselves.

    `budget` is the one in force, which may have changed since the header was written.
    """
    plan = replace(header.plan, settings=header.settings.model_copy(update={"budget": budget}))

    def make_session(network: Network) -> ClassSession:
        return ClassSession(plan, header.terms, folder, ModelPool(), network)

    text = "It carries on where it stood. Phones come back by themselves, if you let them join."
    if budget:
        text += f" Its budget is ${budget:g}."
    session = await app.push_screen_wait(ClassForm("Open this class again", text, [], make_session))
    if session:
        await _confirm_and_open(app, session)


async def _confirm_and_open(app: Host, session: ClassSession) -> None:
    """Open the class, after asking if it costs money, needs a large download or runs code."""
    reasons = await asyncio.to_thread(reasons_to_confirm, session.plan)
    if reasons:
        groups = session.terms.groups
        if groups != 1:
            count = "as many as fill" if groups == "auto" else counted(groups, "group")
            reasons.append(f"A cost is that of one group, and the class has {count}.")
        choices = [Choice("escape", "Not now"), Choice("y", "Open")]
        dialog = ChoiceDialog("Open this class?", "\n\n".join(reasons), choices)
        if await app.push_screen_wait(dialog) != "y":
            return
    Consent.to_market(session.plan.settings, download=True).give(session.pool)
    app.open(lambda: ClassScreen(session))
