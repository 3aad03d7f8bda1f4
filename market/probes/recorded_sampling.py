"""Gives a local model the sampling values that it had in a run, when it is asked again later."""

from pydantic import ValidationError

from backends.protocol import Identity
from market.errors import InputError
from market.seats.kinds.model import ModelSettings

LOCAL_BACKEND = "llama.cpp"
RECORDED_SAMPLING_KEYS = ("top_p", "top_k", "min_p", "max_tokens")
"""A local model takes these from the catalogue unless its seat sets them."""


def with_recorded_sampling(settings: ModelSettings, identity: Identity) -> ModelSettings:
    """Return a local seat's settings with the values that the catalogue gave it in the run.

    The catalogue may have changed since, or be another user's.
    """
    if identity.get("backend") != LOCAL_BACKEND:
        return settings
    recorded = {key: identity[key] for key in RECORDED_SAMPLING_KEYS if key in identity}
    try:
        return ModelSettings.model_validate(settings.model_dump() | recorded)
    except ValidationError as error:
        raise InputError(
            "The run file's record of this seat's sampling values is damaged. Restore the file."
        ) from error
