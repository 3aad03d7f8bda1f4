"""A `ChatModel` behind HTTP. It owns the retries and deadlines, which the SDKs get wrong for streams."""

import asyncio
import random
import re
from dataclasses import replace

from backends.catalogue import Entry
from backends.protocol import (
    Activity,
    BackendError,
    Completion,
    Fault,
    Identity,
    Message,
    ModelSpec,
    Report,
    Request,
    Tariff,
)
from backends.remote.endpoint import Endpoint
from backends.remote.limit import SharedLimit
from backends.remote.prices import cost_of
from backends.remote.profiles import Parameters, blamed_parameter, choose, profile_for
from backends.remote.wire import CallFailed, Draft, Wire

FIRST_BACKOFF, LONGEST_BACKOFF, LONGEST_SERVER_DELAY = 1.0, 60.0, 900.0
DEADLINE_IN_TIMEOUTS = 6
RETRIES_TO_A_SILENT_ADDRESS = 2
TOKEN_PIECE = re.compile(r"\d{1,3}|[^\W\d]+|[^\w\s]+")
"""No tokenizer in use merges across these, so their count is about the fewest tokens that a text can have."""


class RemoteModel:
    def __init__(
        self, spec: ModelSpec, entry: Entry, endpoint: Endpoint, wire: Wire, limit: SharedLimit, tariff: Tariff | None
    ) -> None:
        self.tariff = tariff
        self._spec = spec
        self._entry = entry
        self._endpoint = endpoint
        self._wire = wire
        self._limit = limit
        self._profile = profile_for(entry.location, endpoint)
        self._refused: set[str] = set()
        self._tokens_per_piece = 1.0
        self.identity: Identity = {
            "backend": entry.scheme,
            "source": entry.source,
            "server": endpoint.host,
            "parameters": choose(spec, self._profile).sent,
        }

    async def complete(self, request: Request, report: Report) -> Completion:
        faults = 0
        while True:
            parameters = choose(self._spec, self._profile, self._refused)
            await self._limit.take_turn(self._spec.requests_per_minute, report)
            report(Activity("asked"))
            draft, failure = await self._call(request, parameters, report)
            self._limit.ever_answered |= failure is None or failure.cause != "unreachable"
            if failure is None:
                return self._completion(request, draft, parameters)
            if refused := self._refused_parameter(failure, parameters):
                self._refused.add(refused)
                continue
            faults += 1
            reason, remedy = self._describe(failure), self._remedy(failure, faults)
            wait = 0.0 if remedy else self._delay(failure, faults)
            cost = self._cost(draft) if draft.usage or draft.text or draft.thinking else 0.0
            report(Fault(reason, wait, draft.usage, cost))
            if remedy:
                raise BackendError(f"{self._entry.name}: {reason}. {remedy}")
            if failure.status == 429:
                await self._limit.hold(wait)
            await asyncio.sleep(wait)

    async def _call(self, request: Request, parameters: Parameters, report: Report) -> tuple[Draft, CallFailed | None]:
        now, patience = asyncio.get_running_loop().time, self._spec.timeout
        deadline = now() + DEADLINE_IN_TIMEOUTS * patience
        timer = asyncio.timeout(patience)
        draft = Draft(
            on_delta=lambda delta: report(replace(delta, text=self._endpoint.scrub(delta.text))),
            on_chunk=lambda: None if timer.expired() else timer.reschedule(min(now() + patience, deadline)),
        )
        if "system" not in parameters.sent:
            request = _without_system_role(request)
        failure = CallFailed("the stream ended without a finish reason")
        try:
            async with timer:
                await self._wire.call(self._entry.location, request, parameters.sent, draft)
        except TimeoutError:
            failure = CallFailed(f"the reply stalled (timeout is {patience:g} s)")
        except CallFailed as error:
            failure = error
        # A fault after the finish reason costs only the token counts. The reply is whole, and paid for.
        return draft, None if draft.finish else failure

    def _completion(self, request: Request, draft: Draft, parameters: Parameters) -> Completion:
        assert draft.finish
        if draft.usage and self._looks_truncated(request, draft.usage.prompt):
            draft.notes.append(
                f"{self._endpoint.host} counted too few prompt tokens, so it has probably truncated the prompt. "
                "Raise the server's context length, or use --layout compact."
            )
        if draft.finish == "stop" and draft.thinking and not draft.text.strip() and "json_schema" in parameters.sent:
            draft.notes.append("The answer came in the thinking field, where it is never read. Turn json_schema off.")
        return Completion(
            text=self._endpoint.scrub(draft.text),
            thinking=self._endpoint.scrub(draft.thinking),
            finish=draft.finish,
            model=self._endpoint.scrub(draft.model) or self._entry.location,
            usage=draft.usage,
            cost=self._cost(draft),
            notes=tuple(dict.fromkeys(draft.notes)),
            dropped=parameters.dropped,
        )

    def _looks_truncated(self, request: Request, prompt_tokens: int) -> bool:
        ratio = prompt_tokens / max(sum(len(TOKEN_PIECE.findall(each.content)) for each in request.messages), 1)
        self._tokens_per_piece = max(self._tokens_per_piece, ratio)
        return 0 < ratio < 0.8 * self._tokens_per_piece

    def _cost(self, draft: Draft) -> float | None:
        if draft.cost is not None or draft.usage is None:
            return draft.cost
        asked = self._entry.location
        cost = cost_of(draft.usage, draft.model or asked, self._spec, self._endpoint)
        if cost is None and draft.model.startswith(asked):  # a dated snapshot newer than the price tables
            return cost_of(draft.usage, asked, self._spec, self._endpoint)
        return cost

    def _refused_parameter(self, failure: CallFailed, parameters: Parameters) -> str | None:
        if failure.status in (400, 422) and not failure.cause:
            message = re.sub(rf"\b{re.escape(self._entry.location)}\b", "", str(failure))  # a name can say "thinking"
            return blamed_parameter(parameters.sent, failure.parameter, message)
        return None

    def _describe(self, failure: CallFailed) -> str:
        host = self._endpoint.host
        if failure.status == 401 or failure.cause == "key":  # the server's own words would quote part of the key
            return f"{host} refused the key"
        message = " ".join(self._endpoint.scrub(str(failure)).split())[:240].rstrip(".")
        return f"{host} answered {failure.status}: {message}" if failure.status else f"{host}: {message}"

    def _remedy(self, failure: CallFailed, faults: int) -> str | None:
        """What the user must do, if waiting will not help."""
        status, variable = failure.status, self._endpoint.key_variable
        if status in (401, 403) or failure.cause == "key":
            return f"Check the key in {variable}." if variable else "Name the key's variable with api_key_env."
        if status == 402 or failure.cause == "credit":
            return "The credit is spent: add some, then carry on."
        if failure.cause == "daily quota" or (failure.delay or 0) > LONGEST_SERVER_DELAY:
            return "The daily quota is spent: carry on later, or raise it."
        if status == 404:
            return self._entry.retirement() or "Check the model's name, and that any base_url ends in /v1."
        if status and 300 <= status < 500 and status not in (408, 409, 429):
            return "Check this seat's model and settings."
        if failure.cause == "unreachable" and not self._limit.ever_answered and faults > RETRIES_TO_A_SILENT_ADDRESS:
            return "Check the address and the network."
        if faults > self._spec.retries:
            return f"That was call {faults}, and all failed. Check the address, or carry on later."
        return None

    @staticmethod
    def _delay(failure: CallFailed, faults: int) -> float:
        if failure.delay is not None:
            return failure.delay
        return min(FIRST_BACKOFF * 2.0 ** (faults - 1), LONGEST_BACKOFF) * random.uniform(0.75, 1.25)


def _without_system_role(request: Request) -> Request:
    if len(request.messages) < 2 or request.messages[0].role != "system":
        return request
    system, first, *rest = request.messages
    merged = Message(role="user", content=f"{system.content}\n\n{first.content}")
    return request.model_copy(update={"messages": (merged, *rest)})
