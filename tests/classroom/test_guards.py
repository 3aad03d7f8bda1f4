"""Tokens, headers and limits, each tried on a server of the test's own on loopback."""

import asyncio
import json
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from market.errors import InputError
from spirits_tui.web.server import hosting, limits, serving
from spirits_tui.web.server.network import Network
from tests.support.classroom import Caller, hosted, next_message, refusal


async def test_each_token_allows_only_its_own_part(tmp_path):
    async with hosted(tmp_path) as site:
        ann = await site.join("Ann")
        for token in (None, "guess", ann.token[:-1]):
            refused = await refusal(Caller(site, token).state())
            assert (refused.status, refused.code) == (401, "bad-token")
        for caller in (ann, site.projector):
            assert (await refusal(caller.control("end"))).status == 403
            assert (await refusal(site.call("api/people.csv", token=caller.token))).status == 403
        assert (await refusal(site.host.answer(1, 50, 50))).status == 403
        assert site.host.token not in json.dumps(await site.projector.state())

        async with Caller(site, "guess").page() as page:
            assert (await next_message(page))["error"] == "bad-token"
            await page.wait_closed()
        as_host = {"Authorization": f"Bearer {site.host.token}"}
        assert "Ann" in (await site.http.get("api/people.csv", headers=as_host)).text


async def test_neither_a_link_preview_nor_another_sites_form_takes_a_seat(tmp_path):
    async with hosted(tmp_path) as site:
        for path in ("", "?name=Ann", "api/welcome", "api/join?name=Ann"):
            await site.http.get(path)
        form = {"Origin": "http://other.invalid", "Content-Type": "text/plain; application/json"}
        reply = await site.http.post("api/join", content='{"name": "Ann"}', headers=form)
        assert reply.status_code == 403
        assert (await site.host.state())["joined"] == 0


async def test_every_reply_has_a_strict_policy_and_only_the_pages_files_are_served(tmp_path):
    async with hosted(tmp_path) as site:
        for path in ("", "host", "projector", "qr.svg", "static/chart.js", "api/welcome"):
            reply = await site.http.get(path)
            assert reply.status_code == 200
            policy = reply.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "unsafe" not in policy
            assert site.host.token not in reply.text
        for path in ("static/%2e%2e/texts.toml", "class.journal", "static/", "api/nothing"):
            assert (await refusal(site.call(path))).code == "not-found"


async def test_a_message_past_the_limit_is_refused(tmp_path):
    async def endless_body():
        for _ in range(100):
            yield b" " * 1000

    async with hosted(tmp_path) as site:
        reply = await site.http.post("api/join", content=endless_body())
        assert reply.status_code == 413 and "4,096 bytes" in reply.text
        ann = await site.join("Ann")
        async with ann.page() as page:
            await page.send(" " * 5000)
            assert "4,096 bytes" in (await next_message(page, error="too-large"))["message"]
        async with ann.page() as page:
            await page.send(b"\xff")
            await next_message(page, error="bad-request")
            await page.send(" " * 100_000)
            await page.wait_closed()
            assert page.close_code in (1009, 1006)


