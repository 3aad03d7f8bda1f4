"""The host's screen, with a real server on loopback and people who call it over HTTP."""

import socket
from contextlib import asynccontextmanager

import pytest
import segno
from textual.widgets import Checkbox, Input

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import BackendError
from market.classroom.terms import Terms
from market.record.runfile import read_run
from market.settings.plan import load_plan
from spirits_tui.console.class_session import ClassSession
from spirits_tui.console.screens.host.opening import with_people
from spirits_tui.console.screens.host.screen import ClassScreen
from spirits_tui.runtime.playback import Replay
from spirits_tui.web.server import network
from spirits_tui.web.server.network import Network
from tests.support.classroom import Site, hosted
from tests.support.console import ScriptedPool, choose, console, screen_text, see, until
from tests.support.people import people, play_class
from tests.support.scripted import Scripted, by_seed

NARROW, WIDE = (80, 24), (140, 40)
SHOWN_URL = "http://192.168.1.20:8400/"
"""Only shown, as a proxy's address is. The server listens on loopback, and nothing calls this."""


@pytest.fixture(autouse=True)
def any_free_port(monkeypatch):
    monkeypatch.setattr(network, "DEFAULT_PORTS", ())


def session_of(folder, seats="2xhuman,rule:trend", provider=None, url=None, periods=4, **terms):
    plan = load_plan(None, {"seats": seats, "seed": 1, "periods": periods})
    pool = ScriptedPool(provider) if provider else ModelPool()
    return ClassSession(plan, Terms(**{"timeout": 0} | terms), folder, pool, Network(url=url))


@asynccontextmanager
async def hosting(session, size=NARROW):
    """Yield the pilot of the host's screen, and the class's site."""
    async with console(lambda: ClassScreen(session)).run_test(size=size) as pilot:
        await see(pilot, "open to join")
        site = Site(f"http://127.0.0.1:{session.hosting.classroom.port}/")
        async with site.http:
            yield pilot, site


async def start(pilot):
    await see(pilot, "s Start")
    await pilot.press("s")
    await see(pilot, "playing")


async def test_a_class_is_played_and_revealed_stage_by_stage(tmp_path):
    async with hosting(session_of(tmp_path), WIDE) as (pilot, site):
        await see(pilot, "Only this computer can join")
        ann, bob = await site.join_all("Ann", "[/b][@click=app.quit]Bob")
        await see(pilot, "2 of 2 joined", "Ann, [/b][@click=app.quit]Bob")
        assert (await ann.state())["status"] == "lobby"
        await start(pilot)

        await ann.play(1, 70)
        await see(pilot, "done", "thinking")
        assert "Ann" not in screen_text(pilot.app).partition("waiting for")[2]
        await bob.play(1, 80)
        [price] = (await ann.until(period=2))["prices"]
        await see(pilot, "period 2/4", f"{price:.2f}")
        for period in (2, 3, 4):
            await ann.play(period, 70)
            await bob.play(period, 80)

        text = await see(pilot, "The game is over")
        assert "rule:trend" not in text and "dotted" not in text
        await pilot.press("d")
        assert "rule:trend" not in await see(pilot, "dotted: the fundamental")
        await pilot.press("d")
        await see(pilot, "rule:trend")
        assert (await ann.state())["debrief"]["stage"] == "seats"
        await pilot.press("d")
        await see(pilot, "Leaderboard", "app.quit]Bob", "This class (4 periods)", "Hommes")
    assert read_run(tmp_path / "group-1.jsonl").finished


async def test_a_class_that_trades_shows_quotes_and_hides_wealth_until_its_end(tmp_path):
    plan = load_plan("trading", {"seats": "2xhuman", "seed": 1, "periods": 3})
    terms = Terms(timeout=0, rate="1/100")
    session = ClassSession(plan, terms, tmp_path, ModelPool(), Network())
    async with hosting(session, WIDE) as (pilot, site):
        await until(pilot, lambda: any("only holds" in n.message for n in pilot.app._notifications))
        ann, bob = await site.join_all("Ann", "Bob")
        await start(pilot)
        await ann.trade(1)
        await bob.trade(1)
        assert "14.00" not in await see(pilot, "no orders")
        await ann.trade(2, ("buy", 1, 9))
        await bob.trade(2)
        assert "wealth" not in await see(pilot, "9.00 quote")
        await pilot.press("enter")
        await see(pilot, "buy 1")
        await pilot.press("escape")
        await ann.trade(3, ("buy", 2, 21))
        await bob.trade(3, ("sell", 2, 21))
        wealth = (await bob.until(status="finished"))["completion"]["points"]
        await see(pilot, "The game is over", "wealth", f"{wealth:.2f}")
        for next_stage in ("who held the other seats", "who ended richest"):
            await pilot.press("d")
            await see(pilot, next_stage)
        await pilot.press("d")
        text = await see(pilot, "Leaderboard", f"{wealth:.2f}", "gain", "RAD", "turnover", "0.25")
        assert "paper" not in text and "bubbles" not in text


