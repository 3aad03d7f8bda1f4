"""What a user agrees to before a paid model is called outside a market."""

import math
from numbers import Real
from typing import NamedTuple

from market.errors import InputError


class Quote(NamedTuple):
    """What some calls will cost, for the user to agree to."""

    text: str
    budget: float | None
    """The budget that a yes sets. It is `None` if a model's price is unknown."""

    def error_for_command(self) -> InputError:
        """Return the error of a command that has no terminal in which to ask."""
        remedy = "--yes" if self.budget is None else "--yes, or a --budget of your own"
        return InputError(f"{self.text} To go ahead, add {remedy}.")

    def error_for_api(self) -> InputError:
        """Return the error of a Python call that has not agreed to the cost."""
        remedy = "yes=True" if self.budget is None else "yes=True, or a budget of your own"
        return InputError(f"{self.text} To go ahead, give {remedy}.")


def require_valid_budget(budget: object) -> None:
    """Raise `InputError` unless `budget` is `None` or an amount that can be spent."""
    if budget is None:
        return
    if not isinstance(budget, Real) or not 0 < float(budget) < math.inf:
        raise InputError(f"A budget is a number of US dollars above 0, not {budget!r}.")
