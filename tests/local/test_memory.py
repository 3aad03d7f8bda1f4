"""What a market is reckoned to take, and what it is offered when that is too much."""

import re

import llama_cpp
import pytest

from backends.local.worker.sizing import dry_model
from backends.pool import ModelPool
from backends.protocol import BackendError
from market.play.run import Run
from spirits_tui.console.screens.common.dialogs import ChoiceDialog
from spirits_tui.console.screens.common.remedies import with_offer
from tests.support.console import console, until
from tests.support.gguf_files import TEMPLATE, listed_random_model, random_model
from tests.support.scripted import new_run

LAYER = 2 * 2 * 128
"""A token's key and value, at 16 bits."""
THINKING = TEMPLATE + "{% if enable_thinking %}<think>\n{% else %}<think></think>\n{% endif %}"


@pytest.fixture
def free(home, monkeypatch):
    monkeypatch.setenv("SPIRITS_GPU", "off")
    return lambda size: monkeypatch.setattr("backends.local.machine.available_memory", lambda: size)


@pytest.fixture
def market(home):
    """Its cache takes about 0.8 GB, three quarters of it for thinking."""
    model = listed_random_model(home, "window", width=256, layers=16, template=THINKING)
    return {"seats": f"6x{model}", "layout": "compact", "periods": 2}


@pytest.mark.parametrize(
    ("kind", "token", "window_token", "state"),
    [
        ("dense", 4 * LAYER, 0, 0),
        ("window", 2 * LAYER, 2 * LAYER, 0),
        ("hybrid", 2 * LAYER, 0, 2 * 4 * (3 * 3 * 128 + 64 * 128)),
    ],
)
def test_llama_cpp_gives_the_size_of_each_kind_of_layer(tmp_path, kind, token, window_token, state):
    llama_cpp.llama_backend_init()
    path = random_model(tmp_path / "model.gguf", kind, width=128, layers=4)
    _, sizes = dry_model(path)
    found = sizes.token, sizes.window_token, sizes.state
    assert found == pytest.approx((token, window_token, state), rel=0.1)
    assert 0.9 < sizes.weights / path.stat().st_size < 1.25 and sizes.can_quantise


async def refusal(run, pool):
    with pytest.raises(BackendError, match="need about") as raised:
        await run.take_seats(pool)
    return raised.value


async def test_each_offer_has_its_number_and_makes_the_market_fit(market, free, tmp_path):
    free(680_000_000)
    async with ModelPool() as pool:
        error = await refusal(new_run(tmp_path, **market), pool)
        assert [offer.changes for offer in error.offers] == [
            {"window_cache": "small"},
            {"cache_type": "q8_0"},
            {"low_memory": True},
            {"reasoning": "low"},
        ]
        assert re.search(r"an 8-bit cache, in 0\.\d\d GB \(--set cache_type=q8_0\)", str(error))
        for offer in error.offers:
            await pool.close()
            run = new_run(tmp_path, **market)
            run.change(with_offer(run.state.settings, offer))
            await run.take_seats(pool)
            run.close()
            saved = Run.resume(run.path)
            saved.close()
            assert offer.changes.items() <= saved.state.settings.seat(6).treatment.items()


async def test_changes_are_combined_when_none_is_enough_alone(market, free, tmp_path):
    async with ModelPool() as pool:
        free(1)
        hopeless = await refusal(new_run(tmp_path, **market), pool)
        free(1e9 * float(re.search(r"below ([\d.]+) GB", str(hopeless))[1]) + 15e6)
        error = await refusal(new_run(tmp_path, **market), pool)
    assert not hopeless.offers
    [offer] = error.offers
    assert len(offer.changes) > 1 and "--low-memory" in offer.words


async def test_the_console_makes_the_change_that_is_chosen(market, free, tmp_path):
    free(680_000_000)
    run = new_run(tmp_path, **market)
    app = console(run)
    async with app.run_test(size=(80, 24)) as pilot:
        for words, key in [("is free", "f"), ("2. With an 8-bit cache", "2")]:
            await until(
                pilot,
                lambda at=words: isinstance(app.screen, ChoiceDialog) and at in app.screen.text,
            )
            await pilot.press(key)
        await until(pilot, lambda: run.seated)
    assert {seat.cache_type for seat in run.state.settings.seats} == {"q8_0"}
