"""The commands for a class: `spirits host`, and `spirits texts` for translating its pages."""

from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from market.files import read_text
from market.settings.validation import validate
from market.text import without_controls
from spirits_tui.cli.common import (
    Assignments,
    Download,
    Headless,
    Layout,
    LowMemory,
    Trust,
    overrides,
)
from spirits_tui.cli.new_market import plan_and_pool
from spirits_tui.cli.output import print_result
from spirits_tui.cli.play import Market, Periods, opens_console
from spirits_tui.startup import importing

Seats = Annotated[
    str | None,
    typer.Option(help="The seats of each group, as in 4xhuman,2xstandin:qwen3-14b."),
]
Groups = Annotated[
    str,
    typer.Option(
        metavar="N|auto",
        help="How many groups play the market. With auto, another opens whenever all are full.",
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="The time for each forecast, after which it is filled in, or a trader holds. By "
        "default 60. With 0 there is no deadline.",
    ),
]
Folder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder for the class's files. If it has this class already, that carries on. By "
        "default, a new one in your data folder.",
    ),
]
Lan = Annotated[
    bool, typer.Option("--lan", help="Let other devices on this computer's networks join.")
]
Address = Annotated[
    str | None, typer.Option(metavar="IP", help="Listen on this address of the computer alone.")
]
Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="The port. By default, the first free one from 8400."),
]
Url = Annotated[
    str | None,
    typer.Option("--url", help="The address to show people, if a reverse proxy leads it here."),
]
InStep = Annotated[
    bool, typer.Option("--in-step", help="Keep all groups in the same period as one another.")
]
Paused = Annotated[bool, typer.Option("--step", help="Open the class paused.")]
StartAfter = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", help="Start a group that is not full this long after its first person."
    ),
]
SpareSeat = Annotated[
    str | None,
    typer.Option(
        metavar="SEAT",
        help="What takes the seats that are free when a group starts, such as rule:trend. By "
        "default they are filled in, and stay open to latecomers.",
    ),
]
Rate = Annotated[
    str | None,
    typer.Option(
        metavar="AMOUNT",
        help="The money for one point, as in 1/2600, or in trading for 1 of final wealth, as in "
        "1/100. By default, none.",
    ),
]
Fee = Annotated[str | None, typer.Option(metavar="AMOUNT", help="The money for taking part.")]
Currency = Annotated[
    str | None, typer.Option(metavar="NAME", help="The currency of both, such as EUR.")
]
ConsentText = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A text to which people must agree before they join."),
]
OutsideId = Annotated[
    str | None,
    typer.Option(
        metavar="PARAMETER",
        help="Require an id in each person's link, under this name, such as PROLIFIC_PID.",
    ),
]
CompletionUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="A link that people get at the end, to confirm their part."),
]
Texts = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own texts for the pages. See `spirits texts`."),
]
Instructions = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Instructions for people and models, in place of ours."),
]
Seed = Annotated[
    int | None,
    typer.Option(help="The seed of group 1, and 1 more for each next group. By default, random."),
]
Budget = Annotated[
    float | None,
    typer.Option(metavar="USD", help="The most that the models of all groups together may cost."),
]


def host(
    market: Market = None,
    seats: Seats = None,
    groups: Groups = "1",
    timeout: Timeout = None,
    out: Folder = None,
    lan: Lan = False,
    address: Address = None,
    port: Port = None,
    url: Url = None,
    in_step: InStep = False,
    step: Paused = False,
    start_after: StartAfter = None,
    spare_seat: SpareSeat = None,
    rate: Rate = None,
    fee: Fee = None,
    currency: Currency = None,
    consent: ConsentText = None,
    outside_id: OutsideId = None,
    completion_url: CompletionUrl = None,
    texts: Texts = None,
    seed: Seed = None,
    periods: Periods = None,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    trust: Trust = None,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Open a market to people, who join from their phones or browsers.

    Each group is saved as an ordinary run file. Only this computer can join, unless you add --lan
    or --address. After a crash, the same command carries on.
    """
    # Imported late to keep start-up fast.
    with importing():
        from market.classroom.terms import Terms
        from spirits_tui.cli.host_headless import host_without_console
        from spirits_tui.web.server.network import Network
        from spirits_tui.web.server.texts import read_replacements

    plan, pool = plan_and_pool(
        market,
        assignments,
        seats=seats,
        seed=seed,
        periods=periods,
        layout=layout,
        instructions=instructions,
        budget=budget,
        low_memory=low_memory,
        download=download,
        trust=trust,
        default_seats="human",
    )
    typed_terms = overrides(
        None,
        groups=groups,
        timeout=timeout,
        in_step=in_step,
        start_after=start_after,
        spare_seat=spare_seat,
        rate=rate,
        fee=fee,
        currency=currency,
        consent=_read_consent_text(consent.expanduser()) if consent else None,
        outside_id=outside_id,
        completion_url=completion_url,
        texts=read_replacements(texts.expanduser()) if texts else None,
    )
    terms = validate(Terms, typed_terms)
    network = Network(lan, address, port, url)
    folder = out.expanduser() if out else None

    if opens_console(headless):
        with importing():
            from spirits_tui.cli.host_console import host_in_console

        host_in_console(plan, terms, folder, pool, network, paused=step)
    else:
        host_without_console(plan, terms, folder, pool, network, paused=step)


def _read_consent_text(path: Path) -> str:
    lines = without_controls(read_text(path)).strip().splitlines()
    if not lines:
        raise InputError(f"{path} is empty. Put the consent text in it, or leave the option out.")
    return "\n".join(line.rstrip() for line in lines)


def texts() -> None:
    """Print the texts of a class's pages, to translate or reword.

    Save them with `spirits texts > mine.toml`, edit them, and host with --texts mine.toml.
    """
    # Imported late to keep start-up fast.
    from spirits_tui.web.server.texts import as_file

    print_result([as_file()])
