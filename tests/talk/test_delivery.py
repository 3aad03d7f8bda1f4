"""Who reads which message, and when."""

import asyncio
import random
from collections import Counter
from pathlib import Path

import pytest

from market.play.lookahead import Lookahead
from market.play.observe import observe
from market.play.run import Run
from market.play.seating import conversation_for
from market.prompts.talk import MAX_MESSAGES_READ
from market.record.runfile import read_run
from market.record.treatment import changes_in_words
from market.settings.changes import apply_assignments, apply_seat_changes
from tests.support.scripted import Scripted, answer, finish, new_run, play
from tests.support.talk import (
    chatty,
    heard,
    period_of,
    whole_text,
    with_texts,
    with_texts_asked_for,
)

SAMPLE = Path(__file__).parents[1] / "fixtures/additions/talk.jsonl"


def seats_with(*talk):
    return [{"model": "qwen3-14b", "talk": reach, "count": 1} for reach in talk]


@pytest.mark.parametrize("layout", ["paper", "compact", "brief"])
@pytest.mark.parametrize("memory", [0, 2])
async def test_messages_are_read_in_the_next_period_and_notes_by_their_writer(
    tmp_path, layout, memory
):
    provider = Scripted(chatty)
    market = {"seats": "3xqwen3-14b", "layout": layout, "memory": memory}
    await play(tmp_path, provider, talk="all", notes=True, **market)
    for seat, requests in provider.requests.items():
        others = {1, 2, 3} - {seat}
        assert heard(requests[0]) == {}
        for period, request in enumerate(requests[1:], 2):
            assert heard(request) == {other: f"m{other}.{period - 1}" for other in others}
            assert f'"n{seat}.{period - 1}"' in request.messages[-1].content
            assert not any(f"n{other}." in whole_text(request) for other in others)
            assert [extra.key for extra in request.shape.extra_texts] == ["message", "notes"]


@pytest.mark.parametrize("economy", [{"economy": "negative"}, {"horizon": 1}])
async def test_seats_talk_in_other_economies(tmp_path, economy):
    provider = Scripted(lambda seat, request: with_texts(answer(request), message=f"I am {seat}."))
    await play(tmp_path, provider, seats="2xqwen3-14b", talk="neighbours", **economy)
    assert [heard(request) for request in provider.requests[1][:2]] == [{}, {2: "I am 2."}]


async def test_the_order_of_answers_changes_no_prompt(tmp_path):
    async def prompts(order):
        async def in_order(seat, request):
            for _ in range(20 * order.index(seat)):
                await asyncio.sleep(0)
            # Seat 1 is asked again, by when the others may have answered.
            if seat == 1 and "could not be used" not in whole_text(request):
                return "No."
            return chatty(seat, request)

        provider = Scripted(in_order)
        await play(tmp_path, provider, seats="3xqwen3-14b", talk="all")
        return provider.requests

    first = await prompts([1, 2, 3])
    assert first == await prompts([3, 2, 1])
    for request in first[1]:
        assert f"m2.{period_of(request)}" not in whole_text(request)


async def test_who_hears_whom_when_only_some_talk(tmp_path):
    provider = Scripted(chatty)
    seats = seats_with("all", "all", "off", "neighbours", "all", "all")
    run = await play(tmp_path, provider, seats=seats)
    assert {seat: list(heard(requests[1])) for seat, requests in provider.requests.items()} == {
        1: [2, 5, 6],
        2: [1, 4, 5, 6],
        3: [],
        4: [2, 5],
        5: [1, 2, 4, 6],
        6: [1, 2, 5],
    }
    assert run.state.talk.said(1, 3).message == ""

    silent = Scripted(chatty)
    await play(tmp_path, silent, seats="6xqwen3-14b")
    assert provider.requests[3][0] == silent.requests[3][0]


async def test_only_the_accepted_attempts_message_counts(tmp_path):
    def script(seat, request):
        attempt = len(provider.requests[seat])
        if seat == 1 and attempt <= 2:
            return with_texts(answer(request, [5000, "soon"][attempt - 1]), message="Refused.")
        if seat == 2 and attempt <= 3:  # its forecast is lowered to the cap
            return with_texts(answer(request, 5000), message="Refused.")
        return chatty(seat, request)

    provider = Scripted(script)
    await play(tmp_path, provider, seats="3xqwen3-14b", talk="all", attempts=3)
    assert heard(provider.requests[3][1]) == {1: "m1.1"}


