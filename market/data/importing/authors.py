"""Downloads and labels the runs that the paper's authors published.

Their repository states no licence, so the runs are not shipped, and are fetched on request.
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
TIMEOUT_SECONDS = 60


class PinnedFile(NamedTuple):
    """A file of the repository, with the size and the hash that it must have."""

    name: str
    size: int
    sha256: str


RUNS = PinnedFile(
    "dashboard_data.parquet",
    624_179,
    "b3b4e39a91d665490a682841f415aa443c73b05bc5ad7d4789a8795c6d23cdf7",
)
LABELS = PinnedFile(
    "runs_meta.parquet", 31_721, "e019ebe6ed8545132079ee2fa4a1910f7ef2e6ee6ce2ab2b5f288fcc12888fe4"
)

# The authors' `model_group` is a count of seats followed by a model. These are the groups of six
# equal seats, with the names that the paper's Table 2 gives them.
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
FRONTIER_MODEL_BY_GROUP = {
    "5Qwen-Qwen3-14B_and_1gpt-5-mini": "GPT-5 Mini",
    "5Qwen-Qwen3-14B_and_1gemini-3-flash-preview": "Gemini-3-Flash",
}
# In the authors' data, only this seed tells a run with a changed prompt from the others.
PROMPT_TREATMENT_SEED = -1
UNNAMED_TREATMENT = "prompt treatment"


def is_unnamed_treatment(labels: dict[str, str]) -> bool:
    """Return whether a run is one of the authors' prompt treatments, but does not say which.

    That is so if their file is read directly. `fetch` adds a `variant` that names the treatment.
    """
    return (
        "model_group" in labels
        and labels.get("seed") == str(PROMPT_TREATMENT_SEED)
        and "variant" not in labels
    )


def frontier_model_in_first_seat(labels: dict[str, str]) -> str | None:
    """Return the name of the frontier model, if the run has one among five Qwen3-14B.

    The data do not say which seat held which model, but in these markets it held the first.
    """
    return FRONTIER_MODEL_BY_GROUP.get(labels.get("model_group", ""))


def fetch(folder: Path, source: str = SOURCE, login: tuple[str, str] | None = None) -> Path:
    """Download the runs and their metadata, save them as one file, and return its path."""
    import pandas as pd

    runs = pd.read_parquet(io.BytesIO(_download(source, RUNS, login)))
    metadata = pd.read_parquet(io.BytesIO(_download(source, LABELS, login)))
    labelled_runs = runs.merge(_run_labels(metadata), on="run_id", validate="many_to_one")
    path = folder / FILE_NAME
    write_new(path, labelled_runs.to_parquet())
    return path


def _download(source: str, file: PinnedFile, login: tuple[str, str] | None) -> bytes:
    """Download one file, and refuse it unless it has the pinned hash."""
    import httpx2

    url = f"{source.rstrip('/')}/{file.name}"
    data = b""
    try:
        with httpx2.stream(
            "GET", url, auth=login, follow_redirects=True, timeout=TIMEOUT_SECONDS
        ) as response:
            if not response.is_success:
                raise InputError(
                    f"{url} answered {response.status_code}. Try later, or name a mirror with "
                    "--from."
                )
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > file.size:  # it is the wrong file, and may never end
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


def _run_labels(metadata: "pd.DataFrame") -> "pd.DataFrame":
    """Return a table with each run's group, variant and treatment, and whether Table 2 has it."""
    import pandas as pd

    rows = []
    for run in metadata.to_dict("records"):
        treatment = "none"
        if run["seed"] == PROMPT_TREATMENT_SEED:
            treatment = _prompt_treatment(run["filename"])

        departures = []  # from the paper's main setting
        if treatment != "none":
            departures.append(treatment)
        if str(run["temperature"]) not in ("1", "1.0"):
            departures.append(f"temperature={run['temperature']}")

        model_group = run["model_group"]
        is_in_table_2 = model_group in TABLE_2_NAMES and not departures
        rows.append(
            {
                "run_id": run["run_id"],
                "group": TABLE_2_NAMES.get(model_group) or _line_up_name(model_group),
                "variant": ", ".join(departures),
                "treatment": treatment,
                "table_2": "yes" if is_in_table_2 else "no",
            }
        )
    return pd.DataFrame(rows)


def _prompt_treatment(file_name: str) -> str:
    """Return `extrapolate` for `res_seed_3_extrapolate.pkl`. Nothing else names the treatment."""
    stem = Path(file_name).stem.removeprefix("res_").removeprefix("seed_")
    return stem.lstrip("0123456789_") or UNNAMED_TREATMENT


def _line_up_name(model_group: str) -> str:
    """Return `5 x Qwen3-14B + GPT-5 Mini` for `5Qwen-Qwen3-14B_and_1gpt-5-mini`.

    A group with an unknown model keeps the authors' name.
    """
    names = []
    for part in model_group.split("_and_"):
        seat_count = part[:1]
        model, _, variant = part[1:].partition("_")
        model_name = TABLE_2_NAMES.get(f"6{model}")
        if not seat_count.isdecimal() or model_name is None:
            return model_group
        name = f"{model_name} {variant.replace('_', ' ')}".strip()
        if seat_count in ("1", "6"):  # a single seat and a whole market go without a count
            names.append(name)
        else:
            names.append(f"{seat_count} x {name}")
    return " + ".join(names)
