"""Judges whether the rest of a reply takes its orders back, or gives others.

No order is ever read from prose. As in `prompts/doubt.py`, these rules only choose between
accepting the JSON and asking again, so a false alarm costs one more call. After `buy 2 at 14.20`:

    I buy 2 shares at 14.20.             fine: it says the same
    I buy 2, as a share is worth 15.     fine: 15 is part of a reason
    I do not sell.                       fine: no order sells
    Good luck!                           fine: it is not about orders
    I will sell after all.               doubt: another side
    Make it 3 shares.                    doubt: another quantity
    I buy 14.20 at 2.                    doubt: no order has that quantity with that limit
    Cancel that.                         doubt: a withdrawal

The patterns know only English.
"""

import re
from collections.abc import Sequence

from market.games.moves import Order
from market.prompts.reader import JUSTIFICATION_KEYS
from market.prompts.reply_json import JsonObject, all_keys, leaves, normalise_key

_SIDE_WORDS = {
    "buy": re.compile(r"\b(?:buy(?:ing)?(?![ -]?back)|bid(?:ding)?|purchas(?:e|ing))\b", re.I),
    "sell": re.compile(r"\b(?:sell(?:ing)?|offer(?:ing)?)\b", re.I),
}
_HOLDING = re.compile(
    r"""(?x) \b(?: hold | wait | pass | skip | abstain | do\ nothing | sit\ (?:this|it|out)
    | stay\ (?:out|put) | no\ (?:orders?|trades?) )\b""",
    re.I,
)
# Words that begin a correction. "Sorry, three." names no order, and yet changes one.
_CORRECTION = re.compile(
    r"(?:^|[.!?]\s)[^\w\n]{0,9}(?:actually|sorry|oops|correction|edit|hmm+|no,|or\ rather)(?!\w)",
    re.I | re.M,
)
# "I do not sell", "neither buying nor selling". Group 1 has the side's word.
_DENIAL = re.compile(
    r"\b(?:not|neither|nor|without|\w+n['’]t)\ (?:be\ )?(buy|sell)(?:ing)?\b(?![ -]?back)", re.I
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
# An order in full, as in "sell 2 shares at a limit of $14.20".
_WHOLE_ORDER = re.compile(
    r"""(?x) \b(?P<side>buy|sell)(?:s|ing)? \ (?P<quantity>\d++(?:\.\d++)?) (?:\ shares?)?
    \ (?:at|for|@) (?:\ [a-z]++){0,4} \ \$?(?P<limit>\d++(?:\.\d++)?)""",
    re.I,
)
# A clause that gives a reason, up to the punctuation that ends it.
_REASON = re.compile(
    r"\b(?:because|since|as(?=\ (?:an?|the|it|each)\b))\ (?:[^,;:]|(?<=\d),(?=\d))*+", re.I
)
_NOT_ONLY_A_REASON = re.compile(
    r"\b(?:limits?|quantit\w+|orders?|afford|only|more|another|but|so|and|then)\b", re.I
)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")

# Matched against normalised keys, as in `final_orders`, `action` or `sell_quantity`.
_TRADING_KEY = re.compile(
    r"order|^(side|action|decision|trades?|bids?|asks?|offers?|hold|cancel\w*)$"
    r"|buy(?!back)|sell|quantit|limit"
)


def another_key_trades(json_object: JsonObject, orders: Sequence[Order]) -> bool:
    """Return whether an object, from which the orders have been taken, has more to say of orders.

    {"final_orders": []}                        yes
    {"plan": {"side": "sell"}}                  yes
    {"note": "Cancel that."}                    yes
    {"justification": "I sell, after all."}     no
    {"action": "buy"}                           no, if there are orders and all of them buy
    """
    json_object = JsonObject(pair for pair in json_object if not _sums_up(*pair, orders))
    if any(_TRADING_KEY.search(key) for key in all_keys(json_object)):
        return True
    for path, value in leaves(json_object):
        is_remark = isinstance(value, str) and path[0] not in JUSTIFICATION_KEYS
        if is_remark and (_CHANGE_OF_MIND.search(value) or _sides_named(value)):
            return True
    return False


def takes_back(prose_after: str, orders: Sequence[Order]) -> bool:
    """Return whether the prose that follows the orders withdraws them, or speaks of others."""
    prose_after = _without_true_denials(prose_after, orders)
    if _CHANGE_OF_MIND.search(prose_after) or _CORRECTION.search(prose_after):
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
        if not _sides_named(sentence) or not _agrees(sentence, orders):
            return sentence
        # A reason keeps its numbers, since one of them may be a forecast.
        reasons = _REASON.findall(sentence)
        return " ".join([_AMOUNT.sub(" ", _REASON.sub(" ", sentence)), *reasons])

    # The group keeps the spaces and line breaks between the sentences.
    return "".join(map(blank_if_it_restates, re.split(f"({_SENTENCE_END.pattern})", prose)))


def _agrees(sentence: str, orders: Sequence[Order]) -> bool:
    """Return whether the sentence names only sides, quantities and limits that the orders have."""
    sides = _sides_named(sentence)
    if not sides <= {order.side for order in orders}:
        return False

    sent = {(order.side, order.quantity, order.limit) for order in orders}
    for side, quantity, limit in _WHOLE_ORDER.findall(sentence):
        if (side.lower(), float(quantity), float(limit)) not in sent:
            return False

    amounts = set()
    for order in orders:
        if not sides or order.side in sides:
            amounts |= {order.quantity, order.limit}
    written_amounts = _AMOUNT.findall(_without_plain_reasons(sentence))
    return all(_value_of(written) in amounts for written in written_amounts)


def _sums_up(key: str, value: object, orders: Sequence[Order]) -> bool:
    """Return whether a key only says in one word what the orders do, as `"action": "hold"` may."""
    if normalise_key(key) not in ("action", "decision") or not isinstance(value, str):
        return False
    action = value.strip().lower()
    if not orders:
        return action == "hold"
    return all(order.side == action for order in orders)


def _without_true_denials(prose: str, orders: Sequence[Order]) -> str:
    """Blank out "not sell" if no order sells, and "not buy" if none buys."""
    sides = {order.side for order in orders}

    def blank_if_true(denial: re.Match[str]) -> str:
        # "I will not sell below 15" leaves open that it sells at 15.
        following_words = _SENTENCE_END.split(prose[denial.end() : denial.end() + 80])[0]
        is_qualified = _AMOUNT.search(following_words)
        return denial[0] if denial[1].lower() in sides or is_qualified else " "

    return _DENIAL.sub(blank_if_true, prose)


def _without_plain_reasons(sentence: str) -> str:
    """Blank out each clause such as "because a share is worth 14", unless it speaks of orders."""

    def blank_if_plain(reason: re.Match[str]) -> str:
        speaks_of_orders = _sides_named(reason[0]) or _NOT_ONLY_A_REASON.search(reason[0])
        return reason[0] if speaks_of_orders else " "

    return _REASON.sub(blank_if_plain, sentence)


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
