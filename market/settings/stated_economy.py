"""Checks that a user's own instructions describe the economy in which the seats will play.

"The dividend is {{ dividend }}" is right in any market. "The dividend is 3" is wrong once the user
sets `dividend = 4`, and the seats would be misinformed without anyone noticing. So a term that is
written out must match the market, unless the text has a comment such as `{# fixed: dividend #}`.
"""

import re
from collections.abc import Iterable

from market.economy import Economy
from market.errors import InputError
from market.games.registry import GAMES
from market.prompts.conversation import Conversation
from market.prompts.information import FULL_ACCESS, invented_information
from market.prompts.observation import Observation
from market.prompts.templates import Layout, Templates, shipped_texts
from market.settings.stated_terms import TERMS, in_words

# A line with no letters, such as a row of the payoff table.
_TABLE_ROW = re.compile(r"^[\W\d]+$", re.M)
_FIXED_COMMENT = re.compile(r"\{#\s{0,9}fixed:([\w\s,]{1,100})#\}")


def check_instructions(
    templates: Templates, layout: Layout, economy: Economy, wording: int = 1
) -> None:
    """Raise `InputError` if the user's instructions state other values than the economy has."""
    if wording != 1:
        # An edited wording is checked like instructions of the user's own.
        name = _conversation(templates, layout, economy, wording).template_for(
            "instructions", economy
        )
        source = templates.texts.get(name, "")
        if source in ("", shipped_texts()[name]):
            return
        templates = Templates(texts={}, instructions=source, fills_instructions=True)
    if not _users_source(templates, layout, economy):
        return
    lines = _render_instructions(templates, layout, economy).splitlines()
    prose = "\n".join(line for line in lines if not _TABLE_ROW.fullmatch(line))
    terms = TERMS[economy.game]
    actual_terms = terms.of(economy)

    for term, stated_values in terms.stated_in(prose).items():
        actual = actual_terms.get(term)
        if not stated_values or terms.agree(stated_values, actual):
            continue
        if not _is_fixed_by_oversight(term, templates, layout, economy):
            continue
        if actual is None:
            # This economy has no such term, so the text has to depend on the kind of economy.
            actual_in_words = "none"
            remedy = _remedy(term, terms.placeholders["economy"])
        else:
            actual_in_words = in_words(term, actual)
            remedy = _remedy(term, terms.placeholders[term])
        stated = tuple(stated_values) if isinstance(actual, tuple) else stated_values[0]
        raise InputError(
            f"Your instructions give the {term} as {in_words(term, stated)}, and this "
            f"market has {actual_in_words}. {remedy}"
        )


def check_shared_instructions(markets: Iterable[tuple[Templates, Layout, Economy]]) -> None:
    """Raise `InputError` if a study would send one unchanging text to different economies.

    This does not rely on finding numbers in the prose, so it works in any language.
    """
    first_economy_by_source: dict[str, Economy] = {}
    first_economy_in_game: dict[tuple[str, str], Economy] = {}
    checked = set()
    for templates, layout, economy in markets:
        source = _users_source(templates, layout, economy)
        if not source or (source, economy) in checked:
            continue
        checked.add((source, economy))

        first_economy = first_economy_by_source.setdefault(source, economy)
        if first_economy.game != economy.game:
            _require_a_text_for_each_game(templates, layout, [first_economy, economy])

        terms = TERMS[economy.game]
        first_terms = terms.of(first_economy_in_game.setdefault((source, economy.game), economy))
        for term, value in terms.of(economy).items():
            if term not in first_terms or first_terms[term] == value:
                continue
            if _is_fixed_by_oversight(term, templates, layout, economy):
                raise InputError(
                    f"Your instructions are the same for markets whose {term} is "
                    f"{in_words(term, first_terms[term])} and {in_words(term, value)}. "
                    f"{_remedy(term, terms.placeholders[term])}"
                )


def _require_a_text_for_each_game(
    templates: Templates, layout: Layout, economies: list[Economy]
) -> None:
    """Refuse one text for two games, unless it asks which economy it is in."""
    if all(_is_fixed_by_oversight("economy", templates, layout, economy) for economy in economies):
        games = " and ".join(economy.game for economy in economies)
        remedy = _remedy("economy", TERMS["trading"].placeholders["economy"])
        raise InputError(f"Your instructions are the same for the games {games}. {remedy}")


def _remedy(term: str, placeholder: str) -> str:
    return (
        f"Write {placeholder} in the text, and each market fills it in. If you mean the "
        f"text not to follow the {term}, add the line {{# fixed: {term} #}}."
    )


def _users_source(templates: Templates, layout: Layout, economy: Economy) -> str:
    """Return the instructions as the user wrote them, or "" if the shipped ones are used."""
    if templates.instructions:
        return templates.instructions
    name = _conversation(templates, layout, economy).template_for("instructions", economy)
    source = templates.texts.get(name, "")
    if source == shipped_texts()[name]:
        return ""
    return source


def _render_instructions(templates: Templates, layout: Layout, economy: Economy) -> str:
    # Where the length of the run is not one of the terms that are checked, any will do.
    periods = TERMS[economy.game].of(economy).get("periods", 50)
    assert isinstance(periods, int)
    # It is not checked here whether a seat may know the values that the text uses.
    information = invented_information(
        FULL_ACCESS, economy, seat=1, seat_count=6, period=1, number=0
    )
    opening = Observation(period=1, periods=periods, economy=economy, information=information)
    return _conversation(templates, layout, economy).instructions(opening)


def _conversation(
    templates: Templates, layout: Layout, economy: Economy, wording: int = 1
) -> Conversation:
    return GAMES[economy.game].conversation(templates, layout, memory=0, wording=wording)


def _is_fixed_by_oversight(
    term: str, templates: Templates, layout: Layout, economy: Economy
) -> bool:
    """Return whether the text ignores a term, without a comment that declares the term fixed."""
    source = _users_source(templates, layout, economy)
    declared_fixed = re.findall(r"\w+", " ".join(_FIXED_COMMENT.findall(source)))
    if term in declared_fixed:
        return False
    if templates.instructions and not templates.fills_instructions:
        return True  # plain text has no variables

    # Change the term, and see whether the text changes. The source is passed as `instructions`,
    # since as a template it would be swapped for another when the economy or the horizon changes.
    source_alone = Templates(texts={}, instructions=source, fills_instructions=True)
    text = _render_instructions(source_alone, layout, economy)
    for other_economy in TERMS[economy.game].differing_in(term, economy):
        if _render_instructions(source_alone, layout, other_economy) != text:
            return False
    return True
