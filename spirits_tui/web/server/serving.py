"""Opens a class and its server, and closes both."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from backends.home import runs_dir
from backends.protocol import Update
from market.classroom.classroom import Classroom
from market.classroom.folder import default_folder
from market.classroom.journal import Listening, Switched
from market.classroom.shared_models import SharingProvider
from market.classroom.terms import Terms
from market.classroom.welcome import welcome
from market.settings.plan import Plan
from spirits_tui.web.server.hosting import Hosting
from spirits_tui.web.server.live import LivePages
from spirits_tui.web.server.network import Network, allow_many_connections
from spirits_tui.web.server.routes import Routes
from spirits_tui.web.server.texts import page_texts
from spirits_tui.web.server.transport import EmbeddedServer

SECONDS_BETWEEN_REFRESHES = 2.0


@asynccontextmanager
async def host_class(
    plan: Plan,
    terms: Terms,
    folder: Path | None,
    provider: SharingProvider,
    network: Network,
    *,
    starts_when_full: bool = False,
    paused: bool = False,
    on_loading: Callable[[int, Update], None] = lambda seat, update: None,
) -> AsyncIterator[Hosting]:
    """Serve a class for the length of the block. One that is in `folder` already carries on.

    Without a folder, it is kept among the user's runs. `paused` is for a new class only, and
    `on_loading` hears how each model seat's download and loading go. Raises `InputError` or
    `BackendError`, before anyone can join, if the class cannot be played.
    """
    max_connections = allow_many_connections()
    async with AsyncExitStack() as stack:
        classroom = Classroom(plan, terms, folder or default_folder(runs_dir(), plan, terms))
        stack.push_async_callback(classroom.close)
        classroom.starter.when_full |= starts_when_full

        # All that can refuse the class quickly comes before the models, which may take long.
        listener = stack.enter_context(network.listen(classroom.port))
        port = listener.getsockname()[1]
        hosting = Hosting(classroom, network, port)
        routes = Routes(hosting, welcome(classroom.header, page_texts()))
        await classroom.begin(provider, on_loading)
        classroom.record(Listening(port=port))
        if paused and classroom.is_new:
            classroom.record(Switched(to="paused"))

        server = EmbeddedServer(routes.app(), max_connections)
        serving = asyncio.create_task(server.serve([listener]))
        refreshing = asyncio.create_task(_refresh_host_page(routes.live))
        try:
            yield hosting
        finally:
            refreshing.cancel()
            server.should_exit = True
            await serving


async def _refresh_host_page(live: LivePages) -> None:
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_REFRESHES)
        live.refresh_host()
