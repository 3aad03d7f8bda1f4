"""The kinds of seat. Each is a file in `kinds/`, with a class for its own settings."""

from backends.registry import Registry
from market.seats import kinds
from market.seats.base import SeatSettings

KINDS = Registry[type[SeatSettings]](kinds.__name__, "SETTINGS")


def kind_of(model: str) -> type[SeatSettings]:
    """The settings class for a name such as `rule:trend`. Any other name is a language model's."""
    scheme = model.partition(":")[0].strip().lower()
    return KINDS[scheme if scheme in KINDS else "model"]


def short_name_of(model: str) -> str:
    return kind_of(model).short_name_of(model)
