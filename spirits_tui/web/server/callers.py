"""Says who sent a request, and holds each caller to their rate."""

from starlette.requests import HTTPConnection

from market.classroom.refusals import Refusal
from spirits_tui.web.server import limits
from spirits_tui.web.server.hosting import Hosting
from spirits_tui.web.server.presence import Viewer


class Callers:
    def __init__(self, hosting: Hosting) -> None:
        self._hosting = hosting
        self._by_token = limits.RateLimit(limits.TOKEN_BURST, limits.TOKEN_PER_SECOND)
        self._by_address = limits.RateLimit(limits.ADDRESS_BURST, limits.ADDRESS_PER_SECOND)

    def identify(self, connection: HTTPConnection, token: str) -> Viewer:
        """Return whose token this is, and count the request. Raises `Refusal`."""
        try:
            viewer = self._hosting.viewer_with(token)
        except Refusal:
            self.count_stranger(connection)
            raise
        self._note_origin(connection)
        self.count(viewer)
        return viewer

    def count(self, viewer: Viewer) -> None:
        self._hosting.presence.note_request(viewer)
        self._by_token.count(viewer)

    def count_stranger(self, connection: HTTPConnection, requests: float = 1.0) -> None:
        """Count a request that has no valid token against the address that it came from."""
        self._note_origin(connection)
        self._by_address.count(connection.client.host if connection.client else "", requests)

    def _note_origin(self, connection: HTTPConnection) -> None:
        # A browser on this computer comes from the very address that it calls.
        client, server = connection.scope.get("client"), connection.scope.get("server")
        if client and server and client[0] != server[0]:
            self._hosting.presence.has_had_a_visitor_from_elsewhere = True
