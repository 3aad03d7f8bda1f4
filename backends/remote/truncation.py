"""Detects, from its token counts, a server that cuts long prompts without saying so.

The server's tokenizer is unknown, so counts are bounded by splitting the text into pieces: words,
runs of punctuation, and groups of up to three digits. No tokenizer in use merges across those, so
a text has about as many tokens as pieces, or more.
"""

import re
from collections import Counter

from backends.protocol import Request

PIECE = re.compile(r"\d{1,3}|[^\W\d]+|[^\w\s]+")
MIN_TOKENS_PER_PIECE = 0.8
LETTERS_PER_EXTRA_TOKEN = 6
TEMPLATE_TOKENS = 16
"""An allowance for the tokens that a chat template adds to a message."""


class TruncationWatch:
    """Checks the server's token count for each of one seat's prompts against a lower bound.

    The bound starts from the reference prompt, which is the one with the highest count so far. A
    seat's prompts have most of their pieces in common, so only the difference is estimated.
    """

    def __init__(self) -> None:
        self._reference_pieces = Counter[str]()
        self._reference_tokens = 0

    def looks_truncated(self, request: Request, tokens: int) -> bool:
        """Return whether `tokens`, the server's count, is too low for the whole prompt."""
        pieces = Counter[str]()
        for message in request.messages:
            pieces.update(PIECE.findall(message.content))
        lower_bound = self._min_tokens(pieces)

        if tokens > self._reference_tokens:
            self._reference_pieces = pieces
            self._reference_tokens = tokens
        # A count of 0 means that the server did not count.
        return 0 < tokens < lower_bound

    def _min_tokens(self, pieces: Counter[str]) -> float:
        """Return the fewest tokens that a prompt with these pieces can have."""
        added = pieces - self._reference_pieces
        removed = self._reference_pieces - pieces
        min_added = MIN_TOKENS_PER_PIECE * added.total()
        max_removed = sum(_max_piece_tokens(piece) * count for piece, count in removed.items())
        from_reference = self._reference_tokens + min_added - max_removed
        from_pieces_alone = MIN_TOKENS_PER_PIECE * pieces.total()
        return max(from_reference, from_pieces_alone) - TEMPLATE_TOKENS


def max_prompt_tokens(request: Request) -> int:
    """Return a generous estimate of a prompt's tokens, for any tokenizer."""
    total = 0.0
    for message in request.messages:
        pieces = PIECE.findall(message.content)
        total += TEMPLATE_TOKENS + sum(_max_piece_tokens(piece) for piece in pieces)
    return round(total)


def _max_piece_tokens(piece: str) -> float:
    """Return a generous estimate of the tokens in one piece and the space before it."""
    if piece.isascii() and piece.isalpha():
        return 1 + len(piece) / LETTERS_PER_EXTRA_TOKEN
    # Some tokenizers spell numbers digit by digit, and rare scripts byte by byte.
    return 1 + len(piece.encode())
