"""Constrains an answer to its JSON shape, with a grammar in llama.cpp's GBNF notation.

llama.cpp is slow to test a whole vocabulary against a grammar. So the tokens are sorted into
classes that the grammar cannot tell apart, and only one token of each class is tested.
"""

import ctypes
import json
import re
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from backends.local.worker.native import Logits
from backends.local.worker.vocabulary import Tokens, Vocabulary
from backends.protocol import (
    MAX_TOOL_INPUT_CHARS,
    TOOL_INPUT_KEY,
    TOOL_KEY,
    ItemField,
    ItemList,
    ReplyShape,
)

CANDIDATE_DTYPE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
"""The memory layout of llama.cpp's `llama_token_data`."""

# A number may be negative or far too large: a grammar that kept it in range would hide what the
# model meant. If these rules change, `_class_key` must still tell apart any two tokens that they
# treat differently.
JSON_RULES = r"""
number ::= "-"? ("0" | [1-9] [0-9]{0,14}) ("." [0-9]{1,15})?
char ::= [^"\\\x00-\x1F\x7F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
ws ::= | " " | "\n" [ \t]{0,8}
"""
# These allow 0 and a minus sign for the same reason. A model that means 0 is not made to write 1.
WHOLE_NUMBER = '"-"? ("0" | [1-9] [0-9]{0,14})'
TWO_DECIMALS = WHOLE_NUMBER + ' ("." [0-9]{1,2})?'
STRUCTURE_CHARACTERS = " \t\n{}[]:,.-0123456789"
"""All that can stand outside the quotes, apart from `true` and `false`."""
CONTROL_CHARACTER = re.compile(r"[\x00-\x1F\x7F]")
SHORT_ESCAPE_LETTERS = "/bfnrt"
UNICODE_ESCAPE_PART = re.compile(r"(u?)([0-9a-fA-F]{0,4})")
"""Matches as much of a token's start as could continue a Unicode escape."""


def json_grammar(shape: ReplyShape, text_limit: int | None) -> str:
    """Return the grammar of one JSON object that has the shape's keys in order.

    The string under the shape's text key may have up to `text_limit` characters, if that is given.
    If the shape has tools, the object may be a call to one of them instead.
    """
    fields = [_text_field(shape.text_key, text_limit)]
    for key in shape.number_keys:
        fields.append(f"{_key_rule(key)} number")
    if shape.item_list:
        fields.append(_list_field(shape.item_list))
    for extra in shape.extra_texts:
        fields.append(_text_field(extra.key, extra.max_characters))
    for key in shape.flag_keys:
        fields.append(f'{_key_rule(key)} ("true" | "false")')
    if shape.choice_key:
        fields.append(_choice_field(shape.choice_key, shape.choices))
    body = ' "," '.join(fields)
    if shape.tools:
        tool = _choice_field(TOOL_KEY, shape.tools)
        tool_input = _text_field(TOOL_INPUT_KEY, MAX_TOOL_INPUT_CHARS)
        body = f'({body} | {tool} "," {tool_input})'
    return rf'root ::= [ \n]{{0,2}} "{{" {body} ws "}}"{JSON_RULES}'


def _text_field(key: str, limit: int | None) -> str:
    return rf'{_key_rule(key)} "\"" char{{0,{limit or ""}}} "\""'


def _choice_field(key: str, choices: tuple[str, ...]) -> str:
    alternatives = " | ".join(_string_literal(choice) for choice in choices)
    return f"{_key_rule(key)} ({alternatives})"


def _list_field(item_list: ItemList) -> str:
    item_fields = ' "," '.join(_item_field(field) for field in item_list.fields)
    item = f'ws "{{" {item_fields} ws "}}"'
    return f'{_key_rule(item_list.key)} "[" ({item} ("," {item})*)? ws "]"'


def _item_field(field: ItemField) -> str:
    if field.kind == "choice":
        return _choice_field(field.key, field.choices)
    number = WHOLE_NUMBER if field.kind == "whole number" else TWO_DECIMALS
    return f"{_key_rule(field.key)} {number}"


def _key_rule(key: str) -> str:
    return f'ws {_string_literal(key)} ":" ws'


def _string_literal(text: str) -> str:
    # The text is quoted twice: once as a JSON string, and again as a literal of the grammar.
    return json.dumps(json.dumps(text, ensure_ascii=False), ensure_ascii=False)


