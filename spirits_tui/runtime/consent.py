"""The one policy on downloading, paying and trusting, for the command, the console and the API.

What the user types is agreed to: a model named on the command line may be fetched, a key that they
name may go to the address that they name, and a market that they start may be paid for and may run
its code. What only a file names is not, since files get passed around. Headless that is an error,
and in the console a question. An answer about a key is remembered.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from backends.pool import ModelPool
from backends.protocol import ModelSpec
from backends.remote.access import route_to_agree
from market.files import absolute
from market.play.run import Run
from market.seats.kinds.python import PythonSettings, code_in_words
from market.settings.changes import apply_assignments, apply_seat_changes
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.study.folder import StudyFolder
from spirits_tui.runtime import trusted_keys
from spirits_tui.runtime.estimates import expected_cost
from spirits_tui.runtime.reach import describe_code, describe_hosts
from spirits_tui.runtime.readiness import describe_downloads, missing_downloads
from spirits_tui.runtime.trusted_keys import Typed

LARGE_DOWNLOAD_GB = 4


@dataclass(frozen=True)
class Consent:
    downloads: tuple[str, ...] = ()
    keyed_seats: tuple[ModelSpec, ...] = ()
    """Those whose key may go to their server."""
    files: tuple[str, ...] = ()
    """Those whose code may be run."""

    @classmethod
    def to_own(cls, seats: Iterable[ModelSpec], *, download: bool) -> Self:
        """For seats in which no file has had a say."""
        seats = tuple(seats)
        return cls(tuple(seat.model for seat in seats if download), seats)

    @classmethod
    def to_market(
        cls,
        settings: MarketSettings,
        *,
        download: bool,
        typed: object = None,
        trust: Collection[str] = (),
    ) -> Self:
        """For a new market, which may come from a file. `typed` are the settings that did not."""
        keyed_seats = agreed_keys(settings.model_seats.values(), typed, trust)
        return cls(tuple(settings.models) if download else (), keyed_seats)

    @classmethod
    def to_changes(
        cls,
        stored: MarketSettings,
        now: MarketSettings,
        *,
        download: bool = False,
        typed: object = None,
        trust: Iterable[str | Path] = (),
    ) -> Self:
        """For a run file, which may be a stranger's: only what the user has added to it."""
        models = [model for model in now.models if download or model not in stored.models]
        given = list(map(str, trust))
        named = {file for file, _ in _code(now) - _code(stored)}
        files = (*(absolute(file, Path.cwd()) for file in given), *named)
        keyed_seats = agreed_keys(now.model_seats.values(), typed, given, [stored])
        return cls(tuple(models), keyed_seats, files)

    @classmethod
    def to_study(
        cls, folder: StudyFolder, *, download: bool, named: Iterable[str] = (), typed: object = None
    ) -> Self:
        """`download` covers all of its models, and `named` some."""
        seats = model_seats_of(folder)
        models = [seat.model for seat in seats] if download else named
        parents = [cell.branch.settings for cell in folder.study.cells if cell.branch]
        return cls(tuple(models), agreed_keys(seats, typed, folder.study.trust, parents))

    def give(self, pool: ModelPool) -> ModelPool:
        pool.allow_download(self.downloads)
        pool.trust(self.keyed_seats)
        return pool

    def give_to_run(self, run: Run) -> None:
        """The one way in which a run that is open comes to trust more files."""
        run.trust(self.files)


def model_seats_of(folder: StudyFolder) -> list[ModelSpec]:
    """Those of the runs that are still to be played."""
    markets = folder.unfinished_markets
    return list(dict.fromkeys(seat for market in markets for seat in market.model_seats.values()))


