"""Reads which way an English justification says that the price will go, without a model.

It gives a direction only for a plain statement about the future, since a wrong label would be
counted against the seat. Anything else is undecided.

    I expect the price to fall to 60.                           down
    The recent drop suggests a slight recovery.                 up, since the drop is past
    The price is likely to stabilize, due to rising supply.     flat, since supply is no price
    Prices have been rising.                                    undecided: nothing about the future
    It may level off or fall.                                   undecided: two directions
    Growth is expected to slow.                                 undecided: up, or flat?
    I do not expect a fall.                                     undecided: negated
"""

import re
from typing import Literal

Direction = Literal["up", "down", "flat"]


def _any_of(*alternatives: str) -> re.Pattern[str]:
    """Return a pattern for any of these whole words, each of which may itself be a pattern."""
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b")


DIRECTION_WORDS: dict[Direction, re.Pattern[str]] = {
    "up": _any_of(
        r"ris(?:e|es|ing)|increas(?:e|es|ing)|grow(?:s|th|ing)?|climb(?:s|ing)?|gains?",
        r"up(?:wards?|trend|tick|turn|swing)|(?:go|going|move|moving|edge|trend|tick) up",
        r"rebound(?:s|ing)?|recover(?:s|y|ing)?|rally|surge|appreciat(?:e|ion)|higher",
    ),
    "down": _any_of(
        r"fall(?:s|ing)?|decreas(?:e|es|ing)|declin(?:e|es|ing)|drop(?:s|ping)?|dips?",
        r"down(?:wards?|trend|tick|turn|swing)|(?:go|going|move|moving|edge|trend|tick) down",
        r"crash|collapse|pullback|correction|depreciat(?:e|ion)|lower",
    ),
    "flat": _any_of(
        r"stabili[sz](?:e|es|ing|ation)|stability|stable|plateau(?:s|ing)?|flat(?:ten|tening)?",
        r"level(?:s|l?ing)? (?:off|out)|unchanged|consolidat(?:e|ion|ing)|sideways",
        r"(?:remain|stay|hold)s? (?:steady|constant|the same)",
    ),
}
# What follows one of these in its clause is about the future.
LOOKS_AHEAD = _any_of(
    r"expect(?:s|ed|ing)?|anticipat(?:e|es|ed|ing)|predict(?:s|ed|ing)?|foresee",
    r"(?:i|we)(?: \w+)? (?:forecast|project)|(?:is|are) (?:forecast(?:ed)?|projected)",
    r"will|would|should|likely|may|might|could|suggest(?:s|ing)?|continu(?:e|es|ing|ation)",
    r"indicat(?:e|es|ing)(?= (?:\w+ )?(?:further|continued|potential|possible))",
)
# What precedes one of these in its clause is about the future, as in "a fall is expected".
FORESEEN = re.compile(
    r"\b(?:(?:is|are|seems?) (?:\w+ly )?(?:expected|anticipated|likely|predicted)(?! \w+ing| to)"
    r"|(?:to|will|should) (?:likely )?(?:continue|persist)(?! to))\b(?= *$| (?:in|into|for|at)\b)"
)
# A full stop inside a number ends nothing.
CLAUSE_END = re.compile(
    r"[.,](?![0-9])|[;:!?()\n—]|\b(?:but|however|although|though|while|whereas|despite|because"
    r"|due to|based on|given|considering|after|following|as|since|so|with|driven by|supported by"
    r"|which|from|than)\b"
)
# These make a clause's direction words mean something else, or leave them open.
IN_DOUBT = _any_of(
    r"no|not|never|cannot|neither|nor|unlikely|without|\w+n['’]t|if|unless|whether|or|before|then",
    r"slow(?:s|ed|er|ing|down)?|decelerat\w+|diminish\w*|moderat(?:ing|ion)|weaken\w*|fad(?:e|ing)",
    r"revers\w+|end(?:s|ing)?|stop\w*|halt\w*|limit\w*|less|unsustainable|offset\w*|counter\w*",
    r"revert\w*|reversion|converg\w+|peak\w*",
)
NOT_THE_PRICE = _any_of(
    r"demand|supply|volatility|dividends?|interest|earnings?|errors?|accuracy|uncertainty|risks?",
    r"confidence|points|returns?|yields?|investments?|economy|economic|bounds?|range|rates?|pace",
    r"fluctuations|increments?|changes|variance|differences?|forecasts|predictions",
)
THE_PAST = _any_of(r"recent|past|previous|prior|last|latest|earlier|historical|observed|initial")
WORDS_LOOKED_AT = 2
"""How many words on each side of a direction word can show that it is about something else."""
CHARACTERS_LOOKED_AT = 80
"""Those words are sought only this near, since a model that loops can write a very long clause."""
# "Higher" is no direction if it is higher than something other than the latest price.
OTHER_COMPARISON = re.compile(
    r"\b(?:higher|lower)(?: \w+)? than(?! (?:the |its )?(?:latest|last|current) (?:price|period))"
)


def stated_direction(justification: str) -> Direction | None:
    """Return the direction that a justification states, or `None` if it states no single one."""
    text = OTHER_COMPARISON.sub("unlike", justification.lower())
    directions: set[Direction] = set()
    for clause in CLAUSE_END.split(text):
        outlook = _part_about_the_future(clause)
        clause_directions = _directions_in(outlook)
        if clause_directions and IN_DOUBT.search(clause):
            return None
        directions |= clause_directions
    return directions.pop() if len(directions) == 1 else None


def _part_about_the_future(clause: str) -> str:
    """Return the words of a clause that say what is to come, which may be none."""
    foreseen = FORESEEN.search(clause)
    if foreseen:
        return clause[: foreseen.start()]
    cue = LOOKS_AHEAD.search(clause)
    if not cue:
        return ""
    # In "demand will rise" it is not the price that rises, but in "demand suggests a rise" it is.
    subject = " ".join(clause[: cue.start()].split()[-WORDS_LOOKED_AT:])
    if NOT_THE_PRICE.search(subject) and not cue[0].startswith(("suggest", "indicat")):
        return ""
    return clause[cue.end() :]


def _directions_in(outlook: str) -> set[Direction]:
    """Return the directions in a statement about the future, as far as they are the price's."""
    directions: set[Direction] = set()
    for direction, pattern in DIRECTION_WORDS.items():
        for word in pattern.finditer(outlook):
            text_before = outlook[max(word.start() - CHARACTERS_LOOKED_AT, 0) : word.start()]
            text_after = outlook[word.end() : word.end() + CHARACTERS_LOOKED_AT]
            before = " ".join(text_before.split()[-WORDS_LOOKED_AT:])
            after = " ".join(text_after.split()[:WORDS_LOOKED_AT])
            is_about_something_else = NOT_THE_PRICE.search(f"{before} {after}")
            if not is_about_something_else and not THE_PAST.search(before):
                directions.add(direction)
    return directions
