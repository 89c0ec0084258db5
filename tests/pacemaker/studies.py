"""Running the experiments' jobs on ingested data, without their diagnostics."""

from dataclasses import dataclass

import xarray as xr
import yaml

from tradewind.engine.execution import Results
from tradewind.engine.job import Inputs
from tradewind.pacemaker.jobs.ensembles import ensembles
from tradewind.pacemaker.jobs.graph import run_jobs
from tradewind.pacemaker.settings import PacemakerSettings
from tradewind.store import datasets
from tradewind.store.root import Root


def ingest(folder, **sources):
    """Ingest each field or file as a dataset, and return the root."""
    from tests.commands import update  # imports Beam, which a child that only simulates can skip

    for name, source in sources.items():
        if isinstance(source, xr.DataArray):
            source.to_netcdf(path := folder / f"{name}.nc")
            sources[name] = path
    entries = {name: {"files": str(path)} for name, path in sources.items()}
    (config := folder / "tradewind.yaml").write_text(yaml.safe_dump({"sources": entries}))
    assert not update(config, folder / "root").failures
    return folder / "root"


@dataclass
class Study:
    settings: PacemakerSettings
    results: Results
    ran: list[str]

    @property
    def inputs(self):
        return Inputs(self.results.root, {}, self.results.artifacts, None, None, "cpu")

    def ensemble(self, experiment):
        return next(each for each in ensembles(self.settings) if each.name == experiment)

    def field(self, experiment, variable, daily=False, years=None):
        """Load all members of an experiment, by (member, time, lat, lon)."""
        ensemble = self.ensemble(experiment)
        members = [
            ensemble.daily_z500(self.inputs, member, years or ensemble.years)
            if daily
            else ensemble.monthly(self.inputs, member, variable, years)
            for member in ensemble.members
        ]
        return xr.concat(members, "member")

    def folders(self, job):
        return [self.results.root.url(folder) for folder in self.results.artifacts[job].folders]


def study(root, **section):
    """Run the unfinished experiments of a `pacemaker` section, one job after another."""
    settings = PacemakerSettings(**{"sst": "sst", "height": "height"} | section)
    results, ran = Results(Root(root)), []
    for job in run_jobs(settings):
        for read in job.reads():
            results.datasets[read.dataset] = datasets.channel(results.root, read.dataset).latest()
        origin = results.origin(job)
        if not (artifact := results.finished(job, origin)):
            artifact = results.execute(job, origin, "cpu", lambda *_: None)
            ran.append(job.name)
        results.artifacts[job.name] = artifact
    return Study(settings, results, ran)
