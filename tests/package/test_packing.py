"""What a package holds, and that it is written whole or not at all."""

import errno
import hashlib
import json
import re
import shutil
import subprocess
import sys
import weakref
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from market.analysis.measures.columns import RUN_TABLE_COLUMNS
from market.analysis.tables.means import run_columns
from market.data import export
from market.data.columns import EXPORT_COLUMNS
from market.games.registry import GAMES
from market.package.manifest import read_manifest
from market.package.software import INSTALL_FOLDER, PACKAGES, WHEEL
from market.record.runfile import read_run
from market.record.state import RunState
from spirits_tui import api
from tests.support.command import spirits
from tests.support.packages import contents_of, laboratory_rows, numbers_of, pack, rows_of
from tests.support.provider import Call, error

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAMPLE = FIXTURES / "package-1"
AWKWARD_NAME = "=1+1 | <b>*x*</b> & 50% `é`"


@pytest.fixture
def rule_run(tmp_path):
    return api.run_market(seats="3xrule:trend", seed=1, periods=6, out=tmp_path / "run.jsonl")


def assert_stata_equals_csv(folder, name):
    stata = pd.read_stata(folder / f"{name}.dta").to_dict("records")
    rows = rows_of(folder / f"{name}.csv")
    assert len(stata) == len(rows) > 0
    for stored, row in zip(stata, rows, strict=True):
        assert list(stored) == list(row)
        for column, value in stored.items():
            if isinstance(value, str):
                assert value == row[column]
            else:
                assert value == float(row[column]) if row[column] else pd.isna(value)


def test_every_exported_column_has_a_description():
    assert set(EXPORT_COLUMNS) == set(export.ALL_COLUMNS)
    assert set(RUN_TABLE_COLUMNS) == set(run_columns(GAMES))
    for column in (*EXPORT_COLUMNS.values(), *RUN_TABLE_COLUMNS.values()):
        assert column.description.endswith(".") and "None" not in column.description


def test_a_study_with_models_has_all_that_a_data_editor_asks_for(tmp_path, provider, monkeypatch):
    (tmp_path / "mine.py").write_text("def guess(seen, rng):\n    return 55.0\n")
    (tmp_path / "study.toml").write_text(
        f"""
        name = "{AWKWARD_NAME}"
        repeats = 2
        seed = {2**61}
        periods = 4
        compare = ["rd"]
        retries = 0
        [groups]
        "{AWKWARD_NAME}" = "2xrule:trend,python:mine.py:guess"
        models = "openai:gpt-4.1,rule:naive,rule:trend"
        [sweep]
        "2.noise" = [0, 1]
        """
    )
    # One reply cannot be read, and the last run stops.
    long_reason = json.dumps({"justification": "@é\n" * 80, "prediction": 50})
    texts = {2: "No idea.", 3: long_reason}
    good_answer = Call.answer.fget
    answer = property(lambda call: texts.get(len(provider.calls)) or good_answer(call))
    monkeypatch.setattr(Call, "answer", answer)
    provider.script = lambda call: error(400, "Gone.") if len(provider.calls) >= 16 else None
    with pytest.raises(api.MarketStopped):
        api.run_study(tmp_path / "study.toml", tmp_path / "runs")
    done = spirits("pack", tmp_path / "runs", "--out", tmp_path / "package")
    assert "Packed 8 runs" in done.stderr
    package = tmp_path / "package"
    manifest = read_manifest(package)
    names = {exhibit.name for exhibit in manifest.exhibits}
    assert {"table-main", "figure-prices", "figure-outcome"} <= names

    # The checksums cover all but the two documents, and the standard tool's form has them too.
    files = {name for name in contents_of(package) if "!" not in name}
    assert files - set(manifest.files) == {
        "README.md",
        "GUIDE-LLM.md",
        "manifest.json",
        "SHA256SUMS",
    }
    for line in (package / "SHA256SUMS").read_text().splitlines():
        sha256, name = line.split("  ")
        assert hashlib.sha256((package / name).read_bytes()).hexdigest() == sha256

    # The tidy data
    tidy = package / "data/tidy"
    assert (tidy / "forecasts.csv").read_text() == spirits("export", package / "data/runs").stdout
    codebook = rows_of(tidy / "codebook.csv")
    for name in ("forecasts", "runs"):
        assert_stata_equals_csv(tidy, name)
        described = [row["variable"] for row in codebook if row["table"] == name]
        assert described == list(rows_of(tidy / f"{name}.csv")[0])
    assert {row["seed"] for row in rows_of(tidy / "runs.csv")} == {str(2**61), str(2**61 + 1)}

    # The design and the record
    assert (package / "design/mine.py").read_text() == (tmp_path / "mine.py").read_text()
    [prompt] = rows_of(package / "design/prompts/index.csv")
    for message in provider.calls[0].body["messages"]:
        assert message["content"] in (package / prompt["first_request"]).read_text()
    [model] = rows_of(package / "record/models.csv")
    state = read_run(next((tmp_path / "runs").glob("models*")))
    assert model["answered_by"] == state.seats[1].attempts[1][0].reply.model
    assert (model["runs"], model["answers"]) == ("4", "14")
    assert f"{state.header.created:%Y-%m-%d}" in model["runs_begun"]
    attrition = rows_of(package / "record/attrition.csv")
    totals = [sum(int(row[key]) for row in attrition) for key in ("planned", "finished", "stopped")]
    assert totals == [8, 7, 1]
    assert "Gone." in rows_of(package / "record/stops.csv")[0]["reason"]

    # The documents
    readme = (package / "README.md").read_text()
    guide = (package / "GUIDE-LLM.md").read_text()
    assert re.findall(r"\*\*(\d+)\. ", guide) == [str(number) for number in range(1, 15)]
    assert "1 unreadable" in readme and "1 unreadable" in guide
    assert "was not recorded" not in readme
    assert re.search(r"\$0\.\d+", readme)
    assert "- [x]" not in readme
    assert "could also" not in guide  # no seat had messages or notes
    for text in (readme, guide, (package / "exhibits/table-main.md").read_text()):
        assert "<b>" not in re.sub(r"(?m)^- .*` ?spirits .*", "", text)
    assert r"\& 50\%" in (package / "exhibits/table-main.tex").read_text()
    for path in package.rglob("*.csv"):
        assert not any(
            cell.startswith(("=", "@")) for row in rows_of(path) for cell in row.values()
        )


