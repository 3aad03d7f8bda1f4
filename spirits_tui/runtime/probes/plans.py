"""Turns the models and settings that a user names into the plans of a probe's interviews."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from backends.catalogue import resolve
from backends.home import probes_dir
from market.errors import InputError
from market.games.forecasting.economy import as_forecasting
from market.prompts.templates import PROBES, Templates, load_templates
from market.seats.tools.setting import tools_of
from market.settings.plan import Plan, build_plan
from market.text import label_key

DEFAULT_JUDGE_SETTINGS = {"temperature": 0, "reasoning": "off", "attempts": 3}
MAX_REPEATS = 1000
USUAL_REWRITES = 60
"""How many answers of a model `probe reasons` has it write again, unless it is told."""


def plans_for(names: Sequence[str], settings: Mapping[str, Any]) -> list[Plan]:
    """Return the plan of a one-seat market for each distinct model in `names`.

    No such market is played. The plan only carries the model's sampling, prompts and seed. A name
    may list several models with commas.
    """
    models = []
    for name in names:
        for part in name.split(","):
            model = part.strip()
            if model and model not in models:
                models.append(model)

    plans = [build_plan({"seats": [{"model": model, "count": 1}]}, settings) for model in models]
    for plan in plans:
        seat = plan.settings.seat(1)
        if not plan.settings.model_seats:
            raise InputError(
                f"{seat.model} is not a language model, so it cannot be asked. `spirits models` "
                "lists those that can."
            )
        as_forecasting(plan.settings.base_economy, "A probe", "Leave out the setting game.")
        if not plan.settings.base_economy.is_papers_kind or plan.settings.events:
            raise InputError(
                "Probes ask only about the paper's market. Leave out the settings that change "
                "the economy or add events."
            )
        if tools_of(seat):
            raise InputError("A probe runs no tools. Leave out that setting.")
        resolve(seat.model)  # raises for an unknown name
    return plans


def judge_plans(names: Sequence[str], settings: Mapping[str, Any]) -> list[Plan]:
    """Return a plan for each judge, at temperature 0 and with reasoning off unless that is set."""
    given = {label_key(key): value for key, value in settings.items() if value is not None}
    return plans_for(names, DEFAULT_JUDGE_SETTINGS | given)


def require_count(name: str, count: object, lowest: int, highest: float = math.inf) -> None:
    """Raise `InputError` unless an argument is a whole number within these bounds."""
    if not isinstance(count, int) or not lowest <= count <= highest:
        bounds = f"from {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
        raise InputError(f"{name} is a whole number {bounds}, not {count!r}.")


def probe_templates(plan: Plan) -> Templates:
    """Return the wording of the questions: the user's if they set `templates`, or else ours."""
    folder = plan.paths.get("templates")
    return load_templates(Path(folder) if folder else None, kind=PROBES)


def journal_folder(folder: str | Path | None) -> Path:
    """Return the folder that the user named for the replies, or else the default one."""
    return Path(folder).expanduser() if folder else probes_dir()
