"""Tells the seats whose words this program writes from those that write their own."""

from market.seats.stand_in.names import is_stand_in


def is_formula(model: str) -> bool:
    """Return whether a seat's `model` is a rule or a stand-in, even one from an export."""
    return model.removeprefix("data:").startswith("rule:") or is_stand_in(model)
