"""Notices, from its token counts, a server that cuts long prompts without saying so."""

import re
from collections import Counter

from backends.protocol import Request

PIECE = re.compile(r"\d{1,3}|[^\W\d]+|[^\w\s]+")
"""No tokenizer in use merges across these, so a text has at least about as many tokens."""
SLACK = 16


class TruncationWatch:
    """Compares each prompt with the one that had the most tokens.

    They share most pieces, so little is guessed.
    """

    def __init__(self) -> None:
        self._pieces = Counter[str]()
        self._tokens = 0

    def looks_truncated(self, request: Request, tokens: int) -> bool:
        pieces = Counter(
            piece for message in request.messages for piece in PIECE.findall(message.content)
        )
        fewest_added = 0.8 * (pieces - self._pieces).total()
        most_removed = sum(
            _most_tokens(piece) * count for piece, count in (self._pieces - pieces).items()
        )
        fewest = max(self._tokens + fewest_added - most_removed, 0.8 * pieces.total()) - SLACK
        if tokens > self._tokens:
            self._pieces = pieces
            self._tokens = tokens
        return 0 < tokens < fewest


def most_tokens_in(request: Request) -> int:
    """A generous count of the prompt's tokens, for any tokenizer."""
    total = 0.0
    for message in request.messages:
        total += SLACK + sum(map(_most_tokens, PIECE.findall(message.content)))
    return round(total)


def _most_tokens(piece: str) -> float:
    """With the space before it.

    Some tokenizers spell numbers digit by digit, and rare scripts byte by byte.
    """
    return 1 + (len(piece) / 6 if piece.isascii() and piece.isalpha() else len(piece.encode()))
