"""Jobs that turn SST into pairs of mean state and amplitude, and characterise its ENSO."""

from collections.abc import Iterator

import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import select_years
from tradewind.engine.job import Inputs, Job, Read
from tradewind.enso import boxes, samples
from tradewind.enso.mean_state import reference_mean
from tradewind.enso.nonlinearity import nonlinearity, principal_components
from tradewind.enso.settings import CharacterSettings
from tradewind.errors import about
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

_REFERENCE = "the reference period (`enso.reference`)"
_CHARACTER = "`enso.character.years`"


def _character(sst: xr.DataArray, settings: CharacterSettings) -> xr.Dataset:
    sst = select_years(sst, settings.years)
    components = principal_components(sst, settings.detrend)
    return xr.Dataset(
        {
            "principal_components": components,
            "nonlinearity": nonlinearity(components),
            "sst_trend": boxes.trends(sst),
        }
    )


class ObservedSamples(Job):
    """Compute one observed product's mean states, amplitudes, nonlinearity and SST trends.

    The output `samples` holds the pairs by `year`. The output `character` holds the nonlinearity,
    the trends, and the reference SST of the two boxes.
    """

    name_format = "enso/observed/{product}"
    version = 2
    product: str
    reference: Period
    character: CharacterSettings

    def reads(self) -> list[Read]:
        return [
            Read(self.product, needs=self.reference, purpose=_REFERENCE, fewest=windows.LENGTH),
            Read(self.product, needs=self.character.years, purpose=_CHARACTER),
        ]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.product):
            sst = inputs.field(self.product, "pacific")
            reference = reference_mean(sst, self.reference)
            pairs = samples.pairs(sst, reference)
            character = _character(sst, self.character)
        return {"samples": pairs, "character": character.assign(sst=boxes.box_means(reference))}


class ModelCharacter(Job):
    """Compute the nonlinearity and SST trends of one historical run, as the output `character`."""

    name_format = "enso/character/{model}"
    version = 2
    model: str
    historical: str
    """The dataset of the run."""
    settings: CharacterSettings

    def reads(self) -> list[Read]:
        years = self.settings.years
        return [Read(self.historical, within=years, needs=years, purpose=_CHARACTER)]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.historical):
            sst = inputs.field(self.historical, "pacific")
            return {"character": _character(sst, self.settings)}


class ModelSamples(Job):
    """Compute the mean states and amplitudes of all the chosen runs of one model.

    The output `samples` holds every window, for training. `trajectories` holds one member's windows
    for each scenario. `summary` holds their amplitudes and features, without the maps.
    """

    name_format = "enso/samples/{model}"
    model: str
    runs: dict[str, dict[str, str]]
    """For each member, the dataset of each experiment."""
    control: str | None
    """The dataset of the piControl run, if one is used."""
    reference: Period

    def reads(self) -> list[Read]:
        return [
            Read(name, needs=self.reference if kind == "historical" else None, purpose=_REFERENCE)
            for experiments in self.runs.values()
            for kind, name in experiments.items()
        ] + ([Read(self.control)] if self.control else [])

    def run(self, inputs: Inputs) -> Outputs:
        stacked = samples.stack(self._windows(inputs))
        paths = samples.trajectories(stacked)
        summary = xr.Dataset({"raw": paths.amplitude, "features": boxes.features(paths.mean_state)})
        return {"samples": stacked, "trajectories": paths, "summary": summary}

    def _windows(self, inputs: Inputs) -> Iterator[tuple[str, str, xr.Dataset]]:
        """Yield each run's member, experiment and windows, reading one run at a time.

        A scenario uses its own member's reference mean, and piControl uses the first member's.
        """
        for position, (member, experiments) in enumerate(self.runs.items()):
            with about(experiments["historical"]):
                historical = inputs.field(experiments["historical"], "pacific")
                reference = reference_mean(historical, self.reference)
                yield member, "historical", samples.pairs(historical, reference)
            for experiment, name in experiments.items():
                if experiment != "historical":
                    with about(name):
                        future = inputs.field(name, "pacific")
                        yield member, experiment, samples.branch(historical, future, reference)
            if self.control and position == 0:
                with about(self.control):
                    control = inputs.field(self.control, "pacific")
                    yield member, "piControl", samples.pairs(control, reference)
