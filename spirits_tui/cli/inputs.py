"""Reads the runs that a command names, with the options for data from other experiments."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from market.data.importing.options import ForecastsFor, ImportOptions
from market.data.sources import load_states
from market.games.forecasting.economy import EconomyName
from market.numbers import Decimal
from market.record.state import RunState
from market.settings.plan import parse_assignments
from market.text import one_line
from spirits_tui.cli.output import say
from spirits_tui.cli.table_options import StandardErrors
from spirits_tui.runtime import datasets

if TYPE_CHECKING:
    from market.analysis.groups.group import Group

Paths = Annotated[
    list[Path],
    typer.Argument(
        help="Run files, run ids, names from `spirits recorded`, data files from other "
        "experiments, folders of those files, or `authors` for the paper's runs."
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="For data files: which column holds what, as in price=Koers. Repeatable.",
    ),
]
DecimalMark = Annotated[
    Decimal | None,
    typer.Option(help="For data files: the decimal mark, if a number like 1.050 is ambiguous."),
]
Interest = Annotated[
    float | None,
    typer.Option(help="For data files: the interest rate, as in 0.05. By default, the file's own."),
]
Dividend = Annotated[
    float | None,
    typer.Option(help="For data files: the mean dividend. By default, the file's own."),
]
Fundamental = Annotated[
    float | None,
    typer.Option(
        help="For data files: the fundamental price. By default, the file's own, or the paper's "
        "60 if the forecasts confirm that."
    ),
]
PricesOnly = Annotated[
    bool, typer.Option("--prices-only", help="For data files: read the prices and no forecasts.")
]
ForecastTiming = Annotated[
    ForecastsFor,
    typer.Option(
        help="For data files: whether a row's forecast is of that row's period, or of the next."
    ),
]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CELL",
        help="For data files: a value that marks a missed forecast, such as -99. Repeatable.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For data files: the text encoding, such as cp1250, if it is not Unicode or "
        "Windows-1252.",
    ),
]
Labels = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A table with a `run` column and a row for each run. Its other columns become "
        "labels, by which runs can be grouped and filtered.",
    ),
]
Economy = Annotated[
    EconomyName | None,
    typer.Option(
        help="For data files: how forecasts set the price, as in the paper's asset market or by "
        "positive or negative feedback. By default, the file's own, or asset."
    ),
]
Horizon = Annotated[
    int | None,
    typer.Option(min=1, max=2, help="For data files: how many periods ahead the forecasts look."),
]
Slope = Annotated[
    float | None,
    typer.Option(
        help="For data files with positive or negative feedback: how far the price moves when "
        "the mean forecast rises by 1."
    ),
]
PriceNoise = Annotated[
    float | None,
    typer.Option(min=0, help="For data files: the standard deviation of the noise in the price."),
]
Periods = Annotated[
    str | None,
    typer.Option(
        metavar="FIRST-LAST", help="For data files: read only these periods, as in 4-53 or 4-."
    ),
]


class Inputs:
    """The runs that a command line names, and how to read them.

    The constructor's parameters are also command-line options: see `reads_data`.
    """

    def __init__(
        self,
        paths: Paths,
        columns: Columns = None,
        decimal: DecimalMark = None,
        interest: Interest = None,
        dividend: Dividend = None,
        fundamental: Fundamental = None,
        prices_only: PricesOnly = False,
        forecasts_for: ForecastTiming = "same",
        missing: Missing = None,
        encoding: Encoding = None,
        labels: Labels = None,
        economy: Economy = None,
        horizon: Horizon = None,
        slope: Slope = None,
        price_noise: PriceNoise = None,
        periods: Periods = None,
    ) -> None:
        self.paths = [datasets.locate(path) for path in paths]
        self.options = ImportOptions(
            columns=parse_assignments(columns or []),
            decimal=decimal,
            interest=interest,
            dividend=dividend,
            fundamental=fundamental,
            prices_only=prices_only,
            forecasts_for=forecasts_for,
            missing=missing or (),
            encoding=encoding,
            labels=labels.expanduser() if labels else None,
            economy=economy,
            horizon=horizon,
            slope=slope,
            price_noise=price_noise,
            periods=periods,
        )
        self.warnings: list[str] = []

    def warn(self, text: str) -> None:
        """Print a warning, and keep it so that a report can repeat it."""
        self.warnings.append(text)
        say(f"Warning: {one_line(text)}")

    def states(self) -> Iterator[RunState]:
        """Read the runs, one at a time."""
        return load_states(self.paths, self.options, self.warn)

    def states_without_warnings(self) -> Iterator[RunState]:
        """Read the runs a second time, without repeating the warnings of the first."""
        return load_states(self.paths, self.options, lambda warning: None)

    def with_paths(self, paths: list[Path]) -> "Inputs":
        """Return inputs that read other paths in the same way, without the file of labels."""
        other = copy.copy(self)
        other.paths = [datasets.locate(path) for path in paths]
        other.options = dataclasses.replace(self.options, labels=None)
        return other

    def groups(
        self,
        by: str = "group",
        where: list[str] | None = None,
        bias_level: float = 0.05,
        bias_errors: StandardErrors = "robust",
        include_unfinished: bool = False,
        chosen: list[str] | None = None,
        renames: list[str] | None = None,
    ) -> list["Group"]:
        """Read the runs, group them as `table_options` describes, and give the groups' warnings."""
        # Imported late to keep start-up fast.
        from market.analysis.groups.grouping import make_groups
        from market.analysis.measures.bias import BiasTest
        from market.analysis.measures.series import Series
        from market.analysis.tables.arrange import arrange, read_names

        # This is a generator, so that the text of all the runs is never in memory at once.
        series = (Series.of(state) for state in self.states())
        bias_test = BiasTest(bias_level, bias_errors)
        all_groups = make_groups(series, by, where or (), bias_test, include_unfinished)
        groups = arrange(all_groups, chosen or (), read_names(renames or (), all_groups))
        for group in groups:
            for warning in group.warnings():
                self.warn(warning)
        return groups


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the PATHS argument and all the options of `Inputs`.

    The command declares `inputs: Inputs` as its first parameter. Typer sees the parameters of
    `Inputs` in its place, and the command is called with an `Inputs` built from their values.
    """
    inputs_parameters = inspect.signature(Inputs).parameters
    _, *command_parameters = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def with_inputs(**arguments: Any) -> None:
        inputs_arguments = {name: arguments.pop(name) for name in inputs_parameters}
        command(Inputs(**inputs_arguments), **arguments)

    # `--help` lists options in this order, so the command's own come before the shared ones.
    paths, *shared_options = inputs_parameters.values()
    parameters = [paths, *command_parameters, *shared_options]
    # Typer reads both the signature and the annotations.
    vars(with_inputs)["__signature__"] = inspect.Signature(parameters)
    with_inputs.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_inputs
