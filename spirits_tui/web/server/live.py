"""Keeps every open page up to date, over its WebSocket.

A change only marks a page as stale. Each page has its own task, which sends the latest view when
its socket has room. So a slow browser skips views, holds up nobody, and has no queue to grow.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from market.classroom.group import Group
from market.classroom.refusals import Refusal
from market.classroom.roster import Participant
from spirits_tui.web.server import limits
from spirits_tui.web.server.callers import Callers
from spirits_tui.web.server.hosting import Hosting
from spirits_tui.web.server.messages import (
    Answer,
    Greeting,
    SocketMessage,
    parse,
    refusal_as_json,
)
from spirits_tui.web.server.presence import Viewer

SECONDS_BETWEEN_CLASS_VIEWS = 0.1
"""The host's and the projector's views are large, and change with every answer of the class."""
POLICY_VIOLATION = 1008
PONG = '{"type":"pong"}'
# Starlette raises the last for a socket that is closed already.
SOCKET_IS_GONE = (WebSocketDisconnect, OSError, RuntimeError)


class _Page:
    def __init__(self, socket: WebSocket, viewer: Viewer) -> None:
        self.socket = socket
        self.viewer = viewer
        self.is_stale = asyncio.Event()
        self.is_stale.set()
        self.shut_out: Refusal | None = None

    def dismiss(self, refusal: Refusal) -> None:
        self.shut_out = refusal
        self.is_stale.set()


class LivePages:
    def __init__(self, hosting: Hosting, callers: Callers) -> None:
        self._hosting = hosting
        self._callers = callers
        self._pages: dict[Viewer, list[_Page]] = defaultdict(list)
        hosting.classroom.watchers.append(self._on_change)

    def refresh_host(self) -> None:
        """Send the host's page again, for what changes with time alone, such as who is there."""
        self._mark_stale("host")

    def dismiss_pages_of(self, person: Participant) -> None:
        """Close the pages that were opened with a token which the person no longer has."""
        for page in self._pages[person]:
            page.dismiss(Refusal("bad-token", "This seat has been taken in another browser."))

    async def serve(self, socket: WebSocket) -> None:
        """Serve one socket until it closes."""
        with suppress(*SOCKET_IS_GONE):
            await socket.accept()
            try:
                viewer = await self._greet(socket)
            except Refusal as refusal:
                await _refuse_and_close(socket, refusal)
                return
            await self._serve_page(_Page(socket, viewer))

    async def _greet(self, socket: WebSocket) -> Viewer:
        try:
            async with asyncio.timeout(limits.SECONDS_TO_SPEAK):
                content = await _receive(socket)
        except TimeoutError:
            raise Refusal("bad-token", 'Send {"token": ...} as the first message.') from None
        return self._callers.identify(socket, parse(Greeting, content).token)

    async def _serve_page(self, page: _Page) -> None:
        viewer = page.viewer
        pages = self._pages[viewer]
        pages.append(page)
        # The oldest gives way, since it is most likely one that a phone has dropped silently.
        for old_page in pages[: -limits.MAX_SOCKETS_PER_TOKEN]:
            message = f"A token may have at most {limits.MAX_SOCKETS_PER_TOKEN} pages open."
            old_page.dismiss(Refusal("too-many-connections", message))
        self._hosting.presence.note_page_opened(viewer)
        if isinstance(viewer, Participant):
            self._hosting.classroom.note_return(viewer)
        self.refresh_host()

        tasks = [asyncio.create_task(self._send(page)), asyncio.create_task(self._listen(page))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            pages.remove(page)
            self._hosting.presence.note_page_closed(viewer)
            self.refresh_host()
        for task in done:
            task.result()
        if page.shut_out:
            await _refuse_and_close(page.socket, page.shut_out)

    async def _send(self, page: _Page) -> None:
        with suppress(*SOCKET_IS_GONE):
            while await page.is_stale.wait() and not page.shut_out:
                page.is_stale.clear()
                await page.socket.send_text(self._hosting.view_for(page.viewer).model_dump_json())
                if not isinstance(page.viewer, Participant):
                    await asyncio.sleep(SECONDS_BETWEEN_CLASS_VIEWS)

    async def _listen(self, page: _Page) -> None:
        with suppress(*SOCKET_IS_GONE):
            while not page.shut_out:
                try:
                    content = await _receive(page.socket)
                    self._callers.count(page.viewer)
                    await self._handle(page, content)
                except Refusal as refusal:
                    if refusal.code in ("too-fast", "too-large"):
                        page.dismiss(refusal)
                    else:
                        await page.socket.send_text(refusal_as_json(refusal))

    async def _handle(self, page: _Page, content: str | bytes) -> None:
        if parse(SocketMessage, content).type == "ping":
            await page.socket.send_text(PONG)
            return
        if not isinstance(page.viewer, Participant):
            raise Refusal("forbidden", "Only a participant's token can answer.")
        answer = parse(Answer, content)
        is_new = await self._hosting.classroom.answer(
            page.viewer, answer.period, answer.numbers, answer.message, answer.limit_orders
        )
        # A new answer changes the view by itself. One that is repeated is acknowledged here.
        if not is_new:
            page.is_stale.set()

    def _on_change(self, group: Group | None, seat: int | None) -> None:
        viewers: list[Viewer]
        if group is None:
            viewers = list(self._pages)
        elif seat is None:
            viewers = [*group.people, "host", "projector"]
        else:
            viewers = [group.holder(seat) or "host", "host", "projector"]
        for viewer in viewers:
            self._mark_stale(viewer)

    def _mark_stale(self, viewer: Viewer) -> None:
        for page in self._pages.get(viewer, ()):
            page.is_stale.set()


async def _receive(socket: WebSocket) -> str | bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    content: bytes = message.get("bytes") or (message.get("text") or "").encode()
    if len(content) > limits.MAX_MESSAGE_BYTES:
        raise limits.too_large()
    return content


async def _refuse_and_close(socket: WebSocket, refusal: Refusal) -> None:
    async with asyncio.timeout(limits.SECONDS_TO_SPEAK):
        await socket.send_text(refusal_as_json(refusal))
        await socket.close(POLICY_VIOLATION, refusal.code)
