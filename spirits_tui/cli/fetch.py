"""`spirits data`."""

from typing import Annotated

import typer

from spirits_tui.cli.stderr import say
from spirits_tui.runtime import datasets

app = typer.Typer(help="Published data to analyse.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def fetch(
    name: Annotated[
        str, typer.Argument(help="`authors`: the runs behind the paper, 0.7 MB from GitHub.")
    ],
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="A mirror of the same files.")
    ] = None,
) -> None:
    """Download published runs, check them against their hashes, and label their treatments."""
    print(datasets.fetch(name, source))
    say(
        "These are Maxime Saxena's runs, from github.com/MaxSax88/Market_Simulations, which "
        "states no licence. `spirits analyse authors` prints the paper's Table 2."
    )
