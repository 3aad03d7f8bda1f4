"""Downloads a model in a helper process, so that it can be cancelled at once.

The helper's code is in `fetch`.
"""

from backends.catalogue import Entry
from backends.local.child import Child, Packet
from backends.protocol import Activity, DownloadError, Report


async def download(entry: Entry, report: Report, *, force: bool = False) -> None:
    """Fetch, verify and if need be convert a model. Raises `DownloadError` if that fails.

    With `force`, files that are already on disk are fetched again.
    """
    report(Activity("downloading"))
    child = await Child.start("backends.local.fetch", "download")
    try:
        child.send({"entry": entry.model_dump(), "force": force})
        outcome = await _relay_progress(child, report)
        if not outcome:
            raise DownloadError(
                f"The download of {entry.name} ended early ({await child.how_it_ended()}). See "
                f"{child.log}."
            )
    except BaseException:
        await child.stop()  # which lets it remove its unfinished file
        raise
    await child.kill()
    if "error" in outcome:
        raise DownloadError(
            f"Could not fetch {entry.name}: {outcome['error']}{entry.smaller_model_advice}"
        )


async def _relay_progress(child: Child, report: Report) -> Packet | None:
    """Report the helper's progress, and return its last packet, or `None` if it ends without."""
    while True:
        packet = await child.receive()
        if not packet or "activity" not in packet:
            return packet
        report(Activity(packet["activity"], packet["progress"]))
