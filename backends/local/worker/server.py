"""The worker's main loop: carries out the parent's orders, and runs the scheduler in between.

An order is a JSON packet with an `id`, an `order` and its arguments. The worker sends back any
number of `activity` and `delta` packets with that `id`, and then one `result` or `error`.

    gpu            describe the GPU, if there is one
    inspect        verify the GGUF and describe it, without loading its weights
    tokenize       turn messages into the tokens of a prompt
    count-markets  load the weights, and say how many markets they should serve at once
    load           load the weights, and allocate the KV cache
    complete       generate a reply
    read-ahead     prefill a prompt in idle time (no answer)
    cancel         drop the `complete` order that has this `id` (no answer)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp

from backends.local import cpu_lock, fit
from backends.local.checksum import differs_from_recorded_checksum, sha256
from backends.local.child import Packet, ParentLink
from backends.local.options import Options
from backends.local.worker import devices, kernels, pace, sizing
from backends.local.worker.cache import Cache
from backends.local.worker.chat import ChatFormat
from backends.local.worker.native import Model
from backends.local.worker.pooled_cache import PooledCache
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.shared_cache import SharedCache
from backends.local.worker.split_cache import SplitCache
from backends.protocol import (
    Activity,
    BackendError,
    Delta,
    Message,
    Report,
    Request,
    Sharing,
    Update,
)


class _Responder:
    """Sends the parent the progress and the result of one order."""

    def __init__(self, link: ParentLink, order_id: int) -> None:
        self._link = link
        self._order_id = order_id

    def answer(self, result: Any) -> None:
        self._link.send({"id": self._order_id, "result": result})

    def report(self, update: Update) -> None:
        if isinstance(update, Delta):
            # The server flushes once after each step, for all the seats together.
            delta = [update.kind, update.text]
            self._link.send({"id": self._order_id, "delta": delta}, flush=False)
        elif isinstance(update, Activity):
            self._link.send({"id": self._order_id, "activity": [update.name, update.progress]})


class Server:
    """Serves one model to the parent process, on a single thread."""

    # The `inspect` order sets these. It comes before any other order about the model.
    _paths: list[Path]
    _replacement_advice: str
    _chat: ChatFormat

    def __init__(self, link: ParentLink) -> None:
        self._link = link
        self._model: Model | None = None
        self._scheduler: Scheduler | None = None
        self._footprint: fit.Footprint | None = None
        """What the scheduler's cache was sized for."""
        self._uses_every_core = False

    def serve(self) -> None:
        """Run until the parent hangs up, at which the link ends the process."""
        llama_cpp.llama_backend_init()
        while True:
            # Orders come first, so that requests that arrive together share their batches.
            if self._scheduler and self._scheduler.busy and self._link.inbox.empty():
                self._run_one_batch(self._scheduler)
                continue
            packet = self._link.inbox.get()
            try:
                self._carry_out(packet)
            except BackendError as error:
                self._link.send({"id": packet["id"], "error": str(error)})

    def _run_one_batch(self, scheduler: Scheduler) -> None:
        if self._uses_every_core:
            with cpu_lock.holding(self._link.cpu_lock):
                scheduler.work()
        else:
            scheduler.work()
        # Flush only once a batch: each time the parent wakes, it takes a core from llama.cpp.
        self._link.flush()

    def _carry_out(self, packet: Packet) -> None:
        responder = _Responder(self._link, packet["id"])
        match packet["order"]:
            case "gpu":
                gpu = devices.find_gpu()
                responder.answer(gpu.model_dump() if gpu else None)
            case "inspect":
                self._paths = [Path(path) for path in packet["paths"]]
                self._replacement_advice = packet["advice"]
                responder.answer(self._inspect(responder.report).model_dump())
            case "tokenize":
                responder.answer(self._tokenize(packet))
            case "count-markets":
                footprint, model = self._load_weights(packet, responder.report)
                responder.answer(_markets_at_once(model, footprint, Sharing(*packet["sharing"])))
            case "load":
                footprint, model = self._load_weights(packet, responder.report)
                cache = self._allocate_cache(model, footprint)
                responder.answer(_describe_runtime(model, footprint, cache))
            case "complete":
                self._queue_job(packet, responder)
            case "read-ahead" if self._scheduler:
                self._scheduler.read_ahead(packet["sequence"], self._tokenize(packet))
            case "cancel" if self._scheduler:
                self._scheduler.cancel(packet["id"])

    def _tokenize(self, packet: Packet) -> list[int]:
        messages = [Message.model_validate(message) for message in packet["messages"]]
        return self._chat.tokens(messages, Options.model_validate(packet["options"]))

    @contextmanager
    def _adding_replacement_advice(self) -> Iterator[None]:
        """Add to an error about the model's file how the user can get a good copy."""
        try:
            yield
        except BackendError as error:
            raise BackendError(f"{error} {self._replacement_advice}") from error

    def _inspect(self, report: Report) -> fit.ModelFacts:
        """Verify the model's files, and return what a dry run shows about it."""

        def report_progress(share: float) -> None:
            report(Activity("verifying", share))

        digests = [sha256(path, report_progress) for path in self._paths]
        with self._adding_replacement_advice():
            for path, digest in zip(self._paths, digests, strict=True):
                if differs_from_recorded_checksum(path, digest):
                    raise BackendError(f"{path} is damaged: it no longer has its checksum.")
            # Given the first part of a split GGUF, llama.cpp finds the others.
            model, sizes = sizing.dry_model(self._paths[0])

        self._chat = ChatFormat(model)
        return fit.ModelFacts(
            quantisation=model.quantisation,
            sha256=tuple(digests),
            sizes=sizes,
            layers=model.hyperparameter("block_count"),
            experts=model.hyperparameter("expert_count"),
            trained_context=model.trained_context,
            traits=self._chat.traits,
            can_share_cache=model.can_share_cache,
            gpu=devices.find_gpu(),
            build=f"llama-cpp-python {llama_cpp.__version__}",
        )

    def _load_weights(self, packet: Packet, report: Report) -> tuple[fit.Footprint, Model]:
        """Return the order's footprint and the model, whose weights are loaded the first time."""
        footprint = fit.Footprint.model_validate(packet["footprint"])
        if self._model is not None:
            return footprint, self._model

        def report_progress(share: float) -> None:
            report(Activity("loading", round(share, 2)))

        gpu_layers = packet["gpu_layers"]
        if gpu_layers is None:
            gpu_layers = fit.gpu_layers(footprint, devices.find_gpu())
        facts = footprint.facts
        repack = kernels.should_repack(facts.quantisation, gpu_layers, facts.experts)
        with self._adding_replacement_advice():
            self._model = Model(
                self._paths[0],
                gpu_layers,
                report_progress,
                repack=repack,
                storage=footprint.storage,
            )

        # llama.cpp counts the output layer too, so a model that is all on the GPU has one more.
        has_layers_on_cpu = gpu_layers <= facts.layers
        self._uses_every_core = has_layers_on_cpu and not devices.chosen_threads()
        return footprint, self._model

    def _allocate_cache(self, model: Model, footprint: fit.Footprint) -> Cache:
        """Return a KV cache for the footprint. The present one stays if that is unchanged."""
        if self._scheduler is not None and footprint == self._footprint:
            return self._scheduler.cache
        if self._scheduler is not None:
            # Free the old cache first, since memory may not hold both.
            self._scheduler.cache.free()
            self._scheduler = None
        cache = _choose_cache(model, footprint)
        self._scheduler = Scheduler(model, self._paths[0].name, cache)
        self._footprint = footprint
        return cache

    def _queue_job(self, packet: Packet, responder: _Responder) -> None:
        assert self._model and self._scheduler
        options = Options.model_validate(packet["options"])
        request = Request.model_validate(packet["request"])
        options = options.with_room_for(request.shape)
        prompt, reply = self._chat.begin(request, options, responder.report)
        job = Job(
            id=packet["id"],
            sequence=packet["sequence"],
            prompt=prompt,
            max_tokens=options.max_tokens,
            reply=reply,
            report=responder.report,
            deliver=lambda completion: responder.answer(completion.model_dump()),
        )
        self._scheduler.add(job)


