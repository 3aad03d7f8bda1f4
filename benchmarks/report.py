"""How results are printed."""


def verdict(
    name: str,
    value: float,
    unit: str,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(
        f"{name}: {value:.2f}{unit} (target {target}{unit}: {'met' if met else 'MISSED'})",
        flush=True,
    )
