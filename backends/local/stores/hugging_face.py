"""Finds files in Hugging Face's cache, where `models--OWNER--REPO/snapshots/COMMIT/FILE` is a link.

huggingface_hub could do this, but it is slow to import. Offline, it also looks only in the latest
commit that it has seen, while the file may have been fetched at an earlier one.
"""

import os
from contextlib import suppress
from pathlib import Path

REPO_FOLDER_PREFIX = "models--"


def folder() -> Path:
    """Return the cache's folder, from the same variables as huggingface_hub reads."""
    cache_home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    hf_home = os.environ.get("HF_HOME") or f"{cache_home}/huggingface"
    chosen_cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
    hub_cache = chosen_cache or f"{hf_home}/hub"
    return Path(os.path.expandvars(hub_cache)).expanduser().absolute()


def repo_folder(repo: str) -> Path:
    """Return the cache's folder for the repository `OWNER/REPO`."""
    return folder() / (REPO_FOLDER_PREFIX + repo.replace("/", "--"))


def repos() -> list[str]:
    """Return the names of the model repositories in the cache, as `OWNER/REPO`."""
    try:
        paths = list(folder().glob(f"{REPO_FOLDER_PREFIX}*"))
    except OSError:
        return []
    return sorted(path.name.removeprefix(REPO_FOLDER_PREFIX).replace("--", "/") for path in paths)


def snapshots(repo: str) -> list[Path]:
    """Return the folder of each cached commit: the main branch's first, and then newest first."""
    root = repo_folder(repo)
    main_commit = ""
    with suppress(OSError, ValueError):
        main_commit = (root / "refs/main").read_text().strip()

    def preference(snapshot: Path) -> tuple[bool, int]:
        return snapshot.name != main_commit, -snapshot.lstat().st_mtime_ns

    try:
        return sorted((root / "snapshots").iterdir(), key=preference)
    except OSError:
        return []
