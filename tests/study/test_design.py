import pytest

from market.errors import InputError
from market.seats.loader import as_written
from market.settings.plan import preset_names
from market.study.design import SHIPPED, Amendments, load_study
from market.study.outline_checks import check_outline
from tests.support.studies import study_file


def test_groups_are_crossed_with_the_sweep_and_repeat_k_has_seed_plus_k(tmp_path):
    groups = {"trend": "6xrule:trend", "anchored": "4xrule:trend,2xrule:fundamental"}
    study = load_study(
        study_file(tmp_path, groups, "repeats = 3\nseed = 10", "memory = [0, 2]\ninterest = [0.1]")
    )
    last = study.cells[-1]
    assert (study.runs, last.name) == (12, "anchored, memory=2, interest=0.1")
    assert [last.plan_for(k).settings.seed for k in range(3)] == [10, 11, 12]
    assert last.labels(2) == {"group": "anchored", "memory": "2", "interest": "0.1", "repeat": "2"}
    assert (
        as_written(study.cells[0].plan.settings.seat(6))["memory"] == 0
        and last.plan.settings.base_economy.fundamental == 30
    )


def test_names_that_a_file_system_confuses_get_different_files(tmp_path):
    names = ['"a b"', '"A B"', '"../a-b"', "a-b", '"泡"']
    ids = [
        cell.run_id(0)
        for cell in load_study(study_file(tmp_path, dict.fromkeys(names, "rule:naive"))).cells
    ]
    assert len({run_id.lower() for run_id in ids}) == 5 and not any(
        "/" in run_id or run_id[0] == "." for run_id in ids
    )


@pytest.mark.parametrize("name", preset_names(SHIPPED))
def test_every_shipped_study_loads_and_takes_another_model(name):
    study = load_study(name)
    check_outline(study)
    assert study.outline.about
    if study.models:
        swapped = load_study(name, Amendments(swaps=["all=smollm2-135m"]))
        assert swapped.models == ["smollm2-135m"]
        assert not any(model in cell.name for cell in swapped.cells for model in study.models)


def test_a_swap_renames_only_its_own_model():
    study = load_study("table-2", Amendments(swaps=["O3=gpt-6.1-sol"]))
    groups = {cell.group: cell.plan.settings.models for cell in study.cells}
    assert (groups["gpt-6.1-sol"], groups["o3-mini"], len(groups)) == (
        ["gpt-6.1-sol"],
        ["o3-mini"],
        15,
    )


def test_the_command_line_picks_groups_and_pins_a_swept_setting():
    study = load_study(
        "temperature-memory", Amendments({"memory": "4", "repeats": 2}, only=["QWEN3-14b"])
    )
    assert [cell.swept for cell in study.cells] == [
        {"temperature": value} for value in ("0.3", "0.7", "1")
    ]
    assert study.runs == 6 and len(study.unselected_cells) == 6
    assert [
        cell.name for cell in load_study("table-2", Amendments(lineups=["qwen3-4b"])).cells
    ] == ["6 x qwen3-4b"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("repeat = 3", "Did you mean repeats"),
        ("repeats = 3", "No groups are named"),
        ('[groups]\na = "rule:naive"\nrepeats = 3', "Move it to the top"),
        ('[groups]\ngpt-4.1 = "gpt-4.1"', "needs quotes"),
        ('[groups]\na = "human,5xrule:naive"', "unattended"),
        ('seats = "rule:naive"\n[sweep]\nmemroy = [1]', "Did you mean memory"),
        ('seats = "rule:naive"\n[sweep]\nmemory = 1', "must be a list"),
        ('seats = "rule:naive"\n[sweep]\nmemory = [1, 1.0]', "twice"),
        ('seats = "rule:naive"\n[sweep]\nseed = [1, 2]', "cannot be swept"),
        ('seats = "rule:naive"\n[sweep]\ntemperature = [1, 9]', "temperature = 9"),
        ('seats = "rule:naive"\nrepeats = 90000\n[sweep]\nmemory = [1, 2]', "the limit is 100,000"),
    ],
)
def test_a_bad_study_names_its_fault(tmp_path, text, words):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_study(tmp_path / "s.toml")


def test_a_misspelt_swap_is_never_ignored():
    with pytest.raises(InputError, match="Did you mean qwen3-14b"):
        load_study("reasoning", Amendments(swaps=["qwen-14b=smollm2-135m"]))
