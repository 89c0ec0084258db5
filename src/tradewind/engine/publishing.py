"""Making a study's result a release, with its provenance, credits, caveats and report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from tradewind.engine.spec import spec_of
from tradewind.phrases import some
from tradewind.store import releases
from tradewind.store.artifacts import Artifact, JobRecord
from tradewind.store.datasets import DatasetManifest
from tradewind.store.releases import Release
from tradewind.store.root import Root


@dataclass
class Provenance:
    """Manifests of datasets and artifacts by name, with the caveats on them."""

    root: Root
    datasets: dict[str, DatasetManifest] = field(default_factory=dict)
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    stale: dict[str, str] = field(default_factory=dict)
    """A sentence on each artifact that stays in use although its data were revised."""
    late: dict[str, str] = field(default_factory=dict)
    """A sentence on each dataset that is older than it should be."""
    configuration: dict = field(default_factory=dict)
    """For a release, the sections of the configuration to record."""

    def upstream_of(self, names: Iterable[str]) -> set[str]:
        """Return some datasets and jobs together with all that went into them.

        Parameters
        ----------
        names
            The datasets and jobs to start from.
        """
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.artifacts[name].inputs if name in self.artifacts else ()
        return found

    def subset(self, names: Iterable[str]) -> "Provenance":
        """Return the entries of some datasets and jobs, sorted by name.

        Parameters
        ----------
        names
            Those to keep. Unknown names are ignored.
        """
        ordered = sorted(names)
        tables: list[dict] = [self.datasets, self.artifacts, self.stale, self.late]
        datasets, artifacts, stale, late = (
            {name: table[name] for name in ordered if name in table} for table in tables
        )
        return Provenance(self.root, datasets, artifacts, stale, late, self.configuration)


def publish(study: str, result: xr.Dataset, origin: JobRecord, used: Provenance) -> Release:
    """Add the credits and caveats to a result, and publish it with its report.

    Parameters
    ----------
    study
        The study's name.
    result
        What its release job returned.
    origin
        That job's key and settings.
    used
        All that went into the result, and nothing else.
    """
    omit: Any = {"months": True, "code": True, "files": {"__all__": {"fingerprint"}}}
    provenance: dict[str, dict] = {
        "datasets": {n: d.model_dump(mode="json", exclude=omit) for n, d in used.datasets.items()},
        "jobs": {name: a.model_dump(mode="json") for name, a in used.artifacts.items()},
    }
    credits = {f"{d.recipe}: {d.citation} ({d.licence})" for d in used.datasets.values()}
    result = result.assign_attrs(acknowledgement="\n".join(sorted(credits)))
    if caveats := dict(sorted((used.stale | used.late).items())):
        provenance["caveats"] = caveats
        sentences = filter(None, [result.attrs.get("caveats"), *caveats.values()])
        result = result.assign_attrs(
            headline=result.attrs["headline"] + _headline_flags(used), caveats="\n".join(sentences)
        )
    spec = spec_of(study)

    def files(result: xr.Dataset, release: Release, previous: Release | None) -> dict[str, bytes]:
        from tradewind.report import page  # Jinja is slow to import

        return {"html": page.render(spec, result, release, previous), **spec.extra_files(result)}

    return releases.publish(
        used.root, study, result, origin, provenance, files, spec.limits, used.configuration
    )


def _headline_flags(used: Provenance) -> str:
    """The caveats in brief, for readers who see only the headline, as in `latest.json`."""
    flags = ""
    if stale := list(used.stale):
        flags += f" [STALE: inputs changed after {some(stale, 3)} ran]"
    if late := [f"{name} ends in {used.datasets[name].last[:7]}" for name in used.late]:
        flags += f" [LATE DATA: {some(late, 3)}]"
    return flags
