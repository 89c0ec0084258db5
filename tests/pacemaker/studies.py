"""Running the experiments' jobs on ingested data, without their diagnostics."""

from dataclasses import dataclass

import xarray as xr
import yaml

from tradewind.engine.execution import Results
from tradewind.engine.job import Inputs
from tradewind.pacemaker.jobs import run_jobs
from tradewind.pacemaker.jobs.ensembles import ensembles
from tradewind.pacemaker.settings import PacemakerSettings
from tradewind.store import datasets
from tradewind.store.root import Root


def ingest(folder, **sources):
    """A root with a dataset of each field or file."""
    from tests.commands import update  # brings Beam, which a child that only simulates can skip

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
    ledger: Results
    ran: list[str]

    @property
    def inputs(self):
        return Inputs(self.ledger.root, {}, self.ledger.artifacts, None, None, "cpu")

    def ensemble(self, experiment):
        return next(each for each in ensembles(self.settings) if each.name == experiment)

    def field(self, experiment, variable, daily=False, years=None):
        """By (member, time, lat, lon)."""
        ensemble = self.ensemble(experiment)
        members = [
            ensemble.daily_z500(self.inputs, member, years or ensemble.years)
            if daily
            else ensemble.monthly(self.inputs, member, variable, years)
            for member in ensemble.members
        ]
        return xr.concat(members, "member")

    def folders(self, job):
        return [self.ledger.root.url(folder) for folder in self.ledger.artifacts[job].folders]


def study(root, **section):
    settings = PacemakerSettings(**{"sst": "sst", "height": "height"} | section)
    ledger, ran = Results(Root(root)), []
    for job in run_jobs(settings):
        for read in job.reads():
            ledger.datasets[read.dataset] = datasets.channel(ledger.root, read.dataset).latest()
        origin = ledger.origin(job)
        if not (artifact := ledger.finished(job, origin)):
            artifact = ledger.execute(job, origin, "cpu", lambda *_: None)
            ran.append(job.name)
        ledger.artifacts[job.name] = artifact
    return Study(settings, ledger, ran)
