"""What a person reads before taking a seat: the instructions, and some questions on them.

The instructions are the models' own, rendered from the same template by the same code. So people
and models are told the same facts, and neither is told the fundamental, the slope or the cap.
"""

import itertools
import re
from collections.abc import Mapping

from market.classroom.games import CLASS_GAMES
from market.classroom.journal import Opened
from market.classroom.roster import MAX_NAME_LENGTH
from market.classroom.talk import TALK_TEXTS, talk_instructions
from market.classroom.terms import Terms, exact_amount
from market.classroom.views import Block, Pay, Welcome
from market.errors import InputError
from market.play.inform import opening_observation
from market.prompts.templates import Templates
from market.settings.market import MarketSettings
from market.settings.prompt_checks import reader_settings
from market.text import some_of, without_controls

TEXTS = {
    "instructions-text": "",
    "deadline-title": "Your time",
    **{key: text for game in CLASS_GAMES.values() for key, text in game.texts.items()},
    **TALK_TEXTS,
}
"""The texts that the server fills in. A host replaces them like those of the pages.

`instructions-text` replaces the instructions for people alone, as a translation must.
"""

# What the shipped prompts say that points are worth. A class that pays has a rate of its own.
_WORTH_IN_GUILDERS = re.compile(
    r" 1300 points are worth 1 Dutch guilder\.|, worth one guilder"
    r"| We exchange 1300 points for 1 Dutch guilder\.| Every 1300 points make 1 Dutch guilder\."
    r"| The rate of conversion is 1300 points to 1 Dutch guilder\."
    r"| You get 1 Dutch guilder for 1300 points\."
)
_HEADING = re.compile(r"#{1,6}\s+")
_BULLET = re.compile(r"[-*•]\s+")
_RULE_UNDER_HEADER = re.compile(r"[|:\s-]+")


def welcome(header: Opened, page_texts: Mapping[str, str]) -> Welcome:
    """Return the welcome of a class that has a free seat. `page_texts` are the pages' defaults."""
    terms = header.terms
    game = CLASS_GAMES[header.settings.game]
    texts = _texts_of_game({**TEXTS, **page_texts, **terms.texts}, header.settings.game)
    return Welcome(
        class_id=header.id,
        texts={key: text for key, text in texts.items() if key not in TEXTS},
        instructions=_instructions(header, texts),
        facts=game.facts(header.settings, terms),
        questions=game.questions(header.settings, texts),
        consent=terms.consent,
        pay=_pay(terms),
        has_free_seat=True,
        outside_id_parameter=terms.outside_id,
        max_name_length=MAX_NAME_LENGTH,
    )


def _texts_of_game(texts: Mapping[str, str], game: str) -> dict[str, str]:
    """Return the texts with the game's own versions in place: `trading-title` as `title`."""
    return {key: texts.get(f"{game}-{key}", text) for key, text in texts.items()}


def notes_on_texts(header: Opened, page_texts: Mapping[str, str]) -> list[str]:
    """Tell the host of their own texts that go unseen, because the game has its own versions."""
    game, replaced = header.settings.game, header.terms.texts
    shipped = {**TEXTS, **page_texts}
    missing = []
    for key, text in replaced.items():
        games_key = f"{game}-{key}"
        if games_key in shipped and games_key not in replaced and text != shipped.get(key):
            missing.append(games_key)
    if not missing:
        return []
    return [f"This game has its own version of some of your texts. Replace {some_of(missing, 5)}."]


def _instructions(header: Opened, texts: Mapping[str, str]) -> list[Block]:
    settings = header.settings
    text = texts["instructions-text"]
    if not text.strip():
        text = shared_instructions(settings, header.templates, header.terms)
        if header.terms.is_paid:
            text = _WORTH_IN_GUILDERS.sub("", text)

    blocks = blocks_of(text) + talk_instructions(settings, texts)
    if header.terms.timeout:
        deadline = texts["deadline"].replace("{seconds}", f"{header.terms.timeout:g}")
        blocks.append(Block(kind="heading", text=texts["deadline-title"]))
        blocks.append(Block(kind="paragraph", text=deadline))
    return blocks


def shared_instructions(settings: MarketSettings, templates: Templates, terms: Terms) -> str:
    """Return the instructions that everyone reads. Raises `InputError` if seats' would differ."""
    texts = set()
    for number in settings.human_seats:
        seat = reader_settings(settings.seat(number))
        if terms.texts.get("instructions-text") and (seat.wording != 1 or seat.seat_instructions):
            raise InputError(
                f"Your instructions-text would replace the wording or the instructions of seat "
                f"{number}. Leave out one of them."
            )
        conversation = seat.conversation(settings.rules_of_game, templates, settings.layout)
        texts.add(conversation.instructions(opening_observation(settings, number)))
    if len(texts) > 1:
        raise InputError(
            "People in a class read the instructions before they have a seat, so all human seats "
            "need the same instructions, layout and wording. To tell some of them more, use sees, "
            "signal_sd or news."
        )
    return texts.pop()


def blocks_of(text: str) -> list[Block]:
    """Split a prompt into its Markdown headings, lists, tables and paragraphs, as plain text."""
    stripped_lines = [line.strip() for line in without_controls(text).splitlines()]
    blocks = []
    for kind, neighbours in itertools.groupby(stripped_lines, _kind_of_line):
        lines = list(neighbours)
        if kind == "heading":
            blocks += [Block(kind="heading", text=_HEADING.sub("", line, 1)) for line in lines]
        elif kind == "list":
            blocks.append(Block(kind="list", items=[_BULLET.sub("", line, 1) for line in lines]))
        elif kind == "table":
            rows = [_cells(line) for line in lines if not _RULE_UNDER_HEADER.fullmatch(line)]
            blocks.append(Block(kind="table", rows=rows))
        elif kind == "paragraph":
            blocks.append(Block(kind="paragraph", text=" ".join(lines)))
    return blocks


def _kind_of_line(line: str) -> str:
    if not line:
        return "blank"
    if _HEADING.match(line):
        return "heading"
    if _BULLET.match(line):
        return "list"
    return "table" if line.startswith("|") else "paragraph"


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip("|").split("|")]


def _pay(terms: Terms) -> Pay | None:
    if not terms.is_paid:
        return None
    return Pay(
        rate=float(exact_amount(terms.rate or "0")),
        fee=float(exact_amount(terms.fee or "0")),
        currency=terms.currency,
    )
