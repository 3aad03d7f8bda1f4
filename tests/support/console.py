"""Drives the real console app through Textual's pilot."""

import asyncio

from backends.pool import ModelPool
from spirits_tui.console.app import SpiritsApp
from tests.support import PATIENCE

FIRST_PAUSE = 0.01
LONGEST_PAUSE = 0.05
"""Seconds between looks at the app. A look wakes every widget, so a long wait looks less often."""


class ScriptedPool(ModelPool):
    """A pool whose models all come from `provider`, and need no consent to download."""

    def __init__(self, provider):
        super().__init__()
        self.provider = provider

    def with_same_consent(self):
        return ScriptedPool(self.provider)

    def may_download(self, entry):
        return True

    async def open(self, bookings, lane=None):
        return await self.provider.open(bookings)


def console(run=None, provider=None, paused=True):
    """Return the app, showing `run` or else the launcher. A `provider` replaces real models."""
    pool = ScriptedPool(provider) if provider else ModelPool()
    return SpiritsApp(pool, run, paused=paused)


async def until(pilot, condition):
    """Let the app work until `condition()` holds."""
    pause = FIRST_PAUSE
    async with asyncio.timeout(PATIENCE):
        while not condition():
            assert pilot.app.is_running
            await pilot.pause(pause)
            pause = min(1.2 * pause, LONGEST_PAUSE)
    await pilot.pause()


def screen_text(app):
    """Return the characters that are on the screen now, without their colours."""
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def see(pilot, *phrases):
    """Wait until all the phrases are on the screen together, and return the screen's text."""

    def shows_all():
        text = screen_text(pilot.app)
        return all(phrase in text for phrase in phrases)

    try:
        await until(pilot, shows_all)
    except TimeoutError:
        print(f"The screen never showed {phrases}. It shows:\n{screen_text(pilot.app)}")
        raise
    return screen_text(pilot.app)


async def choose(pilot, title, key="enter"):
    """Move to an item of the launcher, and press a key on it."""
    await see(pilot, title)
    for _ in pilot.app.screen._items:
        if pilot.app.screen._chosen.title == title:
            await pilot.press(key)
            return
        await pilot.press("down")
    raise AssertionError(f"{title} cannot be chosen")
