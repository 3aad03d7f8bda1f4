"""The routes of a class. All are relative to the address to join at, so a proxy may add a prefix.

    GET  /  host  projector      the pages, which hold no secret
    GET  static/FILE             the pages' files
    GET  qr.svg                  the address to join at, as a QR code
    GET  api/welcome             `Welcome`
    POST api/join                {name, consent?, outside_id?, key?} gives {token}
    GET  api/state               with a bearer token: `ParticipantView`, or `ClassView`
    POST api/answer              {period, forecasts, orders?} gives `ParticipantView` once saved
    POST api/control             the host's `Control` gives `ClassView`
    GET  api/people.csv          for the host: the list of names, points and payments
    WS   api/live                {token} first. Then views come, and pings and answers may be sent

A refusal is {"error": code, "message": sentence} with a 4xx status, or with 503 if trying again
later may help. Nothing but a POST takes a seat.
"""

import codecs
import io
import mimetypes
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import segno
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute

from market.classroom.controls import Control
from market.classroom.refusals import Code, Refusal
from market.classroom.roster import Participant
from market.classroom.views import Welcome
from spirits_tui.web.server import limits
from spirits_tui.web.server.callers import Callers
from spirits_tui.web.server.hosting import Hosting
from spirits_tui.web.server.live import LivePages
from spirits_tui.web.server.messages import Answer, Join, parse, refusal_as_json
from spirits_tui.web.server.presence import Viewer

STATIC = Path(__file__).parents[1] / "static"
PAGES = {"": "static/index.html", "host": "static/host.html", "projector": "static/projector.html"}
# The system's own table is wrong for these on some machines, and browsers then refuse the file.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
STATUSES: dict[Code, int] = {
    "bad-token": 401,
    "forbidden": 403,
    "removed": 403,
    "not-found": 404,
    "name-taken": 409,
    "outside-id-taken": 409,
    "class-full": 409,
    "not-asked": 409,
    "too-late": 409,
    "already-answered": 409,
    "cannot-do-that": 409,
    "too-large": 413,
    "too-fast": 429,
    "too-many-connections": 503,
    "not-saved": 503,
}
"""Any other refusal has the status 400."""

MessageT = TypeVar("MessageT", bound=BaseModel)


class Routes:
    def __init__(self, hosting: Hosting, welcome: Welcome) -> None:
        self._hosting = hosting
        self._classroom = hosting.classroom
        self._callers = Callers(hosting)
        self.live = LivePages(hosting, self._callers)
        self._welcome_by_free_seat = {
            is_free: welcome.model_copy(update={"has_free_seat": is_free}).model_dump_json()
            for is_free in (True, False)
        }
        self._qr_code = _qr_code(hosting.join_url)

    def app(self) -> Starlette:
        routes = [
            Route("/api/state", self._state),
            Route("/api/answer", self._answer, methods=["POST"]),
            Route("/api/welcome", self._welcome),
            Route("/api/join", self._join, methods=["POST"]),
            Route("/api/control", self._control, methods=["POST"]),
            Route("/api/people.csv", self._people),
            WebSocketRoute("/api/live", self.live.serve),
            Route("/qr.svg", self._qr),
            Route("/{name:path}", self._file),
        ]
        handlers = dict.fromkeys((Refusal, HTTPException, ClientDisconnect), _on_error)
        return Starlette(routes=routes, exception_handlers=handlers)

    async def _welcome(self, request: Request) -> Response:
        self._callers.count_stranger(request)
        return _json(self._welcome_by_free_seat[self._classroom.has_free_seat])

    async def _join(self, request: Request) -> Response:
        self._callers.count_stranger(request)
        # Another site's page may POST a form here, but not JSON, which needs our permission.
        if "origin" in request.headers and _media_type(request) != "application/json":
            raise Refusal("forbidden", "A browser must send this as application/json.")
        join = await _read(Join, request)
        person, token, is_new_token = self._classroom.join(
            join.name, consents=bool(join.consent), outside_id=join.outside_id, key=join.key
        )
        if is_new_token:
            self.live.dismiss_pages_of(person)
        self._hosting.presence.note_request(person)
        return JSONResponse({"token": token})

    async def _state(self, request: Request) -> Response:
        return self._view_for(self._viewer(request))

    async def _answer(self, request: Request) -> Response:
        person = self._viewer(request)
        if not isinstance(person, Participant):
            raise Refusal("forbidden", "Only a participant's token can answer.")
        answer = await _read(Answer, request)
        await self._classroom.answer(
            person, answer.period, answer.numbers, answer.message, answer.limit_orders
        )
        return self._view_for(person)

    async def _control(self, request: Request) -> Response:
        self._require_host(request)
        self._hosting.control(await _read(Control, request))
        return self._view_for("host")

    async def _people(self, request: Request) -> Response:
        self._require_host(request)
        return Response(self._classroom.people_list.as_csv(), media_type="text/csv")

    async def _qr(self, request: Request) -> Response:
        self._callers.count_stranger(request, limits.SHARE_OF_A_FILE)
        return Response(self._qr_code, media_type=MEDIA_TYPES[".svg"])

    async def _file(self, request: Request) -> Response:
        self._callers.count_stranger(request, limits.SHARE_OF_A_FILE)
        path = request.path_params["name"]
        name = PAGES.get(path, path)
        if name not in _static_files():
            raise HTTPException(404)
        if path == "":
            self._hosting.presence.has_had_a_visitor = True

        content, tag = _static_files()[name]
        headers = {"ETag": tag, "Cache-Control": "no-cache"}
        if request.headers.get("if-none-match") == tag:
            return Response(status_code=304, headers=headers)
        media_type = MEDIA_TYPES.get(Path(name).suffix) or mimetypes.guess_type(name)[0]
        return Response(content, headers=headers, media_type=media_type or "text/plain")

    def _viewer(self, request: Request) -> Viewer:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            self._callers.count_stranger(request)
            raise Refusal("bad-token", "Send your token in the header Authorization: Bearer TOKEN.")
        return self._callers.identify(request, token.strip())

    def _require_host(self, request: Request) -> None:
        if self._viewer(request) != "host":
            raise Refusal("forbidden", "Only the host's token allows that.")

    def _view_for(self, viewer: Viewer) -> Response:
        return _json(self._hosting.view_for(viewer).model_dump_json())


async def _read(kind: type[MessageT], request: Request) -> MessageT:
    """Return the request's body as a message, without ever holding more than the limit."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.MAX_MESSAGE_BYTES:
            raise limits.too_large()
    return parse(kind, body.removeprefix(codecs.BOM_UTF8))


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _json(content: str, status: int = 200) -> Response:
    return Response(content, status, media_type="application/json")


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        refusal = error
    else:
        refusal = Refusal(
            "not-found",
            "There is no such route. Joining and answering need a POST, and the rest a GET.",
        )
    response = _json(refusal_as_json(refusal), STATUSES.get(refusal.code, 400))
    if response.status_code in (429, 503):
        response.headers["Retry-After"] = "1"
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


@cache
def _static_files() -> dict[str, tuple[bytes, str]]:
    """Return each file's content and ETag, by name. No request's path ever reaches the disk."""
    files = {}
    for path in STATIC.rglob("*"):
        if path.is_file():
            content = path.read_bytes()
            tag = f'"{sha256(content).hexdigest()[:16]}"'
            files[path.relative_to(STATIC.parent).as_posix()] = (content, tag)
    return files


def _qr_code(url: str) -> bytes:
    image = io.BytesIO()
    segno.make_qr(url, error="m").save(image, kind="svg", light="white", omitsize=True)
    return image.getvalue()
