"""Judges whether the rest of a reply takes its orders back, or gives others.

No order is ever read from prose. As in `prompts/doubt.py`, these rules only choose between
accepting the JSON and asking again, so a false alarm costs one more call. After `buy 2 at 14.20`:

    I buy 2 shares at 14.20.             fine: it says the same
    Good luck!                           fine: it is not about orders
    I will sell after all.               doubt: another side
    Make it 3 shares.                    doubt: another quantity
    Cancel that.                         doubt: a withdrawal

The patterns know only English.
"""

import re
from collections.abc import Sequence

from market.games.moves import Order
from market.prompts.reader import JUSTIFICATION_KEYS
from market.prompts.reply_json import JsonObject, all_keys, leaves

_SIDE_WORDS = {
    "buy": re.compile(r"\b(?:buy(?:ing)?(?![ -]?back)|bid(?:ding)?|purchas(?:e|ing))\b", re.I),
    "sell": re.compile(r"\b(?:sell(?:ing)?|offer(?:ing)?)\b", re.I),
}
_HOLDING = re.compile(
    r"\b(?:hold|wait|do nothing|sit (?:this|it|out)|stay out|no (?:orders?|trades?))\b", re.I
)
# Words that change an order by themselves, whatever follows them.
_CHANGE_OF_MIND = re.compile(
    r"""(?x) \b(?: cancel\w* | instead | after\ all | never\ ?mind | changed?\ my\ mind
    | on\ (?:reflection|second\ thought) | make\ (?:it|that) | I\ meant
    | (?:ignore|disregard|withdraw|retract|scratch|drop|remove|double|halve)
      \ (?:\w+\ ){0,3}(?:orders?|bids?|offers?|quantity|limit)
    | (?:not|never|\w+n['’]t)\ (?:\w+\ ){0,2}(?:buy|sell|trad|bid|offer|order|plac|send|submit)\w*
    )\b""",
    re.I,
)
_ORDER_WORD = re.compile(
    r"\b(?:buy(?![ -]?back)|sell|bid|offer|purchas|order|limit|quantit|share)\w*", re.I
)
# A number that could be a quantity or a limit, so not that of "period 3" or "5%".
_AMOUNT = re.compile(
    r"(?<![\w.,])(?<!period )\d++(?:[.,]\d++)*+(?!\ ?%)"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|all|half)\b",
    re.I,
)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")

# Matched against normalised keys, as in `final_orders`, `action` or `sell_quantity`.
_TRADING_KEY = re.compile(
    r"order|^(side|action|decision|trades?|bids?|asks?|offers?|hold|cancel\w*)$"
    r"|buy(?!back)|sell|quantit|limit"
)


def another_key_trades(json_object: JsonObject) -> bool:
    """Return whether an object, from which the orders have been taken, has more to say of orders.

    {"final_orders": []}                        yes
    {"plan": {"side": "sell"}}                  yes
    {"note": "Cancel that."}                    yes
    {"justification": "I sell, after all."}     no
    """
    if any(_TRADING_KEY.search(key) for key in all_keys(json_object)):
        return True
    for path, value in leaves(json_object):
        is_remark = isinstance(value, str) and path[0] not in JUSTIFICATION_KEYS
        if is_remark and (_CHANGE_OF_MIND.search(value) or _sides_named(value)):
            return True
    return False


def takes_back(prose_after: str, orders: Sequence[Order]) -> bool:
    """Return whether the prose that follows the orders withdraws them, or speaks of others."""
    if _CHANGE_OF_MIND.search(prose_after):
        return True
    if orders and _HOLDING.search(prose_after):
        return True
    sentences = _SENTENCE_END.split(prose_after)
    return any(_ORDER_WORD.search(text) and not _agrees(text, orders) for text in sentences)


def without_restatements(prose: str, orders: Sequence[Order]) -> str:
    """Blank out the numbers that only repeat an order, so that none passes for another forecast.

    In "So I buy 2 at 14.20." both go. In "I expect 14.20." it stays, since no side is named.
    """

    def blank_if_it_restates(sentence: str) -> str:
        if _sides_named(sentence) and _agrees(sentence, orders):
            return _AMOUNT.sub(" ", sentence)
        return sentence

    # The group keeps the spaces and line breaks between the sentences.
    return "".join(map(blank_if_it_restates, re.split(f"({_SENTENCE_END.pattern})", prose)))


def _agrees(sentence: str, orders: Sequence[Order]) -> bool:
    """Return whether the sentence names only sides, quantities and limits that the orders have."""
    sides = _sides_named(sentence)
    if not sides <= {order.side for order in orders}:
        return False
    amounts = set()
    for order in orders:
        if not sides or order.side in sides:
            amounts |= {order.quantity, order.limit}
    return all(_value_of(written) in amounts for written in _AMOUNT.findall(sentence))


def _sides_named(text: str) -> set[str]:
    return {side for side, words in _SIDE_WORDS.items() if words.search(text)}


def _value_of(written: str) -> float | None:
    """Return the value of `14.2` or `two`. "All", "half" and `1,050.5` have none."""
    if written.lower() in _NUMBER_WORDS:
        return _NUMBER_WORDS.index(written.lower()) + 1
    try:
        return float(written)
    except ValueError:
        return None
