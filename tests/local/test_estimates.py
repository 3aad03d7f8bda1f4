"""What the launcher says of a local market before its model is loaded."""

import pytest

from backends.local.client import LocalModel
from backends.pool import ModelPool
from market.settings.plan import build_plan, load_plan
from spirits_tui import api
from spirits_tui.runtime.estimates import expected_time
from spirits_tui.runtime.local_estimates import WORKING_BYTES, cpu_seconds, memory_needed
from tests.support.scripted import new_run


@pytest.mark.parametrize("layout", ["brief", "compact", "paper"])
async def test_the_memory_figure_has_the_cache_that_the_worker_comes_to(
    smollm, tmp_path, monkeypatch, layout
):
    def stop_here(model, footprint, report):
        sizes = footprint.facts.sizes
        raise InterruptedError(footprint.total_bytes - sizes.weights - sizes.working)

    monkeypatch.setattr(LocalModel, "load", stop_here)
    monkeypatch.setenv("SPIRITS_GPU", "off")
    market = {"seats": "6xsmollm2-135m", "layout": layout, "periods": 50}
    async with ModelPool() as pool:
        with pytest.raises(InterruptedError) as exact:
            await new_run(tmp_path, **market).take_seats(pool)
    besides = smollm.stat().st_size + WORKING_BYTES
    estimated = memory_needed(build_plan(market)).total * 1e9
    assert estimated - besides == pytest.approx(exact.value.args[0], rel=0.2)


def test_the_time_follows_the_measured_speed_and_the_layout(monkeypatch):
    monkeypatch.setattr("backends.local.speed.gigaflops", lambda: 100)
    slow = [
        cpu_seconds(load_plan("smollm2", {"layout": layout}))
        for layout in ("brief", "compact", "paper")
    ]
    monkeypatch.setattr("backends.local.speed.gigaflops", lambda: 400)
    assert slow[0] < slow[1] < slow[2]
    assert cpu_seconds(load_plan("smollm2")) == pytest.approx(slow[0] / 4)
    assert "by this machine's speed" in expected_time([(load_plan("smollm2"), 50)])
    assert "a guess" in expected_time([(load_plan("smollm2"), 50)], gpu=True)


def test_the_time_is_the_same_wherever_the_model_sits(monkeypatch):
    monkeypatch.setattr("backends.local.speed.gigaflops", lambda: 100)
    first, last = (
        cpu_seconds(build_plan({"seats": seats, "layout": "brief"}))
        for seats in ("smollm2-135m,2xrule:trend", "2xrule:trend,smollm2-135m")
    )
    assert first > 0 and last == pytest.approx(first, rel=0.05)


def test_a_large_rehearsal_is_expected_to_take_minutes(tmp_path):
    pilot = api.run_market(seats="6xrule:naive", noise=1, periods=12, seed=1)
    api.load_runs(pilot).fit(tmp_path / "naive.json")
    stand_ins = build_plan({"seats": f"6xstandin:{tmp_path / 'naive.json'}"})
    rules = build_plan({"seats": "6xrule:naive"})
    periods = 560 * 50
    assert expected_time([(stand_ins, periods)]).endswith("min")
    assert expected_time([(rules, periods)]).endswith(" s")
