"""`spirits data`, which downloads published runs."""

from typing import Annotated

import typer

from spirits_tui.cli.output import say
from spirits_tui.runtime import datasets

app = typer.Typer(
    help="Download published runs to analyse.", no_args_is_help=True, rich_markup_mode=None
)

DatasetName = Annotated[
    str,
    typer.Argument(
        help="What to download. The only choice is `authors`: the runs behind the paper, 0.7 MB "
        "from GitHub."
    ),
]
Mirror = Annotated[
    str | None,
    typer.Option("--from", metavar="URL", help="Download the same files from this mirror instead."),
]


@app.command()
def fetch(name: DatasetName, source: Mirror = None) -> None:
    """Download published runs, and print where they are.

    The files are checked against their hashes, and each run is labelled with its treatment.
    """
    print(datasets.fetch(name, source))
    say(
        "These are Maxime Saxena's runs, from github.com/MaxSax88/Market_Simulations, which "
        "states no licence. `spirits analyse authors` prints the paper's Table 2."
    )
