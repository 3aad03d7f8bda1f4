"""Choosing tokens, freely or under a JSON grammar."""

import ctypes
import json
from typing import Any

import llama_cpp
import numpy as np

from backends.local.options import Options
from backends.local.worker.native import Logits, Model
from backends.protocol import ReplyShape

CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])

# The number may be negative or far too large: a grammar that kept it in range would hide what the model meant.
JSON_RULES = r"""
number ::= "-"? ("0" | [1-9] [0-9]{0,14}) ("." [0-9]{1,15})?
char ::= [^"\\\x00-\x1F\x7F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
ws ::= | " " | "\n" [ \t]{0,8}
"""


def json_grammar(shape: ReplyShape, text_limit: int | None) -> str:
    def key(name: str) -> str:
        return f'ws {json.dumps(json.dumps(name))} ":" ws'

    repeat = f"{{{shape.min_text_chars},{'' if shape.min_text_chars else text_limit or ''}}}"
    fields = [rf'{key(shape.text_key)} "\"" char{repeat} "\""', *(f"{key(name)} number" for name in shape.number_keys)]
    fields += [f'{key(name)} ("true" | "false")' for name in shape.flag_keys]
    body = ' "," '.join(fields)
    return rf'root ::= [ \n]{{0,2}} "{{" {body} ws "}}"{JSON_RULES}'


class Sampler:
    """One reply's random stream and grammar state."""

    def __init__(self, model: Model, options: Options, seed: int) -> None:
        self._model = model
        self._grammar: Any = None
        self._ids = np.arange(model.vocab_size, dtype=np.int32)
        self._candidates = np.zeros(model.vocab_size, CANDIDATE)
        self._chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
        stages = (
            [
                llama_cpp.llama_sampler_init_temp(options.temperature),
                llama_cpp.llama_sampler_init_top_k(options.top_k),
                llama_cpp.llama_sampler_init_top_p(options.top_p, 1),
                llama_cpp.llama_sampler_init_min_p(options.min_p, 1),
                llama_cpp.llama_sampler_init_dist(seed),
            ]
            if options.temperature > 0
            else [llama_cpp.llama_sampler_init_greedy()]
        )
        for stage in stages:
            llama_cpp.llama_sampler_chain_add(self._chain, stage)

    def start_grammar(self, grammar: str) -> None:
        self._grammar = llama_cpp.llama_sampler_init_grammar(self._model.vocab, grammar.encode(), b"root")

    def draw(self, logits: Logits) -> int:
        """A token as the model would have it, whatever the grammar says."""
        return self._select(logits, self._chain)

    def conform(self, token: int, logits: Logits) -> int:
        """`token` if the grammar allows it, else a new draw. Checking one token is far cheaper than masking all."""
        if self._grammar is None:
            return token
        self._candidates[0] = (token, 0.0, 0.0)
        self._apply(1, self._grammar)
        if self._candidates["logit"][0] == -np.inf:
            token = self._select(logits, self._grammar, self._chain)
        llama_cpp.llama_sampler_accept(self._grammar, token)
        return token

    def free(self) -> None:
        llama_cpp.llama_sampler_free(self._chain)
        if self._grammar is not None:
            llama_cpp.llama_sampler_free(self._grammar)

    def _select(self, logits: Logits, *samplers: Any) -> int:
        self._candidates["id"] = self._ids
        self._candidates["logit"] = logits
        array = self._apply(len(logits), *samplers)
        return int(array.data[array.selected].id)

    def _apply(self, size: int, *samplers: Any) -> Any:
        data = self._candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(data=data, size=size, selected=-1, sorted=False)
        for sampler in samplers:
            llama_cpp.llama_sampler_apply(sampler, ctypes.byref(array))
        return array
