"""Says which language model held a seat, and with what settings, for a reader of the results."""

from backends.model_spec import API_SETTINGS, LOCAL_SETTINGS
from market.record.spans import Occupant
from market.seats.kinds.model import ModelSettings
from market.seats.loader import FIELDS
from market.settings.differences import format_value
from market.settings.reach import TREATMENT_KEYS

# A model's setting that has one of these values is not worth a mention.
UNSET_VALUES = ("", "default", "False")


def describe_language_model(occupant: Occupant) -> str:
    """Return the model with the settings that were really in force, and what answered for it."""
    user_settings = dict(occupant.settings)
    in_force = user_settings | dict(occupant.backend_chose)
    for key, replacement in occupant.unsent:
        in_force[key] = replacement or occupant.fate(key)
    if in_force["instruction"]:
        in_force["instruction"] = f"“{in_force['instruction']}”"
    is_local = occupant.model_file_sha256 is not None
    # With no tokens to think in, a local model cannot reason, even if the user left reasoning on.
    if is_local and in_force["thinking_budget"] == "0" and user_settings["reasoning"] != "off":
        in_force["reasoning"] = "not possible"

    irrelevant = _irrelevant_settings(is_local)
    for key in TREATMENT_KEYS:
        if in_force[key] == format_value(FIELDS[key].default):
            irrelevant.add(key)
    phrases = []
    for key, value in in_force.items():
        # The grammar is on by default, so "False" is worth saying.
        is_set = value not in UNSET_VALUES or key == "grammar"
        if is_set and key not in irrelevant:
            phrases.append(f"{key} {value}")
    return f"{occupant.title} with {', '.join(phrases)}; answered by {occupant.answered_by}"


def _irrelevant_settings(is_local: bool) -> set[str]:
    """Return the settings that say nothing about a local model, or about one behind an API."""
    only_for_other_seats = FIELDS.keys() - ModelSettings.model_fields.keys()
    only_for_other_backends = API_SETTINGS if is_local else LOCAL_SETTINGS
    return {"model", *only_for_other_seats, *only_for_other_backends}
