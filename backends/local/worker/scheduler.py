"""Schedules all requests to one model, with continuous batching.

A request may arrive or finish at any time. Its prompt is prefilled first, one request at a time, so
that the next prompt can reuse the prefix that they share. When no prompt can be prefilled, all the
requests that are ready take a decode step together in one batch. That is much cheaper than a step
for each, because the weights are fetched from memory only once.

With an exact cache, none of these choices changes a reply. They change only when it arrives.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from backends.local.worker.cache import Cache, CacheClaim
from backends.local.worker.drafts import Drafter
from backends.local.worker.native import Logits, Model
from backends.local.worker.reply import Reply
from backends.protocol import Activity, BackendError, Completion, Report

PROMPT_TOKENS_FOR_DRAFTS = 256
"""The drafter learns this much of a prompt's end, since replies quote prices and earlier words."""
MAX_TIMES_DEFERRED = 100
"""A job that has found no room more often than this is overdue, and no other starts before it.

Otherwise a stream of short requests could keep a long one waiting for ever.
"""


@dataclass(eq=False)
class Job:
    """One request, and how far it has come."""

    id: int
    sequence: int
    prompt: list[int]
    max_tokens: int
    reply: Reply
    report: Report
    deliver: Callable[[Completion], None]
    is_admitted: bool = False
    """Whether the cache has made room for it."""
    times_deferred: int = 0
    """How often the cache has had no room for it."""
    cached_tokens: int = 0
    """How many prompt tokens were already in the cache when it was admitted."""
    prefilled_tokens: int = 0
    """How many prompt tokens are in the cache now."""
    tokens: list[int] = field(default_factory=list)
    """The prompt and the reply so far. It stays empty until the prefill is done.

    The last token is not in the cache yet: it is the input of the next decode step.
    """

    @property
    def is_decoding(self) -> bool:
        return bool(self.tokens)

    @property
    def claim(self) -> CacheClaim:
        """The room that it needs in the cache.

        The prompt's last token is left out of the prefill. The first decode step evaluates it, so
        that all of a reply's logits come from decode steps, even if the whole prompt was cached.
        """
        return CacheClaim(self.sequence, self.prompt[:-1], self.max_tokens)


