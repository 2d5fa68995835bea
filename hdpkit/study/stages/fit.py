"""data.parquet becomes posterior/."""

from hdpkit.errors import HdpkitError
from hdpkit.mcmc import store
from hdpkit.mcmc.execution_context import CURRENT, execution
from hdpkit.mcmc.posterior import ConvergenceError
from hdpkit.study.checksums import checksum, digest
from hdpkit.study.folder import Folder, remove
from hdpkit.study.kinds import package
from hdpkit.study.records import load_ingested


def run(folder: Folder) -> None:
    request, context = folder.request("fit"), CURRENT.get()
    kind = package(request["kind"])
    # Data that another workflow's rule makes have no checksum in the request.
    checkpoints = (
        folder.state / "checkpoints" / request["key"] / digest(checksum(folder.path / "data.parquet"))
    )
    try:
        with execution(context.threads, checkpoints, context.checkpoint_seconds):
            fit = kind.fit_study(load_ingested(folder), kind.Model.parse(request["settings"]))
    except ConvergenceError as error:
        with folder.publishing("unconverged") as draft:
            store.save(draft, store.Stored("unconverged", error.posterior))
        raise HdpkitError(f"{error} Its draws are kept in {folder.path / 'unconverged'}.") from None
    with folder.publishing("posterior") as draft:
        fit.save(draft)
    remove(folder.state / "checkpoints")
