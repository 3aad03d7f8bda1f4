"""The calls that one seat has made to its tools, with their results."""

from dataclasses import dataclass, field

from market.prompts.tool_turns import ToolTurn
from market.record.entries import ToolCalled, ToolReturned


@dataclass(frozen=True, slots=True)
class ToolUse:
    call: ToolCalled
    result: ToolReturned | None = None
    """It is `None` while the tool runs, and for good if the seat changed before it had."""

    @property
    def in_words(self) -> str:
        """The call and its result, as in `calculator(60 * 1.05) = 63`. It is a model's text."""
        call = f"{self.call.tool}({self.call.input})"
        if self.result is None:
            return f"{call} …"
        if self.result.failed:
            return f"{call} failed: {self.result.text}"
        return f"{call} = {self.result.text}"


@dataclass
class ToolLog:
    """One seat's calls, by period."""

    _uses: dict[int, list[ToolUse]] = field(default_factory=dict)
    _forgotten: dict[int, int] = field(default_factory=dict)
    """How many of a period's calls were made before the seat got another model or other tools."""

    def in_period(self, period: int) -> tuple[ToolUse, ...]:
        return tuple(self._uses.get(period, ()))

    def current(self, period: int) -> tuple[ToolUse, ...]:
        """Return the period's calls that the seat is shown, and that count against its limit."""
        return self.in_period(period)[self._forgotten.get(period, 0) :]

    def turns(self, period: int) -> tuple[ToolTurn, ...]:
        """Return those of the `current` calls that have a result, as a prompt needs them."""
        turns = []
        for use in self.current(period):
            if use.result:
                call, result = use.call, use.result
                turns.append(ToolTurn(call.tool, call.input, result.text, result.failed))
        return tuple(turns)

    def unanswered(self, period: int) -> ToolCalled | None:
        """Return the call that is waiting for its result, if there is one."""
        uses = self.current(period)
        return uses[-1].call if uses and uses[-1].result is None else None

    def can_add(self, entry: ToolCalled | ToolReturned) -> bool:
        """Return whether the entry can come next: calls are numbered, and results follow them."""
        waiting = self.unanswered(entry.period)
        if isinstance(entry, ToolReturned):
            return waiting is not None and waiting.number == entry.number
        return waiting is None and entry.number == len(self.in_period(entry.period)) + 1

    def add(self, entry: ToolCalled | ToolReturned) -> None:
        uses = self._uses.setdefault(entry.period, [])
        if isinstance(entry, ToolCalled):
            uses.append(ToolUse(entry))
        else:
            uses[-1] = ToolUse(uses[-1].call, entry)

    def start_afresh(self, period: int) -> None:
        """Note that the period's calls so far were another model's, or were to other tools."""
        self._forgotten[period] = len(self.in_period(period))
