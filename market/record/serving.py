"""Who ran a run's API models, as far as their replies say.

A gateway may pass each call to another provider, and a maker's fingerprint changes from call to
call. So these describe a whole run, and do not divide a seat into spans.
"""

from market.record.state import RunState


def serving_of(state: RunState) -> dict[str, str]:
    """The run's `served_by` and `fingerprint`, each with every value seen, if any was."""
    providers = set()
    fingerprints = set()
    for seat in state.seats.values():
        for attempts in seat.attempts.values():
            for attempt in attempts:
                providers.add(attempt.reply.served_by)
                fingerprints.add(attempt.reply.fingerprint)
    seen = {"served_by": providers - {""}, "fingerprint": fingerprints - {""}}
    return {key: " and ".join(sorted(values)) for key, values in seen.items() if values}
