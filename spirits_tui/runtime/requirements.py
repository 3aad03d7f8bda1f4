"""Lists what a market needs of this machine, and offers smaller models if it needs too much."""

from dataclasses import replace

from backends.catalogue import resolve
from market.settings.changes import change_seats
from market.settings.plan import Plan
from spirits_tui.runtime.estimates import expected_cost, expected_memory, expected_time
from spirits_tui.runtime.readiness import missing_downloads


def requirements(plan: Plan, gpu: bool = False) -> dict[str, str]:
    """Return a market's download, disk, memory, time and cost in words, each under its heading.

    What does not apply is left out.
    """
    facts = {}
    missing = missing_downloads(plan.settings.models)
    # A total would mislead if the size of any download were unknown.
    if missing and all(entry.size_gb for entry in missing):
        download_gb = sum(entry.size_gb or 0 for entry in missing)
        disk_gb = sum(entry.disk_gb or 0 for entry in missing)
        facts["fetch"] = f"{download_gb:.3g} GB from Hugging Face, once"
        facts["disk"] = f"{disk_gb:.2g} GB"
        if disk_gb > download_gb:
            facts["disk"] += f", of which the converted model is {disk_gb - download_gb:.2g} GB"

    memory = expected_memory(plan)
    if memory:
        facts["memory"] = memory
    if not plan.settings.human_seats:
        facts["period"] = expected_time([(plan, 1)], gpu, with_basis=False)
    facts["time"] = expected_time([(plan, plan.settings.periods)], gpu)
    facts["cost"] = str(expected_cost(plan))
    return facts


def as_lines(facts: dict[str, str]) -> str:
    """Return the facts as two aligned columns: the heading, then its words."""
    return "\n".join(f"{heading:<8}{words}" for heading, words in facts.items())


def with_smaller_models(plan: Plan) -> Plan | None:
    """Return the same market with each model's smaller alternative, or `None` if none has one."""
    changes = {}
    for number, seat in plan.settings.model_seats.items():
        smaller_model = resolve(seat.model).smaller
        if smaller_model:
            changes[number] = {"model": smaller_model}
    if not changes:
        return None
    # The preset's name and description would no longer be true of this market.
    return replace(plan, settings=change_seats(plan.settings, changes), name="", about="")


def describe_smaller(smaller: Plan) -> str:
    """Return the sentences that offer the user a market from `with_smaller_models`."""
    facts = requirements(smaller)
    needs = f"memory {facts['memory']}"
    if "fetch" in facts:
        needs = f"fetch {facts['fetch']}; {needs}"
    return (
        f"The same market can be played by {smaller.settings.lineup} ({needs}). Another model may "
        "make a very different market."
    )