class Grammar:
    """Follows one answer through the grammar, and says which tokens may come next."""

    def __init__(self, vocabulary: Vocabulary, shape: ReplyShape, text_limit: int | None) -> None:
        self._vocabulary = vocabulary
        self._shape = shape
        self._pointer: Any = llama_cpp.llama_sampler_init_grammar(
            vocabulary.model.vocab, json_grammar(shape, text_limit).encode(), b"root"
        )

    def allows(self, token: int) -> bool:
        """Return whether this token may come next."""
        candidate = llama_cpp.llama_token_data(id=token)
        self._mask_forbidden(ctypes.pointer(candidate), 1)
        return bool(candidate.logit == 0)

    def allowed(self) -> Tokens:
        """Return every token that may come next."""
        classes = _token_classes(self._vocabulary, self._shape)
        is_class_allowed = self.judge(classes.representatives)
        return np.flatnonzero(is_class_allowed.take(classes.class_of_token))

    def judge(self, tokens: Tokens) -> NDArray[np.bool_]:
        """Return, for each of these tokens, whether it may come next."""
        candidates = np.zeros(len(tokens), CANDIDATE_DTYPE)
        candidates["id"] = tokens
        self._mask_forbidden(candidates.ctypes.data_as(llama_cpp.llama_token_data_p), len(tokens))
        logits: Logits = candidates["logit"]
        return np.isfinite(logits)

    def accept(self, token: int) -> None:
        """Move past a token. It must be allowed, or llama.cpp aborts the process."""
        llama_cpp.llama_sampler_accept(self._pointer, token)

    def free(self) -> None:
        llama_cpp.llama_sampler_free(self._pointer)

    def _mask_forbidden(self, candidates: Any, count: int) -> None:
        """Have llama.cpp set the logit of each forbidden candidate to minus infinity."""
        array = llama_cpp.llama_token_data_array(candidates, count, -1, False)
        llama_cpp.llama_sampler_apply(self._pointer, ctypes.byref(array))


class TokenClasses(NamedTuple):
    """A vocabulary split into classes whose tokens are always allowed or forbidden together."""

    representatives: Tokens
    """One token of each class, indexed by class."""
    class_of_token: Tokens
    """The class of each token, indexed by token."""


@lru_cache(maxsize=8)
def _token_classes(vocabulary: Vocabulary, shape: ReplyShape) -> TokenClasses:
    keys = [shape.text_key, *shape.number_keys, *shape.flag_keys, shape.choice_key]
    keys += [extra.key for extra in shape.extra_texts]
    if shape.item_list:
        keys.append(shape.item_list.key)
        for field in shape.item_list.fields:
            keys += [field.key, *field.choices]
    if shape.tools:
        keys += [TOOL_KEY, TOOL_INPUT_KEY, *shape.tools]
    literals = json.dumps([*keys, *shape.choices, True, False], ensure_ascii=False)
    class_numbers: dict[Hashable, int] = {}
    class_of_token = []
    for token, piece in enumerate(vocabulary.pieces):
        key = "end" if vocabulary.model.ends_reply(token) else _class_key(piece, literals)
        class_of_token.append(class_numbers.setdefault(key, len(class_numbers)))
    _, first_token_of_class = np.unique(class_of_token, return_index=True)
    return TokenClasses(first_token_of_class, np.array(class_of_token))


def _class_key(piece: bytes, literals: str) -> Hashable:
    """Return a key that two tokens share only if the grammar always treats them alike.

    `literals` is a text that contains every key and keyword of the grammar. A token that needs a
    class of its own gets its bytes as the key.
    """
    try:
        text = piece.decode()
    except UnicodeDecodeError:
        return piece  # part of a character

    before_quote, quote, _ = text.partition('"')
    may_be_structure = before_quote.strip(STRUCTURE_CHARACTERS) in literals
    if may_be_structure or "\\" in before_quote or "\0" in before_quote:
        return piece
    # From here on the token can only start inside the JSON string.
    if CONTROL_CHARACTER.search(before_quote):
        return "never"
    if quote:
        return piece  # it ends the string, so what follows the quote matters

    # Most tokens are plain text. All that matters is their length, which counts against the limit,
    # and how they would continue an escape that the previous token began.
    escape = UNICODE_ESCAPE_PART.match(text)
    assert escape
    letter_u, hex_digits = escape.groups()
    return len(text), text[0] in SHORT_ESCAPE_LETTERS, letter_u, len(hex_digits)
