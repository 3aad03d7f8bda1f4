"""A `ChatModel` behind HTTP. It owns retries and deadlines, which SDKs get wrong for streams."""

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
    go_ahead,
)
from backends.remote.deadline import Deadline
from backends.remote.failure import CallFailed, Cause, describe
from backends.remote.limit import SharedLimit
from backends.remote.parameters import Parameters, Refusal
from backends.remote.prices import cost_of_call
from backends.remote.refusals import Refusals
from backends.remote.remedies import remedy
from backends.remote.route import Route
from backends.remote.truncation import TruncationWatch
from backends.remote.wire import Draft, Wire

FIRST_BACKOFF = 1.0
LONGEST_BACKOFF = 60.0
RETRIES_TO_A_SILENT_ADDRESS = 2
RETRIES_OF_A_SLOW_REPLY = 1


@dataclass
class Traffic:
    """What the seats of one server share."""

    limit: SharedLimit
    in_flight: set[Deadline] = field(default_factory=set)


class RemoteModel:
    def __init__(self, route: Route, wire: Wire, traffic: Traffic, tariff: Tariff | None) -> None:
        self.tariff = tariff
        self._route = route
        self._spec = route.spec
        self._entry = route.entry
        self._endpoint = route.endpoint
        self._wire = wire
        self._limit = traffic.limit
        self._in_flight = traffic.in_flight
        self._refused: set[Refusal] = set()
        self._truncation = TruncationWatch()
        sent = route.parameters().sent
        self.identity: Identity = {
            "backend": route.entry.scheme,
            "source": route.entry.source,
            "server": route.endpoint.host,
            "parameters": sent,
        }
        if added := {name: value for name, value in route.server.defaults if name not in sent}:
            self.identity["server_defaults"] = dict(added)

    async def complete(self, request: Request, report: Report) -> Completion:
        return await self.complete_with(go_ahead, request, report)

    async def complete_with(
        self, before_call: BeforeCall, request: Request, report: Report
    ) -> Completion:
        refusals = Refusals(self._entry.location, self._refused)
        faults = Counter[Cause]()
        while True:
            await before_call()
            parameters = self._route.parameters(refusals.in_force)
            await self._limit.take_turn(self._spec.requests_per_minute, report)
            report(Activity("asked"))
            began = time.monotonic()
            draft, failure = await self._call(request, parameters, report)
            self._limit.ever_answered |= failure is None or failure.cause != "unreachable"
            if failure is None:
                refusals.keep()
                self._limit.replied()
                return self._completion(request, draft, parameters)
            if failure.cause == "blocked":
                return self._blocked(request, draft, parameters, failure)
            if refusals.adapt(failure, parameters):
                continue
            if failure.status == 429:  # it counts only while no seat gets through
                in_a_row = self._limit.refused(began)
            else:
                faults[failure.cause] += 1
                in_a_row = faults.total()
            reason = describe(failure, self._endpoint)
            advice = remedy(failure, self._route, parameters) or self._giving_up(
                failure, faults, in_a_row
            )
            wait = 0.0 if advice else _delay(failure, in_a_row)
            billed = draft.usage or draft.length or failure.may_be_billed
            report(Fault(reason, wait, draft.usage, self._cost(draft) if billed else 0.0))
            if advice:
                raise BackendError(f"{self._entry.name}: {reason}. {advice}")
            await (self._limit.hold(wait) if failure.status == 429 else asyncio.sleep(wait))

    async def _call(
        self, request: Request, parameters: Parameters, report: Report
    ) -> tuple[Draft, CallFailed | None]:
        deadline = Deadline(self._spec.timeout, self._in_flight)

        def hear(delta: Delta) -> None:
            deadline.heard(delta)
            report(replace(delta, text=self._endpoint.scrub(delta.text)))

        draft = Draft(hear)
        if "system" not in parameters.sent:
            request = _without_system_role(request)
        failure = CallFailed("the stream ended without a finish reason")
        try:
            async with deadline.running():
                await self._wire.call(self._entry.location, request, parameters.sent, draft)
        except CallFailed as error:
            failure = error
        except SOCKSError:  # neither the HTTP client nor any SDK wraps it
            failure = CallFailed("the proxy does not speak SOCKS5", cause="proxy")
        except asyncio.CancelledError:
            if not draft.finish:
                report(Fault("the call was interrupted", 0.0, draft.usage, self._cost(draft)))
                raise
            _cancel_at_the_next_wait()
        # A fault after the finish reason costs only the token counts. The reply is whole, and paid
        # for.
        return draft, None if draft.finish else failure

    def _blocked(
        self, request: Request, draft: Draft, parameters: Parameters, failure: CallFailed
    ) -> Completion:
        """Make a rejected attempt of a safety block that came as an error."""
        draft.finish = "blocked"
        draft.notes.append(f"The server blocked a reply. {describe(failure, self._endpoint)}.")
        reply = self._completion(request, draft, parameters)
        was_billed = draft.usage or draft.length
        return reply if was_billed else reply.model_copy(update={"cost": 0.0})

    def _completion(self, request: Request, draft: Draft, parameters: Parameters) -> Completion:
        assert draft.finish
        if draft.usage and self._truncation.looks_truncated(request, draft.usage.prompt):
            draft.notes.append(
                f"{self._endpoint.host} counted too few prompt tokens, so it has probably "
                "truncated the prompt. Raise the server's context length, or use --layout "
                "compact."
            )
        if (
            draft.finish == "stop"
            and draft.thinking
            and not draft.text.strip()
            and "json_schema" in parameters.sent
        ):
            draft.notes.append(
                "The answer came in the thinking field, where it is never read. Turn json_schema "
                "off."
            )
        return Completion(
            text=self._endpoint.scrub(draft.text),
            thinking=self._endpoint.scrub(draft.thinking),
            finish=draft.finish,
            model=self._endpoint.scrub(draft.model) or self._entry.location,
            usage=draft.usage,
            cost=self._cost(draft),
            notes=tuple(dict.fromkeys(map(self._endpoint.scrub, draft.notes))),
            unhonoured=self._route.unhonoured(parameters, draft.model, draft.ignored),
            served_by=self._endpoint.scrub(draft.served_by),
            fingerprint=self._endpoint.scrub(draft.fingerprint),
            service_tier=self._endpoint.scrub(draft.service_tier),
        )

    def _cost(self, draft: Draft) -> float | None:
        return cost_of_call(draft, self._route)

    def _giving_up(self, failure: CallFailed, faults: Counter[Cause], in_a_row: int) -> str | None:
        if faults["unreachable"] > RETRIES_TO_A_SILENT_ADDRESS and not self._limit.ever_answered:
            return "Check the address, the network and any proxy."
        if failure.cause == "slow" and faults["slow"] > min(
            RETRIES_OF_A_SLOW_REPLY, self._spec.retries
        ):
            return (
                "Each such call may be billed. Raise this seat's timeout, or lower its reasoning."
            )
        if in_a_row <= self._spec.retries:
            return None
        if failure.status == 429:
            return (
                f"No seat got through in {in_a_row} rounds. Carry on later, or raise the server's "
                "rate limit."
            )
        if failure.status:  # so the address is right
            return (
                f"That was call {in_a_row}, and all failed at the server. Carry on later, or see "
                "its log."
            )
        return f"That was call {in_a_row}, and all failed. Check the address, or carry on later."


def _delay(failure: CallFailed, in_a_row: int) -> float:
    if failure.delay is not None:
        return failure.delay
    return min(FIRST_BACKOFF * 2.0 ** (in_a_row - 1), LONGEST_BACKOFF) * random.uniform(0.75, 1.25)


def _cancel_at_the_next_wait() -> None:
    """Put off a caught cancellation, so that the caller can first record the reply."""
    if task := asyncio.current_task():
        task.uncancel()
        task.cancel()


def _without_system_role(request: Request) -> Request:
    if len(request.messages) < 2 or request.messages[0].role != "system":
        return request
    system, first, *rest = request.messages
    merged = Message(role="user", content=f"{system.content}\n\n{first.content}")
    return request.model_copy(update={"messages": (merged, *rest)})
