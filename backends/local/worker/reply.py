"""One reply as it is written, token by token: thinking within its budget, then the answer."""

import codecs
from collections import deque

from backends.local.options import Options
from backends.local.worker.native import Logits, Model
from backends.local.worker.sampling import Sampler, json_grammar
from backends.protocol import Completion, Delta, Finish, Report, Request, Usage
from backends.thinking import THINK, marks_of


class Reply:
    def __init__(
        self, model: Model, options: Options, request: Request, opens_thinking: bool, report: Report
    ) -> None:
        self.finish: Finish | None = None
        self._model = model
        self._options = options
        self._marks = marks_of(model.chat_template or "") or THINK
        self._shape = request.shape if options.grammar else None
        self._report = report
        self._sampler = Sampler(model, options, request.seed)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._in_thinking = opens_thinking
        self._thinking = self._answer = ""
        self._tokens = self._thinking_tokens = 0
        self._forced: deque[int] = deque()
        self._notes: list[str] = []
        if not opens_thinking and not options.thinking_budget:
            self._start_grammar()

    def advance(self, logits: Logits) -> int:
        """Choose and record the next token. Afterwards `finish` says whether it was the last."""
        token = self._choose(logits)
        self._tokens += 1
        if self._model.ends_reply(token):
            self.finish = "stop"
            return token
        self._write(self._decoder.decode(self._model.piece(token)))
        if self._tokens >= self._options.max_tokens:
            self.finish = "length"
        return token

    def completion(self, model_name: str, prompt_tokens: int, cached_tokens: int) -> Completion:
        assert self.finish
        return Completion(
            text=self._answer.strip(),
            thinking=self._thinking.strip().removeprefix(self._marks.opening).strip(),
            finish=self.finish,
            model=model_name,
            usage=Usage(
                prompt=prompt_tokens,
                cached=cached_tokens,
                output=self._tokens,
                reasoning=self._thinking_tokens,
            ),
            notes=tuple(self._notes),
        )

    def free(self) -> None:
        self._sampler.free()

    def _choose(self, logits: Logits) -> int:
        if (
            self._in_thinking
            and not self._forced
            and self._thinking_tokens >= self._options.thinking_budget
        ):
            self._forced.extend(self._model.tokenize(f"\n{self._marks.closing}"))
            self._notes.append(
                f"Thinking was ended at its budget of {self._options.thinking_budget} tokens."
            )
        if self._forced:
            return self._forced.popleft()
        token = self._sampler.draw(logits)
        if self._tokens == 0 and self._options.thinking_budget and not self._in_thinking:
            # Qwen3 opens the block itself, and models that share its template may not think at all.
            opening = self._model.piece(token).decode(errors="replace").strip()
            self._in_thinking = bool(opening) and self._marks.opening.startswith(opening)
            if not self._in_thinking:
                self._start_grammar()
        return self._sampler.conform(token, logits)

    def _write(self, text: str) -> None:
        if self._in_thinking:
            self._thinking_tokens += 1
            self._report(Delta("thinking", text))
            self._thinking, closed, text = (self._thinking + text).partition(self._marks.closing)
            if not closed:
                return
            self._in_thinking = False
            self._forced.clear()
            # Otherwise the answer began inside the tag's token, beyond the grammar's reach.
            if not text.strip():
                self._start_grammar()
        self._answer += text
        if text:
            self._report(Delta("answer", text))

    def _start_grammar(self) -> None:
        if self._shape:
            self._sampler.start_grammar(
                json_grammar(self._shape, self._options.justification_limit)
            )