def agreed_keys(
    seats: Iterable[ModelSpec],
    typed: object = None,
    trust: Collection[str] = (),
    run_files: Iterable[MarketSettings] = (),
) -> tuple[ModelSpec, ...]:
    """The seats whose key may be sent with no question. What `trust` names is remembered."""
    routes = {seat: route for seat in set(seats) if (route := route_to_agree(seat))}
    addresses = [name for name in trust if not Path(name).is_file()]  # seat.py is also a host
    named = {route for route in routes.values() if any(map(route.is_named_by, addresses))}
    trusted_keys.remember(named)
    answered = named | trusted_keys.remembered()
    users_own = Typed.within(typed)
    stored = {seat.base_url for market in run_files for seat in market.model_seats.values()}
    agreed = []
    for seat, route in routes.items():
        # The port in a run file was chosen for another day, and perhaps for another machine.
        stays_here = route.is_loopback and seat.base_url not in stored
        if route in answered or stays_here or users_own.covers(seat):
            agreed.append(seat)
    return tuple(agreed)


def _code(settings: MarketSettings) -> set[tuple[str, str]]:
    return {(seat.file, seat.sha256) for seat in settings.seats if isinstance(seat, PythonSettings)}


def change_run(
    run: Run,
    seats: Mapping[Any, Any],
    assignments: Mapping[str, Any],
    *,
    download: bool = False,
    trust: Iterable[str | Path] = (),
) -> ModelPool:
    """Make the user's changes, and return a pool that may fetch and trust what they name."""
    before = run.state.settings
    after = apply_assignments(apply_seat_changes(before, seats), assignments, run.state.open_period)
    run.change(after)
    typed = [seats, assignments]
    consent = Consent.to_changes(before, after, download=download, typed=typed, trust=trust)
    consent.give_to_run(run)
    return consent.give(ModelPool())


class Request(NamedTuple):
    """A question for the user, and what a yes agrees to."""

    action: str
    text: str
    consent: Consent

    def grant(self, pool: ModelPool) -> None:
        trusted_keys.remember(filter(None, map(route_to_agree, self.consent.keyed_seats)))
        self.consent.give(pool)


def requests_for_code(run: Run) -> list[Request]:
    requests = []
    for file in sorted(run.state.settings.code_files - run.trusted):
        text = f"This run's seats would run the code in {code_in_words(file)}."
        requests.append(Request("Run", text, Consent(files=(file,))))
    return requests


def requests_for_keys(pool: ModelPool, seats: Iterable[ModelSpec]) -> list[Request]:
    """One for each pair of variable and host that the pool would refuse."""
    seat_by_route = {route_to_agree(seat): seat for seat in pool.untrusted(seats)}
    requests = []
    for route, seat in seat_by_route.items():
        assert route
        text = (
            f"This would send the key in {route.variable} to {seat.base_url or route.origin}. "
            "A yes is remembered for that variable and host."
        )
        requests.append(Request("Send", text, Consent(keyed_seats=(seat,))))
    return requests


def still_needed(pool: ModelPool, seats: Sequence[ModelSpec]) -> list[Request]:
    """What the pool would refuse to do for these seats, and the user has not agreed to before."""
    remembered = trusted_keys.remembered()
    pool.trust(seat for seat in seats if route_to_agree(seat) in remembered)
    requests = []
    missing = missing_downloads(dict.fromkeys(seat.model for seat in seats))
    if missing := [entry for entry in missing if not pool.may_download(entry)]:
        text = f"This needs {describe_downloads(missing)} from Hugging Face."
        requests.append(Request("Download", text, Consent(tuple(entry.name for entry in missing))))
    return requests + requests_for_keys(pool, seats)


def reasons_to_confirm(plan: Plan, first_period: int = 1) -> list[str]:
    """Why one key in the console is not agreement enough: a cost, a long download, or code."""
    reasons = []
    cost = expected_cost(plan, first_period)
    if cost.high or cost.unpriced_seats:
        reasons.append(f"It calls paid models. Expected cost: {cost}.")
    missing = missing_downloads(plan.settings.models)
    if sum(entry.size_gb or float("inf") for entry in missing) > LARGE_DOWNLOAD_GB:
        reasons.append(f"It downloads {describe_downloads(missing)}.")
    reasons += describe_code([plan.settings])
    return reasons + describe_hosts([plan.settings]) if reasons else []
