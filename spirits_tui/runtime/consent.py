"""Decides which models may be downloaded, which keys may be sent, and which code may run.

The command, the console and the API all follow this one policy:

- What the user types is agreed to. A model named on the command line may be downloaded, a key that
  they name may go to the address that they name, and a market that they start may be paid for and
  may run its code.
- What only a file names is not agreed to, since files get passed around. Without the console that
  is an error, and in the console the user is asked.
- An agreement to send a key is remembered (see `trusted_keys`).

A "route" is a key's environment variable together with the host that the key would be sent to.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.remote.access import KeyRoute, key_route_needing_consent
from market.files import absolute
from market.play.run import Run
from market.seats.kinds.python import PythonSettings, code_in_words
from market.seats.tools.setting import functions_named_by
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.study.folder import StudyFolder
from spirits_tui.runtime import trusted_keys
from spirits_tui.runtime.code_and_hosts import describe_code, describe_hosts
from spirits_tui.runtime.estimates import expected_cost
from spirits_tui.runtime.readiness import describe_downloads, missing_downloads
from spirits_tui.runtime.trusted_keys import TypedKeySettings

LARGE_DOWNLOAD_GB = 4
"""The console asks for confirmation before a market that downloads more than this."""


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to. It takes effect through `give` and `give_to_run`.

    In the constructors, `typed` holds the settings that the user typed, in any nesting of dicts
    and lists. `trust` holds the addresses and files of `--trust`.
    """

    downloads: tuple[str, ...] = ()
    """The models that may be downloaded."""
    keyed_seats: tuple[ModelSpec, ...] = ()
    """The seats whose key may be sent to their server."""
    files: tuple[str, ...] = ()
    """The Python files whose code may be run."""

    @classmethod
    def to_typed_seats(cls, seats: Iterable[ModelSpec], *, download: bool) -> Self:
        """Return the consent for seats that the user typed in full, with nothing from a file."""
        seats = tuple(seats)
        models = [seat.model for seat in seats] if download else []
        return cls(downloads=tuple(models), keyed_seats=seats)

    @classmethod
    def to_market(
        cls,
        settings: MarketSettings,
        *,
        download: bool,
        typed: object = None,
        trust: Collection[str] = (),
    ) -> Self:
        """Return the consent for a new market, whose settings may come from a file."""
        keyed_seats = seats_with_agreed_keys(settings.model_seats.values(), typed, trust)
        models = settings.models if download else ()
        return cls(downloads=tuple(models), keyed_seats=keyed_seats)

    @classmethod
    def to_changes(
        cls,
        stored: MarketSettings,
        changed: MarketSettings,
        *,
        download: bool = False,
        typed: object = None,
        trust: Iterable[str | Path] = (),
    ) -> Self:
        """Return the consent for a run that is resumed or forked with `changed` settings.

        The run file may be a stranger's, so its `stored` settings earn no consent. Only what the
        user has added to them does.
        """
        models = [model for model in changed.models if download or model not in stored.models]
        trusted_names = [str(name) for name in trust]

        # `trust` mixes files with addresses. An address read as a path just matches no file.
        files = [absolute(name, Path.cwd()) for name in trusted_names]
        added_code = _code_versions(changed) - _code_versions(stored)
        files += {file for file, _ in added_code}

        keyed_seats = seats_with_agreed_keys(
            changed.model_seats.values(), typed, trusted_names, [stored]
        )
        return cls(downloads=tuple(models), keyed_seats=keyed_seats, files=tuple(files))

    @classmethod
    def to_stored_seat(
        cls, stored: MarketSettings, seat: ModelSpec, *, download: bool, trust: Collection[str]
    ) -> Self:
        """Return the consent for calling one seat of a run file, and none of its other seats."""
        keyed_seats = seats_with_agreed_keys([seat], None, trust, [stored])
        return cls(downloads=(seat.model,) if download else (), keyed_seats=keyed_seats)

    @classmethod
    def to_study(
        cls, folder: StudyFolder, *, download: bool, named: Iterable[str] = (), typed: object = None
    ) -> Self:
        """Return the consent for a study's unfinished runs.

        With `download` any of its models may be downloaded, and otherwise only those in `named`.
        """
        seats = unfinished_model_seats(folder)
        models = [seat.model for seat in seats] if download else named
        # In a study of forks, these settings come from the parent's run file.
        parents = [cell.branch.settings for cell in folder.study.cells if cell.branch]
        keyed_seats = seats_with_agreed_keys(seats, typed, folder.study.trust, parents)
        return cls(downloads=tuple(models), keyed_seats=keyed_seats)

    def give(self, pool: ModelPool) -> ModelPool:
        """Allow `pool` to make these downloads and to send these keys, and return it."""
        pool.allow_download(self.downloads)
        pool.trust(self.keyed_seats)
        return pool

    def give_to_run(self, run: Run) -> None:
        """Allow `run` to run the code in these files. Nothing else may call `Run.trust`."""
        run.trust(self.files)


