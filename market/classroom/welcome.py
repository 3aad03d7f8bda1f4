"""What a person reads before taking a seat: the instructions, and two questions on them.

The instructions are the models' own, rendered from the same template by the same code. So people
and models are told the same facts, and neither is told the fundamental, the slope or the cap.
"""

import itertools
import re
from collections.abc import Mapping

from market.classroom.journal import Opened
from market.classroom.roster import MAX_NAME_LENGTH
from market.classroom.talk import TALK_TEXTS, talk_instructions
from market.classroom.terms import Terms, exact_amount
from market.classroom.views import Block, CheckQuestion, Choice, Facts, Pay, Welcome
from market.errors import InputError
from market.games.forecasting.economy import ForecastEconomy, as_forecasting
from market.games.forecasting.fill_in import FILL_IN_RULE
from market.play.inform import opening_observation
from market.prompts.templates import Templates
from market.settings.market import MarketSettings
from market.settings.prompt_checks import reader_settings
from market.text import without_controls

TEXTS = {
    "instructions-text": "",
    "deadline-title": "Your time",
    "deadline": f"You have {{seconds}} seconds for each forecast. {FILL_IN_RULE}",
    "check-period": "The last price you know is that of period 7. Which price do you forecast?",
    "check-period-7": "That of period 7",
    "check-period-8": "That of period 8",
    "check-period-9": "That of period 9",
    "check-period-explanation": "You forecast the price of period {period}.",
    "check-points": "What earns you the most points?",
    "check-points-high": "A high price",
    "check-points-close": "A forecast that is close to the price",
    "check-points-fast": "A quick answer",
    "check-points-explanation": "Only accuracy counts. An error of {error} or more earns nothing.",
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
    economy = as_forecasting(header.settings.base_economy)
    texts = {**TEXTS, **page_texts, **terms.texts}
    return Welcome(
        class_id=header.id,
        texts={key: text for key, text in texts.items() if key not in TEXTS},
        instructions=_instructions(header, texts),
        facts=_facts(economy, header.settings.periods, terms),
        questions=_questions(economy, texts),
        consent=terms.consent,
        pay=_pay(terms),
        has_free_seat=True,
        outside_id_parameter=terms.outside_id,
        max_name_length=MAX_NAME_LENGTH,
    )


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


def _facts(economy: ForecastEconomy, periods: int, terms: Terms) -> Facts:
    interest = economy.public_facts.get("interest")
    return Facts(
        economy=economy.name,
        horizon=economy.horizon,
        periods=periods,
        interest_percent=None if interest is None else round(interest * 100, 10),
        dividend=economy.public_facts.get("dividend"),
        best_points=economy.best_payoff,
        worst_paid_error=economy.worst_paid_error,
        opening_range=economy.opening_range,
        timeout=terms.timeout or None,
    )


def _questions(economy: ForecastEconomy, texts: Mapping[str, str]) -> list[CheckQuestion]:
    """Return questions on the horizon and the payoff, which hold under any instructions."""

    def question(key: str, choices: list[str], correct: str, **values: object) -> CheckQuestion:
        explanation = texts[f"{key}-explanation"]
        for name, value in values.items():
            explanation = explanation.replace(f"{{{name}}}", str(value))
        choice_keys = [f"{key}-{choice}" for choice in choices]
        return CheckQuestion(
            key=key,
            text=texts[key],
            choices=[Choice(key=name, text=texts[name]) for name in choice_keys],
            correct=choices.index(correct),
            explanation=explanation,
        )

    target = str(7 + economy.horizon)
    return [
        question("check-period", ["7", "8", "9"], target, period=target),
        question(
            "check-points", ["high", "close", "fast"], "close", error=economy.worst_paid_error
        ),
    ]


def _pay(terms: Terms) -> Pay | None:
    if not terms.is_paid:
        return None
    return Pay(
        rate=float(exact_amount(terms.rate or "0")),
        fee=float(exact_amount(terms.fee or "0")),
        currency=terms.currency,
    )
