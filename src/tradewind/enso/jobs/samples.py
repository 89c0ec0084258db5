"""Jobs that turn SST into pairs of mean state and amplitude, and characterise its ENSO."""

from collections.abc import Iterator

import xarray as xr

from tradewind.climate.calendars import annual_means, month_numbers, select_years
from tradewind.climate.indices import sst_index
from tradewind.climate.record import concatenate
from tradewind.engine.job import Inputs, Job, Read
from tradewind.enso import boxes, samples
from tradewind.enso.mean_state import on_basin, reference_mean
from tradewind.enso.nonlinearity import nonlinearity, principal_components
from tradewind.enso.residual import residual_pattern
from tradewind.enso.settings import CharacterSettings, IndexChoice
from tradewind.errors import about
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

_REFERENCE = "the reference period (`enso.reference`)"
_CHARACTER = "`enso.character.years`"


class _SstJob(Job):
    """A job that reads SST on the Pacific grid, together with its ENSO index."""

    index: IndexChoice
    beyond_pacific: dict[str, str] = {}
    """If the index needs SST outside the Pacific grid, the global dataset of each Pacific one."""

    def _reads(self, *reads: Read) -> list[Read]:
        return [*reads, *map(Read, self.beyond_pacific.values())]

    def _record(self, inputs: Inputs, name: str) -> tuple[xr.DataArray, xr.DataArray]:
        """Return a dataset's SST on the Pacific grid, and its index on the stored grid.

        Interpolation from a coarse grid would damp the index, by 8% from 5 degrees.
        """
        sst, index = inputs.field(name, "pacific"), sst_index(self.index)
        first, last = (int(month) // 12 for month in month_numbers(sst)[[0, -1]])
        # A fine global grid is read in parts, to bound the memory.
        parts = ((start, min(start + 49, last)) for start in range(first, last + 1, 50))
        source = self.beyond_pacific.get(name, name)
        return sst, concatenate([index.of(inputs.field(source, years=years)) for years in parts])


def _character(sst: xr.DataArray, index: xr.DataArray, settings: CharacterSettings) -> Outputs:
    residual = on_basin(residual_pattern(annual_means(sst), index))
    sst = select_years(sst, settings.years)
    components = principal_components(sst, settings.detrend)
    character = {
        "principal_components": components,
        "nonlinearity": nonlinearity(components),
        "sst_trend": boxes.trends(sst),
    }
    return {"character": xr.Dataset(character), "residual": xr.Dataset({"pattern": residual})}


class ObservedSamples(_SstJob):
    """Compute one observed product's mean states, amplitudes, nonlinearity and SST trends.

    The output `samples` holds the pairs by `year`, and `reference` the reference SST of the two
    boxes. `character` and `residual` are as for `ModelCharacter`.
    """

    name_format = "enso/observed/{product}"
    version = 3
    product: str
    reference: Period
    window: int
    character: CharacterSettings

    def reads(self) -> list[Read]:
        return [
            Read(self.product, needs=self.reference, purpose=_REFERENCE, fewest=self.window),
            Read(self.product, needs=self.character.years, purpose=_CHARACTER),
        ]

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.product):
            sst, index = self._record(inputs, self.product)
            reference = reference_mean(sst, self.reference)
            return {
                "samples": samples.pairs(sst, index, reference, self.window),
                "reference": xr.Dataset({"sst": boxes.box_means(reference)}),
                **_character(sst, index, self.character),
            }


class ModelCharacter(_SstJob):
    """Characterise the ENSO of one historical run.

    The output `character` holds its nonlinearity and SST trends, and `residual` the `pattern` that
    it leaves in the mean state.
    """

    name_format = "enso/character/{model}"
    version = 3
    model: str
    historical: str
    """The dataset of the run."""
    settings: CharacterSettings

    def reads(self) -> list[Read]:
        return self._reads(Read(self.historical, needs=self.settings.years, purpose=_CHARACTER))

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.historical):
            return _character(*self._record(inputs, self.historical), self.settings)


class ModelSamples(_SstJob):
    """Compute the mean states and amplitudes of all the chosen runs of one model.

    The output `samples` holds every window, for training. `trajectories` holds one member's windows
    for each scenario. `summary` holds their amplitudes and features, without the maps.
    """

    name_format = "enso/samples/{model}"
    version = 2
    model: str
    runs: dict[str, dict[str, str]]
    """For each member, the dataset of each experiment. One member may have the `piControl`."""
    reference: Period
    window: int

    def reads(self) -> list[Read]:
        return self._reads(
            *(
                Read(name, needs=self.reference, purpose=_REFERENCE, fewest=self.window)
                if experiment == "historical"
                else Read(name, fewest=self.window if experiment == "piControl" else 1)
                for experiments in self.runs.values()
                for experiment, name in experiments.items()
            )
        )

    def run(self, inputs: Inputs) -> Outputs:
        stacked = samples.stack(self._windows(inputs))
        paths = samples.trajectories(stacked)
        summary = xr.Dataset({"raw": paths.amplitude, "features": boxes.features(paths.mean_state)})
        return {"samples": stacked, "trajectories": paths, "summary": summary}

    def _windows(self, inputs: Inputs) -> Iterator[tuple[str, str, xr.Dataset]]:
        """Yield each run's member, experiment and windows, reading one run at a time.

        Every run uses the reference mean of its member's historical run.
        """
        for member, experiments in self.runs.items():
            for experiment, name in experiments.items():
                with about(name):
                    record = self._record(inputs, name)
                    if experiment == "historical":
                        historical, reference = record, reference_mean(record[0], self.reference)
                        found = samples.pairs(*record, reference, self.window)
                    elif experiment == "piControl":
                        sst, index = map(samples.without_drift, record)
                        found = samples.pairs(sst, index, reference, self.window)
                    else:
                        found = samples.branch(historical, record, reference, self.window)
                yield member, experiment, found
