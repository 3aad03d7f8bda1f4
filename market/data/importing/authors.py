"""The runs that the paper's authors published.

Their repository states no licence, so they are fetched on request.
"""

import hashlib
import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from market.errors import InputError
from market.files import write_new

if TYPE_CHECKING:
    import pandas as pd

NAME = "authors"
FILE_NAME = "authors.parquet"
SOURCE = "https://raw.githubusercontent.com/MaxSax88/Market_Simulations/324a67c64a8dd1353d44335838a9319a24018df1"
TIMEOUT = 60


class Pinned(NamedTuple):
    name: str
    size: int
    sha256: str


RUNS = Pinned(
    "dashboard_data.parquet",
    624_179,
    "b3b4e39a91d665490a682841f415aa443c73b05bc5ad7d4789a8795c6d23cdf7",
)
LABELS = Pinned(
    "runs_meta.parquet", 31_721, "e019ebe6ed8545132079ee2fa4a1910f7ef2e6ee6ce2ab2b5f288fcc12888fe4"
)
TABLE_2_NAMES = {
    "6o3-mini": "o3-mini",
    "6allenai-Olmo-3-7B-Think": "OLMO-Think",
    "6Qwen-Qwen3-14B": "Qwen3-14B",
    "6Qwen-Qwen3-32B": "Qwen3-32B",
    "6o3": "o3",
    "6gpt-4o-mini": "GPT-4o Mini",
    "6allenai-Olmo-3-7B-Instruct": "OLMO-Instruct",
    "6Qwen-Qwen2-5-7B-Instruct": "Qwen2.5-7B",
    "6deepseek-ai-DeepSeek-R1-Distill-Qwen-14B": "R1-Qwen",
    "6deepseek-ai-DeepSeek-R1-Distill-Llama-8B": "R1-Llama",
    "6gpt-5-mini": "GPT-5 Mini",
    "6gemini-2-5-flash": "Gemini-2.5-Flash",
    "6gemini-3-flash-preview": "Gemini-3-Flash",
    "6gpt-4-1": "GPT-4.1",
    "6gemma-3-27b-it": "Gemma",
}
FRONTIER_SEATS = {
    "5Qwen-Qwen3-14B_and_1gpt-5-mini": "GPT-5 Mini",
    "5Qwen-Qwen3-14B_and_1gemini-3-flash-preview": "Gemini-3-Flash",
}
UNNAMED_TREATMENT = "prompt treatment"


def is_unnamed_treatment(labels: dict[str, str]) -> bool:
    """In the authors' own file, only a seed of -1 tells a prompt treatment from other runs."""
    return "model_group" in labels and labels.get("seed") == "-1" and "variant" not in labels


def odd_first_seat(labels: dict[str, str]) -> str | None:
    """The data name no seat's model, but among five Qwen3-14B the frontier model sits first."""
    return FRONTIER_SEATS.get(labels.get("model_group", ""))


def fetch(folder: Path, source: str = SOURCE, login: tuple[str, str] | None = None) -> Path:
    """Download both files, check them, and keep one file of labelled runs."""
    import pandas as pd

    runs, labels = (
        pd.read_parquet(io.BytesIO(_download(source, file, login))) for file in (RUNS, LABELS)
    )
    write_new(
        folder / FILE_NAME,
        runs.merge(_treatments(labels), on="run_id", validate="many_to_one").to_parquet(),
    )
    return folder / FILE_NAME


def _download(source: str, file: Pinned, login: tuple[str, str] | None) -> bytes:
    import httpx2

    url = f"{source.rstrip('/')}/{file.name}"
    data = b""
    try:
        with httpx2.stream(
            "GET", url, auth=login, follow_redirects=True, timeout=TIMEOUT
        ) as response:
            if not response.is_success:
                raise InputError(
                    f"{url} answered {response.status_code}. Try later, or name a mirror with "
                    "--from."
                )
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > file.size:
                    break
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Check the network, or name a mirror with --from."
        ) from error
    if hashlib.sha256(data).hexdigest() != file.sha256:
        raise InputError(
            f"{url} is not the file that was published: its SHA-256 differs. Nothing was kept. "
            "Try again."
        )
    return data


def _treatments(labels: "pd.DataFrame") -> "pd.DataFrame":
    """Only a run's file name, such as res_seed_3_extrapolate.pkl, says what its prompt was."""
    import pandas as pd

    rows = []
    for run in labels.to_dict("records"):
        suffix = (
            Path(run["filename"])
            .stem.removeprefix("res_")
            .removeprefix("seed_")
            .lstrip("0123456789_")
        )
        treatment = (suffix or UNNAMED_TREATMENT) if run["seed"] == -1 else "none"
        departures = [] if treatment == "none" else [treatment]
        if str(run["temperature"]) not in ("1", "1.0"):
            departures.append(f"temperature={run['temperature']}")
        group = TABLE_2_NAMES.get(run["model_group"]) or _line_up(run["model_group"])
        in_table_2 = run["model_group"] in TABLE_2_NAMES and not departures
        names = {"run_id": run["run_id"], "group": group, "variant": ", ".join(departures)}
        rows.append(names | {"treatment": treatment, "table_2": "yes" if in_table_2 else "no"})
    return pd.DataFrame(rows)


def _line_up(model_group: str) -> str:
    """`5Qwen-Qwen3-14B_and_1gpt-5-mini` is `5 x Qwen3-14B + GPT-5 Mini`."""
    parts = []
    for part in model_group.split("_and_"):
        count = part[:1]
        model, _, variant = part[1:].partition("_")
        if not count.isdecimal() or f"6{model}" not in TABLE_2_NAMES:
            return model_group
        name = f"{TABLE_2_NAMES[f'6{model}']} {variant.replace('_', ' ')}".strip()
        parts.append(name if count in "16" else f"{count} x {name}")
    return " + ".join(parts)
