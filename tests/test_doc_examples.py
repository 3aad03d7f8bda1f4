"""The manual's first examples are run as they are written, and must print what it shows."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from backends.local.build import NOT_INSTALLED_MESSAGE
from spirits_tui import api
from spirits_tui.runtime.studies import DASK_NOT_INSTALLED
from tests.support.command import spirits

ROOT = Path(__file__).parents[1]
FILE_TO_SAVE = re.compile(r"Save this as `(\S+)`:\n\n```\w+\n(.*?)```", re.S)
RUN_WITH_OUTPUT = re.compile(r"```console\n\$ spirits (run .*?)\n(.*?)```", re.S)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["commands", "markets", "economies", "own-seats", "trading"])
def test_a_pages_first_market_prints_what_the_page_shows(name, tmp_path):
    page = read_page(name)
    for file_name, content in FILE_TO_SAVE.findall(page):
        Path(file_name).write_text(content, "utf-8")
    arguments, shown = RUN_WITH_OUTPUT.search(page).groups()

    done = spirits(*shlex.split(arguments))

    assert (done.stderr + done.stdout).replace(str(tmp_path), "...") == shown


def test_the_tutorials_commands_print_its_table():
    page = read_page("tutorial")
    commands = re.findall(r"^spirits (.*runs/.*)", page, re.M)
    shown = re.search(r"```\n(Means over runs.*?)```", page, re.S)[1]

    outputs = [spirits(*shlex.split(command)).stdout for command in commands]

    assert outputs[-1].startswith(shown)


def test_the_tutorial_reads_the_orders_that_its_traders_send():
    page = read_page("tutorial")
    market, seed = re.search(r"spirits run (\S+) --seed (\d+) --step", page).groups()
    runs = api.load_runs(api.run_market(market, seed=int(seed)))
    orders = runs.orders().query("period == 1")
    bids = sorted(set(orders.query("side == 'buy'")["limit"]), reverse=True)
    offers = sorted(orders.query("side == 'sell'")["limit"])
    prices = list(runs.prices()["price"])
    wealth = runs.holdings().query("period == 30").set_index("seat")["wealth"]

    for sentence in (
        "two at {:.2f}, a third at {:.2f}, a fourth at {:.2f}.".format(*bids),
        "one at {:.2f}, a second at {:.2f}, a third at {:.2f},".format(*offers),
        f"the midpoint, {prices[0]:.2f},",
        f"The price goes to {prices[2]:.2f},",
        f"seat {wealth.idxmax()} ends with the most and seat {wealth.idxmin()} with the least",
    ):
        assert sentence in page


@pytest.mark.parametrize(
    ("extra", "message"), [("local", NOT_INSTALLED_MESSAGE), ("cluster", DASK_NOT_INSTALLED)]
)
def test_the_advice_for_a_missing_extra_installs_it_without_a_clone(extra, message):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    advised = re.search(r"`pip install (.*?)`", message)[1]
    assert shlex.split(advised) == project["optional-dependencies"][extra]
