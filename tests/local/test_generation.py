"""Generation through a worker process.

What the model writes, and whether it repeats exactly, is tested on real weights. The rest is tested
on a tiny model.
"""

import asyncio
import json

import psutil
import pytest

from backends.catalogue import resolve
from backends.local.client import LocalModel
from backends.pool import ModelPool
from backends.protocol import (
    Activity,
    BackendError,
    Booking,
    Delta,
    Message,
    ModelSpec,
    NoRoomError,
    ReplyShape,
    Request,
)
from market.errors import MarketStopped
from market.play.run import Run
from tests.support.gguf_files import add_to_catalogue, rewrite
from tests.support.scripted import finish, new_run, play
from tests.support.tiny_family import TINY, listed_wordy_model

SHAPE = ReplyShape(text_key="justification", number_keys=("prediction",))
TURNS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor "
    "%}<|im_start|>assistant\n"
)


def ask(text="Guess a price.", seed=1, system="You forecast prices. " * 40):
    messages = Message(role="system", content=system), Message(role="user", content=text)
    return Request(messages=messages, seed=seed, shape=SHAPE)


def ignore(update):
    pass


async def seats(pool, count=1, model="smollm2-135m", longest="", **spec):
    return await pool.open(
        [Booking(ModelSpec(model=model, **spec), ask(longest).messages, 0, ignore)] * count
    )


def texts(run):
    return [answer.text for seat in run.state.seats.values() for answer in seat.answers]


def workers():
    return [
        child for child in psutil.Process().children() if "backends.local.worker" in child.cmdline()
    ]


async def until_idle(worker):
    """Wait until the worker has used some CPU time, and then gone to sleep."""
    at_first = before = sum(worker.cpu_times())
    while True:
        await asyncio.sleep(0.3)
        now = sum(worker.cpu_times())
        if at_first < now == before and worker.status() == psutil.STATUS_SLEEPING:
            return
        before = now


async def bytes_for_one_seat(name):
    """Return the memory that the program reckons a model needs for one short conversation."""
    model = LocalModel(resolve(name))
    try:
        footprint, _ = await model.measure(
            [Booking(ModelSpec(model=name), ask().messages, 0, ignore)]
        )
    finally:
        await model.close()
    return footprint.total_bytes


@pytest.fixture
async def pool(smollm):
    async with ModelPool() as opened:
        yield opened
    assert not workers()


async def test_six_seats_share_one_worker_and_one_system_prompt_and_stream_together(pool):
    models = await seats(pool, 6, longest="word " * 300)
    updates = []
    replies = await asyncio.gather(
        *(
            model.complete(
                ask("Guess a price. " * 60, seat),
                lambda update, seat=seat: updates.append((seat, update)),
            )
            for seat, model in enumerate(models)
        )
    )
    deltas = [(seat, update.text) for seat, update in updates if isinstance(update, Delta)]
    assert len(workers()) == 1
    assert {seat for seat, _ in deltas[:32]} == set(range(6))
    assert sorted(reply.usage.cached > 100 for reply in replies) == [False] + [True] * 5
    assert any(
        isinstance(update, Activity) and 0 < (update.progress or 0) < 1 for _, update in updates
    )
    for seat, reply in enumerate(replies):
        assert list(json.loads(reply.text)) == ["justification", "prediction"]
        assert "".join(text for writer, text in deltas if writer == seat).strip() == reply.text
    assert len({reply.text for reply in replies}) > 1
    assert (models[0].identity["quantisation"], len(models[0].identity["sha256"])) == ("Q8_0", 64)


async def test_the_converted_model_knows_things_and_the_grammar_can_be_turned_off(pool):
    [model] = await seats(pool, temperature=0, grammar=False, max_tokens=20)
    reply = await model.complete(ask("What is the capital of France?", system="Be brief."), ignore)
    assert "Paris" in reply.text and "{" not in reply.text


