"""Works out from the headings which column plays which role, such as `price` or `seat`."""

import re
from collections.abc import Mapping, Sequence

from market.errors import InputError, suggest
from market.text import composed, one_line, some_of

# The headings that each role is known by, as `heading_key` gives them, and the likeliest first.
_ALIAS_WORDS = {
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
    "practice": "",  # `periods.practice_columns` finds these, by their cells as well
}
ALIASES = {role: tuple(words.split()) for role, words in _ALIAS_WORDS.items()}
# These mean the interest rate only if their cells can be one. They often mean something else.
AMBIGUOUS_INTEREST_HEADINGS = ("rate", "r")
# What oTree puts before a field's name, as in `ltf.3.player.forecast`.
OTREE_PREFIX = re.compile(r"(.*\.)?(player|group|subsession|session\.config)\.(?=[a-z])")
BRACKETS_AND_PUNCTUATION = re.compile(r"\(.*?\)|\[.*?\]|[\W_]")

Positions = Mapping[str, list[int]]
"""The positions of the columns that play each role."""


def heading_key(heading: object) -> str:
    """Return the form in which headings are compared: `marketprice` for `Market price (EUR)`.

    It has no capitals, punctuation, unit in brackets or oTree prefix.
    """
    text = composed(str(heading)).lower()
    prefix = OTREE_PREFIX.match(text)
    if prefix:
        text = text[prefix.end() :]
    return BRACKETS_AND_PUNCTUATION.sub("", text)


def list_headings(headings: Sequence[str]) -> str:
    """Return the first few headings, shortened, as a list for a message."""
    return some_of([one_line(heading[:40]) for heading in headings if heading], 20)


def natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Return a key under which `seat 2` sorts before `seat 10`."""
    parts = re.split(r"(\d+)", text)
    return [(len(part) if part.isdecimal() else 0, part) for part in parts]


class RoleFinder:
    """Finds a role's columns: by the heading that `--column` names, or else by its aliases."""

    def __init__(
        self, user_columns: Mapping[str, str], format_columns: Mapping[str, str] | None = None
    ) -> None:
        # From a role to a heading, or to several with commas between them. The user's choice
        # overrules what the file's format fixes.
        self.named = dict(format_columns or {})
        for role, heading in user_columns.items():
            self.named[role.strip().lower()] = heading
        for role in self.named:
            if role not in ALIASES:
                raise InputError(f"--column has no role '{role}'. {suggest(role, ALIASES)}")

    def has(self, role: str, cells: Sequence[object]) -> bool:
        """Return whether a row of headings has a column for `role`."""
        if role not in self.named:
            return any(heading_key(cell) in ALIASES[role] for cell in cells)
        named = self.named[role]
        if named and named in cells:  # a heading such as € has no key, and must match exactly
            return True
        keys = {heading_key(name) for name in _possible_headings(named)}
        keys.discard("")
        return any(heading_key(cell) in keys for cell in cells)

    def find(self, role: str, headings: Sequence[str], where: str) -> list[int]:
        """Return the positions of the columns for `role`, which may be none.

        Only two roles are meant to have several: `run`, as with a session and a market, and
        `forecast`, when each seat has a column.
        """
        if role not in self.named:
            return self._find_by_alias(role, headings, where)
        named = self.named[role]
        if not named and role != "price":  # `--column ROLE=` says that no column has the role
            return []
        names = [named] if named in headings else named.split(",")
        return [_position_of(name.strip(), headings, where) for name in names]

    def _find_by_alias(self, role: str, headings: Sequence[str], where: str) -> list[int]:
        named_for_other_roles: set[str] = set()
        for named in self.named.values():
            named_for_other_roles.update(name.strip() for name in _possible_headings(named))

        aliases = ALIASES[role]
        rank_by_position = {}
        for position, heading in enumerate(headings):
            key = heading_key(heading)
            if key in aliases and heading not in named_for_other_roles:
                rank_by_position[position] = aliases.index(key)
        positions = list(rank_by_position)
        if len(positions) < 2 or role == "run":
            return positions

        # Of several candidates the likeliest alias wins, as `period` does over `time`. The price
        # and the forecast matter too much to be guessed.
        best_rank = min(rank_by_position.values())
        best = [position for position in positions if rank_by_position[position] == best_rank]
        if role in ("price", "forecast") or len(best) > 1:
            names = " and ".join(f"'{headings[position]}'" for position in positions)
            raise InputError(
                f"{where}: {names} could each be the {role}. Say which with --column {role}=NAME."
            )
        return best


def _possible_headings(named: str) -> list[str]:
    """Return the text of a `--column`, whole and split, since a heading can have a comma too."""
    return [named, *named.split(",")]


def _position_of(name: str, headings: Sequence[str], where: str) -> int:
    """Return the position of the one column called `name`, exactly or else by `heading_key`."""
    positions = [position for position, heading in enumerate(headings) if heading == name]
    if not positions:
        for position, heading in enumerate(headings):
            if heading_key(heading) == heading_key(name):
                positions.append(position)
    if len(positions) != 1:
        count = len(positions) or "no"
        raise InputError(f"{where} has {count} columns called '{name}'. {suggest(name, headings)}")
    return positions[0]
