"""Choosing tokens, freely or under a JSON grammar."""

import ctypes
import json
import random
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from backends.local.options import Options
from backends.local.worker.native import Logits, Model
from backends.protocol import ReplyShape

CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])

# The number may be negative or far too large: a grammar that kept it in range would hide what the
# model meant.
JSON_RULES = r"""
number ::= "-"? ("0" | [1-9] [0-9]{0,14}) ("." [0-9]{1,15})?
char ::= [^"\\\x00-\x1F\x7F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
ws ::= | " " | "\n" [ \t]{0,8}
"""


def json_grammar(shape: ReplyShape, text_limit: int | None) -> str:
    def key(name: str) -> str:
        return f'ws {json.dumps(json.dumps(name))} ":" ws'

    repeat = f"{{0,{text_limit or ''}}}"
    fields = [
        rf'{key(shape.text_key)} "\"" char{repeat} "\""',
        *(f"{key(name)} number" for name in shape.number_keys),
    ]
    fields += [f'{key(name)} ("true" | "false")' for name in shape.flag_keys]
    body = ' "," '.join(fields)
    return rf'root ::= [ \n]{{0,2}} "{{" {body} ws "}}"{JSON_RULES}'


def distribution(logits: Logits, options: Options) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The tokens left by temperature, top-k, top-p and min-p, in that order, and their weights.

    It is what llama.cpp's chain of samplers gives, several times faster: only the survivors are
    sorted.
    """
    if options.temperature == 0:
        return np.array([logits.argmax()]), np.ones(1)
    tokens = np.arange(len(logits))
    if 0 < options.top_k < len(logits):
        tokens = np.flatnonzero(logits >= np.partition(logits, -options.top_k)[-options.top_k])
        logits = logits[tokens]
    weights = np.exp((logits - logits.max()) / options.temperature)
    wanted = options.top_p * weights.sum(dtype=np.float64)
    # Tokens below this share of what top-p drops cannot add up to it, so top-p keeps none of them.
    floor = max(options.min_p, (1 - options.top_p) / len(weights), float(np.finfo(np.float32).tiny))
    kept = np.flatnonzero(weights >= floor)
    if options.top_p < 1:
        kept = kept[np.argsort(-weights[kept], kind="stable")]
        kept = kept[: np.searchsorted(weights[kept].cumsum(dtype=np.float64), wanted) + 1]
    return tokens[kept], weights[kept].astype(np.float64)


class Sampler:
    """One reply's random stream and grammar state."""

    def __init__(self, model: Model, options: Options, seed: int) -> None:
        self._model = model
        self._options = options
        self._random = random.Random(seed)
        self._grammar: Any = None

    def start_grammar(self, grammar: str) -> None:
        self._grammar = llama_cpp.llama_sampler_init_grammar(
            self._model.vocab, grammar.encode(), b"root"
        )

    def draw(self, logits: Logits) -> int:
        """A token as the model would have it, whatever the grammar says."""
        tokens, weights = distribution(logits, self._options)
        bounds = weights.cumsum()
        return int(tokens[np.searchsorted(bounds, self._random.random() * bounds[-1])])

    def conform(self, token: int, logits: Logits) -> int:
        """`token` if the grammar allows it, else a new draw.

        Checking one token is far cheaper than masking all.
        """
        if self._grammar is None:
            return token
        if self._mask(np.array([token]))[0]:
            token = self.draw(logits + self._mask(np.arange(len(logits))))
        llama_cpp.llama_sampler_accept(self._grammar, token)
        return token

    def free(self) -> None:
        if self._grammar is not None:
            llama_cpp.llama_sampler_free(self._grammar)

    def _mask(self, tokens: NDArray[np.intp]) -> Logits:
        """0 for each token that the grammar allows, and minus infinity for the others."""
        candidates = np.zeros(len(tokens), CANDIDATE)
        candidates["id"] = tokens
        data = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(
            data=data, size=len(tokens), selected=-1, sorted=False
        )
        llama_cpp.llama_sampler_apply(self._grammar, ctypes.byref(array))
        return candidates["logit"]
