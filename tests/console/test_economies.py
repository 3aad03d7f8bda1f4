"""Other economies, news, the user's code and large markets, in the real app."""

from market.play.run import Run
from market.record.runfile import read_run
from market.settings.plan import load_plan
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, see, until
from tests.support.scripted import Scripted, new_run, play


async def test_negative_feedback_is_explained_and_the_fundamental_moves(tmp_path):
    run = Run.new(load_plan("shock", {"seed": 1}), tmp_path)
    await run.play_through(Scripted())
    run.close()
    async with console(Replay(run.state, run.path, paused=True)).run_test(size=(130, 35)) as pilot:
        await pilot.press("home")
        await see(pilot, "High forecasts lower the price", "AHEAD of 0")
        await pilot.press("right_square_bracket")
        text = await see(pilot, "fundamental 56 to 41", "fundamental 56 → 41")
    assert "forecast for 21" in text and "41 - 0.9524 x" in text and "chance" in text


async def test_a_paused_market_is_sent_news_which_is_recorded(tmp_path):
    run = new_run(tmp_path)
    provider = Scripted()
    async with console(run, provider).run_test(size=(80, 24)) as pilot:
        await pilot.press("n")
        await see(pilot, "period 1/4", "paused")
        await pilot.press("i")
        await see(pilot, "It holds from period 2")
        await pilot.press(*"[/b]Oil", "tab", *"divdend=6", "enter")
        await see(pilot, "Write a shock as")
        await pilot.press("ctrl+u", *"dividend=6", "tab", "2", "enter")
        await until(pilot, lambda: run.state.changes and run.seated)
        await pilot.press("n")
        await see(pilot, "60 to 120. News to seat 2: [/b]Oil")
    last_prompts = [requests[-1].messages[-1].content for requests in provider.requests.values()]
    told = ["[/b]Oil" in prompt for prompt in last_prompts]
    assert told.count(True) == 1 and read_run(run.path).settings.fundamentals[:2] == [60, 120]


async def test_news_that_no_seat_can_read_is_refused(tmp_path):
    run = new_run(tmp_path, "6xrule:naive")
    async with console(run).run_test(size=(80, 24)) as pilot:
        await see(pilot, "i to send news")
        await pilot.press("i")
        await see(pilot, "It holds from period 1")
        await pilot.press(*"Oil", "enter")
        await see(pilot, "news alone changes nothing")
    assert not run.state.changes


async def test_a_person_forecasts_one_period_ahead_and_reads_the_news(tmp_path):
    events = [{"period": 2, "news": "Frost is coming."}]
    run = new_run(tmp_path, "human,2xrule:naive", economy="negative", events=events)
    async with console(run).run_test(size=(80, 24)) as pilot:
        await see(pilot, "producer", "Your forecast of period 1")
        await pilot.press(*"55", "enter")
        await see(pilot, "Your forecast of period 2", "News: Frost is coming.")
    assert run.state.seats[1].forecasts == [55]


async def test_a_large_market_shows_its_spread_and_the_panes_that_are_chosen(tmp_path):
    run = new_run(tmp_path, "90xrule:trend,10xrule:fundamental")
    app = console(run)
    async with app.run_test(size=(120, 35)) as pilot:
        await pilot.press("n")
        await see(pilot, "Forecasts for 2, 100 seats", "90 rule:trend", "91 rule:fundamental")
        assert len(app.screen.query("SeatPane")) == 6
        await pilot.press("p", "ctrl+u", *"7 100", "enter")
        await see(pilot, "100 rule:fundamental")
        assert [pane.number for pane in app.screen.query("SeatPane")] == [7, 100]


async def test_a_resumed_run_asks_before_it_runs_code(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def flat(seen, rng):\n    return 60\n")
    played = await play(tmp_path, seats=f"python:{file}:flat")
    fork = Run.fork(played.path, 2, tmp_path)
    async with console(fork).run_test(size=(120, 35)) as pilot:
        await see(pilot, "would run the code in")
        assert not fork.seated
        await pilot.press("y")
        await until(pilot, lambda: fork.seated)
