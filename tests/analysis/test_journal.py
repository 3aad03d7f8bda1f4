"""Figures and tables for a paper, from the command and from Python."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from market.analysis.tables.by_name import TABLES
from market.report.gallery import KINDS
from spirits_tui import api
from tests.support.command import spirits

AWKWARD_NAME = r"_a $x^$ & 100% \input{/no/such} 中 " + "W" * 40
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    groups = {
        "trend": "{k}xrule:fundamental,{6-k}xrule:trend",
        AWKWARD_NAME: "{k}xrule:fundamental,{6-k}xrule:naive",
    }
    study = {"groups": groups, "noise": 2, "repeats": 5, "periods": 25, "sweep": {"k": [0, 1, 3]}}
    return api.run_study(study, tmp_path_factory.mktemp("sweep"), jobs=1)


@pytest.fixture(scope="module")
def runs(folder):
    return api.load_runs(folder)


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_figure_has_the_width_that_was_asked_for(kind, folder, tmp_path):
    out = tmp_path / "figure.pdf"
    flags = ("--kind", kind, "--width", "8.5cm", "--where", "k=1", "--out", out)
    assert "Caption: " in spirits("figure", folder, *flags).stderr
    points = float(re.search(rb"/MediaBox \[ 0 0 ([0-9.]+)", out.read_bytes())[1])
    assert points == pytest.approx(8.5 / 2.54 * 72) and b"/Type3" not in out.read_bytes()


def test_groups_are_named_and_ordered(runs, folder):
    figure = runs.figure(groups=["trend, k=3", "trend, k=0"], names={"trend": "Chartists"})
    assert [axes.get_title() for axes in figure.axes] == ["Chartists, k=3", "Chartists, k=0"]
    flags = ("--group", "trend, k=1", "--name", "trend, k=1=One, k=1", "--format", "csv")
    assert spirits("analyse", folder, *flags).stdout.splitlines()[1].startswith('"One, k=1",5,')
    with pytest.raises(api.InputError, match="Two groups would be called 'x'"):
        runs.figure(names={"trend, k=0": "x", "trend, k=1": "x"})


def test_the_human_row_is_drawn_only_over_the_papers_market(runs):
    papers = api.load_runs(api.run_market(seats="rule:naive", seed=seed) for seed in (1, 2))
    figure = papers.figure(measure="rd", human=True)
    assert figure.axes[0].lines[-1].get_xdata()[0] == 2.40
    assert legend_of(figure) == ["People (Hommes et al., 2008)"]
    with pytest.raises(api.InputError, match="25 periods in place of 50"):
        runs.figure(human=True)
    richer = api.load_runs(api.run_market(seats="rule:naive", dividend=6))
    with pytest.raises(api.InputError, match="another economy"):
        richer.figure(human=True)


def test_an_outcome_is_drawn_against_the_swept_value_with_the_tables_intervals(runs):
    [axes] = runs.figure(measure="rd", groups="trend").axes
    rd = runs.table("intervals", groups="trend").query("measure == 'rd'")
    assert axes.lines[0].get_xydata() == pytest.approx(np.column_stack([[0, 1, 3], rd["mean"]]))
    widened, plain = (np.array(bars.get_segments())[..., 1] for bars in axes.collections[:2])
    assert widened == pytest.approx(rd[["low", "high"]].to_numpy())
    assert plain == pytest.approx(rd[["t_low", "t_high"]].to_numpy())
    assert any(name.startswith("_a $x^$") for name in legend_of(runs.figure("outcome")))


def test_the_typical_run_is_the_median_and_its_odd_seat_has_its_own_colour(runs):
    figure = runs.figure("typical", groups="trend, k=1")
    median = runs.table("runs", groups="trend, k=1").sort_values("rd").run.iloc[2]
    assert median in figure.caption and "Forecasts of rule:fundamental" in legend_of(figure)
    odd, *others = figure.axes[0].lines[:6]
    forecasts = runs.forecasts().query("run == @median and seat == 1 and period <= 25").forecast
    assert odd.get_ydata() == pytest.approx(forecasts.to_numpy())
    assert {line.get_color() for line in others} == {others[0].get_color()} != {odd.get_color()}


def test_a_figure_shows_itself_in_a_notebook_and_its_names_stay_text(runs):
    figure = runs.figure("errors")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert not any(text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--width", "wide"], "such as 8.5cm"),
        (["--width", "345"], "with its unit"),
        (["--kind", "pie"], "There is no figure 'pie'"),
        (["--kind", "fan", "--human"], "are for --kind outcome"),
        (["--measure", "earnings", "--human"], "human row has no earnings"),
        (["--against", "colour"], "Not every run has a value of 'colour'"),
        (["--name", "trend"], "OLD=NEW"),
        (["--out", "figure.doc"], ".pdf, .svg or .png"),
    ],
)
def test_a_mistake_is_named(folder, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in spirits("figure", folder, *flags, status=2).stderr
    assert not list(tmp_path.glob("figure*"))


def test_a_journal_table_has_its_caption_symbols_and_standard_errors(runs, folder):
    text = runs.latex(caption="50% & more", groups="trend, k=0")
    rd_by_run = runs.table("runs", groups="trend, k=0").rd
    assert r"\caption{50\% \& more}" in text and r"RD$_{\max}$" in text
    assert rf"{rd_by_run.mean():.2f}\\({rd_by_run.sem():.2f})" in text and "`spirits" not in text
    flags = ("--format", "journal", "--caption", "50% & more", "--group", "trend, k=0")
    assert spirits("analyse", folder, *flags).stdout == f"{text}\n"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_journal_table_compiles_and_fits_an_article(runs, folder, tmp_path):
    tables = [runs.latex(name, where="k=1") for name in TABLES if name != "rolling"]
    for command in ("compare", "power"):
        tables.append(spirits(command, folder, "--where", "k=0", "--format", "journal").stdout)
    body = "\n\\clearpage\n".join(tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    pdflatex = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
    )
    assert pdflatex.returncode == 0, pdflatex.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", pdflatex.stdout)


def test_seed_repeat_and_swept_values_are_columns_and_a_frame_reads_back(runs):
    for frame in (runs.forecasts(), runs.table("runs"), runs.table("seats")):
        assert set(frame.k) == {0, 1, 3} and set(frame.seed - frame["repeat"]) == {1}
    reloaded = api.load_runs(runs.forecasts()).table().set_index("group").rd.sort_index()
    assert reloaded.to_dict() == pytest.approx(runs.table().set_index("group").rd.to_dict())


async def test_a_notebook_forks_and_reports(folder, tmp_path):
    parent = folder / "trend-k-0-000.jsonl"
    fork = api.fork_run(parent, 4, seat={"all": "rule:fundamental"})
    both = api.load_runs([parent, fork])
    assert list(both.table("runs").bubble) == [True, False]
    assert "Price paths" in both.report(tmp_path / "report.html").read_text()
    with pytest.raises(api.InputError, match="from a dict"):
        api.load_runs({"price": [1, 2]})


def test_the_example_goes_from_a_study_to_a_regression_and_a_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["sceptics.py", str(tmp_path)])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "sceptics.py", run_name="__main__")
    assert float(re.search(r"^k +(\S+)", capsys.readouterr().out, re.MULTILINE)[1]) < 0
    assert (tmp_path / "sceptics.pdf").stat().st_size and "tabular" in (
        tmp_path / "sceptics.tex"
    ).read_text()
