"""The console relies on two private parts of Textual. These tests fail if Textual changes them."""

import inspect

import pytest
from textual.app import App
from textual.drivers import linux_driver
from textual.screen import Screen

from tests.support.console import console

FAULT = RuntimeError("a fault in the program")


def fail_with_a_key_in_scope():
    api_key = "sk-" + "secret"
    if api_key:
        raise FAULT


class FailsInAHandler(Screen):
    def on_mount(self):
        fail_with_a_key_in_scope()


class FailsInAWorker(Screen):
    def on_mount(self):
        self.run_worker(self.fail())

    async def fail(self):
        fail_with_a_key_in_scope()


@pytest.mark.parametrize("screen", [FailsInAHandler, FailsInAWorker])
async def test_a_crash_is_kept_for_the_command_and_textual_prints_nothing(screen, capfd):
    """This pins `App._handle_exception`, which `SpiritsApp` overrides."""
    assert list(inspect.signature(App._handle_exception).parameters) == ["self", "error"]
    app = console(screen)
    await app.run_async(headless=True)
    assert app.crash is FAULT
    assert capfd.readouterr() == ("", "")


def test_the_driver_decodes_input_with_the_function_that_the_console_replaces():
    """This pins the patch in `mouse.py`. `test_terminal.py` tries it on a real terminal."""
    console()
    read_input = linux_driver.LinuxDriver.run_input_thread
    assert "getincrementaldecoder" in read_input.__code__.co_names
    decoder = read_input.__globals__["getincrementaldecoder"]("utf-8")()
    assert decoder.decode(b"a\x90b") == "a\ufffdb"
