"""The `tools` setting, and the code that it names in a line-up."""

from collections.abc import Iterable
from operator import not_
from typing import Any

from pydantic import Field, field_validator

from market.prompts.tool_turns import MAX_CALLS
from market.seats.base import SeatSettings
from market.seats.tools.names import FunctionTool, checked_tools, functions_among


class ToolSettings(SeatSettings):
    tools: tuple[str, ...] = Field(
        default=(),
        exclude_if=not_,
        description=(
            f"What a language model may call, up to {MAX_CALLS} times a period, before it answers: "
            "`calculator`, or your own `python:FILE:FUNCTION`."
        ),
    )

    @field_validator("tools", mode="before")
    @classmethod
    def _check_tools(cls, written: Any) -> tuple[str, ...]:
        return checked_tools(written)


def tools_of(seat: SeatSettings) -> tuple[str, ...]:
    """Return the tools that a seat can call. Only a language model has any."""
    return seat.tools if isinstance(seat, ToolSettings) else ()


def dormant_tools_of(seat: SeatSettings) -> tuple[str, ...]:
    """Return the tools that the seat cannot call, but that a model would get by taking it."""
    tools = dict(seat.dormant).get("tools", ())
    assert isinstance(tools, tuple)
    return tools


def functions_named_by(seats: Iterable[SeatSettings]) -> set[FunctionTool]:
    """Return the users' functions that the seats name, even the seats that cannot call them.

    Consent goes by this. Otherwise a run file could leave a function dormant in a rule's seat, and
    it would pass for the user's own once they gave that seat to a model.
    """
    functions: set[FunctionTool] = set()
    for seat in seats:
        functions.update(functions_among((*tools_of(seat), *dormant_tools_of(seat))))
    return functions
