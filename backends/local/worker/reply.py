"""One reply as it is written, token by token: thinking within its budget, then the answer."""

import codecs
from collections import deque
from typing import Literal

from backends.local.families import Family
from backends.local.options import Options
from backends.local.worker.grammar import Grammar
from backends.local.worker.native import Logits
from backends.local.worker.sampling import Sampler
from backends.local.worker.vocabulary import Vocabulary
from backends.protocol import Completion, Delta, Finish, Report, Request, Unhonoured, Usage

DID_NOT_THINK = (
    "The model did not begin to think. If it can, give it a catalogue entry with thinks = true. "
    "If not, set reasoning to off."
)


class Reply:
    """Marks that are not the model's to choose are forced, and are part of neither text."""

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
        self._shape = request.shape if options.grammar else None
        self._report = report
        self._sampler = Sampler(options, request.seed, vocabulary.suppressed)
        self._grammar: Grammar | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._thinking = self._answer = ""
        self._tokens = self._thinking_tokens = 0
        self._forced: deque[int] = deque()
        self._unhonoured = options.unhonoured
        self._phase: Literal["undecided", "thinking", "answer"] = "undecided"
        if options.thinking_start != "left to the model":
            self._begin(thinking=options.thinking_budget > 0)

    def advance(self, logits: Logits) -> int:
        """Choose and record the next token. Afterwards `finish` says whether it was the last."""
        if self._phase == "undecided":
            self._decide(logits)
        if self._forced:
            token = self._forced.popleft()
        elif self._phase == "thinking":
            token = self._think(logits)
        else:
            token = self._write_answer(logits)
        self._tokens += 1
        if self._tokens >= self._options.max_tokens:
            self.finish = self.finish or "length"
        return token

    def completion(self, model_name: str, prompt_tokens: int, cached_tokens: int) -> Completion:
        assert self.finish
        return Completion(
            text=self._answer.strip(),
            thinking=self._thinking.strip().removeprefix(self._family.marks.opening).strip(),
            finish=self.finish,
            model=model_name,
            usage=Usage(
                prompt=prompt_tokens,
                cached=cached_tokens,
                output=self._tokens,
                reasoning=self._thinking_tokens,
            ),
            notes=tuple(self.notes),
            unhonoured=self._unhonoured,
        )

    def free(self) -> None:
        if self._grammar:
            self._grammar.free()

    def _begin(self, thinking: bool) -> None:
        self._phase = "thinking" if thinking else "answer"
        if thinking:
            return
        if self._shape:
            limit = self._options.justification_limit
            self._grammar = Grammar(self._vocabulary, self._shape, limit)
        else:
            self._sampler.suppress(self._vocabulary.special_start(self._family.marks.opening))

    def _decide(self, logits: Logits) -> None:
        """A model that nothing else is known of is a thinker if its likeliest start is the mark."""
        likeliest = self._model.piece(int(logits.argmax())).decode(errors="replace").strip()
        is_thinker = bool(likeliest) and self._family.marks.opening.startswith(likeliest)
        is_asked = self._options.thinking_budget > 0
        if is_thinker:
            self._force(self._family.thinking_start if is_asked else self._family.plain_start)
        elif is_asked:
            self.notes.append(DID_NOT_THINK)
            others = (entry for entry in self._unhonoured if entry.setting != "reasoning")
            self._unhonoured = (*others, Unhonoured(setting="reasoning"))
        self._begin(thinking=is_thinker and is_asked)

    def _think(self, logits: Logits) -> int:
        closing = self._family.marks.closing
        budget = self._options.thinking_budget
        if self._thinking_tokens >= budget:
            self.notes.append(f"Thinking was ended at its budget of {budget} tokens.")
            return self._close(f"\n{closing}")
        token = self._sampler.draw(logits)
        if self._model.ends_reply(token):
            self.notes.append(
                "The model stopped in mid-thought, so its thinking was closed for it."
            )
            return self._close(f"\n{closing}")
        self._thinking_tokens += 1
        text = self._decoder.decode(self._model.piece(token))
        known = len(self._thinking)
        self._thinking += text
        end = self._family.thought_end or closing
        at = self._thinking.find(end, max(known - len(end), 0))
        if at < 0:
            self._report(Delta("thinking", text))
            return token
        own = self._thinking[known : at + len(end)]
        rest = closing.removeprefix(end)
        self._thinking = self._thinking[:at]
        self._report(Delta("thinking", own + rest))
        # An answer that began inside the mark's last token would be beyond the grammar's reach.
        if text.removeprefix(own).strip():
            return self._close(own + rest)
        self._forced.append(token)
        return self._close(rest)

    def _close(self, text: str) -> int:
        """End the thinking with `text`, and give the next token."""
        self._force(text + self._family.answer_opening)
        self._decoder.reset()
        self._begin(thinking=False)
        return self._forced.popleft()

    def _force(self, text: str) -> None:
        self._forced.extend(self._model.tokenize(text))

    def _write_answer(self, logits: Logits) -> int:
        token = self._sampler.draw(logits)
        if self._grammar:
            if not self._grammar.allows(token):
                token = self._sampler.draw(logits, among=self._grammar.allowed())
            self._grammar.accept(token)
        if self._model.ends_reply(token):
            self.finish = "stop"
            return token
        text = self._decoder.decode(self._model.piece(token))
        self._answer += text
        closing = self._family.answer_closing
        if closing and not self._grammar and closing in self._answer:
            self._answer = self._answer.partition(closing)[0]
            self.finish = "stop"
        elif text:
            self._report(Delta("answer", text))
        return token
