"""A `ChatModel` behind HTTP.

Retries and timeouts are handled here and not by the SDKs, whose own do not cover a stream that
breaks or stalls after it has begun.
"""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field, replace

from socksio import SOCKSError

from backends.protocol import (
    Activity,
    BackendError,
    BeforeCall,
    Completion,
    Delta,
    Fault,
    Identity,
    Message,
    Report,
    Request,
    Tariff,
    allow_every_call,
)
from backends.remote import flex
from backends.remote.deadline import Deadline
from backends.remote.failure import CallFailed, Cause, describe_failure
from backends.remote.limit import SharedLimit
from backends.remote.parameters import Parameters, Refusal
from backends.remote.prices import cost_of_call, range_if_tier_is_unknown
from backends.remote.refusals import RefusalTracker, cause_left_to_the_user
from backends.remote.remedies import advice_if_out_of_retries, remedy_for
from backends.remote.route import Route
from backends.remote.truncation import TruncationWatch
from backends.remote.wire import Draft, Wire

# The wait in seconds before a retry doubles with each failure, from the first to the maximum.
FIRST_BACKOFF = 1.0
MAX_BACKOFF = 60.0
BACKOFF_JITTER = 0.25


@dataclass
class ServerTraffic:
    """The state that all seats of one server share."""

    limit: SharedLimit
    calls_in_flight: set[Deadline] = field(default_factory=set)