def test_the_packages_own_software_rebuilds_it_after_a_move(tmp_path, rule_run):
    exhibits = {"table": {"table": "seats"}, "figure": {"figure": "prices"}}
    archive = pack(rule_run, out=tmp_path / "deposit.zip", exhibits=exhibits)
    shutil.unpack_archive(archive, tmp_path / "elsewhere")
    package = tmp_path / "elsewhere/deposit"
    rule_run.unlink()

    lines = (package / "requirements.txt").read_text().splitlines()
    wheel, *pins = [line for line in lines if not line.startswith("#")]
    assert wheel == f"./{WHEEL}"
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+", pin) for pin in pins)
    assert {"pandas", "pydantic-core"} <= {pin.partition("==")[0] for pin in pins}
    assert not any(pin.startswith(("machine-spirits", "pytest")) for pin in pins)

    # pip installs the wheel, and the script then imports that copy and no other.
    site = tmp_path / "site"
    install = ["install", "--no-index", "--no-deps", "--no-compile", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", "pip", "-q", *install], cwd=package, check=True)
    script = (
        "import runpy, market; print(market.__file__); runpy.run_path('rebuild.py', {}, '__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=package,
        env={"PYTHONPATH": str(site), "HOME": str(Path.home())},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(str(site)), done.stderr
    rebuilt = contents_of(package / "rebuilt")
    assert {"exhibits/figure.pdf", "exhibits/table.tex", "data/tidy/runs.dta"} <= set(rebuilt)
    for name, content in rebuilt.items():
        assert content == (package / name).read_bytes(), name

    shipped = set(zipfile.ZipFile(package / WHEEL).namelist())
    for folder in PACKAGES:
        for file in (INSTALL_FOLDER / folder).rglob("*"):
            if (
                file.is_file()
                and file.parent.name != "__pycache__"
                and not file.name.startswith(".")
            ):
                assert str(file.relative_to(INSTALL_FOLDER)) in shipped


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path, rule_run, monkeypatch):
    (tmp_path / "empty").mkdir()
    before = set(tmp_path.iterdir())
    for taken in (tmp_path / "empty", rule_run):
        with pytest.raises(api.InputError, match="never overwritten"):
            pack(rule_run, out=taken)
    with pytest.raises(api.InputError, match="would lie inside"):
        pack(tmp_path, out=tmp_path / "package")
    with pytest.raises(api.InputError, match="exhibit late: There is no group 'zz'"):
        pack(rule_run, out=tmp_path / "a.zip", exhibits={"late": {"table": "main", "group": "zz"}})

    def fill_the_disk(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("market.package.pack.write_software", fill_the_disk)
    with pytest.raises(api.InputError, match="No space left"):
        pack(rule_run, out=tmp_path / "package")
    assert set(tmp_path.iterdir()) == before


def test_a_run_file_is_copied_as_it_is_but_for_a_half_written_line(tmp_path, rule_run):
    whole = rule_run.read_bytes()
    rule_run.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n") + b'{"event":"att')
    package = pack(rule_run, out=tmp_path / "package")
    [run] = read_manifest(package).runs
    assert (package / run.file).read_bytes() == whole
    assert "Nothing was removed" in (package / "README.md").read_text()
    assert "No language model answered" in (package / "GUIDE-LLM.md").read_text()


def test_few_states_are_in_memory_at_once(tmp_path, monkeypatch):
    api.run_study({"seats": "2xrule:trend", "periods": 3, "repeats": 20}, tmp_path / "runs")
    alive = weakref.WeakSet()
    counts = []
    start = RunState.__init__

    def start_and_count(state, header):
        start(state, header)
        alive.add(state)
        counts.append(len(alive))

    monkeypatch.setattr(RunState, "__init__", start_and_count)
    pack(tmp_path / "runs", out=tmp_path / "package")
    # Each run is read twice, and its first line once more, to learn its game.
    assert len(counts) == 60 and max(counts) <= 3


def test_a_study_of_forks_has_its_parent_and_its_own_usual_exhibits(tmp_path):
    parent = api.run_market(
        seats="4xrule:trend", seed=1, periods=12, noise=1, out=tmp_path / "p.jsonl"
    )
    study = {
        "fork": {"run": parent, "at": [5]},
        "repeats": 3,
        "groups": {"control": {}, "anchored": {"seat": {"1": "rule:fundamental"}}},
    }
    package = api.pack(api.run_study(study, tmp_path / "runs"), tmp_path / "package")
    manifest = read_manifest(package)
    assert [run.role for run in manifest.runs] == ["run"] * 6 + ["parent"]
    assert {"table-effects", "figure-fan"} <= {exhibit.name for exhibit in manifest.exhibits}
    assert not manifest.omissions
    assert sum(row["runs"] for row in numbers_of(package, "table-main")["rows"]) == 6
    assert (
        sum(int(row["answers"]) for row in rows_of(package / "record/attrition.csv")) == 6 * 4 * 8
    )


def test_labels_and_a_target_go_with_the_exhibits_that_use_them(tmp_path):
    runs = api.run_study({"seats": "3xrule:trend", "periods": 12, "repeats": 4}, tmp_path / "runs")
    ids = sorted(path.stem for path in runs.glob("*.jsonl"))
    labels = {"run": ids, "wave": ["a", "a", "b", "b"], "assistant": ["Quillfeather"] * 4}
    pd.DataFrame(labels).to_csv(tmp_path / "labels.csv", index=False)
    rows = [row for run in range(3) for row in laboratory_rows([1, 2, 3], run, seed=run)]
    pd.DataFrame(rows).to_csv(tmp_path / "lab.csv", index=False)
    exhibits = {
        "waves": {"table": "main", "by": "wave"},
        "far": {"table": "distance", "target": tmp_path / "lab.csv"},
    }
    package = pack(
        runs, out=tmp_path / "package", exhibits=exhibits, labels=tmp_path / "labels.csv"
    )
    assert {row["group"] for row in numbers_of(package, "waves")["rows"]} == {"a", "b"}
    assert list(rows_of(package / "data/labels.csv")[0]) == ["run", "wave"]
    printed = spirits("analyse", runs, "--target", tmp_path / "lab.csv", "--json").stdout
    assert numbers_of(package, "far")["rows"] == json.loads(printed)
    rebuilt = api.rebuild(package)
    assert [numbers_of(rebuilt, name) for name in exhibits] == [
        numbers_of(package, name) for name in exhibits
    ]


def test_every_released_run_file_can_be_packed_and_gives_the_same_table(tmp_path):
    files = [*FIXTURES.glob("released/*/*.jsonl"), *FIXTURES.glob("additions/*.jsonl")]
    package = pack(*files, out=tmp_path / "package")
    assert_stata_equals_csv(package / "data/tidy", "forecasts")
    packed, original = (api.load_runs(source).table("runs") for source in (package / "data", files))
    assert sorted(packed["rd"].dropna()) == sorted(original["rd"].dropna())


def test_a_package_of_format_1_still_opens_and_rebuilds(tmp_path):
    manifest = read_manifest(SAMPLE)
    rebuilt = api.rebuild(SAMPLE, tmp_path / "rebuilt")
    for exhibit in manifest.exhibits:
        stored, made = (numbers_of(folder, exhibit.name) for folder in (SAMPLE, rebuilt))
        for stored_row, row in zip(stored.get("rows", []), made.get("rows", []), strict=True):
            assert {key: row[key] for key in stored_row} == pytest.approx(stored_row)
    assert [exhibit.declaration.kind for exhibit in manifest.exhibits] == [
        "table",
        "compare",
        "figure",
    ]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"package": 1', '"package": 2', "Upgrade Machine Spirits"),
        ('"file": "data/runs/', '"file": "../', "is damaged"),
        ('"name": "table-1"', '"name": "../table-1"', "is damaged"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(tmp_path, old, new, complaint):
    (tmp_path / "manifest.json").write_text(
        (SAMPLE / "manifest.json").read_text().replace(old, new)
    )
    with pytest.raises(api.InputError, match=complaint):
        api.rebuild(tmp_path)
