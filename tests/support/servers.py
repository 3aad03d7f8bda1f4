"""Makes the fake provider pass for other servers that speak OpenAI's API, such as Ollama."""

from tests.support.provider import Call, Handler, Raw, error, sse


class HandlerWithRoutes(Handler):
    """A handler that also answers from `server.routes`, which maps a path to a JSON body."""

    def do_GET(self):
        body = self.server.routes.get(self.path)
        self.send(Raw(body) if body else error(404))

    def do_POST(self):
        if self.path not in self.server.routes:
            super().do_POST()
            return
        # The body is not needed, but the connection's next request comes after it.
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()


def give_routes(server, routes):
    """Make a `Provider` answer each of these paths with a fixed JSON body."""
    server.routes = routes
    server.RequestHandlerClass = HandlerWithRoutes


def as_ollama(server, version="0.40.0", modelfile=""):
    """Make a `Provider` answer as Ollama does. `modelfile` holds the model's parameter lines."""
    routes = {"/api/version": {"version": version}, "/api/show": {"parameters": modelfile}}
    give_routes(server, routes)
    server.script = lambda call: Raw(b'{"message": {"content": "{}"}, "done": true}\n')


def reply_with(call: Call, usage=None, headers=None, **fields):
    """Return a good reply, with `fields` added to every event and `usage` to its token counts."""
    events = [event | fields for event in call.events()]
    usage_key = "usageMetadata" if call.gemini else "usage"
    events[-1][usage_key] = events[-1][usage_key] | (usage or {})
    return Raw(sse(events), headers=headers)