async def test_the_keys_pause_step_extend_and_fill(tmp_path):
    async with hosting(session_of(tmp_path, groups=2, timeout=1000)) as (pilot, site):
        ann, bob, cy, di = await site.join_all("Ann", "Bob", "Cy", "Di")
        await see(pilot, "4 of 4 joined")
        await start(pilot)
        await di.until(status="asked")

        await pilot.press("space")
        await see(pilot, "paused")
        before = [(await person.state())["seconds_left"] for person in (ann, cy)]
        await pilot.press("down", "e")
        after = [(await person.state())["seconds_left"] for person in (ann, cy)]
        assert after == pytest.approx([before[0], before[1] + 30], abs=0.11)

        await pilot.press("tab", "down", "f")
        assert (await di.until(status="waiting"))["fill_ins"] == [50, 50]
        assert (await cy.state())["status"] == "asked"
        await pilot.press("F")
        await ann.until(period=2, status="waiting")
        await see(pilot, "the host")
        await pilot.press("n")
        await bob.until(period=2, status="asked")
        await pilot.press("space")
        await cy.until(paused=False)


async def test_a_seat_is_freed_only_after_a_question_and_can_go_to_a_rule(tmp_path):
    async with hosting(session_of(tmp_path)) as (pilot, site):
        ann, bob = await site.join_all("Ann", "Bob")
        await see(pilot, "Ann, Bob")
        await pilot.press("x", "down", "x")
        await see(pilot, "Bob loses seat 2 of group 1")
        await pilot.press("enter")
        assert (await bob.state())["status"] == "lobby"
        await pilot.press("x")
        await see(pilot, "Bob loses seat")
        await pilot.press("y")
        await bob.until(status="removed")

        await pilot.press("o")
        await see(pilot, "Give away seat 2 of group 1")
        await pilot.press("enter")
        await see(pilot, "1 of 1 joined")
        await start(pilot)
        await ann.play_to_the_end()
    assert read_run(tmp_path / "group-1.jsonl").settings.seat(2).model == "rule:naive"


async def test_a_group_opens_live_in_the_market_screen_while_the_class_goes_on(tmp_path):
    session = session_of(tmp_path, "human,qwen3-14b", Scripted())
    async with hosting(session, WIDE) as (pilot, site):
        ann = await site.join("Ann")
        await start(pilot)
        await ann.until(status="asked")
        listeners = list(session.hosting.classroom.groups[0].run.listeners)
        await pilot.press("enter")
        await see(pilot, "human + qwen3-14b", "period 1/4")
        await ann.play(1)
        await see(pilot, "period 2/4", "Because.")
        await ann.play_to_the_end()
        await see(pilot, "finished")
        await pilot.press("s")
        assert "You " not in await see(pilot, "What happened")
        await pilot.press("escape", "escape")
        await see(pilot, "The game is over")
        assert session.hosting.classroom.groups[0].run.listeners == listeners


async def test_a_stopped_group_says_why_and_carries_on(tmp_path):
    failures = [BackendError("The server is down.")]

    def script(seat, request):
        if failures:
            raise failures.pop()
        return by_seed(seat, request)

    async with hosting(session_of(tmp_path, "human,qwen3-14b", Scripted(script))) as (pilot, site):
        ann = await site.join("Ann")
        await start(pilot)
        await ann.play(1)
        await see(pilot, "1 group stopped")
        await pilot.press("r")
        await see(pilot, "The server is down.", "Seat another")
        await pilot.press("r")
        await ann.until(period=2)


