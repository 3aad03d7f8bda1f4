"""Information and wordings in the console: for the person at the keyboard, and in the editor."""

from tests.support.console import choose, console, screen_text, see, until
from tests.support.scripted import new_run

SIZE = (110, 36)


async def test_a_person_is_shown_their_wording_and_information(tmp_path):
    market = {"sees": "mean_forecast", "signal_sd": 5, "wording": 2}
    run = new_run(tmp_path, seats="human,rule:fundamental", **market)
    async with console(run).run_test(size=SIZE) as pilot:
        await see(pilot, "Dear advisor", "What else you know", "Your forecast of period 1")
        first_screen = screen_text(pilot.app)
        await pilot.press(*"40", "enter", *"50", "enter")
        await see(pilot, "For period 2: 55.00", "Reading in period 2")
        assert f"Reading in period 1: {run.state.seats[1].signals[1].value:.2f}" in first_screen


async def test_the_editor_sets_a_seats_treatments_and_explains_mistakes(tmp_path):
    (tmp_path / "my words.txt").write_text("Guess.")
    async with console().run_test(size=SIZE) as pilot:
        await choose(pilot, "Build a line-up")
        await see(pilot, "Seat 1: Always forecasts the fundamental.", "treatments")
        editor = pilot.app.screen
        field = editor.query_one("#treatments Input")
        field.value = "history=5"
        await see(pilot, "rule:fundamental cannot use history")
        editor._rows[0].model_field.value = "qwen3-4b"
        field.value = f"sees=equation,seat_count talk=all instructions='{tmp_path}/my words.txt'"
        await until(pilot, lambda: "talk" in editor._rows[0].treatments)
        await pilot.press("f3")
        await see(pilot, "sees=seat_count+equation 'instructions=my words.txt#")
        (tmp_path / "my words.txt").unlink()
        field.value = field.value.replace("talk=all", "")
        await until(pilot, lambda: "talk" not in editor._rows[0].treatments)
        first, *_, last = editor._checked_plan().settings.seats
        assert (first.talk, last.talk) == ("off", "all")
        assert first.sees == ("seat_count", "equation") and first.seat_instructions.text == "Guess."