def unfinished_model_seats(folder: StudyFolder) -> list[ModelSpec]:
    """Return the distinct model seats of a study's unfinished runs."""
    seats: list[ModelSpec] = []
    for market in folder.unfinished_markets:
        seats.extend(market.model_seats.values())
    return list(dict.fromkeys(seats))


def seats_with_agreed_keys(
    seats: Iterable[ModelSpec],
    typed: object = None,
    trust: Collection[str] = (),
    run_files: Iterable[MarketSettings] = (),
) -> tuple[ModelSpec, ...]:
    """Return the seats whose key needs the user's agreement, and already has it.

    A seat has it in any of these cases:

    - `trust` names its host, or the user agreed to its route earlier;
    - its server is on this machine, at an address that does not come from one of `run_files`;
    - the user `typed` its key's variable, and its address if it has one.

    The routes that `trust` names are also remembered for later commands.
    """
    route_by_seat = _routes_needing_agreement(set(seats))
    named_routes = _routes_named_in(trust, route_by_seat.values())
    trusted_keys.remember(named_routes)
    agreed_routes = named_routes | trusted_keys.remembered()
    typed_settings = TypedKeySettings.found_in(typed)

    stored_addresses: set[str | None] = set()
    for market in run_files:
        stored_addresses.update(seat.base_url for seat in market.model_seats.values())

    agreed_seats = []
    for seat, route in route_by_seat.items():
        # The port in a run file was chosen on another day, and perhaps on another machine, so
        # something else may be listening on it now.
        is_known_local_server = route.is_loopback and seat.base_url not in stored_addresses
        if route in agreed_routes or is_known_local_server or typed_settings.covers(seat):
            agreed_seats.append(seat)
    return tuple(agreed_seats)


def _routes_needing_agreement(seats: Iterable[ModelSpec]) -> dict[ModelSpec, KeyRoute]:
    """Return the route of each seat whose key may be sent only if the user agrees."""
    route_by_seat = {}
    for seat in seats:
        route = key_route_needing_consent(seat)
        if route:
            route_by_seat[seat] = route
    return route_by_seat


def _routes_named_in(trust: Collection[str], routes: Iterable[KeyRoute]) -> set[KeyRoute]:
    """Return those of `routes` whose host is named in `trust`."""
    # `seat.py` is also a valid host name, and trusting that file must not trust that host.
    addresses = [name for name in trust if not Path(name).is_file()]
    named_routes = set()
    for route in routes:
        if any(route.matches_address(address) for address in addresses):
            named_routes.add(route)
    return named_routes


def _code_versions(settings: MarketSettings) -> set[tuple[str, str]]:
    """Return the file and its SHA-256 for each Python seat and each function that is a tool."""
    versions = {(tool.file, tool.sha256) for tool in functions_named_by(settings.seats)}
    for seat in settings.seats:
        if isinstance(seat, PythonSettings):
            versions.add((seat.file, seat.sha256))
    return versions


