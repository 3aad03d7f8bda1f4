"""Says why a group has stopped, and asks the host what to do about it."""

import math

from market.classroom.controls import Control
from market.classroom.group import Group, describe_problem
from market.errors import BudgetReached, InputError, MarketStopped
from market.numbers import readings
from market.settings.validation import validate
from market.text import seats_listed
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog, Field, FormDialog
from spirits_tui.web.server.hosting import Hosting


async def offer_remedies(app: Host, hosting: Hosting, group: Group) -> None:
    """Let the host try again, raise the budget or replace the seats that failed.

    Raises `InputError` if the class refuses what was chosen.
    """
    problem = group.problem
    assert problem
    if isinstance(problem, BudgetReached):
        await app.push_screen_wait(_budget_form(hosting, describe_problem(problem)))
        return

    failed_seats = list(problem.seats) if isinstance(problem, MarketStopped) else []
    choices = [Choice("r", "Try again"), Choice("escape", "Not now")]
    if failed_seats:
        choices.insert(1, Choice("o", "Seat another"))
    title = f"Group {group.number} has stopped"
    dialog = ChoiceDialog(title, describe_problem(problem), choices, is_warning=True)
    key = await app.push_screen_wait(dialog)
    if key == "r":
        hosting.control(Control(action="retry"))  # groups mostly stop for one reason
    elif key == "o":
        await app.push_screen_wait(replacement_form(hosting, group.number, failed_seats))


def replacement_form(hosting: Hosting, group: int, seats: list[int]) -> FormDialog[None]:
    """Return a form that gives these seats to a rule, a stand-in or a model of the line-up."""

    def replace(name: str) -> None:
        for seat in seats:
            order = {"action": "replace", "group": group, "seat": seat, "substitute": name}
            hosting.control(validate(Control, order))

    game = hosting.classroom.header.settings.rules_of_game
    kinds = "a rule, a stand-in" if game.has_stand_ins else "a rule"
    text = f"Name {kinds} or a model of the line-up. The run file records the change."
    default = hosting.classroom.game.substitutes[0]
    field = Field("Taken by", default, suggestions=list(game.rule.descriptions))
    return FormDialog(f"Give away {seats_listed(seats)} of group {group}", text, [field], replace)


def read_budget(typed: str) -> float:
    """Return the dollars that the host typed, or raise `InputError`."""
    amounts = set(readings(typed).values())
    if len(amounts) != 1 or not 0 < min(amounts) < math.inf:
        raise InputError("Give the whole class's budget in dollars, such as 2.5.")
    return amounts.pop()


def _budget_form(hosting: Hosting, problem: str) -> FormDialog[None]:
    def raise_budget(typed: str) -> None:
        hosting.control(validate(Control, {"action": "retry", "budget": read_budget(typed)}))

    field = Field("Budget, $", f"{hosting.classroom.budget:g}")
    return FormDialog("The budget is used up", problem, [field], raise_budget)
