"""Making a study's result a release, with its provenance, credits, caveats and report."""

from functools import partial
from typing import TYPE_CHECKING, Any

import xarray as xr

from tradewind.phrases import some
from tradewind.store import releases
from tradewind.store.artifacts import Derived
from tradewind.store.releases import Release

if TYPE_CHECKING:
    from tradewind.jobs.execution import Ledger


def publish(study: str, result: xr.Dataset, origin: Derived, behind: "Ledger") -> Release:
    """`behind` holds all that went into the result, and nothing else."""
    brief: Any = {"months": True, "code": True, "files": {"__all__": {"fingerprint"}}}
    provenance: dict[str, dict] = {
        "datasets": {
            n: d.model_dump(mode="json", exclude=brief) for n, d in behind.datasets.items()
        },
        "jobs": {name: a.model_dump(mode="json") for name, a in behind.artifacts.items()},
    }
    credits = {f"{d.recipe}: {d.citation} ({d.licence})" for d in behind.datasets.values()}
    result = result.assign_attrs(acknowledgement="\n".join(sorted(credits)))
    if caveats := dict(sorted((behind.stale | behind.late).items())):
        provenance["caveats"] = caveats
        sentences = filter(None, [result.attrs.get("caveats"), *caveats.values()])
        result = result.assign_attrs(
            headline=result.attrs["headline"] + _marks(behind), caveats="\n".join(sentences)
        )
    companions = partial(_companions, study)
    return releases.publish(behind.root, study, result, origin, provenance, companions)


def _marks(behind: "Ledger") -> str:
    """The caveats in brief, for where `latest.json` shows them."""
    marks = ""
    if stale := list(behind.stale):
        marks += f" [STALE: inputs changed after {some(stale, 3)} ran]"
    if late := [f"{name} ends in {behind.datasets[name].last[:7]}" for name in behind.late]:
        marks += f" [LATE DATA: {some(late, 3)}]"
    return marks


def _companions(
    study: str, result: xr.Dataset, release: Release, previous: Release | None
) -> dict[str, bytes]:
    from tradewind.report import page  # its plotting is slow to import
    from tradewind.teleconnection.blocking.events import release_frame

    files = {"html": page.render(study, result, release, previous)}
    if "blocking_event" in result.dims:
        files["csv"] = release_frame(result).round(2).to_csv().encode()
    return files