def change_run(
    run: Run,
    seat_changes: Mapping[Any, Any],
    assignments: Mapping[str, Any],
    *,
    download: bool = False,
    trust: Iterable[str | Path] = (),
) -> ModelPool:
    """Apply the user's `--seat` and `--set` changes to a run, and return a pool to play it with.

    The run and the pool get the user's consent to whatever the changes name.
    """
    stored = run.state.settings
    changed = apply_seat_changes(stored, seat_changes)
    changed = apply_assignments(changed, assignments, run.state.open_period)
    run.change(changed)

    typed = [seat_changes, assignments]
    consent = Consent.to_changes(stored, changed, download=download, typed=typed, trust=trust)
    consent.give_to_run(run)
    return consent.give(ModelPool())


class ConsentRequest(NamedTuple):
    """A yes-or-no question for the user, with the consent that a yes gives."""

    action: str
    """The verb on the button that says yes, such as "Download"."""
    text: str
    consent: Consent

    def grant(self, pool: ModelPool) -> None:
        """Give the consent to `pool`, and remember any agreement to send a key."""
        trusted_keys.remember(_routes_needing_agreement(self.consent.keyed_seats).values())
        self.consent.give(pool)


def requests_for_code(run: Run) -> list[ConsentRequest]:
    """Return a question for each Python file that the run's seats use and it does not trust."""
    requests = []
    for file in sorted(run.state.settings.code_files - run.trusted):
        text = f"This run's seats would run the code in {code_in_words(file)}."
        requests.append(ConsentRequest("Run", text, Consent(files=(file,))))
    return requests


def requests_for_keys(pool: ModelPool, seats: Iterable[ModelSpec]) -> list[ConsentRequest]:
    """Return a question for each route on which the pool would refuse to send a key."""
    # Seats that share a route need only one question between them.
    seat_by_route = {key_route_needing_consent(seat): seat for seat in pool.untrusted(seats)}
    requests = []
    for route, seat in seat_by_route.items():
        assert route
        text = (
            f"This would send the key in {route.variable} to {seat.base_url or route.origin}. "
            "A yes is remembered for that variable and host."
        )
        requests.append(ConsentRequest("Send", text, Consent(keyed_seats=(seat,))))
    return requests


def requests_for_models(pool: ModelPool, seats: Sequence[ModelSpec]) -> list[ConsentRequest]:
    """Return the questions about downloads and keys that stand between `pool` and these seats.

    Routes that the user agreed to earlier are given to the pool here, with no question.
    """
    remembered_routes = trusted_keys.remembered()
    pool.trust(seat for seat in seats if key_route_needing_consent(seat) in remembered_routes)

    requests = []
    missing = missing_downloads(dict.fromkeys(seat.model for seat in seats))
    not_allowed = [entry for entry in missing if not pool.may_download(entry)]
    if not_allowed:
        text = f"This needs {describe_downloads(not_allowed)} from Hugging Face."
        consent = Consent(downloads=tuple(entry.name for entry in not_allowed))
        requests.append(ConsentRequest("Download", text, consent))
    return requests + requests_for_keys(pool, seats)


def reasons_to_confirm(plan: Plan, first_period: int = 1) -> list[str]:
    """Return the sentences that the console shows when it asks before starting a market.

    It asks if the market costs money, needs a large download or runs a user's code. Otherwise the
    list is empty, and one key press starts the market.
    """
    reasons = []
    cost = expected_cost(plan, first_period)
    if cost.high or cost.unpriced_seats:
        reasons.append(f"It calls paid models. Expected cost: {cost}.")

    missing = missing_downloads(plan.settings.models)
    # A download of unknown size counts as large.
    if sum(entry.size_gb or math.inf for entry in missing) > LARGE_DOWNLOAD_GB:
        reasons.append(f"It downloads {describe_downloads(missing)}.")

    reasons += describe_code([plan.settings])
    # The hosts are useful to know when deciding, but are no reason to ask by themselves.
    if reasons:
        reasons += describe_hosts([plan.settings])
    return reasons
