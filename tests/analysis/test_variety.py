"""Variety, distance, tipping points, shares of variance, equivalence and the phase figure."""

import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import Rectangle
from scipy import stats

from market.analysis.inference.crossing import find_crossing
from market.analysis.inference.variance_share import variance_share
from market.analysis.measures.unknowns import Readings
from market.study.design import load_study
from spirits_tui import api
from tests.analysis.support import json_output
from tests.support.command import spirits
from tests.support.provider import Raw, sse
from tests.support.studies import study_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A triangle in which the market has a bubble just if it has no fundamentalist."""
    study = {
        "name": "mix",
        "seats": "{3-k-j}xrule:trend,{j}xrule:trend,{k}xrule:fundamental",
        "noise": 1,
        "repeats": 6,
        "periods": 24,
        "sweep": {"k": [0, 2, 3], "j": [0, 1], "where": "k + j <= 3"},
    }
    return api.run_study(study, tmp_path_factory.mktemp("triangle"), jobs=1)


@pytest.fixture(scope="module")
def runs(folder):
    return api.load_runs(folder)


def outside_data(levels_by_dose, periods=50):
    """Prices from another laboratory: a run for each level, at which it stays from period 6."""
    rows = []
    for dose, levels in levels_by_dose.items():
        for number, level in enumerate(levels):
            for period in range(1, periods + 1):
                price = level if period > 5 else 60 + number
                rows.append((f"{dose}-{number}", "lab", dose, period, price))
    frame = pd.DataFrame(rows, columns=["run", "group", "dose", "period", "price"])
    return api.load_runs(frame, fundamental=60, prices_only=True)


def test_variety_is_the_entropy_of_the_categories_and_the_spread_of_rd():
    data = outside_data({1: [60, 61, 62, 200, 201, 900]})
    [row] = data.table("variety").to_dict("records")
    each = data.table("runs")
    assert sorted(each.category.value_counts()) == [1, 2, 3] and row["commonest"] == "calm"
    assert row["entropy"] == pytest.approx(stats.entropy([1, 2, 3], base=2))
    assert row["unlike"] == pytest.approx(11 / 15)
    assert row["rd_sd"] == pytest.approx(each.rd.std())
    assert row["entropy_low"] < row["entropy"] < row["entropy_high"] <= math.log2(6) + 1e-9
    assert row["rd_sd_low"] < row["rd_sd"] < row["rd_sd_high"]


def test_the_distance_to_people_is_that_of_the_nearest_table():
    rows = []
    for run, peak in enumerate([100, 800, 850, 900, 950, 955]):
        prices = np.interp(range(50), [0, 12, 22, 28, 49], [60, 250 - run, peak, 60, 60])
        rows += [(run, "lab", period, price) for period, price in enumerate(prices, 1)]
    frame = pd.DataFrame(rows, columns=["run", "group", "period", "price"])
    data = api.load_runs(frame, fundamental=60, prices_only=True)
    [row] = data.table("distance").to_dict("records")
    nearest = data.table("nearest").set_index("published").distance
    assert row["bubble_gap"] == pytest.approx(5 / 6 - 0.83)
    assert row["low"] <= row["distance"] <= row["high"]
    assert row["distance"] == pytest.approx(nearest["Humans"])


def test_a_distance_to_a_target_is_symmetric_and_zero_to_itself(runs, folder):
    table = runs.table("distance", target=runs).pivot(index="group", columns="target")["distance"]
    assert np.allclose(table, table.T) and not np.diag(table).any() and table.max(axis=None) > 2
    flags = ("--where", "k=0", "--target", folder, "--target-group", "k=3")
    rows = json_output("analyse", folder, *flags)
    assert [row["distance"] for row in rows] == pytest.approx(table["mix, k=3, j=0"][:2].tolist())
    assert "--table distance" in spirits("analyse", folder, "--table=main", *flags, status=2).stderr


def test_there_is_no_distance_between_different_markets(runs):
    def played(**market):
        return api.load_runs(api.run_market(seats="rule:naive", periods=24, **market))

    negative = played(economy="negative")
    for target, reason in [
        (None, "24 periods in place of 50"),
        (negative, "another economy"),
        (played(dividend=6), "another economy"),
        (played(cap=500), "a cap of 1000 in place of 500"),
    ]:
        table = runs.table("distance", target=target)
        assert table.distance.isna().all() and reason in table.attrs["note"]
    table = played(economy="negative", seed=2).table("distance", target=negative)
    assert table.distance[0] >= 0 and table.bubble_gap.isna().all()


def crossing(bubbles, runs=10):
    return find_crossing(
        {x: Readings([1.0] * n + [0.0] * (runs - n), []) for x, n in enumerate(bubbles)}
    )


@pytest.mark.parametrize(
    ("bubbles", "course", "value", "interval"),
    [
        ([0, 0, 10, 10], "rises", 1.5, (1, 2)),
        ([10, 9, 1, 0], "falls", 1.5, (1, 2)),
        ([0, 4, 8, 10], "rises", 1.25, (0, 3)),
        ([0, 6, 4, 10], "rises", 1.5, (0, 3)),
        ([3, 7], "rises", 0.5, (-math.inf, math.inf)),
        ([0, 2, 5], "never above", None, None),
        ([10, 6], "never below", None, None),
        ([0, 10, 0], "not monotone", None, None),
        ([0, 10, 0, 10], "not monotone", None, None),
        ([4], "one value", None, None),
    ],
)
def test_where_a_share_crosses_a_half(bubbles, course, value, interval):
    result = crossing(bubbles)
    assert (result.course, result.value) == (course, pytest.approx(value))
    assert result.interval == interval if interval else result.why_none


def test_the_table_and_the_figure_give_one_crossing(runs, folder):
    rows = json_output("analyse", folder, "--table", "tipping", "--against", "k")
    shown = [(row["group"], row["course"], row["tips_at"], row["low"], row["high"]) for row in rows]
    assert shown == [("mix, j=0", "falls", 1, 0, 2), ("mix, j=1", "falls", 1, 0, 2)]
    figure = runs.figure(against="k", where="j=0")
    assert "is at k = 1 (95% interval: 0 to 2)" in figure.caption
    assert [[1, 0.5]] in [marks.get_offsets().tolist() for marks in figure.axes[0].collections]
    assert "never below a half" in runs.figure(against="j", where="k=0").caption


def test_a_column_of_outside_data_can_be_the_swept_value():
    data = outside_data({0.5: [61, 62, 63], 1: [64, 65, 500], 2: [600, 700, 800]})
    [row] = data.table("tipping", against="dose").to_dict("records")
    assert row["tips_at"] == pytest.approx(1.25) and pd.isna(row["low"])
    assert data.table("variance", against="dose", measures="rd").share[0] > 0.5
    with pytest.raises(api.InputError, match="--against"):
        data.table("tipping")


def test_runs_that_share_seeds_are_never_counted_as_independent(runs):
    assert list(runs.table("tipping", by="j", against="j").course) == ["unknown"]
    assert runs.table("variance", by="j", against="j").p.isna().all()
    with pytest.raises(api.InputError, match="share their seeds"):
        runs.compare("0", "1", by="j", equivalent=0.5)


def test_without_shared_seeds_the_share_is_omega_squared():
    values = np.random.default_rng(0).normal([[0], [1], [3]], size=(3, 8))
    cells = [{(index, n): value for n, value in enumerate(row)} for index, row in enumerate(values)]
    f = stats.f_oneway(*values).statistic
    assert variance_share(cells, False).share == pytest.approx(2 * (f - 1) / (2 * (f - 1) + 24))


def test_a_setting_that_changes_no_forecast_is_not_tested(runs):
    along_k = runs.table("variance", against="k", where="j=0")
    assert (along_k.share > 0.9).all() and (along_k.p_holm < 0.05).all()
    along_j = runs.table("variance", against="j", where="k=0")
    assert along_j.share.isna().all() and "changed no forecast" in along_j.attrs["note"]


def test_equivalence_is_paired_by_seed_and_claims_no_more_than_it_shows(runs, folder):
    groups = ("k=2, j=0", "k=3")
    each = runs.table("runs").set_index("group")
    a, b = each.rd["mix, k=2, j=0"].to_numpy(), each.rd["mix, k=3, j=0"].to_numpy()
    table = runs.compare(*groups, equivalent=0.5)
    one_sided = [stats.ttest_1samp(d, 0.5, alternative="less").pvalue for d in (a - b, b - a)]
    assert table.p[0] == pytest.approx(max(one_sided)) and table.paired[0]
    assert table.alike[0] == "yes" and "only among runs without a bubble" in table.attrs["note"]

    # Six pairs that all agree still allow a difference of 1 - 0.05 ** (1 / 6).
    table = runs.compare(*groups, measures="bubble", equivalent=0.1)
    assert table.p[0] == pytest.approx(0.9**6) and table.high[0] == pytest.approx(0.393, abs=0.001)
    assert table.alike[0] == "not shown" and "nor to be further apart" in table.attrs["note"]

    flags = ("compare", folder, "--group", "k=0, j=0", "--group", "k=3", "--equivalent")
    assert "not shown to be within 0.1: in" in " ".join(spirits(*flags, 0.1).stdout.split())
    assert json_output(*flags, 9, "--seat", 1)[0]["alike"] == "not shown"
    for wrong in (["0"], ["nan"], [1, "--measure", "bubble"], [1, "--alternative", "less"]):
        spirits(*flags, *wrong, status=2)


def test_groups_with_other_seeds_get_welchs_tests():
    data = outside_data({1: [60, 62, 64, 66], 2: [61, 62, 63]})
    a, b = (data.table("runs", where=f"dose={dose}").rd for dose in (1, 2))
    [row] = data.compare("1", "2", by="dose", equivalent=0.1).to_dict("records")
    interval = stats.ttest_ind(a, b, equal_var=False).confidence_interval(0.9)
    assert (row["low"], row["high"]) == pytest.approx(interval) and not row["paired"]


def test_a_phase_figure_shows_each_cell_with_its_runs_and_leaves_the_rest_empty(runs):
    figure = runs.figure("phase", against=["k", "j"])
    axes = figure.axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "2", "3"]
    texts = {text.get_position(): text.get_text() for text in axes.texts}
    assert (texts[0, 1], texts[1, 1], texts[2, 0]) == ("1.00", "0.00", "0.00")
    assert list(texts.values()).count("n=6") == 5 and (2, 1) not in texts
    boxes = [box for box in axes.patches if isinstance(box, Rectangle)]
    [empty] = [box for box in boxes if box.get_facecolor() == (1, 1, 1, 1)]
    assert tuple(empty.get_center()) == pytest.approx((2, 1))
    assert {tuple(line.get_xdata()) for line in axes.lines} == {(0.5, 0.5)}
    assert "Entropy" in runs.figure("phase", measure="entropy").caption
    with pytest.raises(api.InputError, match="--against k,j"):
        runs.figure("phase", against="k")


@pytest.mark.parametrize("kind", ["phase", "prices", "categories"])
def test_axis_labels_stay_text(runs, kind):
    figure = runs.figure(kind, x_label="$5 to $6 \\frac", y_label="_a\x1b")
    figure.draw_without_rendering()
    texts = figure.findobj(lambda artist: hasattr(artist, "get_parse_math"))
    named = [text for text in texts if text.get_text() in ("$5 to $6 \\frac", "_a")]
    assert len(named) == 2 and not any(text.get_parse_math() for text in named)


def test_a_table_takes_a_choice_of_columns(runs, folder):
    assert r"Group & $P_{\mathrm{bub}}$ & RD \\" in runs.latex(columns=["P_bub", "rd"])
    done = spirits("analyse", folder, "--table=variety", "--columns", "entropy, k", "--format=csv")
    assert done.stdout.splitlines()[0] == "group,entropy,k"
    with pytest.raises(api.InputError, match="entropy_low or rd_sd_low"):
        runs.table("variety", columns="low")
    with pytest.raises(api.InputError, match="Did you mean rdmax"):
        runs.table(columns="rdmaxx")


def test_the_report_of_a_sweep_has_its_figure_and_its_tables(runs, tmp_path):
    page = runs.report(tmp_path / "report.html", where="k!=2").read_text()
    for words in ("by k and j", "Variety between runs", "crosses a half", "due to k and j"):
        assert words in page


def test_forks_tip_along_their_period(folder, tmp_path):
    parent = shutil.copy(next(folder.glob("mix-k-0-j-0-*000.jsonl")), tmp_path / "parent.jsonl")
    study = {
        "fork": {"run": str(parent), "at": [2, 3]},
        "groups": {"control": {}, "cured": {"seat": {"1-3": "rule:fundamental"}}},
        "repeats": 3,
    }
    forks = api.load_runs(api.run_study(study, tmp_path / "forks", jobs=1))
    assert list(forks.table("tipping").course) == ["never below", "never above"]
    assert forks.table("distance").distance.isna().all()
    table = forks.compare("control, at=2", "cured, at=2", measures="bubble", equivalent=0.5)
    assert table.paired[0] and table.alike[0] == "not shown"
    assert "Period of the fork" in forks.figure(against="at,base_group").axes[0].get_xlabel()


def test_the_shipped_study_is_a_triangle():
    study = load_study("tipping")
    assert len(study.cells) == 28 and {len(cell.plan.settings.seats) for cell in study.cells} == {6}
    assert study.cells[-1].swept == {"k": "6", "j": "0"}


def test_runs_with_a_shock_vary_around_their_own_fundamental(tmp_path):
    study = {
        "seats": "rule:fundamental",
        "events": [{"period": 5, "fundamental": "{f}"}],
        "noise": 1,
        "repeats": 3,
        "periods": 12,
        "sweep": {"f": [80, 150]},
    }
    shocked = api.load_runs(api.run_study(study, tmp_path, jobs=1))
    assert list(shocked.table("variety").commonest) == ["calm", "calm"]
    assert list(shocked.table("tipping").course) == ["never above"]
    distances = shocked.table("distance", target=shocked).distance
    assert list(distances.isna()) == [False, True, True, False]


def test_a_study_over_wordings_ends_with_the_share_that_is_due_to_them(provider, tmp_path):
    levels = {}

    def forecast_by_wording(call):
        level = levels.setdefault(call.body["messages"][0]["content"], 50 + 40 * len(levels))
        answer = json.loads(call.answer)
        for key in answer.keys() - {"justification"}:
            answer[key] = level + call.seed % 5
        choice = {"delta": {"content": json.dumps(answer)}, "finish_reason": "stop"}
        return Raw(sse([{"choices": [choice]}]))

    provider.script = forecast_by_wording
    top = "repeats = 4\nperiods = 4\nlayout = 'brief'"
    path = study_file(tmp_path, {"a": "1xopenai:m"}, top, "wording = [1, 2, 3]")
    printed = spirits("study", path, "--out", tmp_path / "out", "--headless").stdout
    assert "Share of the variance that is due to wording" in printed and len(levels) == 3

    played = api.load_runs(tmp_path / "out")
    table = played.table("variance").set_index("measure")
    assert table.share["rd"] > 0.95 and table.p["rd"] < 0.01
    assert np.isnan(table.share["bubble"]) and "no variance to share out" in table.attrs["note"]
    with pytest.raises(api.InputError, match="differ in none"):
        played.table("tipping")  # a wording's number is only its name
