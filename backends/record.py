"""The base class of everything that is stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that can be stored as JSON.

    A field with `exclude_if=not_` is left out of the JSON while it is empty or zero.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
