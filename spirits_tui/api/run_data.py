"""The part of `Runs` that returns the runs' own data, as `spirits export` writes them."""

from collections.abc import Iterable, Sequence

import pandas as pd

from market.analysis.measures.by_game import games_of
from market.analysis.measures.series import Series
from market.data import export, trading_export
from market.data.columns import ORDER_COLUMNS
from market.record.state import RunState
from spirits_tui.api.user_warnings import warn

RUN_NAMES = ("run", "group", "variant", "seed", "repeat")
PRICE_COLUMNS = (*RUN_NAMES, "period", "price", "fundamental", "volume", "quote", "dividend_paid")
HOLDING_COLUMNS = (
    *(*RUN_NAMES, "period", "seat", "model", "label", "price", "quote"),
    *("bought", "sold", "cash", "shares", "wealth", "gain"),
)


class RunData:
    def __init__(self, states: Iterable[RunState]) -> None:
        # Each list has one entry for each run, in the same order.
        self._series: list[Series] = []
        self._export_rows: list[list[export.Row]] = []
        self._order_rows: list[list[export.Row]] = []
        for state in states:
            self._series.append(Series.of(state))
            self._export_rows.append(list(export.rows(state, export.ALL_COLUMNS)))
            self._order_rows.append(list(trading_export.order_rows(state)))

    def __len__(self) -> int:
        return len(self._series)

    def forecasts(self) -> pd.DataFrame:
        """Return a row for each period and seat, with the columns of `spirits export`.

        Each setting that a study swept gets a column too. If its name is already a column's, it
        gets `swept_` in front.
        """
        return self._frame(self._export_rows, export.columns_for(games_of(self._series)))

    def prices(self) -> pd.DataFrame:
        """Return a row for each price, with its fundamental.

        A trading run also has the volume, whether the price is only a quote, and the dividend.
        """
        rows_by_run = []
        period = PRICE_COLUMNS.index("period")
        for rows in self._cleared_rows(PRICE_COLUMNS):
            rows_by_run.append(list({row[period]: row for row in rows}.values()))
        return self._frame(rows_by_run, PRICE_COLUMNS)

    def holdings(self) -> pd.DataFrame:
        """Return each trader's cash, shares and wealth at the end of each period."""
        self._check_for_trading()
        rows_by_run = []
        for series, rows in zip(self._series, self._cleared_rows(HOLDING_COLUMNS), strict=True):
            rows_by_run.append(rows if series.trading else [])
        return self._frame(rows_by_run, HOLDING_COLUMNS)

    def orders(self) -> pd.DataFrame:
        """Return a row for each order of the trading runs, as `spirits export --orders` does."""
        self._check_for_trading()
        return self._frame(self._order_rows, tuple(ORDER_COLUMNS))

    def _check_for_trading(self) -> None:
        games = [series.settings.game for series in self._series]
        left_out = trading_export.runs_without_orders(games)
        if left_out:
            warn(left_out, depth=2)

    def _cleared_rows(self, columns: Sequence[str]) -> list[list[export.Row]]:
        """Return these columns of each run's export, for the periods that have a price."""
        positions = [export.ALL_COLUMNS.index(column) for column in columns]
        price = export.ALL_COLUMNS.index("price")
        rows_by_run = []
        for rows in self._export_rows:
            cleared = [row for row in rows if row[price] is not None]
            rows_by_run.append([tuple(row[position] for position in positions) for row in cleared])
        return rows_by_run

    def _frame(self, rows_by_run: list[list[export.Row]], columns: Sequence[str]) -> pd.DataFrame:
        """Return the rows' first cells under `columns`, followed by the swept settings."""
        rows = []
        swept_keys: list[str] = []
        for series, run_rows in zip(self._series, rows_by_run, strict=True):
            rows += [row[: len(columns)] for row in run_rows]
            swept_keys.extend(series.swept)
        frame = pd.DataFrame(rows, columns=list(columns))

        for key in dict.fromkeys(swept_keys):
            values = []
            for series, run_rows in zip(self._series, rows_by_run, strict=True):
                values.extend([series.design.get(key)] * len(run_rows))
            frame[f"swept_{key}" if key in columns else key] = values
        return frame
