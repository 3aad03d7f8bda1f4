"""Carries out the parent's orders: inspect a GGUF, count tokens, load it, and complete requests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import llama_cpp

from backends.local import cpu_lock, fit
from backends.local.checksum import seal_is_broken, sha256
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


class Server:
    _paths: list[Path]
    _advice: str
    _chat: ChatFormat

    def __init__(self, link: ParentLink) -> None:
        self._link = link
        self._model: Model | None = None
        self._scheduler: Scheduler | None = None
        self._footprint: fit.Footprint | None = None
        self._wants_every_core = False

    def serve(self) -> None:
        llama_cpp.llama_backend_init()
        while True:
            if self._scheduler and self._scheduler.busy and self._link.inbox.empty():
                with (
                    cpu_lock.holding(self._link.cpu_lock)
                    if self._wants_every_core
                    else nullcontext()
                ):
                    self._scheduler.work()
                # Once a step: each time the parent wakes, it takes a core from llama.cpp.
                self._link.flush()
                continue
            packet = self._link.inbox.get()
            try:
                self._obey(packet)
            except BackendError as error:
                self._link.send({"id": packet["id"], "error": str(error)})

    def _obey(self, packet: Packet) -> None:
        def answer(result: Any) -> None:
            self._link.send({"id": packet["id"], "result": result})

        def report(update: Update) -> None:
            if isinstance(update, Delta):
                self._link.send(
                    {"id": packet["id"], "delta": [update.kind, update.text]}, flush=False
                )
            elif isinstance(update, Activity):
                self._link.send({"id": packet["id"], "activity": [update.name, update.progress]})

        match packet["order"]:
            case "gpu":
                gpu = devices.find_gpu()
                answer(gpu and gpu.model_dump())
            case "inspect":
                self._paths = [Path(path) for path in packet["paths"]]
                self._advice = packet["advice"]
                answer(self._inspect(report).model_dump())
            case "tokenize":
                answer(self._tokens(packet))
            case "read-ahead" if self._scheduler:
                self._scheduler.read_ahead(packet["sequence"], self._tokens(packet))
            case "try":
                footprint, model = self._load_weights(packet, report)
                answer(_markets_to_take(model, footprint, Sharing(*packet["sharing"])))
            case "load":
                answer(self._load_cache(*self._load_weights(packet, report)))
            case "complete":
                self._start(packet, report, answer)
            case "cancel" if self._scheduler:
                self._scheduler.cancel(packet["id"])

    def _tokens(self, packet: Packet) -> list[int]:
        messages = [Message.model_validate(message) for message in packet["messages"]]
        return self._chat.tokens(messages, Options.model_validate(packet["options"]))

    @contextmanager
    def _advising(self) -> Iterator[None]:
        try:
            yield
        except BackendError as error:
            raise BackendError(f"{error} {self._advice}") from error

    def _inspect(self, report: Report) -> fit.Facts:
        digests = [
            sha256(path, lambda share: report(Activity("verifying", share))) for path in self._paths
        ]
        for path, digest in zip(self._paths, digests, strict=True):
            if seal_is_broken(path, digest):
                raise BackendError(
                    f"{path} is damaged: it no longer has its checksum. {self._advice}"
                )
        with self._advising():
            model, sizes = sizing.dry_model(self._paths[0])
        self._chat = ChatFormat(model)
        return fit.Facts(
            quantisation=model.quantisation,
            sha256=tuple(digests),
            sizes=sizes,
            layers=model.dimension("block_count"),
            experts=model.dimension("expert_count"),
            trained_context=model.trained_context,
            traits=self._chat.traits,
            can_share_cache=model.can_share_cache,
            gpu=devices.find_gpu(),
            build=f"llama-cpp-python {llama_cpp.__version__}",
        )

    def _load_weights(self, packet: Packet, report: Report) -> tuple[fit.Footprint, Model]:
        def progress(share: float) -> None:
            report(Activity("loading", round(share, 2)))

        footprint = fit.Footprint.model_validate(packet["footprint"])
        if self._model is None:
            layers = packet["gpu_layers"]
            if layers is None:
                layers = fit.gpu_layers(footprint, devices.find_gpu())
            facts = footprint.facts
            repack = kernels.should_repack(facts.quantisation, layers, facts.experts)
            with self._advising():
                self._model = Model(
                    self._paths[0], layers, progress, repack=repack, storage=footprint.storage
                )
            on_cpu = layers <= facts.layers
            self._wants_every_core = on_cpu and not devices.chosen_threads()
        return footprint, self._model

    def _load_cache(self, footprint: fit.Footprint, model: Model) -> Packet:
        facts = footprint.facts
        if self._scheduler is None or footprint != self._footprint:
            if self._scheduler:
                self._scheduler.cache.free()
                self._scheduler = None
            self._scheduler = Scheduler(model, self._paths[0].name, _cache_for(model, footprint))
            self._footprint = footprint
        cache = self._scheduler.cache
        return {
            "device": facts.gpu.name if facts.gpu and model.gpu_layers else "cpu",
            "gpu_layers": model.gpu_layers,
            "threads": devices.threads(),
            "sequences": footprint.all_sequences,
            "cache": cache.name,
            "repacked": model.repacked,
        } | ({} if cache.exact else {"depends_on_neighbours": True})

    def _start(self, packet: Packet, report: Report, answer: Callable[[Any], None]) -> None:
        assert self._model and self._scheduler
        options = Options.model_validate(packet["options"])
        request = Request.model_validate(packet["request"])
        prompt, reply = self._chat.begin(request, options, report)
        job = Job(
            id=packet["id"],
            sequence=packet["sequence"],
            prompt=prompt,
            max_tokens=options.max_tokens,
            reply=reply,
            report=report,
            deliver=lambda completion: answer(completion.model_dump()),
        )
        self._scheduler.add(job)


def _markets_to_take(model: Model, footprint: fit.Footprint, sharing: Sharing) -> int:
    markets = footprint.markets
    if sharing.only_if_faster and not model.gpu_layers:
        markets = pace.fastest_markets(model, footprint.sequences, markets)
    if sharing.exact and markets > 1:
        sizes = kernels.exact_steps(model, footprint.seats, markets * footprint.sequences)
        return markets if sizes else 1
    return markets


def _cache_for(model: Model, footprint: fit.Footprint) -> Cache:
    count = footprint.all_sequences
    if step_sizes := kernels.exact_steps(model, footprint.seats, count):
        return SharedCache(model, count, footprint.shared_cells, step_sizes)
    if footprint.markets > 1 and model.can_share_cache:
        return PooledCache(model, count, footprint.shared_cells)
    return SplitCache(model, count, footprint.context, exact=footprint.markets == 1)
