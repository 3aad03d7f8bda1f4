"""What a market asks of this machine, and a smaller market where it asks too much."""

from dataclasses import replace

from backends.catalogue import resolve
from market.settings.changes import change_seats
from market.settings.plan import Plan
from spirits_tui.runtime.estimates import expected_cost, expected_memory, expected_time
from spirits_tui.runtime.readiness import missing_downloads


def requirements(plan: Plan, gpu: bool = False) -> dict[str, str]:
    """Download, disk, memory, time and cost, in words. What does not apply is left out."""
    facts = {}
    missing = missing_downloads(plan.settings.models)
    if missing and all(entry.size_gb for entry in missing):
        download_gb = sum(entry.size_gb or 0 for entry in missing)
        disk_gb = sum(entry.disk_gb or 0 for entry in missing)
        facts["fetch"] = f"{download_gb:.3g} GB from Hugging Face, once"
        facts["disk"] = f"{disk_gb:.2g} GB"
        if disk_gb > download_gb:
            facts["disk"] += f", of which the converted model is {disk_gb - download_gb:.2g} GB"
    facts["memory"] = expected_memory(plan)
    if not plan.settings.human_seat:
        facts["period"] = expected_time([(plan, 1)], gpu, with_basis=False)
    facts["time"] = expected_time([(plan, plan.settings.periods)], gpu)
    facts["cost"] = str(expected_cost(plan))
    return {name: words for name, words in facts.items() if words}


def as_lines(facts: dict[str, str]) -> str:
    return "\n".join(f"{name:<8}{words}" for name, words in facts.items())


def with_smaller_models(plan: Plan) -> Plan | None:
    """The same market with each model's smaller alternative, or `None` if no model has one."""
    changes = {}
    for number, seat in plan.settings.model_seats.items():
        if smaller := resolve(seat.model).smaller:
            changes[number] = {"model": smaller}
    if not changes:
        return None
    return replace(plan, settings=change_seats(plan.settings, changes), name="", about="")


def describe_smaller(smaller: Plan) -> str:
    needs = requirements(smaller)
    fetch = f"fetch {needs['fetch']}; " if "fetch" in needs else ""
    return (
        f"The same market can be played by {smaller.settings.lineup} ({fetch}memory "
        f"{needs['memory']}). Another model may make a very different market."
    )
