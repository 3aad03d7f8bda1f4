"""Hosts a class in the console."""

from pathlib import Path

from backends.pool import ModelPool
from market.classroom.terms import Terms, check_class
from market.settings.plan import Plan
from spirits_tui.cli.play import open_console
from spirits_tui.console.class_session import ClassSession
from spirits_tui.console.screens.host.screen import ClassScreen
from spirits_tui.web.server.network import Network


def host_in_console(
    plan: Plan, terms: Terms, folder: Path | None, pool: ModelPool, network: Network, paused: bool
) -> None:
    """Host a class until the user quits. Its groups start when the host says so."""
    check_class(plan.settings, terms)
    session = ClassSession(plan, terms, folder, pool, network, paused, is_from_command=True)
    open_console(opening=lambda: ClassScreen(session))
    if session.error:
        raise session.error
