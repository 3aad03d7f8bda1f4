"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence

from market.errors import InputError, suggest
from market.text import composed, one_line, some_of

ALIASES = {
    "price": (
        "price prices actualprice marketprice realisedprice realizedprice stockprice assetprice "
        "pt p prijs preis"
    ),
    "period": "period periods timestep timeperiod round roundnumber step time t periode",
    "seat": (
        "seat seatid agent agentid participant participantid subject subjectid player playerid "
        "trader idingroup participantcode"
    ),
    "forecast": (
        "forecast forecasts predictedprice prediction priceforecast priceprediction "
        "expectedprice expectation"
    ),
    "run": "run runid session sessionid market marketid experiment sessioncode idinsubsession",
    "group": "group modelgroup treatment",
    "model": "model",
    "justification": "justification",
    "fundamental": "fundamental fundamentalvalue fundamentalprice fundamentals fv",
    "interest": "interest interestrate riskfreerate rate r",
    "dividend": "meandividend expecteddividend dividend div",
    "economy": "economy",
    "horizon": "horizon",
    "slope": "slope",
    "price_noise": "pricenoise",
    "practice": "",
}
PARTICIPANT = re.compile(
    r"(forecast|prediction|expectation|participant|subject|agent|seat|player|trader|part|exp|pe|[psfha])?\d+(forecast)?"
)
NEVER_A_PARTICIPANT = re.compile(
    r"|index|id|seed|temperature|memory|date|year|unnamed\d*|.*(mean|average|avg|median|fundamental|dividend|interest"
    r"|earning|payoff|error|total|volume|note|comment|change|return|growth|deviation|profit|cash|wealth).*"
    r"|bid|ask|open|close|high|low|min|max|shares|trades|diff|log(price)?|lag(price)?|(last|previous|lagged)price"
)
OTREE_OWNER = re.compile(r"(.*\.)?(player|group|subsession|session\.config)\.(?=[a-z])")


def plain(heading: object) -> str:
    """Without case, punctuation, a unit in brackets, or what oTree puts in front."""
    text = composed(str(heading)).lower()
    owner = OTREE_OWNER.match(text)
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", text[owner.end() :] if owner else text)


def listed(headings: Sequence[str]) -> str:
    """For a message."""
    return some_of([one_line(heading[:40]) for heading in headings if heading], 20)


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key under which 2 comes before 10."""
    return [
        (len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", text)
    ]


class Roles:
    def __init__(self, named: Mapping[str, str], settled: Mapping[str, str] | None = None) -> None:
        """The user's `named` columns overrule those that the kind of file has `settled`."""
        self.named = dict(settled or {}) | {
            role.strip().lower(): heading for role, heading in named.items()
        }
        for role in self.named:
            if role not in ALIASES:
                raise InputError(f"--column has no role '{role}'. {suggest(role, ALIASES)}")

    def has(self, role: str, cells: Sequence[object]) -> bool:
        """Whether a row of headings has a column for `role`."""
        names = ALIASES[role].split()
        if role in self.named:
            written = self.named[role]
            if written and written in cells:  # such as €, of which `plain` leaves nothing
                return True
            names = [plain(name) for name in (written, *written.split(",")) if plain(name)]
        return any(plain(cell) in names for cell in cells)

    def find(self, role: str, headings: Sequence[str], where: str) -> list[int]:
        """The positions of the columns for `role`.

        Only a run's name and wide forecasts can take several.
        """
        if role in self.named:
            written = self.named[role]
            if not written and role != "price":  # the user says that there is none
                return []
            names = [written] if written in headings else written.split(",")
            return [_named_column(name.strip(), headings, where) for name in names]
        claimed = {
            name.strip()
            for written in self.named.values()
            for name in (written, *written.split(","))
        }
        aliases = ALIASES[role].split()
        found = [
            at
            for at, heading in enumerate(headings)
            if plain(heading) in aliases and heading not in claimed
        ]
        if len(found) < 2 or role == "run":
            return found
        best = min(aliases.index(plain(headings[at])) for at in found)
        leaders = [at for at in found if plain(headings[at]) == aliases[best]]
        if role in ("price", "forecast") or len(leaders) > 1:
            both = " and ".join(f"'{headings[at]}'" for at in found)
            raise InputError(
                f"{where}: {both} could each be the {role}. Say which with --column {role}=NAME."
            )
        return leaders


def _named_column(name: str, headings: Sequence[str], where: str) -> int:
    found = [at for at, heading in enumerate(headings) if heading == name]
    found = found or [at for at, heading in enumerate(headings) if plain(heading) == plain(name)]
    if len(found) != 1:
        raise InputError(
            f"{where} has {len(found) or 'no'} columns called '{name}'. {suggest(name, headings)}"
        )
    return found[0]