class Scheduler:
    """Holds the unfinished jobs of one model. The server calls `work` for as long as it is busy."""

    def __init__(self, model: Model, model_name: str, cache: Cache) -> None:
        self.cache = cache
        self._model = model
        self._model_name = model_name
        self._drafter = Drafter()
        self._jobs: list[Job] = []
        self._read_ahead_claims: dict[int, CacheClaim] = {}
        """The prompts to prefill in idle time, by sequence."""

    @property
    def busy(self) -> bool:
        return bool(self._jobs or self._read_ahead_claims)

    def read_ahead(self, sequence: int, prompt: list[int]) -> None:
        """Queue a prompt to be prefilled while there are no jobs, so that it is cached when due."""
        if any(job.sequence == sequence for job in self._jobs):
            return
        claim = CacheClaim(sequence, prompt[:-1], max_new_tokens=0)
        self._read_ahead_claims[sequence] = claim
        self.cache.expect(claim)

    def add(self, job: Job) -> None:
        """Queue a job. Raises `BackendError` if it cannot fit the model's context."""
        if len(job.prompt) + job.max_tokens > self._model.trained_context:
            job.reply.free()
            raise BackendError(
                f"A prompt of {len(job.prompt):,} tokens and a reply of up to {job.max_tokens:,} "
                f"do not fit the context of {self._model.trained_context:,}. Lower this seat's "
                "memory or max_tokens."
            )
        # Real requests end the reading ahead. What it has prefilled stays in the cache.
        self._read_ahead_claims.clear()
        self._jobs.append(job)
        self.cache.expect(job.claim)

    def cancel(self, job_id: int) -> None:
        """Drop a job, unless it has already finished."""
        for job in list(self._jobs):
            if job.id == job_id:
                self._remove(job)

    def work(self) -> None:
        """Do one batch's worth of work, so that new orders and cancellations are seen promptly."""
        job_to_prefill = self._next_to_prefill()
        decoding_jobs = [job for job in self._jobs if job.is_decoding]
        if job_to_prefill:
            self._prefill(job_to_prefill)
        elif decoding_jobs:
            self._decode_step(decoding_jobs)
        elif self._jobs:
            # Jobs are waiting, and none is running that could free room. The new cache starts
            # empty, which costs time but changes no reply.
            self.cache.reallocate([job.claim for job in self._jobs])
        else:
            oldest_claim = next(iter(self._read_ahead_claims.values()))
            self._prefill_ahead(oldest_claim)

    def _next_to_prefill(self) -> Job | None:
        """Return the job whose prompt is to be prefilled now, admitting a new one if need be."""
        waiting_jobs = [job for job in self._jobs if not job.is_decoding]
        # Finish one prompt before starting the next, which may then reuse all of it.
        for job in waiting_jobs:
            if job.is_admitted:
                return job

        overdue_jobs = [job for job in waiting_jobs if job.times_deferred > MAX_TIMES_DEFERRED]
        for job in overdue_jobs or waiting_jobs:
            if self._try_to_admit(job):
                return job
        return None

    def _try_to_admit(self, job: Job) -> bool:
        """Ask the cache to make room for the job, and return whether it could."""
        cached_tokens = self.cache.begin(job.claim)
        if cached_tokens is None:
            job.times_deferred += 1
            return False
        job.is_admitted = True
        job.cached_tokens = cached_tokens
        job.prefilled_tokens = cached_tokens
        return True

    def _prefill(self, job: Job) -> None:
        """Prefill one batch of the job's prompt. After the last, the job joins the decode steps."""
        claim = job.claim
        if job.prefilled_tokens < len(claim.prompt):
            tokens_done = job.prefilled_tokens - job.cached_tokens
            tokens_due = len(claim.prompt) - job.cached_tokens
            job.report(Activity("reading", tokens_done / tokens_due))
            job.prefilled_tokens = self.cache.read(claim)

        if job.prefilled_tokens == len(claim.prompt):
            job.tokens = list(job.prompt)
            new_tokens = len(job.prompt) - job.cached_tokens
            self._teach_drafter(job.prompt, min(new_tokens, PROMPT_TOKENS_FOR_DRAFTS))

    def _prefill_ahead(self, claim: CacheClaim) -> None:
        """Prefill one batch of a prompt that is read ahead. It is dropped if it has no room."""
        prefilled_tokens = self.cache.begin(claim)
        if prefilled_tokens is not None and prefilled_tokens < len(claim.prompt):
            prefilled_tokens = self.cache.read(claim)
        if prefilled_tokens is None or prefilled_tokens == len(claim.prompt):
            del self._read_ahead_claims[claim.sequence]

    def _decode_step(self, jobs: list[Job]) -> None:
        """Evaluate each job's last token and its drafts in one batch, and extend the replies."""
        histories = {job.sequence: job.tokens for job in jobs}
        batch = self._drafter.plan(histories, self.cache.step_sizes)
        logits = self.cache.step(batch)
        for job in jobs:
            if job.sequence in batch:  # a full batch leaves some jobs for a later step
                drafts = batch[job.sequence][1:]
                self._sample_and_verify(job, drafts, logits[job.sequence])

    def _sample_and_verify(self, job: Job, drafts: list[int], logits: list[Logits]) -> None:
        """Sample the job's next token, and one more for each draft that turns out to be right.

        `logits[0]` follow the job's last token, and `logits[i]` follow its first `i` drafts. Every
        token is sampled just as it would be without drafts. If it equals the next draft, the logits
        that follow it are already here. If not, that draft and all later ones are rejected.
        """
        for accepted, next_logits in enumerate(logits):
            token = job.reply.advance(next_logits)
            job.tokens.append(token)
            self._teach_drafter(job.tokens, 1)
            if job.reply.finish:
                self._deliver(job)
                return
            if accepted < len(drafts) and token != drafts[accepted]:
                self.cache.roll_back(job.sequence, len(drafts) - accepted)
                return

    def _teach_drafter(self, tokens: list[int], count: int) -> None:
        """Show the drafter the last `count` of these tokens, if the cache takes drafts."""
        if self.cache.step_sizes:
            self._drafter.learn(tokens, count)

    def _deliver(self, job: Job) -> None:
        job.deliver(job.reply.completion(self._model_name, len(job.prompt), job.cached_tokens))
        self._remove(job)

    def _remove(self, job: Job) -> None:
        self._jobs.remove(job)
        self.cache.end(job.sequence)
        job.reply.free()
