"""Hosts a class on loopback, in the test's process or in one of its own, and plays in it."""

import asyncio
import csv
import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
from websockets.asyncio.client import connect

from market.classroom.terms import Terms
from market.settings.plan import load_plan
from spirits_tui.web.server.network import Network
from spirits_tui.web.server.serving import host_class
from tests.support import PATIENCE
from tests.support.command import start
from tests.support.scripted import Scripted

POLL_SECONDS = 0.01


class Refused(Exception):
    def __init__(self, reply):
        super().__init__(reply.text)
        self.status = reply.status_code
        self.code = reply.json()["error"]
        self.message = reply.json()["message"]


class Site:
    """A class's address, as a program sees it."""

    def __init__(self, url):
        assert url.startswith("http://127.0.0.1:")
        self.url = url
        self.http = httpx2.AsyncClient(
            base_url=url, trust_env=False, verify=False, timeout=PATIENCE
        )

    async def call(self, path, body=None, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        method = "GET" if body is None else "POST"
        reply = await self.http.request(method, path, json=body, headers=headers)
        if reply.status_code != 200:
            raise Refused(reply)
        return reply.json()

    async def join(self, name, **details):
        return Caller(self, (await self.call("api/join", {"name": name} | details))["token"])

    async def join_all(self, *names):
        return [await self.join(name) for name in names]

    def socket(self, **options):
        return connect(f"ws{self.url.removeprefix('http')}api/live", proxy=None, **options)


class Caller:
    """Whoever holds a token: a participant, the host or the projector."""

    def __init__(self, site, token):
        self.site = site
        self.token = token

    async def state(self):
        return await self.site.call("api/state", token=self.token)

    async def until(self, condition=None, **fields):
        """Return the first view that meets the condition and has these fields."""
        async with asyncio.timeout(PATIENCE):
            while True:
                view = await self.state()
                if fields.items() <= view.items() and (condition is None or condition(view)):
                    return view
                await asyncio.sleep(POLL_SECONDS)

    async def answer(self, period, *forecasts, **more):
        body = {"period": period, "forecasts": forecasts, **more}
        return await self.site.call("api/answer", body, self.token)

    async def play(self, period, forecast=50.0):
        """Wait until a period is asked for, and answer it."""
        view = await self.until(status="asked", period=period)
        return await self.answer(period, *[forecast] * view["due"])

    async def play_to_the_end(self, forecast=50.0):
        while True:
            view = await self.until(lambda view: view["status"] in ("asked", "finished"))
            if view["status"] == "finished":
                return view
            await self.answer(view["period"], *[forecast] * view["due"])

    async def trade(self, period, *orders, forecast=15, **more):
        """Wait until a period is asked for, and send orders such as `("buy", 2, 14.2)`."""
        await self.until(status="asked", period=period)
        return await self.answer(period, forecast, orders=as_sent(*orders), **more)

    async def control(self, action, **details):
        return await self.site.call("api/control", {"action": action} | details, self.token)

    @asynccontextmanager
    async def page(self, **options):
        """Open a socket as a page does."""
        async with self.site.socket(**options) as socket:
            await socket.send(json.dumps({"token": self.token}))
            yield socket


def as_sent(*orders):
    return [dict(zip(("side", "quantity", "limit"), order, strict=True)) for order in orders]


async def next_message(socket, **fields):
    """Return the socket's next message that has these fields."""
    async with asyncio.timeout(PATIENCE):
        while True:
            message = json.loads(await socket.recv())
            if fields.items() <= message.items():
                return message


async def refusal(request):
    """Return the `Refused` that a request must end in."""
    try:
        reply = await request
    except Refused as refused:
        return refused
    raise AssertionError(f"it was granted: {reply}")


@asynccontextmanager
async def hosted(folder, seats="2xhuman,rule:naive", *, market=None, provider=None, **options):
    """Host a class in this process, and yield its `Site`, with `host`, `projector` and `hosting`.

    `market` has settings of the market, and `options` the class's terms or `starts_when_full`.
    """
    plan = load_plan(None, {"seats": seats, "seed": 1, "periods": 4} | (market or {}))
    starts_when_full = options.pop("starts_when_full", True)
    terms = Terms(**{"timeout": 0} | options)
    async with host_class(
        plan,
        terms,
        folder,
        provider or Scripted(),
        Network(port=0),
        starts_when_full=starts_when_full,
    ) as hosting:
        site = Site(hosting.join_url)
        site.hosting = hosting
        site.host = Caller(site, hosting.classroom.header.host_token)
        site.projector = Caller(site, hosting.classroom.header.projector_token)
        async with site.http:
            yield site


@contextmanager
def host_process(*arguments):
    """Run `spirits host` in a process of its own, and yield it with its address as `url`."""
    with start("host", "--port", 0, *arguments) as process:
        process.url = process.stdout.readline().strip()
        assert process.url, process.stderr.read()
        try:
            yield process
        finally:
            process.kill()


def people_in(folder):
    """Return the rows of a class's list of people, by name."""
    with (folder / "people.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}
