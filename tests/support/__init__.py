"""Helpers that the tests share: fake models and servers, and ways to drive the program."""

from platformdirs import user_cache_path

PATIENCE = 120
"""Seconds after which a wait has failed. It is long, so that a slow machine fails no test."""
LONG_PATIENCE = 480
"""Seconds after which a whole command has failed. A command may have to play a real model."""
USER_CACHE = user_cache_path("machine-spirits-tests")
"""The folder for downloads and converted models that are kept between test runs."""
SHUTDOWN_POLL_SECONDS = 0.01
"""How often a fake server checks whether to stop. Python's 0.5 would delay the end of each test."""
