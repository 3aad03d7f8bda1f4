"""Which providers and server configurations ran a run's API models, as far as the replies say.

A gateway may pass each call to another provider, and a server's fingerprint can change from call to
call. So these describe a whole run, and a change in them does not start a new span for a seat.
"""

from market.record.state import RunState


def serving_of(state: RunState) -> dict[str, str]:
    """Return every `served_by` and `fingerprint` in the replies, as in `{"served_by": "A and B"}`.

    A key for which no reply has a value is left out.
    """
    providers = set()
    fingerprints = set()
    for seat in state.seats.values():
        for period in seat.attempts:
            for entry in seat.replies_in(period):
                providers.add(entry.reply.served_by)
                fingerprints.add(entry.reply.fingerprint)
    named = {"served_by": providers - {""}, "fingerprint": fingerprints - {""}}
    return {key: " and ".join(sorted(values)) for key, values in named.items() if values}
