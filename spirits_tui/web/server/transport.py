"""Runs uvicorn as one task among others, with our limits on connections and our headers."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from market.classroom.refusals import Refusal
from spirits_tui.web.server import limits
from spirits_tui.web.server.messages import refusal_as_json
from spirits_tui.web.server.network import BACKLOG

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # a link may hold an outside id
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""Every reply has these, unless it sets one itself."""
MAX_FRAME_BYTES = 16 * limits.MAX_MESSAGE_BYTES
"""Up to this size, a socket is told why its message is refused. Past it, it is just closed."""


class EmbeddedServer(uvicorn.Server):
    """A server that leaves signals and the terminal to the program that it is part of."""

    def __init__(self, app: ASGIApp, max_connections: int) -> None:
        # A browser's bad request is no news to the host, and would be printed over the console.
        logger = logging.getLogger("uvicorn.error")
        logger.setLevel(logging.ERROR)
        config = uvicorn.Config(
            _with_headers(app),
            http=_limited_protocol(max_connections),
            ws="websockets-sansio",
            ws_max_size=MAX_FRAME_BYTES,
            ws_per_message_deflate=False,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=int(limits.SECONDS_TO_SPEAK) + 1,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def shutdown(self, sockets: Any = None) -> None:
        # A browser that reads nothing would keep its connection from closing politely.
        cutting_off = asyncio.get_running_loop().call_later(0.5, self._cut_off_everyone)
        try:
            await super().shutdown(sockets)
        finally:
            cutting_off.cancel()

    def _cut_off_everyone(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _limited_protocol(max_connections: int) -> type[asyncio.Protocol]:
    refusal = Refusal(
        "too-many-connections",
        f"The class has its limit of {max_connections:,} connections. Try again in a moment.",
    )
    body = refusal_as_json(refusal)
    reply = (
        "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nRetry-After: 1\r\n"
        f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()

    class LimitedProtocol(H11Protocol):
        """Refuses a connection past the limit, and drops one that never finishes a request."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            self._is_refused = len(self.connections) >= max_connections
            self._patience: asyncio.TimerHandle | None = None
            super().connection_made(transport)
            self._wait_for_a_request(1.0 if self._is_refused else 2 * limits.SECONDS_TO_SPEAK)
            if self._is_refused:
                self.connections.discard(self)

        def data_received(self, data: bytes) -> None:
            if self._is_refused:
                self.transport.write(reply)
                self.transport.close()
            else:
                super().data_received(data)

        def on_response_complete(self) -> None:
            self._wait_for_a_request(2 * limits.SECONDS_TO_SPEAK)
            super().on_response_complete()

        def handle_websocket_upgrade(self, event: Any) -> None:
            self._stop_waiting()
            super().handle_websocket_upgrade(event)

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_waiting()
            super().connection_lost(exc)

        def _wait_for_a_request(self, seconds: float) -> None:
            self._stop_waiting()
            self._patience = self.loop.call_later(seconds, self.transport.abort)

        def _stop_waiting(self) -> None:
            if self._patience:
                self._patience.cancel()

    return LimitedProtocol


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def app_with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers if scope["type"] == "http" else send)

    return app_with_headers