async def test_a_caller_who_is_too_fast_slows_nobody_at_the_same_address(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TOKEN_BURST", 5)
    monkeypatch.setattr(limits, "ADDRESS_BURST", 5)
    monkeypatch.setattr(limits, "TOKEN_PER_SECOND", 1e-9)
    monkeypatch.setattr(limits, "ADDRESS_PER_SECOND", 1e-9)
    async with hosted(tmp_path) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        for _ in range(5):
            await ann.state()
        refused = await refusal(ann.state())
        assert (refused.status, refused.code) == (429, "too-fast")
        codes = [(await refusal(Caller(site, "guess").state())).code for _ in range(4)]
        assert codes == ["bad-token"] * 3 + ["too-fast"]

        async with bob.page() as page:
            assert (await next_message(page))["name"] == "Bob"
            for _ in range(5):
                await page.send('{"type": "ping"}')
            await next_message(page, error="too-fast")
            await page.wait_closed()


async def test_connections_have_a_limit_and_a_tokens_oldest_page_gives_way(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SOCKETS_PER_TOKEN", 1)
    monkeypatch.setattr(serving, "allow_many_connections", lambda: 3)
    async with hosted(tmp_path) as site:
        ann = await site.join("Ann")  # this connection stays open
        async with ann.page() as old:
            await next_message(old)
            async with ann.page() as new:
                await next_message(new, name="Ann")
                await next_message(old, error="too-many-connections")

        address = ("127.0.0.1", urlsplit(site.url).port)
        idle = [await asyncio.open_connection(*address) for _ in range(3)]
        reader, writer = await asyncio.open_connection(*address)
        writer.write(b"GET / HTTP/1.1\r\nHost: class\r\n\r\n")
        reply = await reader.read()
        assert reply.startswith(b"HTTP/1.1 503") and b"limit of 3 connections" in reply
        assert (await ann.state())["name"] == "Ann"
        for _, open_writer in [*idle, (reader, writer)]:
            open_writer.close()


async def test_a_connection_that_never_speaks_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SECONDS_TO_SPEAK", 0.5)
    async with hosted(tmp_path) as site:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(site.url).port)
        writer.write(b"POST /api/join HTTP/1.1\r\nHost: class\r\nContent-Length: 9\r\n\r\n{")
        async with site.socket() as silent:
            assert "first message" in (await next_message(silent))["message"]
            with pytest.raises(ConnectionClosed):
                await silent.recv()
        assert await reader.read() == b""
        writer.close()


async def test_a_browser_that_reads_nothing_holds_up_nobody_and_then_catches_up(tmp_path):
    # Long news makes each view large, so that the buffers of Ann's socket are soon full.
    news = [{"period": 1, "news": "x" * 10_000, "seats": [1]}] * 40
    periods = 40
    async with hosted(tmp_path, market={"periods": periods, "events": news}) as site:
        ann, bob = await site.join_all("Ann", "Bob")
        async with ann.page(max_queue=1) as stuck:
            stuck.transport.pause_reading()
            for period in range(1, periods + 1):
                await bob.play(period)
                await site.host.control("fill")
            await bob.until(status="finished")

            stuck.transport.resume_reading()
            views = [await next_message(stuck)]
            while views[-1]["status"] != "finished":
                views.append(await next_message(stuck))
    assert len(views) < periods and len(views[-1]["prices"]) == periods


async def test_the_host_is_told_when_nobody_arrives(tmp_path, monkeypatch):
    monkeypatch.setattr(hosting, "SECONDS_UNTIL_NOBODY_CAME", 0)
    async with hosted(tmp_path) as site:
        assert "--lan" in (await site.host.state())["host"]["notices"][0]
        await site.join("Ann")
        assert not (await site.host.state())["host"]["notices"]
        # On a network, the host's own browser does not show that phones can get through.
        site.hosting.network = Network(lan=True)
        assert "hotspot" in (await site.host.state())["host"]["notices"][0]


def test_the_address_for_phones_is_that_of_a_real_interface(monkeypatch):
    def interfaces(**addresses):
        table = {
            name: [SimpleNamespace(family=socket.AF_INET, address=address)]
            for name, address in addresses.items()
        }
        monkeypatch.setattr(psutil, "net_if_addrs", lambda: table)

    monkeypatch.setattr(psutil, "net_if_stats", lambda: {"eth0": SimpleNamespace(isup=False)})
    interfaces(lo="127.0.0.1", docker0="172.17.0.1", eth0="10.0.0.2", wlan0="192.168.1.20")
    urls = Network(lan=True).join_urls(8400)
    assert urls == ["http://192.168.1.20:8400/", "http://172.17.0.1:8400/"]
    assert Network(url="https://x.invalid/class").join_urls(1) == ["https://x.invalid/class/"]
    interfaces(lo="127.0.0.1")
    with pytest.raises(InputError, match="no network"):
        Network(lan=True).join_urls(8400)


def test_by_default_it_listens_on_loopback_and_a_taken_port_is_refused():
    with Network(port=0).listen(last_port=None) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"using port {port}"):
            Network().listen(last_port=port)
