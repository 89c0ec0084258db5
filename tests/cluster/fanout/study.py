"""Each job tells the test when it starts and finishes, and waits in between."""

import time
from urllib.request import urlopen

import xarray as xr

from tradewind.engine.job import Job, ReleaseJob, Resources
from tradewind.engine.spec import StudySpec
from tradewind.report.card import TrustCard
from tradewind.settings import Settings


class FanoutSettings(Settings):
    parts: int
    ledger: str
    """The address of the test's server."""


class Part(Job):
    name_format = "fanout/part/{number}"
    number: int
    ledger: str

    def resources(self):
        return Resources(gpu=self.number == 0, memory_gb=2)

    def run(self, inputs):
        self._tell("started")
        while self._tell("waiting") != b"go":
            time.sleep(2)
        self._tell("finished")
        return {"square": xr.Dataset({"square": float(self.number**2)})}

    def _tell(self, event):
        with urlopen(f"{self.ledger}/{event}/{self.name}") as reply:
            return reply.read()


class FanoutRelease(ReleaseJob):
    study = "fanout"
    parts: int

    def dependencies(self):
        return [Part.ref(number=number) for number in range(self.parts)]

    def run(self, inputs):
        total = sum(float(inputs.dataset(part, "square").square) for part in self.dependencies())
        result = xr.Dataset({"total": ((), total, {"long_name": "sum of squares", "units": "1"})})
        headline = f"The sum is {total:g}."
        return {"result": result.assign_attrs(title="Fan-out", headline=headline, references="")}


class FanoutStudy(StudySpec[FanoutSettings]):
    name = "fanout"
    settings = FanoutSettings

    def sources(self, settings):
        return {}

    def jobs(self, settings, available):
        parts = [Part(number=number, ledger=settings.ledger) for number in range(settings.parts)]
        return [*parts, FanoutRelease(parts=settings.parts)]

    def trust_card(self, result):
        return TrustCard("A sum of squares", "no interval", [])


STUDY = FanoutStudy()
