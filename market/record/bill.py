"""The tokens and money that calls to models have used."""

from dataclasses import dataclass, field

from backends.protocol import Completion, Fault, Usage
from market.record.entries import CallFault


@dataclass(frozen=True, slots=True)
class Bill:
    """The tokens and US dollars of any number of calls. Bills are added with `+`.

    A call whose cost is unknown is never taken as free. Each call is of one of these kinds:

        what is known of its cost    counted in         adds to `dollars`    adds to `uncertainty`
        exactly $0.02                priced_calls       0.02                 0
        from $0.01 to $0.30          ranged_calls       0.01                 0.29
        nothing                      unpriced_calls     0                    0
        that it was free             none of them       0                    0
    """

    usage: Usage = field(default_factory=Usage)
    dollars: float = 0.0
    """The least that the calls cost."""
    priced_calls: int = 0
    """Paid calls whose exact cost is known."""
    unpriced_calls: int = 0
    """Calls to a model whose price is unknown."""
    ranged_calls: int = 0
    """Calls whose cost is known only as a range."""
    uncounted_calls: int = 0
    """Those of the ranged calls that lack full token counts. The rest lack only their price."""
    uncertainty: float = 0.0
    """How many dollars more than `dollars` the ranged calls may have cost."""

    @classmethod
    def of(cls, call: Completion | Fault | CallFault) -> "Bill":
        """Return the bill of one call, whether it ended in a reply or in a fault."""
        usage = call.usage or Usage()
        if call.cost_range:
            least, most = call.cost_range.least, call.cost_range.most
            # A call that broke off may have gone on past the counts that it had sent.
            is_counted = isinstance(call, Completion) and call.usage is not None
            return cls(
                usage,
                least,
                ranged_calls=1,
                uncounted_calls=0 if is_counted else 1,
                uncertainty=most - least,
            )
        if call.cost is None:
            return cls(usage, unpriced_calls=1)
        return cls(usage, call.cost, priced_calls=1 if call.cost else 0)

    @property
    def at_most(self) -> float:
        """The most that the calls cost, leaving out the unpriced ones."""
        return self.dollars + self.uncertainty

    @property
    def is_exact(self) -> bool:
        """Whether the exact cost of every call is known."""
        return not (self.unpriced_calls or self.ranged_calls)

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(
            self.usage + other.usage,
            self.dollars + other.dollars,
            self.priced_calls + other.priced_calls,
            self.unpriced_calls + other.unpriced_calls,
            self.ranged_calls + other.ranged_calls,
            self.uncounted_calls + other.uncounted_calls,
            self.uncertainty + other.uncertainty,
        )