def _markets_at_once(model: Model, footprint: fit.Footprint, sharing: Sharing) -> int:
    """Return how many of the footprint's markets to run at once, given what the study asks for."""
    markets = footprint.markets
    if sharing.only_if_faster and not model.gpu_layers:
        markets = pace.fastest_markets(model, footprint.sequences, markets)
    if sharing.exact and markets > 1:
        # Only a shared cache is exact for several markets.
        step_sizes = kernels.exact_step_sizes(model, footprint.seats, markets * footprint.sequences)
        if not step_sizes:
            return 1
    return markets


def _choose_cache(model: Model, footprint: fit.Footprint) -> Cache:
    """Allocate the best kind of KV cache for this model. The `cache` module compares the kinds."""
    sequences = footprint.all_sequences
    step_sizes = kernels.exact_step_sizes(model, footprint.seats, sequences)
    if step_sizes:
        return SharedCache(model, sequences, footprint.pool_cells, step_sizes)
    if footprint.markets > 1 and model.can_share_cache:
        return PooledCache(model, sequences, footprint.pool_cells)
    return SplitCache(model, sequences, footprint.context, exact=footprint.markets == 1)


def _describe_runtime(model: Model, footprint: fit.Footprint, cache: Cache) -> Packet:
    """Return what the run file records about how the model was loaded."""
    gpu = footprint.facts.gpu
    runtime: Packet = {
        "device": gpu.name if gpu and model.gpu_layers else "cpu",
        "gpu_layers": model.gpu_layers,
        "threads": devices.threads(),
        "sequences": footprint.all_sequences,
        "cache": cache.name,
        "repacked": model.repacked,
    }
    if not cache.exact:
        runtime["depends_on_neighbours"] = True
    return runtime