async def test_ending_early_asks_first_and_reveals_nothing(tmp_path):
    session = session_of(tmp_path)
    async with hosting(session) as (pilot, site):
        ann = await site.join("Ann")
        await start(pilot)
        await pilot.press("l")
        await see(pilot, session.hosting.projector_url, session.hosting.host_url)
        await pilot.press("escape", "d")
        await see(pilot, "End the class now?")
        await pilot.press("y")
        await see(pilot, "ended early")
        assert (await ann.until(status="finished"))["debrief"] is None


@pytest.mark.parametrize(("size", "theme"), [(NARROW, "dark"), (WIDE, "light")])
async def test_the_code_is_the_addresss_in_black_on_white_with_its_quiet_zone(
    tmp_path, size, theme
):
    async with hosting(session_of(tmp_path, url=SHOWN_URL), size) as (pilot, _):
        pilot.app.theme = f"spirits-{theme}"
        await see(pilot, "192.168.1.20:8400")
        pixels = []
        for strip in pilot.app.screen._compositor.render_strips():
            upper, lower = "", ""
            for text, style, _ in strip:
                for character in text:
                    below = style.color if character == "▄" else style.bgcolor
                    upper += {"#000000": "#", "#ffffff": "."}.get(style.bgcolor.triplet.hex, "")
                    lower += {"#000000": "#", "#ffffff": "."}.get(below.triplet.hex, "")
            pixels += [row for row in (upper, lower) if row]
    matrix = segno.make(SHOWN_URL, micro=False).matrix_iter(scale=1 + (size == WIDE), border=4)
    expected = ["".join("#" if module else "." for module in row) for row in matrix]
    assert pixels[: len(expected)] == expected


async def test_a_code_that_does_not_fit_is_not_drawn(tmp_path):
    async with hosting(session_of(tmp_path, url=f"https://example.org/{'a' * 90}/")) as (pilot, _):
        assert "▄" not in await see(pilot, "Enlarge the terminal", "https://example.org/")


async def type_into_form(pilot, *texts):
    for field, text in zip(pilot.app.screen.query(Input), texts, strict=False):
        field.value = text
    await pilot.press("enter")


async def test_the_first_screen_hosts_on_loopback_and_carries_a_class_on():
    async with console().run_test(size=NARROW) as pilot:
        await choose(pilot, "Host a class")
        await choose(pilot, "People among rules")
        await see(pilot, "Timeout", "Let phones")
        await type_into_form(pilot, "6xrule:trend")
        await see(pilot, "has no seat for a person")
        await type_into_form(pilot, "human,rule:naive", "0")
        await see(pilot, "give a whole number from 1")
        await type_into_form(pilot, "human,rule:naive", "2", "3", "0")
        await see(pilot, "0 of 2 joined")
        [session] = pilot.app.class_sessions
        assert (session.network.listens_on, session.plan.settings.periods) == ("127.0.0.1", 3)

        site = Site(session.hosting.join_url)
        async with site.http:
            ann = await site.join("Ann")
            await start(pilot)
            await ann.play(1)
            await pilot.press("escape")
            await see(pilot, "Close the class?")
            await pilot.press("y")
            await choose(pilot, "Host a class")
            await see(pilot, "1 joined")
            await pilot.press("end", "enter")
            await see(pilot, "Open this class again")
            await pilot.press("enter")
            await see(pilot, "playing", "period 2/3")
            assert not pilot.app.class_sessions[-1].network.lan
            await ann.play_to_the_end()


async def test_a_class_with_paid_models_is_asked_for_its_budget(provider):
    async with console().run_test(size=NARROW) as pilot:
        await choose(pilot, "Host a class")
        await choose(pilot, "People alone")
        await see(pilot, "Timeout")
        await type_into_form(pilot, "human,gpt-5-mini", "auto")
        await see(pilot, "Expected cost of each group")
        await type_into_form(pilot, "")
        await see(pilot, "Give the whole class's budget")
        await type_into_form(pilot, "2,5")
        await see(pilot, "Open this class?")
        await pilot.press("y")
        await see(pilot, "open to join")
        assert pilot.app.class_sessions[-1].hosting.classroom.budget == 2.5