class RemoteModel:
    """One seat's model at a server. It calls until it has a reply, or until retrying is useless."""

    def __init__(
        self, route: Route, wire: Wire, traffic: ServerTraffic, tariff: Tariff | None
    ) -> None:
        self.tariff = tariff
        self.identity = _identity_of(route)
        self._route = route
        self._spec = route.spec
        self._entry = route.entry
        self._endpoint = route.endpoint
        self._wire = wire
        self._limit = traffic.limit
        self._calls_in_flight = traffic.calls_in_flight
        self._confirmed_refusals: set[Refusal] = set()
        self._truncation = TruncationWatch()

    async def complete(self, request: Request, report: Report) -> Completion:
        return await self.complete_with(allow_every_call, request, report)

    async def complete_with(
        self, before_call: BeforeCall, request: Request, report: Report
    ) -> Completion:
        """Return one reply, and await `before_call` before the first call and every retry."""
        if request.start:
            raise BackendError(f"{self._entry.name} cannot carry on a reply. Use a local model.")
        refusals = RefusalTracker(self._entry.location, self._confirmed_refusals)
        failure_counts = Counter[Cause]()
        capacity_wait = flex.CapacityWait()
        while True:
            await before_call()
            parameters = self._route.parameters(refusals.in_force)
            await self._limit.wait_for_turn(self._spec.requests_per_minute, report)
            report(self._activity_until_text(parameters))
            start_time = time.monotonic()
            draft, failure = await self._call_once(request, parameters, report)

            if failure is None or failure.cause != "unreachable":
                self._limit.ever_answered = True
            if failure is None:
                refusals.confirm()
                self._limit.record_reply()
                return self._build_completion(request, draft, parameters)
            if failure.cause == "blocked":
                return self._build_blocked_completion(request, draft, parameters, failure)
            if flex.is_sent(parameters.sent) and flex.was_turned_away(failure, draft):
                await self._wait_for_capacity(capacity_wait, failure, report)
                continue
            failure.cause = failure.cause or cause_left_to_the_user(failure, parameters.sent)
            # A request without the refused parameter is sent at once, and uses up no retry. A
            # reply that had begun was not refused, and what it cost must be reported below.
            has_begun = draft.usage or draft.length
            if not has_begun and refusals.adapt(failure, parameters):
                continue

            # A rate limit counts against `retries` only while no seat at all gets through.
            if failure.is_rate_limit:
                failures_in_a_row = self._limit.record_refusal(start_time)
            else:
                failure_counts[failure.cause] += 1
                failures_in_a_row = failure_counts.total()

            # Give up if no retry can cure this failure, or if the retries are used up.
            advice = remedy_for(failure, self._route, parameters)
            if advice is None:
                advice = advice_if_out_of_retries(
                    failure,
                    failure_counts,
                    failures_in_a_row,
                    retries=self._spec.retries,
                    ever_answered=self._limit.ever_answered,
                )
            if advice is not None:
                fault = self._build_fault(failure, draft, retry_in=0.0)
                report(fault)
                raise BackendError(f"{self._entry.name}: {fault.reason}. {advice}")

            delay = _retry_delay(failure, failures_in_a_row)
            report(self._build_fault(failure, draft, retry_in=delay))
            if failure.is_rate_limit:
                await self._limit.hold(delay)  # All seats of the server wait, at their next turn.
            else:
                await asyncio.sleep(delay)

    def _activity_until_text(self, parameters: Parameters) -> Activity:
        """Return what the model is doing from the moment of a call until its first text."""
        may_be_queued = flex.is_sent(parameters.sent)
        if self._route.thinks_unseen(parameters):
            return Activity("queued or thinking" if may_be_queued else "thinking unseen")
        return Activity("queued" if may_be_queued else "asked")

    async def _wait_for_capacity(
        self, wait: flex.CapacityWait, failure: CallFailed, report: Report
    ) -> None:
        """Back off after the flex tier has turned a call away, or give up if that goes on.

        This is the tier's normal working. So it uses up no retry, and holds up no other seat.
        """
        wait.record_refusal()
        reason = f"No flex capacity, so not billed. {describe_failure(failure, self._endpoint)}"
        if wait.is_over:
            report(Fault(reason, retry_in=0.0, usage=None, cost=0.0))
            raise BackendError(f"{self._entry.name}: {reason}. {flex.OUT_OF_PATIENCE}")
        asked_delay = min(failure.delay or 0.0, flex.QUEUE_SECONDS)
        delay = max(asked_delay, _backoff(wait.refusals))
        report(Fault(reason, retry_in=delay, usage=None, cost=0.0))
        await asyncio.sleep(delay)

    async def _call_once(
        self, request: Request, parameters: Parameters, report: Report
    ) -> tuple[Draft, CallFailed | None]:
        """Make one call. Return what arrived, and the failure if the reply is not complete."""
        queue_seconds = flex.QUEUE_SECONDS if flex.is_sent(parameters.sent) else 0.0
        deadline = Deadline(self._spec.timeout, self._calls_in_flight, queue_seconds)

        def on_delta(delta: Delta) -> None:
            deadline.on_delta(delta)
            report(replace(delta, text=self._endpoint.hide_key(delta.text)))

        draft = Draft(on_delta)
        if "system" not in parameters.sent:
            request = _without_system_role(request)

        failure = CallFailed("the stream ended without a finish reason")
        try:
            async with deadline.running():
                await self._wire.call(self._entry.location, request, parameters.sent, draft)
        except CallFailed as error:
            failure = error
        except SOCKSError:  # Neither the HTTP client nor any SDK wraps this one.
            failure = CallFailed("the proxy does not speak SOCKS5", cause="proxy")
        except asyncio.CancelledError:
            if not draft.finish:
                cost = cost_of_call(draft, self._route)
                report(Fault("the call was interrupted", 0.0, draft.usage, cost))
                raise
            _postpone_cancellation()

        # Once the finish reason has arrived, the reply is whole and will be billed. A failure
        # after that loses only the token counts, so it is ignored.
        if draft.finish:
            return draft, None
        return draft, failure

    def _build_fault(self, failure: CallFailed, draft: Draft, retry_in: float) -> Fault:
        if draft.usage or draft.length or failure.may_be_billed:
            cost = cost_of_call(draft, self._route)
        else:
            cost = 0.0
        return Fault(describe_failure(failure, self._endpoint), retry_in, draft.usage, cost)

    def _build_blocked_completion(
        self, request: Request, draft: Draft, parameters: Parameters, failure: CallFailed
    ) -> Completion:
        """Turn a safety block that came as an error into a blocked reply.

        The caller can then ask again with a new seed, where an error would stop the market.
        """
        draft.finish = "blocked"
        reason = describe_failure(failure, self._endpoint)
        draft.notes.append(f"The server blocked a reply. {reason}.")
        reply = self._build_completion(request, draft, parameters)
        if draft.usage or draft.length:
            return reply
        # Nothing was generated, so the cost is zero and not unknown.
        return reply.model_copy(update={"cost": 0.0})

    def _build_completion(
        self, request: Request, draft: Draft, parameters: Parameters
    ) -> Completion:
        assert draft.finish
        self._add_warnings(request, draft, parameters)
        # Every text from the server goes into the run file, so none may hold the key.
        hide_key = self._endpoint.hide_key
        distinct_notes = dict.fromkeys(hide_key(note) for note in draft.notes)
        service_tier = hide_key(draft.service_tier)
        ignored = draft.ignored + flex.served_in_another_tier(parameters.sent, service_tier)
        cost_range = range_if_tier_is_unknown(draft, self._route)
        return Completion(
            text=hide_key(draft.text),
            thinking=hide_key(draft.thinking),
            finish=draft.finish,
            model=hide_key(draft.model) or self._entry.location,
            usage=draft.usage,
            cost=None if cost_range else cost_of_call(draft, self._route),
            cost_range=cost_range,
            notes=tuple(distinct_notes),
            unhonoured=self._route.unhonoured(parameters, draft.model, ignored),
            served_by=hide_key(draft.served_by),
            fingerprint=hide_key(draft.fingerprint),
            service_tier=service_tier,
            thought_unseen=self._thought_without_a_trace(draft, parameters),
        )

    def _thought_without_a_trace(self, draft: Draft, parameters: Parameters) -> bool:
        """Return whether the model thought, although the reply has no text or count of that."""
        if draft.thinking.strip() or (draft.usage and draft.usage.reasoning):
            return False
        was_not_counted = draft.usage is None and draft.length > 0
        return draft.has_thought or (was_not_counted and self._route.thinks_unseen(parameters))

    def _add_warnings(self, request: Request, draft: Draft, parameters: Parameters) -> None:
        """Add notes to the draft for problems that the server does not report as errors."""
        if draft.usage and self._truncation.looks_truncated(request, draft.usage.prompt):
            draft.notes.append(
                f"{self._endpoint.host} counted too few prompt tokens, so it has probably "
                "truncated the prompt. Raise the server's context length, or use --layout "
                "compact."
            )
        has_only_thinking = draft.finish == "stop" and draft.thinking and not draft.text.strip()
        if has_only_thinking and "json_schema" in parameters.sent:
            draft.notes.append(
                "The answer came in the thinking field, where it is never read. Turn json_schema "
                "off."
            )


