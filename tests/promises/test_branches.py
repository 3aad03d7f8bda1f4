"""A branch is its parent, except for what was asked, and its label says all that differs.

A feature that changes a run under way joins in as one more entry of `CHANGES`.
"""

import asyncio
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from backends.protocol import BackendError
from market.errors import InputError
from market.play.run import Run
from market.play.what_if import play_out, what_if
from market.record.runfile import read_run
from market.record.treatment import changes_in_words, treatment_of
from market.settings.changes import apply_assignments, apply_seat_changes, change_seat
from market.settings.plan import build_plan
from market.study.design import Amendments, build_study
from market.study.folder import StudyFolder
from market.text import fingerprint
from tests.support.command import spirits
from tests.support.people import absences, people
from tests.support.scripted import Scripted, answer, finish, new_run, play
from tests.support.talk import with_texts_asked_for
from tests.support.tool_users import call

PERIODS = 9
CHANGES = {
    # The words that a label must have, and the change: of seats, and of the market.
    "interest=0.1": ({}, {"interest": 0.1}),
    "dividend=6": ({}, {"dividend": 6}),
    'news="Sell."': ({}, {"news": "Sell."}),
    "cap=70": ({}, {"cap": 70}),
    "layout=compact": ({}, {"layout": "compact"}),
    "takeover=fresh": ({}, {"takeover": "fresh"}),
    "seat 1 rule:naive": ({"1": "rule:naive"}, {}),
    "seat 1 qwen3-8b": ({"1": "qwen3-8b"}, {}),
    "seat 2 rule:anchor": ({"2": "rule:anchor"}, {}),
    "seat 4 rule:naive": ({"4": "rule:naive"}, {}),
    "seat 4 qwen3-8b": ({"4": "qwen3-8b"}, {}),
    "seat 2 noise=9": ({"2.noise": 9}, {}),
    "seat 3 memory=0": ({"3.memory": 0}, {}),
    "seat 3 qwen3-4b": ({"3": "qwen3-4b"}, {}),
    "sees=forecasts+equation": ({"all.sees": "equation,forecasts"}, {}),
    "signal_sd=9": ({"all.signal_sd": 9}, {}),
    "history=1": ({"all.history": 1}, {}),
    "seat_layout=paper": ({"all.layout": "paper"}, {}),
    "talk=neighbours": ({"all.talk": "neighbours"}, {}),
    "notes=True": ({"all.notes": True}, {}),
    "tools=calculator": ({"3": "qwen3-14b", "3.tools": "calculator"}, {}),
    "new seed": ({}, {"seed": 77}),
}
changes = st.sampled_from(list(CHANGES))
OFTEN_ABSENT = people(lambda seat, seen: 50.0 + seen.period, absences([4], PERIODS, every=3))


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


class PromptHashModels:
    """Models whose answer depends on everything that they are sent, and on nothing else."""

    async def open(self, bookings):
        return [await self._model(booking.spec) for booking in bookings]

    async def _model(self, spec):
        def script(seat, request):
            draw = int(fingerprint(request.model_dump(), spec.model, length=4), 16)
            if request.shape.tools and draw % 3:
                return call(f"{draw} / 7")
            return with_texts_asked_for(request, answer(request, 40 + draw % 4000 / 100))

        [model] = await Scripted(script).open([None])
        return model


def with_change(market, name, period):
    seat_changes, market_changes = CHANGES[name]
    if not market.models and any(target.startswith("all.") for target in seat_changes):
        return market  # perhaps no seat could use it
    return apply_assignments(apply_seat_changes(market, seat_changes), market_changes, period)


def prices_and_forecasts(state, periods):
    forecasts = [seat.forecasts[: periods + 1] for seat in state.seats.values()]
    marks = [[answer.mark for answer in seat.answers[:periods]] for seat in state.seats.values()]
    return state.prices[:periods], forecasts, marks


