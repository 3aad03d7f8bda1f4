"""The real program on a real pseudo-terminal."""

import os
import select
import signal
import sys
import termios
import threading
from contextlib import suppress

import pytest
from textual.drivers import linux_driver
from textual.drivers._writer_thread import MAX_QUEUED_WRITES

from market.record.runfile import read_run
from tests.support import PATIENCE
from tests.support.command import SPIRITS, Process, spirits
from tests.support.console import console

OLD_STYLE_MOUSE_REPORT = bytes.fromhex("1b 5b 4d 43 90 30")
TAKE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execv(sys.argv[1], "
    "sys.argv[1:])"
)


def read_until(terminal, wanted):
    seen = b""
    with suppress(OSError):
        while wanted not in seen and select.select([terminal], [], [], PATIENCE)[0]:
            more = os.read(terminal, 65536)
            if not more:
                break
            seen += more
    assert wanted in seen
    return seen


@pytest.mark.parametrize(("ending", "status"), [("q", 0), ("terminate", 130), ("hang up", None)])
def test_any_ending_restores_the_terminal_and_leaves_a_resumable_run(tmp_path, ending, status):
    terminal, device = os.openpty()
    termios.tcsetwinsize(device, (40, 140))
    before = termios.tcgetattr(device)
    command = [
        sys.executable,
        "-c",
        TAKE_TERMINAL,
        SPIRITS,
        "run",
        "bubble",
        "--step",
        "--out",
        tmp_path / "r.jsonl",
    ]
    with Process(
        command, stdin=device, stdout=device, stderr=device, start_new_session=True
    ) as process:
        read_until(terminal, b"paused")
        os.write(terminal, OLD_STYLE_MOUSE_REPORT)
        os.write(terminal, b"n")
        read_until(terminal, b"Earnings")
        if ending == "hang up":
            os.close(terminal)
            process.wait()
        else:
            if ending == "q":
                os.write(terminal, b"q")
            else:
                process.send_signal(signal.SIGTERM)
            assert b"\x1b[?1049l" in read_until(terminal, b"spirits resume")
            assert termios.tcgetattr(device) == before
            assert process.wait() == status
            os.close(terminal)
    os.close(device)
    spirits("resume", tmp_path / "r.jsonl")
    assert read_run(tmp_path / "r.jsonl").finished


def test_output_to_a_closed_terminal_never_blocks():
    terminal, device = os.openpty()
    os.close(terminal)
    console()  # every console installs its writer
    with os.fdopen(device, "wb", buffering=0) as screen:
        writer = linux_driver.WriterThread(screen)
        writer.start()

        def draw_and_stop():
            for _ in range(10 * MAX_QUEUED_WRITES):
                writer.write(b"a line")
            writer.stop()

        drawing = threading.Thread(target=draw_and_stop, daemon=True)
        drawing.start()
        drawing.join(PATIENCE)
        assert not drawing.is_alive()


def test_a_class_opens_in_the_console_and_a_signal_closes_it_in_good_order(tmp_path):
    terminal, device = os.openpty()
    termios.tcsetwinsize(device, (24, 80))
    before = termios.tcgetattr(device)
    host = [SPIRITS, "host", "--seats", "2xhuman", "--port", "0", "--out", tmp_path]
    command = [sys.executable, "-c", TAKE_TERMINAL, *host]
    with Process(
        command, stdin=device, stdout=device, stderr=device, start_new_session=True
    ) as process:
        read_until(terminal, b"127.0.0.1:")
        process.send_signal(signal.SIGTERM)
        assert b"\x1b[?1049l" in read_until(terminal, b"To carry on, repeat the command")
        assert termios.tcgetattr(device) == before
        assert process.wait() == 130
    os.close(terminal)
    os.close(device)
    assert b'"closed"' in (tmp_path / "class.journal").read_bytes().splitlines()[-1]
