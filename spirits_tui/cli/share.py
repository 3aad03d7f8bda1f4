"""`spirits share`, which writes a run as a page to send."""

from pathlib import Path
from typing import Annotated

import typer

from market.data.sources import pick_run
from market.files import refuse_if_exists
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.output import write_new_files

PageFile = Annotated[
    Path, typer.Option(metavar="FILE", help="The HTML file to write. It must not exist yet.")
]
RunToShare = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Which run to share, if there are several: ID or GROUP/ID."),
]


@reads_data
def share(inputs: Inputs, out: PageFile = Path("replay.html"), run: RunToShare = None) -> None:
    """Write one HTML file that replays a run in any browser, with no server and no network."""
    refuse_if_exists(out.expanduser())
    # Imported late to keep start-up fast.
    from spirits_tui.web.share.page import replay_page

    state = pick_run(inputs.states(), run)
    write_new_files({out: replay_page(state).encode()})
