"""Prints a benchmark's result beside its target."""


def verdict(
    name: str,
    value: float,
    unit: str,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    """Print a line such as `first frame: 2.10x (target at most 2.5x: met)`.

    Give one of `at_least` and `at_most`.
    """
    if at_least is not None:
        target = f"at least {at_least:g}"
        is_met = value >= at_least
    else:
        assert at_most is not None
        target = f"at most {at_most:g}"
        is_met = value <= at_most
    outcome = "met" if is_met else "MISSED"
    print(f"{name}: {value:.2f}{unit} (target {target}{unit}: {outcome})", flush=True)