async def test_a_reply_is_the_same_alone_and_cold_as_in_a_warm_batch(pool, every_core):
    sampling = {
        "grammar": False,
        "max_tokens": 40,
        "min_p": 0,
        "top_p": 1,
        "longest": "word " * 600,
    }
    requests = [ask("Tell a story. " * (100 + 9 * seat), seat) for seat in range(3)]
    models = await seats(pool, 3, **sampling)
    together = await asyncio.gather(
        *(m.complete(r, ignore) for m, r in zip(models, requests, strict=True))
    )
    await pool.close()
    alone = await (await seats(pool, 3, **sampling))[1].complete(requests[1], ignore)
    assert alone.usage.cached == 0 < together[1].usage.cached
    assert alone.text == together[1].text


async def assert_a_resume_in_period_2_changes_no_text(pool, folder, **market):
    """The run is cut before that period's last answer, and resumed with a new worker."""
    straight = await play(folder, pool, **market)
    lines = straight.path.read_text().splitlines(True)
    second_price = next(
        index for index, line in enumerate(lines) if '"event":"period","period":2' in line
    )
    (folder / "cut.jsonl").write_text("".join(lines[: second_price - 1]))
    await pool.close()
    assert texts(await finish(Run.resume(folder / "cut.jsonl"), pool)) == texts(straight)


async def test_a_real_models_run_resumed_in_mid_period_equals_the_straight_one(
    pool, smollm, every_core, tmp_path, home
):
    model = add_to_catalogue(home, "curt", smollm, min_p=0.1, justification_limit=100)
    await assert_a_resume_in_period_2_changes_no_text(
        pool, tmp_path, seats=f"3x{model}", layout="brief", periods=2
    )


@pytest.mark.parametrize("layout", ["compact", "brief"])
async def test_a_run_resumed_in_mid_period_equals_the_straight_one(
    pool, tiny_model, tmp_path, layout
):
    await assert_a_resume_in_period_2_changes_no_text(
        pool, tmp_path, seats=f"3x{TINY}", layout=layout, periods=3
    )


async def test_a_crashed_worker_stops_the_period_and_a_retry_restarts_it(pool, tmp_path, home):
    market = {"seats": f"3x{listed_wordy_model(home)}", "layout": "compact", "periods": 1}
    run = new_run(tmp_path, **market)
    killed = []

    def kill_once(event):
        if isinstance(getattr(event, "update", None), Delta) and not killed:
            killed.append(workers()[0].kill())

    run.listeners.append(kill_once)
    await run.take_seats(pool)
    with pytest.raises(MarketStopped, match="wordy crashed"):
        await run.step()
    await run.step()
    run.close()
    assert texts(run) == texts(await play(tmp_path, pool, **market))


async def test_thinking_ends_at_its_budget_or_is_skipped_and_the_grammar_follows(
    pool, tiny_model, tmp_path
):
    thinker = rewrite(
        tiny_model,
        tmp_path / "thinker.gguf",
        changes={"tokenizer.chat_template": TURNS + "<think>\n\n"},
    )
    spec = {"model": f"gguf:{thinker}", "thinking_budget": 8, "temperature": 0, "max_tokens": 200}
    request = ask("How much does a loaf of bread cost? Reply in JSON.", system="Be brief.")
    [model] = await seats(pool, **spec)
    reply = await model.complete(request, ignore)
    assert reply.thinking and "think>" not in reply.thinking and "budget of 8" in reply.notes[0]
    assert reply.text.startswith("{") and '"justification"' in reply.text
    [model] = await seats(pool, **spec, reasoning="off")
    reply = await model.complete(request, ignore)
    assert (reply.thinking, reply.usage.reasoning, reply.text[0]) == ("", 0, "{")


async def test_a_split_model_shares_a_market_with_another(pool, tiny_model, every_core, tmp_path):
    # With `every_core`, the two workers also have to take turns at the CPU.
    rewrite(tiny_model, tmp_path / "split.gguf", split_max_tensors=8)
    first, second = sorted(tmp_path.glob("split-*"))
    run = await play(tmp_path, pool, seats=f"{TINY},gguf:{second}", layout="compact", periods=1)
    assert run.state.finished and len(workers()) == 2
    await pool.close()
    first.unlink()
    with pytest.raises(BackendError, match="all its parts"):
        await seats(pool, model=f"gguf:{second}")