def _identity_of(route: Route) -> Identity:
    """Return what the run file records about this model and how it is sampled."""
    sent = route.parameters().sent
    # The tier does not shape a reply, and may change in mid-run. Each reply records its own.
    sent.pop("service_tier", None)
    identity: Identity = {
        "backend": route.entry.scheme,
        "source": route.entry.source,
        "server": route.endpoint.host,
        "parameters": sent,
    }
    # A default of the server's applies only to a parameter that the request leaves out.
    defaults = {name: value for name, value in route.server.defaults if name not in sent}
    if defaults:
        identity["server_defaults"] = dict(defaults)
    return identity


def _retry_delay(failure: CallFailed, failures_in_a_row: int) -> float:
    """Return the delay that the server asked for, or else an exponential backoff with jitter."""
    if failure.delay is not None:
        return failure.delay
    return _backoff(failures_in_a_row)


def _backoff(failures_in_a_row: int) -> float:
    backoff = min(FIRST_BACKOFF * 2.0 ** (failures_in_a_row - 1), MAX_BACKOFF)
    return backoff * random.uniform(1 - BACKOFF_JITTER, 1 + BACKOFF_JITTER)


def _postpone_cancellation() -> None:
    """Raise a caught cancellation again at the next `await`, so the reply is recorded first."""
    task = asyncio.current_task()
    if task:
        task.uncancel()
        task.cancel()


def _without_system_role(request: Request) -> Request:
    """Move the system message to the start of the first user message."""
    if len(request.messages) < 2 or request.messages[0].role != "system":
        return request
    system, first, *rest = request.messages
    merged = Message(role="user", content=f"{system.content}\n\n{first.content}")
    return request.model_copy(update={"messages": (merged, *rest)})
