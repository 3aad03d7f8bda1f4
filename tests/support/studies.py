"""Writes study files, and reads the runs that a study leaves in its folder."""

from market.record.runfile import read_run


def study_file(folder, groups, top="", sweep=""):
    """Write `study.toml` in the folder, and return its path.

    `groups` maps names to line-ups. `top` and `sweep` are TOML, for the top of the file and for its
    `[sweep]` table.
    """
    lines = [top, "[groups]"]
    for name, seats in groups.items():
        lines.append(f'{name} = "{seats}"')
    if sweep:
        lines += ["[sweep]", sweep]
    path = folder / "study.toml"
    path.write_text("\n".join(lines) + "\n")
    return path


def runs_in(folder):
    """Return the state of each run in the folder, by its file's name without the ending."""
    return {path.stem: read_run(path) for path in sorted(folder.glob("*.jsonl"))}


def numbers_in(folder):
    """Return each run's prices and forecasts, by which two studies can be compared."""
    numbers = {}
    for name, state in runs_in(folder).items():
        forecasts = [seat.forecasts for seat in state.seats.values()]
        numbers[name] = (state.prices, forecasts)
    return numbers