async def test_a_class_is_carried_on_with_the_budget_of_its_last_restart():
    folder = runs_dir() / "class-1"
    async with hosted(folder, market={"budget": 9}) as site:
        await site.join("Ann")
    async with hosted(folder, market={"budget": 2.5}):
        pass
    async with console().run_test(size=NARROW) as pilot:
        await choose(pilot, "Host a class")
        await see(pilot, "1 joined")
        await pilot.press("end", "enter")
        await see(pilot, "Open this class again", "$2.5")
        await pilot.press("enter")
        await see(pilot, "1 of 2 joined")
        assert pilot.app.class_sessions[-1].hosting.classroom.budget == 2.5


async def test_any_market_is_opened_to_people_and_to_phones_only_by_a_tick(monkeypatch):
    opened = []
    async with console().run_test(size=NARROW) as pilot:
        monkeypatch.setattr(pilot.app, "open", opened.append)  # so nothing listens beyond loopback
        await choose(pilot, "Six rules blow a bubble", "h")
        await see(pilot, "People, of 6")
        assert not pilot.app.screen.query_one(Checkbox).value
        await pilot.press("tab", "tab", "tab", "tab", "space", "enter")
        await until(pilot, lambda: opened)
        session = opened[0]().session
    assert session.network.lan and session.plan.settings.human_seats == [1, 2, 3, 4]
    assert session.plan.settings.seats[4:] == load_plan("bubble").settings.seats[4:]


def test_people_take_a_markets_human_seats_before_its_others():
    plan = load_plan(None, {"seats": "2xrule:trend,human"})
    assert with_people(plan, "2").settings.human_seats == [1, 3]


async def test_a_class_that_cannot_open_says_why(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        session = session_of(tmp_path)
        session.network = Network(port=taken.getsockname()[1])
        async with console(lambda: ClassScreen(session)).run_test(size=NARROW) as pilot:
            await see(pilot, "Another program is using port")
            await pilot.press("escape")
            await see(pilot, "MACHINE SPIRITS")


@pytest.mark.parametrize(
    ("size", "theme", "groups", "periods_played"),
    [
        (NARROW, "dark", 1, 0),
        (WIDE, "light", 50, 0),
        (NARROW, "light", 50, 2),
        (WIDE, "dark", 3, 9),
    ],
    ids=["narrow-lobby", "wide-lobby", "narrow-playing", "wide-playing"],
)
def test_class_snapshot(snap_compare, tmp_path, monkeypatch, size, theme, groups, periods_played):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    session = session_of(tmp_path, "3xhuman,rule:trend", url=SHOWN_URL, periods=12, groups=groups)

    async def play(pilot):
        pilot.app.theme = f"spirits-{theme}"
        await see(pilot, "open to join")
        classroom = session.hosting.classroom
        session.hosting.presence.is_connected = lambda person: person.number != 2
        joined = [classroom.join(f"P{number}").person for number in range(1, 3 * groups + 1)]
        if periods_played:
            await start(pilot)
        for period in range(1, periods_played + 1):
            await until(pilot, lambda period=period: all_are_asked(classroom, period))
            for person in joined:
                forecast = 40.0 + period * (person.group % 7) + person.seat
                await classroom.answer(person, period, (forecast,) * (2 if period == 1 else 1))
        if periods_played:
            await until(pilot, lambda: all_are_asked(classroom, periods_played + 1))
        pilot.app.screen.redraw()
        await see(pilot, f"{len(joined)} of {len(joined)} joined", "Links")

    assert snap_compare(console(lambda: ClassScreen(session)), terminal_size=size, run_before=play)


def all_are_asked(classroom, period):
    """Return whether every group waits for its people alone, in this period."""
    for group in classroom.groups:
        if group.period != period or group.desk.awaited_seats != set(group.state.unanswered):
            return False
    return True


async def test_a_groups_replay_offers_a_what_if_and_asks_for_others_in_a_fork(tmp_path):
    def bold(seat, seen):
        return min(1.3 * seen.prices[-1], 900) if seen.prices else 70.0

    absent = {(2, period) for period in range(1, 17)}
    run = await play_class(tmp_path, "3xhuman,rule:trend", people(bold, absent), periods=16)
    replay = Replay(run.state, run.path, paused=True)
    replay.jump_to(16)
    async with console(replay).run_test(size=WIDE) as pilot:
        await see(pilot, "human, 16 filled", "absent")
        await pilot.press("f")
        await see(pilot, "Seats to change")
        await pilot.press("enter")
        await see(pilot, "Pick seats 1, 2 and 3")
        await pilot.press("escape", "w")
        await see(pilot, "played the replays")
