"""A class in a real `spirits host` process on loopback, and what its people do in a browser."""

import asyncio
import subprocess
from urllib.parse import urlsplit

import httpx2
from playwright.async_api import expect

from market.classroom.journal import read_journal
from market.data.class_files import JOURNAL
from market.record.runfile import read_run
from tests.support import PATIENCE
from tests.support.command import SPIRITS, Process


class HostedClass:
    """Use it with `with`. The arguments are those of `spirits host`."""

    def __init__(self, folder, *arguments, port=0):
        self.folder = folder
        self._command = [SPIRITS, "host", "--headless", "--out", folder, *map(str, arguments)]
        self.port = port

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *details):
        self.kill()

    def start(self):
        """Run the command. A second run listens on the port of the first."""
        log_path = self.folder.with_suffix(".log")
        with log_path.open("a") as log:
            self._process = Process(
                [*self._command, "--port", str(self.port)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.url = self._process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:"), log_path.read_text()
        self.port = urlsplit(self.url).port
        (header, *_), _ = read_journal(self.folder / JOURNAL)
        self.host_token = header.host_token
        self.host_url = f"{self.url}host#{header.host_token}"
        self.projector_url = f"{self.url}projector#{header.projector_token}"

    def kill(self):
        """End the process as `kill -9` does."""
        with self._process:
            self._process.kill()

    def run_of(self, group):
        return read_run(self.folder / f"group-{group}.jsonl")

    def client(self):
        return httpx2.AsyncClient(base_url=self.url, trust_env=False, timeout=PATIENCE)

    async def view(self):
        async with self.client() as client:
            return await call(client, "api/state", self.host_token)

    async def control(self, action, **details):
        async with self.client() as client:
            await call(client, "api/control", self.host_token, action=action, **details)


async def call(client, path, token=None, **body):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    reply = await client.request(
        "POST" if body else "GET", path, headers=headers, json=body or None
    )
    assert reply.is_success, reply.text
    return reply.json()


async def play_by_program(client, token, forecast_from, until_period=None):
    """Answer over HTTP with `forecast_from(view)`, until the market closes or reaches a period."""
    while True:
        view = await call(client, "api/state", token)
        if view["status"] == "finished" or view["period"] == until_period:
            return
        if view["due"]:
            forecasts = [forecast_from(view)] * view["due"]
            await call(client, "api/answer", token, period=view["period"], forecasts=forecasts)
        else:
            await asyncio.sleep(0.05)


async def token_of(page):
    """Return the token of the seat that a page holds, so that a program can play for it."""
    return await page.evaluate(
        """() => {
          const key = Object.keys(sessionStorage).find((name) => name.endsWith(":seat"));
          return JSON.parse(sessionStorage[key]).token;
        }"""
    )


# What a person does on the participant's page


async def give_name(page, name):
    await page.locator("#name-input").fill(name)
    await page.keyboard.press("Enter")


async def answer_questions(page):
    """Choose the right answers for a horizon of 2, and ask for a seat."""
    await page.get_by_label("That of period 9").check()
    await page.get_by_label("A forecast that is close to the price").check()
    await page.locator("#take-seat").click()


async def join(page, name):
    await give_name(page, name)
    await page.locator("#instructions > button").click()
    await answer_questions(page)


async def until_asked(page, period):
    """Wait until the page wants the forecast that is made in this period, at a horizon of 2."""
    label = "For period 2" if period == 1 else f"Your forecast for period {period + 1}"
    await expect(page.locator("#forecast-label")).to_have_text(label)


async def enter(page, *typed):
    """Type one forecast, or the first period's two, and press Enter."""
    if len(typed) == 2:
        await page.locator("#opening-forecast").fill(typed[0])
    await page.locator("#forecast").fill(typed[-1])
    await page.keyboard.press("Enter")


async def forecast(page, period, *typed):
    await until_asked(page, period)
    await enter(page, *typed)
