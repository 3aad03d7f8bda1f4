"""Takes the pictures of docs/classroom.md in Chromium. `make screenshots` runs it.

It hosts a real class, in which scripts that follow trends take the people's seats.
"""

import asyncio
import io
import os
import random
import tempfile
from pathlib import Path

from PIL import Image
from playwright.async_api import Browser, Page, async_playwright, expect

from tests.support.browser import CHROMIUM_FLAGS, find_chromium
from tests.support.hosted_class import (
    HostedClass,
    call,
    join,
    play_by_program,
    token_of,
    until_asked,
)

IMAGES = Path(__file__).with_name("images")
GROUPS = 4
PEOPLE_IN_A_GROUP = 5
PERIODS = 30
PICTURED_PERIOD = 14
GAP_PIXELS = 24
MARKET = (
    *("--seats", f"{PEOPLE_IN_A_GROUP}xhuman,rule:trend", "--groups", GROUPS),
    *("--periods", PERIODS, "--seed", 2, "--timeout", 120),
)


def trend_follower(seed: int):
    """Return a function from a participant's view to a forecast."""
    rng = random.Random(seed)
    trend = rng.uniform(0.5, 1.5)

    def forecast(view: dict) -> float:
        prices = view["prices"]
        if len(prices) < 2:
            return round(rng.uniform(45, 55) + 8 * len(prices), 1)
        guess = prices[-1] + trend * (prices[-1] - prices[-2]) + rng.gauss(0, 1.5)
        return round(min(max(guess, 1), 999), 1)

    return forecast


async def open_page(browser: Browser, address: str, width: int, height: int) -> Page:
    page = await browser.new_page(viewport={"width": width, "height": height}, color_scheme="light")
    await page.goto(address)
    return page


async def picture_of(page: Page) -> Image.Image:
    return Image.open(io.BytesIO(await page.screenshot()))


def side_by_side(pictures: list[Image.Image]) -> Image.Image:
    width, height = pictures[0].size
    step = width + GAP_PIXELS
    sheet = Image.new("RGBA", (step * len(pictures) - GAP_PIXELS, height))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index * step, 0))
    return sheet


async def take_pictures(browser: Browser, hosted: HostedClass) -> None:
    phone = await open_page(browser, hosted.url, 360, 640)
    await join(phone, "Ann")
    await expect(phone.locator("#lobby")).to_be_visible()
    async with hosted.client() as client:
        tokens = [await token_of(phone)]
        for number in range(2, GROUPS * PEOPLE_IN_A_GROUP + 1):
            tokens.append((await call(client, "api/join", name=f"Script {number}"))["token"])
        players = [(token, trend_follower(seed)) for seed, token in enumerate(tokens)]

        async def play(until_period: int | None) -> None:
            games = [play_by_program(client, *player, until_period) for player in players]
            await asyncio.gather(*games)

        await play(PICTURED_PERIOD)
        await until_asked(phone, PICTURED_PERIOD)
        playing = await picture_of(phone)
        await play(None)

    await hosted.control("reveal", stage="results")
    await expect(phone.locator("#rank-figure")).to_be_visible()
    ending = await picture_of(phone)
    side_by_side([playing, ending]).save(IMAGES / "class-phone.png", optimize=True)

    projector = await open_page(browser, hosted.projector_url, 1280, 720)
    await projector.get_by_role("button", name="Comparison").click()
    (await picture_of(projector)).save(IMAGES / "class-projector.png", optimize=True)


async def main(folder: Path) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(), args=CHROMIUM_FLAGS
        )
        with HostedClass(folder / "class", *MARKET) as hosted:
            await take_pictures(browser, hosted)
        await browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["SPIRITS_HOME"]:
        asyncio.run(main(Path(os.environ["SPIRITS_HOME"])))
