"""Plants private things in runs, and looks for them in every byte of the package."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from backends.home import datasets_dir
from market.package.manifest import read_manifest
from market.package.scrubber import Scrubber
from market.record.runfile import read_run
from market.text import slug
from spirits_tui import api
from tests.support.command import spirits
from tests.support.packages import laboratory_rows, numbers_of, pack, places_of, rows_of
from tests.support.provider import error

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEY = "planted0value0in0the0environment"
OLD_KEY = "sk-proj-Planted1KeyThatIsNoLongerSet"
PEOPLE = ["Zoë Quillfeather", "Ignatius Marrowby", "Thandeka Oyelaran"]
PARTS_OF_NAMES = ["Zoë", "Quillfeather", "Ignatius", "Marrowby", "Thandeka", "Oyelaran"]
MEASURES = ["rd", "iqr", "rdmax", "runs"]


def measures_of(*sources):
    table = api.load_runs(*sources).table("main").reset_index()
    return sorted(map(str, table[MEASURES].to_numpy().tolist()))


def readme_of(package):
    return (package / "README.md").read_text()


@pytest.mark.parametrize("name", ["package", "package.zip"])
def test_no_key_password_server_or_path_gets_in(
    tmp_path, provider, other_server, monkeypatch, name
):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    work = tmp_path / "plantedwork" / "planted drafts"
    seats = tmp_path / "plantedseats" / "planted spaces"
    for folder in (work, seats / "plantedone", seats / "plantedtwo"):
        folder.mkdir(parents=True)
    for folder, number in (("plantedone", 50), ("plantedtwo", 70)):
        (seats / folder / "my seat.py").write_text(
            f'API_KEY = "plantedliteral"\nLOG = "{seats}/log.txt"\n'
            f"def guess(seen, rng):\n    return {number}\n"
        )
    (seats / "tools.py").write_text("def trend(text, seen):\n    return 'up'\n")
    (seats / "told.txt").write_text(f"Forecast the price. From {seats}/plantedthird/notes.txt.\n")
    instruction = (
        f"Use {OLD_KEY}, {KEY} or https://plantedann:plantedpass@example.org/a?token=plantedtoken"
    )
    (work / "study.toml").write_text(
        f"""
        # Kept in {work}, and on C:\\Users\\plantedwindows\\study
        about = "As in ~/plantedtilde/paper.tex"
        periods = 3
        retries = 0
        instructions = "{seats}/told.txt"
        instruction = "{instruction}"
        [sweep]
        seats = [
            "python:{seats}/plantedone/my seat.py:guess,rule:naive",
            "python:{seats}/plantedtwo/my seat.py:guess,rule:naive",
            "openai:gpt-4.1,rule:naive",
        ]
        """
    )
    api.run_study(work / "study.toml", work / "runs")
    parent = next(path for path in sorted((work / "runs").glob("*.jsonl")) if "python" in path.name)
    fork = api.fork_run(parent, 2, seat={1: "rule:trend"}, out=work / "fork.jsonl")

    # A run on a private server, with a tool, which stops on an error that names a path.
    address = f"{other_server.url}/plantedroute/v1"
    message = f"No file /srv/plantedserver/odd folder planted/model.bin at {address}"
    other_server.script = lambda call: error(400, message) if len(other_server.calls) > 1 else None
    with pytest.raises(api.MarketStopped):
        seat = {
            "model": "openai:mine",
            "base_url": address,
            "tools": [f"python:{seats}/tools.py:trend"],
        }
        api.run_market(seats=[seat, "rule:naive"], periods=3, out=work / "stopped.jsonl")

    # A stand-in, and a local model whose file has since gone.
    pilot = api.run_market(seats="3xrule:trend", seed=1, periods=12, out=work / "pilot.jsonl")
    spirits("fit", pilot, "--out", seats / "fitted.json")
    played = api.run_market(
        seats=f"2xstandin:{seats}/fitted.json", periods=3, out=work / "in.jsonl"
    )
    local = (FIXTURES / "released/4888feb/local.jsonl").read_text()
    local = local.replace('"smollm2-135m"', f'"gguf:{tmp_path}/plantedmodels/small one.gguf"')
    local = local.replace("hf:HuggingFaceTB/", f"gguf:{tmp_path}/plantedmodels/")
    (work / "local.jsonl").write_text(local)

    sources = [work / "runs", fork, work / "stopped.jsonl", played, work / "local.jsonl"]
    secrets = ["planted", str(tmp_path), tmp_path.name, f":{other_server.server_port}/"]
    secrets.append(slug(str(tmp_path), 20))
    assert secrets[-1] in parent.name
    exhibits = {"main": {"table": "main"}, "seats": {"table": "seats"}}
    package = pack(*sources, out=tmp_path / name, exhibits=exhibits)
    assert places_of(secrets, package) == {}
    if package.is_file():
        return

    assert measures_of(package / "data/runs") == measures_of(*sources)
    assert "small one" in (package / "record/methods.md").read_text()
    removed = {removal for run in read_manifest(package).runs for removal in run.removed}
    assert removed >= {"folder", "server", "password", "key"}
    assert "this also changed the text of a prompt" in readme_of(package)
    assert "The stand-in standin:folder-" in readme_of(package)


@pytest.mark.parametrize(
    "text",
    [
        "(60+3)/1.05/2 and 3/0.05/2, and/or price/dividend/rate",
        "</think> See https://example.org/a/b.html, or {{ a / b }} and {{ (a)/b/c }}.",
        "A risk-free-rate-of-Return-5-percent, with max_tokens = 100 and token: 5",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Scrubber().clean(text) == text


def test_no_name_or_id_of_a_class_gets_in(tmp_path):
    folder = shutil.copytree(FIXTURES / "additions/class", tmp_path / "class")
    journal = (folder / "class.journal").read_text()
    for old, new in zip(("Ann", "Bob", "Cem"), PEOPLE, strict=True):
        journal = journal.replace(
            f'"{old}","outside_id":null', f'"{new}","outside_id":"5f{old}77c0"'
        )
    journal = journal.replace('"Eve"', '"Price"').replace(
        '"completion_url":null', '"completion_url":"https://example.org/?cc=PLANTEDCODE"'
    )
    (folder / "class.journal").write_text(journal)
    header = json.loads(journal.splitlines()[0])

    # The first person writes two names and an id to the others.
    entries = [json.loads(line) for line in (folder / "group-1.jsonl").read_text().splitlines()]
    for seat in entries[0]["settings"]["seats"][:2]:
        seat["talk"] = "all"
    attempt = next(entry for entry in entries if entry["event"] == "attempt" and entry["seat"] == 1)
    message = "Zoë here (5fAnn77c0).\nMARROWBY, the price will be 60"
    attempt["said"] = {"message": message}
    attempt["reply"]["text"] = json.dumps(json.loads(attempt["reply"]["text"]) | attempt["said"])
    (folder / "group-1.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))

    with pytest.warns(UserWarning, match="People's own messages"):
        package = pack(folder, out=tmp_path / "package")
    secrets = [*PARTS_OF_NAMES[1:], "5fAnn77c0", "5fBob77c0", "PLANTEDCODE", header["host_token"]]
    # The product's own source has the name Zoë as an example.
    assert places_of(secrets, package) == {}
    assert places_of(["Zoë"], package / "data") == {}

    [said] = [
        row["message"] for row in rows_of(package / "data/tidy/forecasts.csv") if row["message"]
    ]
    assert said == "[name 1] here ([name 2]).\n[name 3], the price will be 60"
    assert measures_of(package / "data/runs") == measures_of(folder)
    assert "forecast" in (package / "design/class-1/instructions.txt").read_text()
    assert json.loads((package / "design/class-1/terms.json").read_text())["fee"] == "2"
    assert "joined by 5 participants" in readme_of(package)
    assert "ethical approval for work with human participants" in readme_of(package)


@pytest.mark.parametrize("form", ["long", "wide", "export"])
def test_no_name_in_outside_data_gets_in(tmp_path, form):
    rows = []
    for run in (1, 2):
        rows += laboratory_rows(PEOPLE, run, seed=run, contact="planted@example.org", room=run)
    frame = pd.DataFrame(rows).assign(justification="I follow Ignatius.")
    options = {}
    if form == "wide":
        keys = ["run", "period", "price", "contact", "room"]
        frame = frame.pivot_table(index=keys, columns="subject", values="forecast").reset_index()
        options = {"columns": {"forecast": ",".join(PEOPLE)}}
    data = tmp_path / "lab.csv"
    frame.to_csv(data, index=False)
    if form == "export":
        spirits("export", data, "--out", tmp_path / "export.csv")
        data = tmp_path / "export.csv"
    sources = [data]
    if form == "long":  # with a study of forks, in which stand-ins take the people's seats
        study = {"fork": {"run": data, "id": "1", "at": [1, 6]}, "groups": {"control": {}}}
        sources.append(api.run_study(study, tmp_path / "forks", rehearse=True))

    exhibits = {"seats": {"table": "seats"}, "main": {"table": "main"}}
    package = pack(*sources, out=tmp_path / "package", exhibits=exhibits, **options)
    assert places_of([*PARTS_OF_NAMES[1:], "planted"], package) == {}
    assert places_of(["Zoë"], package / "data") == {}
    models = {row["model"] for row in numbers_of(package, "seats")["rows"]}
    assert {"person 1", "person 2", "person 3"} <= models
    original = api.load_runs(*sources, **options).table("seats")
    assert sorted(row["earnings"] for row in numbers_of(package, "seats")["rows"]) == sorted(
        original["earnings"]
    )
    assert "who collected those data" in readme_of(package)


def test_the_authors_runs_and_what_is_fitted_to_them_stay_out(tmp_path):
    # These stand for the authors' data, in the form that `spirits data fetch` saves.
    rows = []
    for run in (1, 2):
        labels = {"group": "Qwen3-14B", "model_group": "6Qwen-Qwen3-14B", "variant": ""}
        rows += laboratory_rows(range(1, 7), f"theirs{run}", seed=run, **labels)
    datasets_dir().mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_parquet(datasets_dir() / "authors.parquet")

    spirits("fit", "authors", "--out", tmp_path / "mine.json")
    spirits("export", "authors", "--out", tmp_path / "export.csv")
    renamed = (tmp_path / "export.csv").read_text().replace("Qwen3-14B", "renamed")
    (tmp_path / "export.csv").write_text(renamed)
    seats = f"standin:qwen3-14b,standin:{tmp_path}/mine.json"
    own = api.run_market(seats=seats, periods=6, seed=1, out=tmp_path / "own.jsonl")
    assert "theirs" in own.read_text()
    fork = {"fork": {"run": "authors", "id": "theirs1", "at": [1, 5]}, "groups": {"control": {}}}
    forks = api.run_study(fork, tmp_path / "forks", rehearse=True)

    exhibits = {
        "own": {"table": "main", "group": "standin"},
        "all": {"table": "main"},
        "far": {"table": "distance", "target": "authors", "group": "standin"},
    }
    sources = [own, "authors", tmp_path / "export.csv", forks]
    package = pack(*sources, out=tmp_path / "package", exhibits=exhibits)
    assert places_of(["theirs2", "market theirs", "(theirs"], package) == {}
    manifest = read_manifest(package)
    [run] = manifest.runs
    assert read_run(package / run.file).prices == read_run(own).prices
    assert "which forecast" not in (package / run.file).read_text()
    assert [exhibit.name for exhibit in manifest.exhibits] == ["own"]
    assert not manifest.stand_ins
    readme = readme_of(package)
    for words in ("4 runs by the authors", "2 forks of runs", "The stand-in standin:qwen3-14b"):
        assert words in readme
    assert "`spirits data fetch authors`" in readme
    assert "`spirits analyse data/runs authors --table main`" in readme

    # On a machine without their data, a fork is known by its study's file.
    (datasets_dir() / "authors.parquet").unlink()
    with pytest.raises(api.InputError, match="all the authors' runs, or forks of them"):
        pack(forks, out=tmp_path / "forks-package")


def test_a_stand_in_that_was_fitted_to_the_packages_own_runs_is_included(tmp_path):
    pilot = api.run_market(seats="3xrule:trend", seed=1, periods=12, out=tmp_path / "pilot.jsonl")
    spirits("fit", pilot, "--out", tmp_path / "trend.json")
    played = api.run_market(
        seats=f"2xstandin:{tmp_path}/trend.json", periods=4, out=tmp_path / "in.jsonl"
    )
    package = pack(pilot, played, out=tmp_path / "package")
    manifest = read_manifest(package)
    [file] = manifest.stand_ins.values()
    assert (package / file).read_bytes() == (tmp_path / "trend.json").read_bytes()
    assert [run.removed for run in manifest.runs] == [(), ("folder",)]
