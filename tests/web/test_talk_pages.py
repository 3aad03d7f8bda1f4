"""Messages in a real browser: on a participant's page, and on a shared one."""

import json

import pytest
from playwright.async_api import expect

from spirits_tui.web.share.page import replay_page
from tests.support.hosted_class import (
    HostedClass,
    call,
    enter,
    forecast,
    join,
    play_by_program,
    token_of,
    until_asked,
)
from tests.support.scripted import Scripted, play
from tests.support.talk import chatty

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = "<img src=x onerror=alert(1)> &amp; Buy!"
PROGRAM = """
def seat(seen, rng):
    return {"prediction": 60, "message": f"Program in {seen.period}", "notes": "Secret"}
"""


async def test_people_read_and_post_and_get_only_what_is_meant_for_their_seat(open_page, tmp_path):
    code = tmp_path / "program.py"
    code.write_text(PROGRAM)
    market = ("--seats", f"3xhuman,python:{code}:seat", "--periods", 3, "--timeout", 3000)
    talk = ("--set", "talk=neighbours", "--set", "notes=true", "--set", "cap=100")
    with HostedClass(tmp_path / "class", *market, *talk, "--groups", "auto") as hosted:
        page = await open_page(hosted.url, size=(360, 640))
        await join(page, "Ann")
        await expect(page.locator("#lobby")).to_be_visible()
        async with hosted.client() as client:
            ann = await token_of(page)
            bob = (await call(client, "api/join", name="Bob"))["token"]
            cy = (await call(client, "api/join", name="Cy"))["token"]
            await until_asked(page, 1)

            # Enter after a message leads to the forecast. The message outlives a refused one.
            await page.get_by_label("Message to neighbours, as seat 1").fill("Hold at 60")
            await page.keyboard.press("Enter")
            await expect(page.locator("#opening-forecast")).to_be_focused()
            await call(client, "api/answer", bob, period=1, forecasts=[60, 60], message=MARKUP)
            await enter(page, "60", "60")
            await expect(page.locator("#message")).to_have_attribute(
                "placeholder", "Sent: Hold at 60"
            )
            assert (await call(client, "api/state", bob))["talk"]["messages"] == []
            await call(client, "api/answer", cy, period=1, forecasts=[60, 60], message="Far away")

            await until_asked(page, 2)
            await expect(page.locator("#inbox-list li")).to_have_text(
                ["Seat 2‹img src=x onerror=alert(1)› &amp; Buy!", "Seat 4Program in 1"]
            )
            view = await call(client, "api/state", ann)
            assert [set(message) for message in view["talk"]["messages"]] == [{"seat", "text"}] * 2
            for secret in ("Far away", "Program in 2", "Secret", "python", "Bob"):
                assert secret not in json.dumps(view)
            assert (await call(client, "api/state", bob))["talk"]["messages"] == [
                {"seat": 1, "text": "Hold at 60"},
                {"seat": 3, "text": "Far away"},
            ]

            await page.locator("#message").fill("Too high?")
            await enter(page, "110")
            await expect(page.locator("#entry-problem")).to_contain_text("above 100")
            await expect(page.locator("#message")).to_have_value("Too high?")
            await enter(page, "61")
            await call(client, "api/answer", bob, period=2, forecasts=[62], message={"a": 1})
            await call(client, "api/answer", cy, period=2, forecasts=[63], message="y" * 900)

            # Above a keyboard, the messages and both fields stay in view.
            await until_asked(page, 3)
            await page.set_viewport_size({"width": 360, "height": 290})
            for part in ("#inbox-list li", "#message", "#forecast", "#send"):
                await expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
            await forecast(page, 3, "61")
            await call(client, "api/answer", bob, period=3, forecasts=[62])
            await play_by_program(client, cy, lambda view: 60)
            await expect(page.locator("#completion")).to_be_visible()
            await expect(page.locator("#inbox")).to_be_hidden()

        state = hosted.run_of(1)
    assert [state.seats[seat].forecasts[2] for seat in (1, 2, 3)] == [61, 62, 63]
    assert [len(state.talk.said(2, seat).message) for seat in (1, 2, 3)] == [9, 0, 280]


async def test_a_shared_page_shows_the_periods_messages_and_notes(open_page, tmp_path):
    run = await play(tmp_path, Scripted(chatty), seats="2xm,rule:naive", talk="all", notes=True)
    path = tmp_path / "replay.html"
    path.write_text(replay_page(run.state), "utf-8")
    page = await open_page(path.as_uri() + "#2")
    await expect(page.locator("#seat-2 .quoted")).to_have_text(
        ["Message m2.2", "Private notes n2.2"]
    )
    await page.get_by_label("Next period").click()
    await expect(page.locator("#seat-2 .quoted").first).to_have_text("Message m2.3")
    await expect(page.locator("#seat-3 .quoted:visible")).to_have_count(0)
