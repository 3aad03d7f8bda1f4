"""Which variables a file may send to which hosts."""

import base64
import logging
import traceback

import pytest

from backends.model_spec import ModelSpec
from backends.protocol import BackendError
from backends.remote.access import KeyRoute
from market.play.run import Run
from market.settings.plan import load_plan
from spirits_tui import api
from spirits_tui.runtime import trusted_keys
from spirits_tui.runtime.consent import seats_with_agreed_keys
from tests.support.command import spirits
from tests.support.console import console, see, until
from tests.support.provider import Handler

pytestmark = pytest.mark.filterwarnings("ignore:Expected cost")


@pytest.fixture
def outside_url(other_server, monkeypatch):
    """The address of a loopback server that is taken for an outside host."""
    monkeypatch.setattr(KeyRoute, "is_loopback", False)
    for variable in ("MY_KEY", "OTHER_KEY"):
        monkeypatch.setenv(variable, f"secret-in-{variable}")
    return f"{other_server.url}/v1"


@pytest.fixture
def market_file(tmp_path):
    def write(*seats):
        lines = ["periods = 1"]
        for seat in seats:
            lines += ["[[seats]]", 'model = "openai:m"', "count = 1"]
            lines += [f'{key} = "{value}"' for key, value in seat.items()]
        (tmp_path / "given.toml").write_text("\n".join(lines))
        return tmp_path / "given.toml"

    return write


@pytest.mark.parametrize("command", ["run", "study"])
def test_a_file_is_asked_about_once_for_each_variable_and_host(
    command, outside_url, other_server, market_file, tmp_path
):
    def play(out, *flags, status=0):
        return spirits(command, file, "--out", tmp_path / out, *flags, status=status).stderr

    mine, other = (
        {"base_url": outside_url, "api_key_env": name} for name in ("MY_KEY", "OTHER_KEY")
    )
    file = market_file(mine, other)
    stderr = play("a", status=2)
    assert (
        f"MY_KEY to {outside_url}, and the key in OTHER_KEY" in stderr
        and f"--trust {outside_url}" in stderr
    )
    play("a", "--trust", "http://127.0.0.1:1/v1", status=2)
    assert not other_server.calls and not trusted_keys.remembered()

    file = market_file(mine)
    stderr = play("a", "--trust", outside_url)
    assert f"It calls 127.0.0.1:{other_server.server_port}, with the key in MY_KEY." in stderr
    play("b")
    file = market_file(other)
    assert "OTHER_KEY" in play("c", status=2)
    assert {call.headers["authorization"] for call in other_server.calls} == {
        "Bearer secret-in-MY_KEY"
    }


def test_a_file_cannot_send_another_variable_to_a_providers_own_host(
    provider, outside_url, market_file
):
    with pytest.raises(BackendError, match="would send the key in MY_KEY"):
        api.run_market(market_file({"api_key_env": "MY_KEY"}))
    assert not provider.calls
    api.run_market(market_file({}))
    api.run_market(market_file({"api_key_env": "MY_KEY"}), trust=provider.url)


def test_what_the_user_types_needs_no_question_if_they_type_both(
    outside_url, market_file, tmp_path
):
    server = {"base_url": outside_url, "api_key_env": "MY_KEY"}
    seats = [{"model": "openai:m", "count": 1} | server]
    parent = api.run_market(seats=seats, periods=1)
    api.run_market(market_file({}), **server)
    api.run_study({"groups": {"a": {"seats": seats}}, "periods": 1}, tmp_path / "study")
    api.fork_run(parent, 1, seat={1: server})
    for typed, value in server.items():
        with pytest.raises(BackendError, match="--trust"):
            api.run_market(market_file(server), **{typed: value})
        with pytest.raises(BackendError, match="--trust"):
            api.fork_run(parent, 1, **{typed: value})
    with pytest.raises(BackendError, match="--trust"):
        api.run_study({"fork": {"run": parent, "at": 1}}, tmp_path / "forks")


@pytest.mark.parametrize(
    ("url", "trust", "is_agreed"),
    [
        ("http://127.0.0.1:8080/v1", "", True),
        ("http://localhost/v1", "", True),
        ("http://[::1]:8080", "", True),
        ("http://127.0.0.1.example/v1", "", False),
        ("http://localhost.example/v1", "", False),
        ("https://llm.example/api/v1", "https://LLM.example/", True),
        ("https://llm.example/api/v1", "llm.example", True),
        ("http://llm.example/api/v1", "https://llm.example/api/v1", False),
        ("https://llm.example.test/v1", "https://llm.example", False),
        ("https://seat.test/v1", "seat.test", False),
    ],
)
def test_which_addresses_are_agreed(url, trust, is_agreed, tmp_path, monkeypatch):
    """Nothing is called."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seat.test").touch()
    seat = ModelSpec(model="openai:m", base_url=url, api_key_env="MY_KEY")
    assert bool(seats_with_agreed_keys([seat], trust=[trust])) == is_agreed


async def test_the_console_asks_once(outside_url, other_server, market_file, tmp_path):
    plan = load_plan(market_file({"base_url": outside_url, "api_key_env": "MY_KEY"}))
    async with console().run_test(size=(120, 35)) as pilot:
        pilot.app.start_market(plan)
        await see(pilot, "Send?", "MY_KEY")
        assert not other_server.calls
        await pilot.press("y")
        await until(pilot, lambda: pilot.app.players[-1].run.state.finished)
    run = Run.new(plan, tmp_path)
    async with console(run, paused=False).run_test(size=(120, 35)) as pilot:
        await until(pilot, lambda: run.state.finished)


@pytest.mark.parametrize(
    "mirror",
    [
        "http://me:hunter2@{host}/data",
        "http://hunter2@{host}",
        "http://me:hun/ter2@{host}/data",
        "http://me:12/hunter2@{host}/data",
        "http://{host}/data?token=hunter2",
        "me:hunter2@{host}",
    ],
)
def test_a_mirrors_password_is_sent_and_never_repeated(mirror, other_server, monkeypatch, caplog):
    logins = []

    def refuse(handler):
        logins.append(base64.b64decode(handler.headers["Authorization"].split()[1]))
        handler.send_error(401)

    monkeypatch.setattr(Handler, "do_GET", refuse, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    source = mirror.format(host=other_server.url.removeprefix("http://"))
    with caplog.at_level(logging.INFO), pytest.raises(api.InputError) as refusal:
        api.fetch_data(source=source)
    assert "ter2" not in "".join(traceback.format_exception(refusal.value)) + caplog.text
    assert ("401" in str(refusal.value)) == any(b"hunter2" in login for login in logins)
    assert "401" in str(refusal.value) or "USER:PASSWORD" in str(refusal.value)
