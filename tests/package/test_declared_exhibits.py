"""Exhibits in a study file, and what a study's folder keeps."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from market import __version__
from market.package.declarations import command_for
from market.package.manifest import read_manifest
from market.study.journal import JOURNAL, STUDY_COPY, read_sittings
from spirits_tui import api
from tests.support.command import spirits
from tests.support.packages import numbers_of, pack

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STUDY = """\
repeats = 3
periods = 12
noise = 1
[groups]
trend = "4xrule:trend"
naive = "4xrule:naive"
[sweep]
gain = [0.5, 1]
"""
EXHIBITS = """
[exhibits.table-1]
table = "Main"
group = "trend"
name = "trend=Chartists"
columns = ["RD", "iqr"]
caption = "Sets {like this}"

[exhibits.test]
compare = "rd, iqr"
by = "base_group"
group = ["naive", "trend"]
alternative = "less"

[exhibits.figure-1]
figure = "outcome"
measure = "rd"
against = "gain"
where = "group=trend"
width = "8cm"
format = "svg"
"""


def play(tmp_path, text, status=0):
    (tmp_path / "study.toml").write_text(text)
    out = tmp_path / "runs"
    return spirits("study", tmp_path / "study.toml", "--out", out, "--headless", status=status)


def run_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}


def test_adding_exhibits_plays_nothing_and_each_is_what_its_command_gives(tmp_path, monkeypatch):
    play(tmp_path, STUDY)
    before = run_files(tmp_path / "runs")
    play(tmp_path, STUDY + EXHIBITS)
    assert run_files(tmp_path / "runs") == before
    assert (tmp_path / "runs" / STUDY_COPY).read_text() == STUDY + EXHIBITS
    first, second = read_sittings(tmp_path / "runs")
    assert (first.runs_to_play, second.runs_to_play) == (12, 0)
    assert first.environment.version == __version__
    assert "numpy" in first.environment.libraries

    package = api.pack(tmp_path / "runs", tmp_path / "package")
    monkeypatch.chdir(package)
    table, test, figure = read_manifest(package).exhibits
    for exhibit in (table, test):
        command = command_for(exhibit.declaration, exhibit.name, ["data/runs"])
        printed = spirits(*shlex.split(command)[1:], "--json").stdout
        assert json.loads(printed) == numbers_of(package, exhibit.name)["rows"]
    rows = numbers_of(package, "table-1")["rows"]
    assert [row["group"] for row in rows] == ["Chartists, gain=0.5", "Chartists, gain=1"]

    command = command_for(figure.declaration, figure.name, ["data/runs"])
    assert numbers_of(package, "figure-1")["note"] in spirits(*shlex.split(command)[1:]).stderr
    drawn = json.dumps(numbers_of(package, "figure-1")["panels"])
    assert all(repr(row["rd"])[:12] in drawn for row in rows)


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ('table = "mian"', "Did you mean main?"),
        ('tabel = "main"', "Did you mean table?"),
        ('figure = "price"', "Did you mean prices?"),
        ('compare = "rdd"', "no measure 'rdd'"),
        ('compare = "rd"', "Name two groups"),
        ('table = "main"\nfigure = "prices"', "exactly one of"),
        ('table = "main"\nwidth = "5in"', "width does not go with table"),
        ('figure = "prices"\nwidth = "wide"', "is not a width"),
        ('figure = "outcome"\nagainst = "gian"', "Did you mean gain?"),
        ('table = "main"\nby = "gruop"', "Did you mean group?"),
        ('table = "main"\nwhere = "gian=1"', "Did you mean gain?"),
        ('table = "main"\ngroup = "trnd"', "no group 'trnd'"),
        ('table = "main"\ncolumns = "rdmaks"', "no column 'rdmaks'"),
        ('table = "distance"\ntarget = "lab.csv"', "no target 'lab.csv'"),
    ],
)
def test_a_mistake_in_an_exhibit_is_refused_before_any_run(tmp_path, lines, complaint):
    done = play(tmp_path, f"{STUDY}[exhibits.one]\n{lines}\n", status=2)
    assert "exhibit one" in done.stderr
    assert complaint in done.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


def test_an_exhibits_name_cannot_be_a_path(tmp_path):
    done = play(tmp_path, f'{STUDY}[exhibits."../x"]\ntable = "main"\n', status=2)
    assert "letters, digits" in done.stderr


def test_packing_takes_new_exhibits_from_the_file_but_no_other_change(tmp_path):
    play(tmp_path, STUDY)
    exhibit = '[exhibits.late]\ntable = "errors"\n'
    (tmp_path / "study.toml").write_text(STUDY + exhibit)
    package = api.pack(tmp_path / "runs", tmp_path / "one")
    assert [exhibit.name for exhibit in read_manifest(package).exhibits] == ["late"]

    (tmp_path / "study.toml").write_text(STUDY.replace("12", "13") + exhibit)
    with pytest.warns(UserWarning, match="changed in more than its exhibits"):
        package = pack(tmp_path / "runs", out=tmp_path / "two")
    assert (package / "design/study.toml").read_text() == STUDY


def test_the_folder_keeps_no_key_and_overwrites_nothing_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "planted0secret0value")
    play(tmp_path, f"# planted0secret0value\n{STUDY}")
    for name in (JOURNAL, STUDY_COPY):
        assert "planted0secret" not in (tmp_path / "runs" / name).read_text()

    (tmp_path / "runs" / STUDY_COPY).write_text("# my own notes\n")
    with (tmp_path / "runs" / JOURNAL).open("a") as journal:
        journal.write('{"format":1,"at":"20')  # as a crash leaves it
    play(tmp_path, STUDY)
    assert (tmp_path / "runs" / STUDY_COPY).read_text() == "# my own notes\n"
    assert len(read_sittings(tmp_path / "runs")) == 2


def test_a_study_from_python_is_kept_as_a_file_that_plays_the_same(tmp_path, monkeypatch):
    study = {"groups": {"a": "3xrule:trend"}, "sweep": {"gain": [1.0, 2.0]}, "periods": 5}
    api.run_study(study, tmp_path / "runs", repeats=2, noise=0.5)
    package = pack(tmp_path / "runs", out=tmp_path / "package")
    [command] = [
        line.strip("- `")
        for line in (package / "README.md").read_text().splitlines()
        if line.startswith("- `spirits study")
    ]
    monkeypatch.chdir(package / "design")
    spirits(*shlex.split(command)[1:], "--headless")
    again = api.load_runs(tmp_path / "new-runs").table("runs")
    assert again.equals(api.load_runs(tmp_path / "runs").table("runs"))


def test_a_released_folder_gains_its_study_file_without_a_claim_to_its_hardware(tmp_path):
    released = Path(__file__).parents[1] / "fixtures/released/4888feb"
    shutil.copytree(released, tmp_path / "old")
    folder = tmp_path / "old/forks"
    package = pack(folder, out=tmp_path / "before")
    readme = (package / "README.md").read_text()
    assert "The study file of 1 folder of runs" in readme
    assert "1 run from which others were forked" in readme
    assert "The hardware that played the runs was not recorded" in readme

    before = run_files(folder)
    spirits("study", tmp_path / "old/forks.toml", "--out", folder, "--headless")
    assert run_files(folder) == before
    package = pack(folder, out=tmp_path / "after")
    assert not read_manifest(package).omissions
    assert (package / "design/study.toml").exists()
    assert "The hardware that played the runs was not recorded" in (
        (package / "README.md").read_text()
    )
