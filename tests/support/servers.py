"""The loopback provider, dressed as the other programs that speak OpenAI's API."""

from tests.support.provider import Call, Handler, Raw, error, sse


class HandlerWithRoutes(Handler):
    """Also answers from `server.routes`, which maps a path to a JSON body."""

    def do_GET(self):
        body = self.server.routes.get(self.path)
        self.send(Raw(body) if body else error(404))

    def do_POST(self):
        if self.path not in self.server.routes:
            super().do_POST()
            return
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()


def give_routes(server, routes):
    server.routes = routes
    server.RequestHandlerClass = HandlerWithRoutes


def as_ollama(server, version="0.40.0", modelfile=""):
    give_routes(
        server, {"/api/version": {"version": version}, "/api/show": {"parameters": modelfile}}
    )
    server.script = lambda call: Raw(b'{"message": {"content": "{}"}, "done": true}\n')


def reply_with(call: Call, usage=None, headers=None, **fields):
    """A good reply whose every chunk has these fields, and whose usage has these entries too."""
    events = [event | fields for event in call.events()]
    key = "usageMetadata" if call.gemini else "usage"
    events[-1][key] = events[-1][key] | (usage or {})
    return Raw(sse(events), headers=headers)
