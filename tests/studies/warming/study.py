"""The toy study's settings, jobs and declaration. A real study gives each a module."""

import numpy as np
import xarray as xr

from tradewind.climate.calendars import annual_means
from tradewind.engine.job import Job, Read, ReleaseJob
from tradewind.engine.spec import StudySpec
from tradewind.plotting.builder import FigureBuilder
from tradewind.report.card import Finding, TrustCard
from tradewind.settings import Name, Settings


class WarmingSettings(Settings):
    temperature: Name
    """An entry of `sources`."""


class GlobalMean(Job):
    name_format = "warming/mean/{source}"
    source: str

    def reads(self):
        return [Read(self.source)]

    def run(self, inputs):
        annual = annual_means(inputs.field(self.source, "mean"))
        return {"annual": annual.to_dataset(name="temperature")}


class WarmingRelease(ReleaseJob):
    study = "warming"
    settings: WarmingSettings

    def dependencies(self):
        return [GlobalMean.ref(source=self.settings.temperature)]

    def run(self, inputs):
        result = inputs.dataset(GlobalMean.ref(source=self.settings.temperature), "annual")
        trend = 10 * np.polyfit(result.year, result.temperature, 1)[0]
        result["trend"] = (), trend, {"long_name": "linear trend per decade", "units": "K"}
        headline = f"The trend is {trend:.2f} K per decade."
        return {"result": result.assign_attrs(title="Warming", headline=headline, references="")}


def series(result):
    builder = FigureBuilder(result, "a", 2)
    builder.panel("a", "Global mean").plot(result.year, result.temperature)
    return builder


class WarmingStudy(StudySpec[WarmingSettings]):
    name = "warming"
    settings = WarmingSettings
    limits = {"trend": (-5, 5)}

    def sources(self, settings):
        return {"warming.temperature": [settings.temperature]}

    def jobs(self, settings, available):
        return [GlobalMean(source=settings.temperature), WarmingRelease(settings=settings)]

    def trust_card(self, result: xr.Dataset):
        years = Finding("Years in the fit", str(result.year.size), "More give a steadier trend.")
        return TrustCard("The trend of global mean temperature", "no interval", [years])

    def figures(self):
        return {"The annual means": series}

    def extra_files(self, result):
        return {"csv": result.temperature.to_series().to_csv().encode()}

    def checks(self, settings, device):
        return {"thermometer": lambda: f"{settings.temperature} will be used"}


STUDY = WarmingStudy()
