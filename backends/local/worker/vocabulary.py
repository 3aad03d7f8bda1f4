"""What sampling needs to know about a model's tokens, worked out once for all its replies."""

import ctypes
from functools import cached_property

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from backends.local.worker.native import Model

Tokens = NDArray[np.intp]
SPECIAL_ATTRIBUTES = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED


class Vocabulary:
    """A model's tokens: their bytes, and which of them are special or suppressed."""

    def __init__(self, model: Model) -> None:
        self.model = model
        count = ctypes.c_int32()
        token_array = llama_cpp.llama_vocab_get_suppress_tokens(model.vocab, ctypes.byref(count))
        self.suppressed: list[int] = [token_array[index] for index in range(count.value)]
        """The tokens that the GGUF says must never be sampled."""

    @cached_property
    def pieces(self) -> list[bytes]:
        """The bytes of every token, indexed by token."""
        return [self.model.piece(token) for token in range(self.model.vocab_size)]

    def special_first_token(self, mark: str) -> list[int]:
        """Return the first token of `mark` in a list if it is a special one, and else no token.

        A special token can be suppressed safely. An ordinary one, such as `<`, is needed for text.
        """
        tokens = self.model.tokenize(mark)
        if not tokens:
            return []
        attributes = llama_cpp.llama_vocab_get_attr(self.model.vocab, tokens[0])
        return [tokens[0]] if attributes & SPECIAL_ATTRIBUTES else []
