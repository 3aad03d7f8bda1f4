"""A person's page shows what their seat sees, and still has room for the forecast."""

import os
from unittest.mock import patch

import pytest
from playwright.async_api import expect

from tests.support.hosted_class import HostedClass, forecast, join, until_asked

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_newest_signal_and_the_input_fit_on_a_small_phone(open_page, tmp_path):
    market = ("--seats", "human,rule:fundamental", "--set", "sees=mean_forecast,equation")
    options = ("--set", "signal_sd=5", "--groups", "auto", "--timeout", 3000)
    with (
        patch.dict(os.environ, SPIRITS_HOME=str(tmp_path / "home")),
        HostedClass(tmp_path / "class", *market, *options) as hosted,
    ):
        page = await open_page(hosted.url, (360, 640))
        await join(page, "Ann")
        await forecast(page, 1, "40", "50")
        await until_asked(page, 2)
        latest = page.locator("#latest-information")
        await expect(latest).to_contain_text("For period 2: 55.00")
        await expect(latest.get_by_text("Reading in period 2")).to_be_in_viewport(ratio=0.9)
        await expect(page.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
        await expect(page.locator("#information")).to_contain_text("For period 1: 50.00")