class Lineage(RuleBasedStateMachine):
    """Plays, changes, crashes and forks a run in any order, and checks each fork."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.run = None

    def teardown(self):
        if self.run:
            self.run.close()
        self.scratch.cleanup()

    @initialize(
        third=st.sampled_from(["qwen3-14b", "rule:switching"]),
        fourth=st.sampled_from(["human", "rule:fundamental"]),
        before=st.integers(1, 3),
    )
    def begin(self, third, fourth, before):
        seats = f"rule:trend,rule:adaptive,{third},{fourth}"
        self.run = new_run(self.folder, seats=seats, periods=PERIODS, noise=2, layout="brief")
        self.play(before)

    def advance(self, run, until):
        async def steps():
            await run.take_seats(PromptHashModels(), OFTEN_ABSENT)
            while len(run.state.prices) < min(until, PERIODS):
                await run.step()
            # This puts a change that is due on file.
            await run.take_seats(PromptHashModels(), OFTEN_ABSENT)

        asyncio.run(steps())

    @rule(periods=st.integers(1, 2))
    def play(self, periods):
        self.advance(self.run, len(self.run.state.prices) + periods)

    @precondition(lambda self: self.run.state.period < PERIODS)
    @rule(name=changes)
    def change(self, name):
        state = self.run.state
        self.run.change(with_change(state.settings, name, state.open_period))
        self.play(1)

    @rule(lines=st.integers(0, 4), torn=st.booleans(), name=st.none() | changes)
    def crash_and_resume(self, lines, torn, name):
        """The last lines never reach the disk, and the user may make a change as they resume."""
        self.run.close()
        kept = self.run.path.read_bytes().splitlines(True)
        state = self.run.state
        if len(state.prices) >= (state.header.parent.period if state.header.parent else 0) + 2:
            del kept[len(kept) - lines :]
        self.run.path.write_bytes(b"".join(kept) + (b'{"event":"att' if torn else b""))
        self.run = Run.resume(self.run.path)
        if name and self.run.state.open_period <= PERIODS:
            self.run.change(with_change(self.run.state.settings, name, self.run.state.open_period))
        self.play(1)

    @rule(data=st.data(), name=st.none() | changes, carry_on=st.booleans())
    def fork(self, data, name, carry_on):
        parent = read_run(self.run.path)
        played = len(parent.prices)
        period = data.draw(st.integers(1, played))
        child = Run.fork(self.run.path, period, self.folder)
        inherited = child.state.settings
        asked = with_change(inherited, name, period) if name else inherited
        child.change(asked)
        self.advance(child, played)
        label = changes_in_words(read_run(child.path))

        assert label == changes_in_words(child.state)
        assert child.state.prices[: period - 1] == parent.prices[: period - 1]
        if asked == inherited:
            self.check_same_as_parent(child.state, parent, period, label)
        elif name != "new seed":
            assert name in label
        if carry_on:
            self.run.close()
            self.run = child
        else:
            child.close()

    def check_same_as_parent(self, child, parent, period, label):
        played = len(parent.prices)
        assert f"from period {period}: no change" in label
        if "part way" not in label:
            assert prices_and_forecasts(child, played) == prices_and_forecasts(parent, played)
        if all(market.has_instant_seats_only for market in child.settings_history):
            in_memory = what_if(parent, period, lambda market: market)
            asyncio.run(play_out(in_memory, lambda state: len(state.prices) == played))
            assert in_memory.prices == child.prices
            assert in_memory.seats[4].earnings == child.seats[4].earnings


TestLineage = Lineage.TestCase
TestLineage.settings = settings(max_examples=40, stateful_step_count=9, phases=[Phase.generate])


async def parent_with_later_changes(folder, second="rule:naive"):
    run = new_run(folder, seats="6xrule:trend", noise=2, periods=30)
    await run.take_seats(PromptHashModels())
    for period, change in ((10, "interest=0.1"), (14, None)):
        while run.state.period < period:
            await run.step()
        market = run.state.settings
        if change:
            run.change(with_change(market, change, period))
        else:
            run.change(change_seat(market, 2, {"model": second}))
    await run.play()
    run.close()
    return run


async def test_a_forks_label_says_how_it_stands_to_its_parents_later_changes(tmp_path):
    parent = await parent_with_later_changes(tmp_path)
    same = await finish(Run.fork(parent.path, 5, tmp_path))
    assert same.state.prices == parent.state.prices
    assert changes_in_words(same.state) == (
        "from period 5: no change; as in its parent: interest=0.1 in period 10, seat 2 rule:naive "
        "from period 14"
    )
    other = Run.fork(parent.path, 12, tmp_path)
    other.change(with_change(other.state.settings, "seat 2 rule:anchor", 12))
    assert changes_in_words((await finish(other)).state).endswith(
        "from period 12: seat 2 rule:anchor; without its parent's seat 2 rule:naive from period 14"
    )
    without = await finish(Run.fork(parent.path, 5, tmp_path, later_changes=False))
    assert (
        without.state.prices
        == (await play(tmp_path, seats="6xrule:trend", noise=2, periods=30)).state.prices
    )
    assert changes_in_words(without.state).endswith("without its parent's later changes")


def test_a_studys_control_arm_is_its_parent(tmp_path):
    parent = asyncio.run(parent_with_later_changes(tmp_path))
    study = tmp_path / "study.toml"
    study.write_text(f'fork = {{ run = "{parent.path}", at = 5 }}\n[groups]\ncontrol = {{}}')
    spirits("study", study, "--out", tmp_path / "out", "--headless")
    [path] = (tmp_path / "out").glob("*.jsonl")
    assert read_run(path).prices == parent.state.prices


async def test_a_model_that_joins_the_parent_later_is_declared_or_rehearsed(tmp_path):
    parent = await parent_with_later_changes(tmp_path, second="openai:paid")
    table = {"fork": {"run": str(parent.path), "at": 5}, "groups": {"control": {}}}
    assert build_study(table, tmp_path / "s", Amendments()).models == ["openai:paid"]
    rehearsal = build_study(table, tmp_path / "s", Amendments(rehearse_in=tmp_path / "stand-ins"))
    [slot] = StudyFolder(rehearsal, tmp_path / "out").slots
    run = await finish(Run.from_entries(slot.opening(), tmp_path / "arm.jsonl"))
    assert not rehearsal.models and run.state.settings.seat(2).model.startswith("standin:")


def test_a_change_of_model_keeps_what_the_user_set_and_labels_what_it_drops(tmp_path):
    mine = {"top_p": 0.5, "max_tokens": 99, "thinking_budget": 9, "grammar": False}
    server = {"base_url": "http://127.0.0.1:9/v1", "api_key_env": "MINE"}
    market = build_plan(
        {"seats": "1xgpt-5-mini", "input_price": 1, "output_price": 1, **mine, **server}
    ).settings
    same_provider = change_seat(market, 1, {"model": "gpt-4.1"}).seat(1)
    assert same_provider.model_dump(include={*mine, *server}) == mine | server
    assert same_provider.input_price is None

    run = new_run(tmp_path, seats="1xgpt-5-mini", **mine, **server)
    run.change(change_seat(run.state.settings, 1, {"model": "gemini-3-flash"}))
    assert run.state.settings.seat(1).model_dump(include={*mine, "base_url"}) == mine | {
        "base_url": None
    }
    assert "base_url=default" in changes_in_words(run.state)


@pytest.mark.parametrize(("takeover", "is_shown"), [("inherit", True), ("fresh", False)])
async def test_a_new_model_inherits_replies_and_the_cap_only_if_that_is_chosen(
    tmp_path, takeover, is_shown
):
    def predecessor(seat, request):
        is_first_call = len(first.requests[seat]) == 1
        return answer(request, 5000 if is_first_call else 60, "Old words.")

    first = Scripted(predecessor)
    parent = await play(tmp_path, first, seats="1xqwen3-14b")
    child = Run.fork(parent.path, 3, tmp_path)
    child.change(
        apply_assignments(
            change_seat(child.state.settings, 1, {"model": "qwen3-4b"}), {"takeover": takeover}, 3
        )
    )
    second = Scripted()
    await finish(child, second)
    prompt = " ".join(message.content for message in second.requests[1][0].messages)
    assert ("Old words." in prompt, "above 1000" in prompt) == (is_shown, is_shown)
    assert treatment_of(read_run(child.path))["takeover"] == takeover
    assert f"takeover={takeover}" in changes_in_words(child.state)


async def test_a_repeated_forecast_obeys_a_lowered_cap(tmp_path):
    def script(seat, request):
        return answer(request, 500) if request.shape.number_keys != ("prediction",) else "No."

    run = new_run(tmp_path, seats="1xqwen3-14b", on_failure="repeat", attempts=1)
    await run.take_seats(Scripted(script))
    await run.step()
    run.change(apply_assignments(run.state.settings, {"cap": 100}, 2))
    await run.step()
    run.close()
    assert run.state.seats[1].forecasts == [500, 500, 100]


@pytest.mark.parametrize("error", [ZeroDivisionError, InputError, BackendError])
async def test_a_listener_that_fails_loses_no_answer(tmp_path, error):
    async def slower_by_seat(seat, request):
        for _ in range(10 * seat):
            await asyncio.sleep(0)
        return answer(request)

    def listener(update):
        if getattr(update, "event", "") == "attempt":
            raise error

    provider = Scripted(slower_by_seat)
    run = new_run(tmp_path, seats="3xqwen3-14b")
    await run.take_seats(provider)
    run.listeners.append(listener)
    with pytest.raises(error):
        await run.step()
    run.close()
    assert [len(seat.answers) for seat in read_run(run.path).seats.values()] == [1, 1, 1]


def test_a_study_of_forks_that_version_0_1_began_carries_on_as_it_began(tmp_path):
    parent = asyncio.run(parent_with_later_changes(tmp_path))
    study = tmp_path / "study.toml"
    fork = f'run = "{parent.path}", at = 5'
    study.write_text(f"fork = {{ {fork}, later_changes = false }}\n[groups]\ncontrol = {{}}")
    spirits("study", study, "--out", tmp_path / "out", "--headless")
    [path] = (tmp_path / "out").glob("*.jsonl")
    header, *body = path.read_text().splitlines(True)
    old_header = json.loads(header)
    del old_header["parent"]["stages"], old_header["parent"]["followed"]
    path.write_text(json.dumps(old_header) + "\n" + "".join(body))

    study.write_text(f"repeats = 2\nfork = {{ {fork} }}\n[groups]\ncontrol = {{}}")
    spirits("study", study, "--out", tmp_path / "out", "--headless")
    runs = [read_run(path) for path in (tmp_path / "out").glob("*.jsonl")]
    assert [run.settings.events for run in runs] == [(), ()]


async def test_a_fork_has_its_parents_latest_budget_and_names_a_change_that_it_undoes(tmp_path):
    parent = await parent_with_later_changes(tmp_path)
    thrifty = Run.fork(parent.path, 20, tmp_path)
    thrifty.change(apply_assignments(thrifty.state.settings, {"budget": 0.2}, 20))
    assert Run.fork((await finish(thrifty)).path, 2, tmp_path).state.settings.budget == 0.2

    undone = Run.fork(parent.path, 10, tmp_path)
    undone.change(apply_assignments(undone.state.settings, {"interest": 0.05}, 10))
    assert "without its parent's interest=0.1 in period 10" in changes_in_words(undone.state)
    kept_on = Run.fork(parent.path, 14, tmp_path)
    kept_on.change(change_seat(kept_on.state.settings, 2, {"model": "rule:trend"}))
    assert changes_in_words(kept_on.state).endswith(
        "without its parent's seat 2 rule:naive from period 14"
    )
    other_gain = Run.fork(parent.path, 12, tmp_path)
    other_gain.change(change_seat(other_gain.state.settings, 2, {"gain": 1}))
    assert "without" not in changes_in_words((await finish(other_gain)).state)


def test_an_export_gives_the_measures_of_its_runs(tmp_path):
    """Of a study's forks, of a run that stopped early, and of one under a low cap."""
    market = {"seats": "6xrule:trend", "noise": 2, "periods": 24}
    parent = asyncio.run(play(tmp_path / "parent", **market))
    study = tmp_path / "study.toml"
    study.write_text(f'fork = {{ run = "{parent.path}", at = 20 }}\n[groups]\ncontrol = {{}}')
    spirits("study", study, "--out", tmp_path / "forks", "--headless")
    stopped = tmp_path / "stopped.jsonl"
    stopped.write_text("".join(parent.path.read_text().splitlines(True)[: 1 + 7 * 8]))
    capped = asyncio.run(play(tmp_path / "capped", **market, cap=200)).path

    def measures(path):
        [row] = json.loads(spirits("analyse", path, "--json").stdout)["groups"]
        return [row[key] for key in ("rd", "bubble", "bubble_low", "bubble_high", "clipped")]

    for source in (tmp_path / "forks", stopped, capped):
        exported = tmp_path / f"{source.stem}.csv"
        spirits("export", source, "--out", exported)
        assert measures(exported) == measures(source)
    earnings = spirits("analyse", tmp_path / "forks", "--table", "earnings", "--json").stdout
    assert '"20-24"' in earnings and '"1-24"' not in earnings
