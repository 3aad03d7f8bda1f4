"""What `run` and `host` both do with their flags to get a new market ready."""

from pathlib import Path

from backends.pool import ModelPool
from market.settings.plan import Plan
from spirits_tui.cli.common import overrides
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.readiness import load_known_plan


def plan_and_pool(
    market: str | None,
    assignments: list[str] | None,
    *,
    seats: str | None,
    seed: int | None,
    periods: int | None,
    layout: str | None,
    instructions: Path | None,
    budget: float | None,
    low_memory: bool,
    download: bool,
    trust: list[str] | None,
    default_seats: str | None = None,
) -> tuple[Plan, ModelPool]:
    """Return the market that the flags describe, and a pool that may do what they agree to.

    `default_seats` is the line-up if there is neither a market nor any word of seats.
    """
    typed_settings = overrides(
        assignments,
        seats=seats,
        seed=seed,
        periods=periods,
        layout=layout,
        instructions=instructions,
        budget=budget,
        low_memory=low_memory or None,
    )
    defaults = {"seats": default_seats} if default_seats and market is None else {}
    plan = load_known_plan(market, defaults | typed_settings)

    # Whoever names a model with --seats has asked for its download.
    consent = Consent.to_market(
        plan.settings, download=download or bool(seats), typed=typed_settings, trust=trust or ()
    )
    return plan, consent.give(ModelPool())
