"""Study files, and what their folders end up holding."""

from market.record.runfile import read_run


def study_file(folder, groups, top="", sweep=""):
    lines = "\n".join(f'{name} = "{seats}"' for name, seats in groups.items())
    (path := folder / "study.toml").write_text(
        f"{top}\n[groups]\n{lines}\n" + f"[sweep]\n{sweep}\n" * bool(sweep)
    )
    return path


def runs_in(folder):
    return {path.stem: read_run(path) for path in sorted(folder.glob("*.jsonl"))}


def numbers_in(folder):
    return {
        name: (run.prices, [seat.forecasts for seat in run.seats.values()])
        for name, run in runs_in(folder).items()
    }
