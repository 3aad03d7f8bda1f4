"""Generates one reply, token by token: first the thinking, within its budget, then the answer."""

import codecs
import math
from collections import deque
from typing import Literal

from backends.local.families import Family
from backends.local.options import Options
from backends.local.worker.grammar import Grammar
from backends.local.worker.native import Logits
from backends.local.worker.sampling import Sampler
from backends.local.worker.vocabulary import Vocabulary
from backends.protocol import (
    BackendError,
    Completion,
    Delta,
    Finish,
    ReplyStart,
    Report,
    Request,
    Unhonoured,
    Usage,
)

NOT_NUMBERS = (
    "The model's arithmetic overflowed, so its reply was ended. Its file may be damaged, or its "
    "quantisation may not suit this device. Try another file of the model."
)
DID_NOT_THINK = (
    "The model did not begin to think. If it can, give it a catalogue entry with thinks = true. "
    "If not, set reasoning to off."
)
STOPPED_WHILE_THINKING = "The model stopped in mid-thought, so its thinking was closed for it."


class Reply:
    """The state of a reply that is being generated. Call `advance` until `finish` is set.

    Most tokens are sampled. Some are *forced*, such as the `</think>` that ends the thinking at its
    budget. The model is fed a forced token as if it had written it, but that token is part of
    neither the recorded thinking nor the answer.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        family: Family,
        options: Options,
        request: Request,
        report: Report,
    ) -> None:
        self.finish: Finish | None = None
        self.notes: list[str] = []
        self._vocabulary = vocabulary
        self._model = vocabulary.model
        self._family = family
        self._options = options
        self._answer_shape = request.shape if options.grammar else None
        # A text that is given is not the model's to keep short.
        self._text_limit = None if request.start else options.justification_limit
        self._report = report
        self._sampler = Sampler(options, request.seed, vocabulary.suppressed)
        self._grammar: Grammar | None = None
        # A token may end in the middle of a character, so its bytes are decoded incrementally.
        self._utf8_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._thinking = ""
        self._answer = ""
        self._token_count = 0
        self._thinking_token_count = 0
        self._forced_tokens: deque[int] = deque()
        self._postponed_start: list[int] = []
        """The tokens of a given answer that cannot be fed until the first phase is decided."""
        self._unhonoured = options.unhonoured

        self._phase: Literal["undecided", "thinking", "answer"]
        if options.thinking_start == "left to the model":
            self._phase = "undecided"
        elif options.thinking_budget > 0:
            self._phase = "thinking"
        else:
            self._begin_answer()

    def carry_on_from(self, start: ReplyStart, tokens: list[int], has_thought: bool) -> list[int]:
        """Take `start` as already written, and return the tokens to prefill for its answer.

        `tokens` are those of its answer, and `has_thought` says that a thinking block precedes it.
        """
        self._thinking = start.thinking
        self._answer = start.answer
        is_undecided = self._phase == "undecided" and not has_thought
        if self._phase != "answer":
            self._begin_answer()
        if self._grammar:
            for token in tokens:
                if not self._grammar.allows(token):
                    self.free()
                    raise BackendError("The given start of a reply does not fit its JSON shape.")
                self._grammar.accept(token)
        if is_undecided:
            # Only the first logits show whether an empty thinking block must come first.
            self._phase = "undecided"
            self._postponed_start = tokens
            return []
        return tokens

    def advance(self, logits: Logits) -> int:
        """Choose, record and return the next token. `finish` then says whether it was the last."""
        # From such logits the grammar would still make a well-formed reply, with a false number.
        if not math.isfinite(logits.max()):
            self.notes.append(NOT_NUMBERS)
            self.finish = "broken"
            return 0
        if self._phase == "undecided":
            self._decide_whether_to_think(logits)

        if self._forced_tokens:
            token = self._forced_tokens.popleft()
        elif self._phase == "thinking":
            token = self._next_thinking_token(logits)
        else:
            token = self._next_answer_token(logits)

        self._token_count += 1
        if self.finish is None and self._token_count >= self._options.max_tokens:
            self.finish = "length"
        return token

    def completion(self, model_name: str, prompt_tokens: int, cached_tokens: int) -> Completion:
        """Return the record of the finished reply."""
        assert self.finish
        return Completion(
            text=self._answer.strip(),
            # The model may have repeated the opening mark that its prompt ended with.
            thinking=self._thinking.strip().removeprefix(self._family.marks.opening).strip(),
            finish=self.finish,
            model=model_name,
            usage=Usage(
                prompt=prompt_tokens,
                cached=cached_tokens,
                output=self._token_count,
                reasoning=self._thinking_token_count,
            ),
            notes=tuple(self.notes),
            unhonoured=self._unhonoured,
        )

    def free(self) -> None:
        """Release the memory that llama.cpp holds for the grammar."""
        if self._grammar:
            self._grammar.free()

    def _decide_whether_to_think(self, logits: Logits) -> None:
        """Choose the first phase for a model whose file does not show whether it can think.

        It counts as a thinking model if its likeliest first token begins the opening mark. The
        likeliest token is used, and not a sampled one, so that chance does not decide.
        """
        likeliest_text = self._model.piece(int(logits.argmax())).decode(errors="replace").strip()
        can_think = bool(likeliest_text) and self._family.marks.opening.startswith(likeliest_text)
        should_think = self._options.thinking_budget > 0

        if self._postponed_start:
            if can_think:
                self._force(self._family.start_without_thinking)
            self._forced_tokens.extend(self._postponed_start)
            self._phase = "answer"
            return
        if can_think and should_think:
            self._force(self._family.start_with_thinking)
            self._phase = "thinking"
            return
        if can_think:
            self._force(self._family.start_without_thinking)
        elif should_think:
            self.notes.append(DID_NOT_THINK)
            other_settings = [entry for entry in self._unhonoured if entry.setting != "reasoning"]
            self._unhonoured = (*other_settings, Unhonoured(setting="reasoning"))
        self._begin_answer()

    def _next_thinking_token(self, logits: Logits) -> int:
        """Sample a token of thinking, or end the thinking if the budget or the model says so."""
        closing_mark = self._family.marks.closing
        budget = self._options.thinking_budget
        if self._thinking_token_count >= budget:
            self.notes.append(f"Thinking was ended at its budget of {budget} tokens.")
            return self._end_thinking(f"\n{closing_mark}")

        token = self._sampler.draw(logits)
        if self._model.ends_reply(token):
            self.notes.append(STOPPED_WHILE_THINKING)
            return self._end_thinking(f"\n{closing_mark}")
        self._thinking_token_count += 1
        return self._record_thinking(token)

    def _record_thinking(self, token: int) -> int:
        """Add a sampled token to the thinking, and watch for the closing mark.

        Returns the token to feed the model, which is this one unless it runs past the mark.
        """
        token_text = self._text_of(token)
        token_start = len(self._thinking)
        self._thinking += token_text

        # In some families the model writes only the first part of the closing mark, and we force
        # the rest. That part may span several tokens, so the search starts before this one.
        closing_mark = self._family.marks.closing
        written_mark = self._family.thought_end or closing_mark
        mark_start = self._thinking.find(written_mark, max(token_start - len(written_mark), 0))
        if mark_start < 0:
            self._report(Delta("thinking", token_text))
            return token

        text_through_mark = self._thinking[token_start : mark_start + len(written_mark)]
        text_after_mark = token_text.removeprefix(text_through_mark)
        forced_mark = closing_mark.removeprefix(written_mark)
        self._thinking = self._thinking[:mark_start]
        self._report(Delta("thinking", text_through_mark + forced_mark))

        if text_after_mark.strip():
            # A token such as `>{` ends the mark and begins the answer, out of the grammar's reach.
            # It is replaced with tokens that stop at the end of the mark.
            return self._end_thinking(text_through_mark + forced_mark)
        self._forced_tokens.append(token)
        return self._end_thinking(forced_mark)

    def _end_thinking(self, forced_text: str) -> int:
        """Force this text and whatever opens the answer, and return the first forced token."""
        self._force(forced_text + self._family.answer_opening)
        self._utf8_decoder.reset()
        self._begin_answer()
        return self._forced_tokens.popleft()

    def _begin_answer(self) -> None:
        self._phase = "answer"
        if self._answer_shape:
            self._grammar = Grammar(self._vocabulary, self._answer_shape, self._text_limit)
        else:
            # Without a grammar, nothing else would keep the model from opening a thinking block.
            opening_mark = self._family.marks.opening
            self._sampler.suppress(self._vocabulary.special_first_token(opening_mark))

    def _next_answer_token(self, logits: Logits) -> int:
        """Sample a token of the answer, record it, and set `finish` if the answer is complete."""
        token = self._sampler.draw(logits)
        if self._grammar:
            # Checking one token is far cheaper than listing all that are allowed, and the first
            # draw usually passes.
            if not self._grammar.allows(token):
                token = self._sampler.draw(logits, among=self._grammar.allowed())
            self._grammar.accept(token)
        if self._model.ends_reply(token):
            self.finish = "stop"
            return token

        token_text = self._text_of(token)
        self._answer += token_text
        # Under a grammar the answer's closing mark can only be text inside the JSON string.
        answer_closing = self._family.answer_closing
        if answer_closing and not self._grammar and answer_closing in self._answer:
            self._answer = self._answer.partition(answer_closing)[0]
            self.finish = "stop"
        elif token_text:
            self._report(Delta("answer", token_text))
        return token

    def _force(self, text: str) -> None:
        self._forced_tokens.extend(self._model.tokenize(text))

    def _text_of(self, token: int) -> str:
        """Return the characters that this token completes, which may be none."""
        return self._utf8_decoder.decode(self._model.piece(token))
