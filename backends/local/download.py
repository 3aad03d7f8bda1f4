"""Fetches a model in a helper process, so that cancelling is immediate."""

from backends.catalogue import Entry
from backends.local.child import Child
from backends.protocol import Activity, DownloadError, Report


async def download(entry: Entry, report: Report, *, force: bool = False) -> None:
    report(Activity("downloading"))
    child = await Child.start("backends.local.fetch", "download")
    try:
        child.send({"entry": entry.model_dump(), "force": force})
        while packet := await child.receive():
            if "error" in packet:
                raise DownloadError(f"Could not fetch {entry.name}: {packet['error']}")
            if "done" in packet:
                return
            report(Activity(packet["activity"], packet["progress"]))
        raise DownloadError(
            f"The download of {entry.name} ended early ({await child.how_it_ended()}). See "
            f"{child.log}."
        )
    finally:
        await child.kill()