async def test_a_long_request_grows_the_context_and_an_impossible_one_is_refused(
    pool, tiny_model, tmp_path
):
    path = rewrite(tiny_model, tmp_path / "short.gguf", changes={"llama.context_length": 8192})
    [model] = await seats(pool, model=f"gguf:{path}", max_tokens=3)
    reply = await model.complete(ask("word " * 700), ignore)
    assert reply.usage.prompt > 4000 and reply.finish == "length"
    with pytest.raises(BackendError, match="do not fit the context of 8,192"):
        await model.complete(ask("word " * 9000), ignore)


async def test_what_will_not_fit_is_refused_before_period_one(pool, tmp_path, monkeypatch):
    with pytest.raises(BackendError, match=r"will not fit.*--layout brief or compact"):
        await play(tmp_path, pool, seats="smollm2-135m", periods=200)
    monkeypatch.setattr("backends.local.machine.available_memory", lambda: 300_000_000)
    monkeypatch.setenv("SPIRITS_GPU", "off")
    await pool.close()
    with pytest.raises(BackendError, match=r"need about .* GB of memory"):
        await play(tmp_path, pool, seats="smollm2-135m", periods=50)
    assert not list(tmp_path.glob("*.jsonl"))


@pytest.mark.parametrize(
    ("length", "message"),
    [(None, "No such file"), (2, "not a GGUF"), (5000, "cannot load"), (9_000_000, "cannot load")],
)
async def test_a_missing_or_broken_file_gets_a_plain_message(
    pool, smollm, tmp_path, length, message
):
    if length:
        with smollm.open("rb") as whole:
            (tmp_path / "bad.gguf").write_bytes(whole.read(length))
    with pytest.raises(BackendError, match=message):
        await seats(pool, model=f"gguf:{tmp_path}/bad.gguf")


async def test_a_download_that_rotted_on_disk_is_noticed(pool, smollm, tmp_path):
    (tmp_path / "rotten.gguf").write_bytes(smollm.read_bytes()[:-4096] + bytes(4096))
    (tmp_path / "rotten.gguf.sha256").write_text(
        smollm.with_name(f"{smollm.name}.sha256").read_text()
    )
    with pytest.raises(BackendError, match="no longer has its checksum"):
        await seats(pool, model=f"gguf:{tmp_path}/rotten.gguf")


async def test_reading_ahead_changes_no_reply_whether_the_guess_was_right_or_not(pool):
    sampling = {
        "grammar": False,
        "max_tokens": 24,
        "min_p": 0,
        "top_p": 1,
        "longest": "word " * 300,
    }
    request = ask("Guess a price. " * 30)
    cold = await (await seats(pool, 2, **sampling))[1].complete(request, ignore)
    for guess in (request, ask("Guess a price. " * 20 + "Or not.")):
        await pool.close()
        other, model = await seats(pool, 2, **sampling)
        model.read_ahead(guess.messages)
        await until_idle(workers()[0])
        await other.complete(ask("Hello.", system="Be brief."), ignore)
        warm = await model.complete(request, ignore)
        assert warm.text == cold.text and warm.usage.cached > 200
        assert (warm.usage.cached == warm.usage.prompt - 1) == (guess is request)


async def test_in_low_memory_mode_one_model_is_loaded_at_a_time(
    pool, tiny_model, tmp_path, monkeypatch
):
    twin = tmp_path / "twin.gguf"
    twin.symlink_to(tiny_model)
    market = {"seats": f"{TINY},gguf:{twin},{TINY}", "layout": "compact", "periods": 2}
    # With one attempt, a seat has exactly one outcome a period.
    market |= {"attempts": 1, "cap": 1e12}
    room_for_one = 1.5 * await bytes_for_one_seat(TINY)
    monkeypatch.setattr("backends.local.machine.available_memory", lambda: room_for_one)
    monkeypatch.setenv("SPIRITS_GPU", "off")
    with pytest.raises(NoRoomError, match="--low-memory"):
        await play(tmp_path, pool, **market)
    run = new_run(tmp_path, **market, low_memory=True)
    loaded = set()
    answered = []
    run.listeners.append(lambda event: loaded.add(len(workers())))
    run.listeners.append(lambda event: hasattr(event, "outcome") and answered.append(event.seat))
    await finish(run, pool)
    assert max(loaded) == 1 and run.state.seats[1].identity["sequences"] == 1
    assert [seat == 2 for seat in answered] == [True, False, False, False, False, True]
