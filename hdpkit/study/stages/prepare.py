"""An outside program makes what ingest will read, as cd-hit-est makes clusters of raw reads."""

from hdpkit.mcmc.execution_context import CURRENT
from hdpkit.study.folder import Folder
from hdpkit.study.kinds import package


def run(folder: Folder) -> None:
    request = folder.request("ingest")
    kind = package(request["kind"])
    with folder.publishing("prepared") as draft:
        draft.mkdir()
        kind.prepare(kind.Input.parse(request["settings"]), draft, CURRENT.get().threads)
