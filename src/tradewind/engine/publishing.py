"""Making a study's result a release, with its provenance, credits, caveats and report."""

from typing import TYPE_CHECKING, Any

import xarray as xr

from tradewind.engine.spec import spec_of
from tradewind.phrases import some
from tradewind.store import releases
from tradewind.store.artifacts import JobRecord
from tradewind.store.releases import Release

if TYPE_CHECKING:
    from tradewind.engine.execution import Results


def publish(study: str, result: xr.Dataset, origin: JobRecord, behind: "Results") -> Release:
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
    spec = spec_of(study)

    def files(result: xr.Dataset, release: Release, previous: Release | None) -> dict[str, bytes]:
        from tradewind.report import page  # Jinja is slow to import

        return {"html": page.render(spec, result, release, previous), **spec.extra_files(result)}

    return releases.publish(behind.root, study, result, origin, provenance, files, spec.limits)


def _marks(behind: "Results") -> str:
    """The caveats in brief, for where `latest.json` shows them."""
    marks = ""
    if stale := list(behind.stale):
        marks += f" [STALE: inputs changed after {some(stale, 3)} ran]"
    if late := [f"{name} ends in {behind.datasets[name].last[:7]}" for name in behind.late]:
        marks += f" [LATE DATA: {some(late, 3)}]"
    return marks
