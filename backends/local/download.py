"""Fetches a model in a helper process, so that cancelling is immediate."""

from backends.catalogue import Entry
from backends.local.child import Child
from backends.protocol import Activity, DownloadError, Report


async def download(entry: Entry, report: Report, *, force: bool = False) -> None:
    report(Activity("downloading"))
    child = await Child.start("backends.local.fetch", "download")
    try:
        child.send({"entry": entry.model_dump(), "force": force})
        while (packet := await child.receive()) and "activity" in packet:
            report(Activity(packet["activity"], packet["progress"]))
        if not packet:
            raise DownloadError(
                f"The download of {entry.name} ended early ({await child.how_it_ended()}). See "
                f"{child.log}."
            )
    except BaseException:
        await child.stop()
        raise
    await child.kill()
    if "error" in packet:
        raise DownloadError(
            f"Could not fetch {entry.name}: {packet['error']}{entry.smaller_advice}"
        )
