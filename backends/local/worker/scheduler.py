"""Moves all requests forward together: prompts are read in turn, then replies are written in one batch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from backends.local.worker.native import Logits, Model
from backends.local.worker.reply import Reply
from backends.local.worker.sequences import Sequences
from backends.protocol import Activity, BackendError, Completion, Report


@dataclass(eq=False)
class Job:
    id: int
    sequence: int
    prompt: list[int]
    max_tokens: int
    reply: Reply
    report: Report
    deliver: Callable[[Completion], None]
    cached: int | None = None
    """Prompt tokens found in the cache; `None` until reading starts."""
    token: int | None = None
    """The reply's latest token, not yet evaluated; `None` until the prompt is read."""

    @property
    def length(self) -> int:
        return len(self.prompt) + self.max_tokens


class Scheduler:
    def __init__(self, model: Model, name: str, sequences: int, length: int) -> None:
        self._model = model
        self._name = name
        self._jobs: list[Job] = []
        self._ahead: dict[int, Iterator[None]] = {}
        self._usual_length = self._length = length
        self.sequences = Sequences(model, sequences, length)

    @property
    def busy(self) -> bool:
        return bool(self._jobs or self._ahead)

    def serves(self, sequences: int, length: int) -> bool:
        """Whether it would give the replies of a new scheduler of this size."""
        roomy = length == self._usual_length if self.sequences.anchored else length <= self.sequences.length
        return roomy and sequences == self.sequences.count

    def read_ahead(self, sequence: int, prompt: list[int]) -> None:
        """Read `prompt` while no request is waiting."""
        if len(prompt) < self.sequences.length and all(job.sequence != sequence for job in self._jobs):
            self._ahead[sequence] = self._reading_ahead(sequence, prompt)

    def add(self, job: Job) -> None:
        if job.length > self._model.trained_context:
            job.reply.free()
            raise BackendError(
                f"A prompt of {len(job.prompt):,} tokens and a reply of up to {job.max_tokens:,} do not fit the "
                f"context of {self._model.trained_context:,}. Lower this seat's memory or max_tokens."
            )
        self._ahead.clear()  # a step would undo what they have half read; whole batches are kept
        self._jobs.append(job)

    def cancel(self, job_id: int) -> None:
        for job in [job for job in self._jobs if job.id == job_id]:
            self._remove(job)

    def work(self) -> None:
        """Do one short piece of work, so that new orders and cancellations are seen promptly."""
        writing = {job.sequence: job for job in self._jobs if job.token is not None}
        unread = (job for job in self._jobs if job.sequence not in writing and self._fits(job))
        if job := next(unread, None):
            self._read(job)
        elif writing:
            tokens = {sequence: job.token for sequence, job in writing.items() if job.token is not None}
            for sequence, logits in self.sequences.step(tokens).items():
                self._advance(writing[sequence], logits)
        elif self._jobs:
            self._resize()
        else:
            sequence, reading = next(iter(self._ahead.items()))
            if next(reading, "done"):
                del self._ahead[sequence]

    def _reading_ahead(self, sequence: int, prompt: list[int]) -> Iterator[None]:
        """One batch at a time."""
        if (logits := self.sequences.take_up(sequence, prompt)) is None:
            self.sequences.begin(sequence, prompt)
            while (logits := self.sequences.read(sequence, prompt)) is None:
                yield
        self.sequences.set_aside(sequence, prompt, logits)

    def _read(self, job: Job) -> None:
        if job.cached is None:
            if (ready := self.sequences.take_up(job.sequence, job.prompt)) is not None:
                job.cached = len(job.prompt)
                self._advance(job, ready)
                return
            job.cached = self.sequences.begin(job.sequence, job.prompt)
        job.report(
            Activity("reading", (self.sequences.held(job.sequence) - job.cached) / (len(job.prompt) - job.cached))
        )
        logits = self.sequences.read(job.sequence, job.prompt)
        if logits is not None:
            self._advance(job, logits)

    def _advance(self, job: Job, logits: Logits) -> None:
        job.token = job.reply.advance(logits)
        if job.reply.finish:
            job.deliver(job.reply.completion(self._name, len(job.prompt), job.cached or 0))
            self._remove(job)

    def _remove(self, job: Job) -> None:
        self._jobs.remove(job)
        job.reply.free()

    def _fits(self, job: Job) -> bool:
        if self.sequences.anchored:
            return self._length_for(job) == self._length
        return job.length <= self.sequences.length

    def _length_for(self, job: Job) -> int:
        """From the request alone, so that a resumed run gives it the same context."""
        length = self._usual_length
        while length < job.length:
            length += length // 8 + 1
        return min(length, self._model.trained_context)

    def _resize(self) -> None:
        """Only requests that need another context are left. It starts cold, which changes no result."""
        self._length = max(map(self._length_for, self._jobs))
        self.sequences.free()
        self.sequences = Sequences(self._model, self.sequences.count, self._length)
