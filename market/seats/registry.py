"""The kinds of seat. Each is a file in `kinds/`, with a class for its own settings."""

from backends.registry import Registry
from market.seats import kinds
from market.seats.base import SeatSettings

KINDS = Registry[type[SeatSettings]](kinds.__name__, "SETTINGS")


def kind_of(model: str) -> type[SeatSettings]:
    """Return the settings class for a name such as `rule:trend` or `human`.

    A name that does not start with a kind, such as `qwen3-14b` or `openai:o3`, is a language model.
    """
    scheme = model.partition(":")[0].strip().lower()
    return KINDS[scheme if scheme in KINDS else "model"]


def short_name_of(model: str) -> str:
    """Return the short form of a seat's `model`, whatever its kind."""
    return kind_of(model).short_name_of(model)
