"""Asks how many sceptics it takes to stop a bubble, from a study to a regression and a figure.

    python examples/sceptics.py FOLDER

A sceptic always forecasts the fundamental value, and the other seats follow the trend. The script
prints a regression, and writes the runs, sceptics.pdf and sceptics.tex to FOLDER.

It needs no model. To play real ones, put a model's name in place of `rule:trend`.
"""

import sys
import warnings
from pathlib import Path

import statsmodels.formula.api as smf

from spirits_tui import api

# Six seats, of which k are sceptics. Each value of k is played twelve times.
STUDY = {
    "name": "sceptics",
    "seats": "{k}xrule:fundamental,{6-k}xrule:trend",
    "noise": 2,
    "repeats": 12,
    "sweep": {"k": [0, 1, 2, 3]},
}


def main(folder: Path) -> None:
    warnings.filterwarnings("ignore", ".*clipped")  # rules that overshoot are held at the cap
    runs = api.load_runs(api.run_study(STUDY, folder / "runs"))

    # Regress the size of the mispricing (rad, the relative absolute deviation from the fundamental)
    # on k. A repeat has the same seed at every k, so standard errors are clustered by repeat.
    run_table = runs.table("runs")
    regression = smf.ols("rad ~ k", run_table)
    fit = regression.fit(cov_type="cluster", cov_kwds={"groups": run_table["repeat"]})
    print(fit.summary())

    # Draw the share of runs with a bubble, at the width of a journal's column.
    figure = runs.figure(measure="bubble", against="k", human=True, width="8.5cm")
    figure.axes[0].set_xlabel("Sceptics among six seats")
    figure.savefig(folder / "sceptics.pdf")
    (folder / "sceptics.tex").write_text(runs.latex(caption="Sceptics among trend followers"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "sceptics"))