async def test_a_thousand_seats_each_read_twelve_messages_and_all_are_read(tmp_path):
    def speaker(seen, rng):
        return {"prediction": 60, "message": "x" * 1000}

    speaker.keeps_state = False
    seats = [{"model": speaker, "count": 999}, "1xqwen3-14b"]
    provider = Scripted(chatty)
    run = await play(tmp_path, provider, seats=seats, talk="all", periods=2, layout="brief")
    state = run.state
    voice = state.settings.voice(1)
    inboxes = [state.talk.inbox(2, seat, voice).messages for seat in state.seats]
    assert {len(inbox) for inbox in inboxes} == {MAX_MESSAGES_READ}
    readers = Counter(post.seat for inbox in inboxes for post in inbox)
    assert len(readers) == 1000 and min(readers.values()) >= MAX_MESSAGES_READ - 2
    assert state.talk.inbox(3, 1, voice).messages != inboxes[0]

    longest = conversation_for(state.settings, state.header.templates, 1000).longest(
        state.settings, 1000
    )
    sent = len(whole_text(provider.requests[1][-1]))
    assert sent <= sum(len(message.content) for message in longest) < 6000


async def test_a_fork_can_give_talk_and_take_it_away(tmp_path):
    parent = await play(
        tmp_path, Scripted(chatty), seats=seats_with("all", "all", "off"), periods=5
    )
    child = Run.fork(parent.path, 3, tmp_path)
    child.change(apply_seat_changes(child.state.settings, {"1.talk": "off", "3.talk": "all"}))
    provider = Scripted(chatty)
    await finish(child, provider)
    assert changes_in_words(child.state) == "from period 3: seat 1 talk=off, seat 3 talk=all"
    assert [heard(request) for request in provider.requests[1]] == [{}, {}, {}]
    assert [heard(request) for request in provider.requests[2]] == [
        {1: "m1.2"},
        {3: "m3.3"},
        {3: "m3.4"},
    ]
    assert [heard(request) for request in provider.requests[3]] == [{}, {2: "m2.3"}, {2: "m2.4"}]
    # A remembered turn is the one that the seat had.
    asked_before = parent.state.seats[3].attempts[2][0].messages[-1]
    assert asked_before in provider.requests[3][0].messages


@pytest.mark.parametrize(("takeover", "is_shown"), [("inherit", True), ("fresh", False)])
async def test_a_new_model_reads_its_predecessors_notes_only_if_it_inherits(
    tmp_path, takeover, is_shown
):
    parent = await play(tmp_path, Scripted(chatty), seats="2xqwen3-14b", talk="all", notes=True)
    child = Run.fork(parent.path, 3, tmp_path)
    changed = apply_seat_changes(child.state.settings, {"1": "qwen3-4b"})
    child.change(apply_assignments(changed, {"takeover": takeover}, 3))
    provider = Scripted(chatty)
    await finish(child, provider)
    assert ["n1.2" in whole_text(request) for request in provider.requests[1]] == [is_shown] * 2
    assert heard(provider.requests[1][0]) == {2: "m2.2"}
    assert '"n1.3"' in provider.requests[1][1].messages[-1].content


async def test_a_run_cut_at_any_byte_sends_the_same_prompts(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)

    def script(seat, request):
        value = [60, 5000, "soon", 70][request.seed % 4]
        return with_texts_asked_for(request, answer(request, value))

    def prompts(state):
        attempts = [tries for seat in state.seats.values() for tries in seat.attempts.values()]
        return [[(attempt.messages, attempt.said) for attempt in tries] for tries in attempts]

    market = {"seats": "3xm", "talk": "all", "notes": True, "layout": "compact", "attempts": 9}
    whole = await play(tmp_path, Scripted(script), **market)
    data = whole.path.read_bytes()
    for cut in random.Random(1).sample(range(data.index(b"\n"), len(data)), 20):
        path = tmp_path / "cut.jsonl"
        path.write_bytes(data[:cut])
        await finish(Run.resume(path), Scripted(script))
        assert prompts(read_run(path)) == prompts(whole.state)


async def test_reading_ahead_guesses_the_start_of_the_real_prompt(tmp_path):
    run = new_run(tmp_path, seats="2xm", talk="all", notes=True)
    await run.take_seats(Scripted(chatty))
    await run.step()
    conversation = conversation_for(run.state.settings, run.state.header.templates, 1)
    guesses = []

    def guess(entry):
        if getattr(entry, "event", "") == "attempt" and entry.seat == 1:
            guesses.append(Lookahead(run.state, {})._guess_next_observation(1))

    run.listeners.append(guess)
    await run.step()
    run.close()
    real = conversation.messages(observe(run.state, 1))
    assert conversation.messages(guesses[0])[:-1] == real[:-1]


def test_a_stored_run_keeps_its_messages_and_notes():
    state = read_run(SAMPLE)
    inbox = state.talk.inbox(3, 1, state.settings.voice(1))
    assert (inbox.messages, inbox.notes) == (((2, "m2.2"),), "n1.2")
