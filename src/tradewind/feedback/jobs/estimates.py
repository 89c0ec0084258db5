"""Jobs that estimate the feedback from observations: temperature products and satellite fluxes."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import annual_means, name_month, name_years
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, JobRef, Read, Resources
from tradewind.errors import TradewindError, about
from tradewind.feedback import anomalies, monitor, satellite, spread, what_if
from tradewind.feedback.jobs.training import NetworksJob, load_ensemble, load_learner
from tradewind.feedback.records import Record, as_global_temperature
from tradewind.feedback.settings import Method, Satellite
from tradewind.store.artifacts import Outputs

_LARGEST_FLUX = 20
"""In W m-2. No annual global net flux or forcing comes near it; one-way fluxes lie far above."""


def read_record(
    name: str, method: Method, part_years: bool = False, fewest: int | None = None
) -> Read:
    """Declare a read of an observed record, which must cover the reference period.

    Parameters
    ----------
    name
        The dataset.
    method
        Supplies the reference period and the length of a window.
    part_years
        Whether to read the months of an incomplete year too. Each new month then reruns the job.
    fewest
        The fewest complete years that the record may have. By default, one window.
    """
    purpose = "the reference period (`feedback.reference`)"
    return Read(name, None, method.reference, purpose, part_years, fewest or method.window)


def datasets_of(product: str, method: Method) -> list[str]:
    """List the datasets of a product's record, in the order of `Record.parts`.

    Parameters
    ----------
    product
        The dataset with the temperature maps.
    method
        For the SST monitor, it names the global temperature.
    """
    return [product, method.sst.global_temperature] if method.sst else [product]


def load_record(inputs: Inputs, product: str, method: Method) -> Record:
    """Load a product's record.

    Parameters
    ----------
    inputs
        The inputs of a job that reads the `datasets_of` the product.
    product, method
        As for `datasets_of`.
    """
    air = as_global_temperature(inputs.field(method.sst.global_temperature)) if method.sst else None
    return Record(inputs.field(product, "global"), method.reference, method.latitude, air)


class _Estimate(NetworksJob):
    """The base of jobs that apply the networks to one temperature product."""

    version = 2
    product: str
    """The dataset with the temperature record."""
    method: Method

    def reads(self) -> list[Read]:
        return [read_record(name, self.method) for name in datasets_of(self.product, self.method)]


class Attribute(_Estimate):
    """Estimates a product's feedback and its attribution over complete calendar years."""

    name_format = "feedback/attribute/{product}"

    def resources(self) -> Resources:
        return Resources()

    def seconds(self) -> float:
        return 8

    def run(self, inputs: Inputs) -> Outputs:
        ensemble = load_ensemble(inputs, self.networks)
        with about(self.product):
            maps = load_record(inputs, self.product, self.method).anomalies()
            feedback, years = monitor.estimate(
                ensemble, maps, self.method.window, inputs.device, inputs.progress
            )
        # `annual` repeats `maps` without the grid, for jobs that need only the global series.
        return {"feedback": feedback, "annual": years.drop_dims(["lat", "lon"]), "maps": years}


class Provisional(_Estimate):
    """Estimates a product's feedback over a window of 12-month means up to its latest month."""

    name_format = "feedback/provisional/{product}"

    def reads(self) -> list[Read]:
        names = datasets_of(self.product, self.method)
        return [read_record(name, self.method, part_years=True) for name in names]

    def run(self, inputs: Inputs) -> Outputs:
        learner = load_learner(inputs, self.networks)
        with about(self.product):
            record = load_record(inputs, self.product, self.method)
            value = monitor.provisional(learner, record, self.method.window)
        month = name_month(record.last_month)
        return {"feedback": xr.Dataset({"provisional_feedback": value, "provisional_month": month})}


class Without(_Estimate):
    """Estimates a product's feedback without ENSO, without the PDO, and without chosen years."""

    name_format = "feedback/without/{product}"
    pdo: str | None
    """The dataset with the PDO index."""
    years: tuple[int, ...]
    """The years to leave out of the regression."""

    def reads(self) -> list[Read]:
        index = [read_record(self.pdo, self.method, fewest=1)] if self.pdo else []
        return super().reads() + index

    def without(self, stopped: Mapping[str, str]) -> Self:
        return self.model_copy(update={"pdo": None}) if self.pdo in stopped else self

    def run(self, inputs: Inputs) -> Outputs:
        learner, length = load_learner(inputs, self.networks), self.method.window
        record = load_record(inputs, self.product, self.method)
        indices: dict[str, xr.DataArray | None] = {"enso": None}
        if self.pdo:
            indices["pdo"] = inputs.field(self.pdo)
        variants = {}
        for name, index in indices.items():
            with about(f"{self.product} without {name}"):
                adjusted = what_if.regress_out(record, index, length)
                variants[name] = monitor.series(learner, adjusted, length).mean("seed")
        if self.years:
            maps = monitor.usable(record.anomalies(), length)
            response = monitor.respond(learner, maps.maps).mean("seed")
            slopes = what_if.without_years(response, maps.temperature, self.years, length)
            label = name_years(np.sort(self.years))
            variants[label] = slopes.sel(year=monitor.usable_windows(maps.observed, length))
        result = along("removed", list(variants), variants.__getitem__)
        return {"feedback": result.to_dataset(name="feedback_without_by_product")}


class ProductMembers(NetworksJob):
    """Estimates the feedback of each member of one reconstruction, loading one at a time."""

    version = 2
    name_format = "feedback/members"
    members: tuple[str, ...]
    """The dataset of each member."""
    fill: str | None
    """The dataset whose anomalies fill the gaps in the members."""
    method: Method

    def reads(self) -> list[Read]:
        names = dict.fromkeys(
            n for member in self.members for n in datasets_of(member, self.method)
        )
        fill = [read_record(self.fill, self.method, fewest=1)] if self.fill else []
        return [read_record(name, self.method) for name in names] + fill

    def resources(self) -> Resources:
        return Resources()

    def seconds(self) -> float:
        return len(self.members)

    def run(self, inputs: Inputs) -> Outputs:
        learner, length, results = load_learner(inputs, self.networks), self.method.window, []
        donor = load_record(inputs, self.fill, self.method).anomalies().maps if self.fill else None
        for done, name in enumerate(self.members, 1):
            with about(name):
                maps = load_record(inputs, name, self.method).anomalies(donor=donor)
                feedback = monitor.series(learner, maps, length).mean("seed")
            gaps = 1 - windows.running_mean(maps.observed, length).sel(year=feedback.year)
            results.append(xr.Dataset({"feedback_by_member": feedback, "gaps": gaps}))
            inputs.progress(done, len(self.members))
        numbers = xr.DataArray(np.arange(len(results)) + 1, dims="member")
        result = xr.concat(results, numbers, join="outer")
        result["member_filled_fraction"] = result.gaps.mean("member")
        return {"feedback": result.drop_vars("gaps")}


class ProductSpread(NetworksJob):
    """Measures the spread between products, and how much of it comes from their land."""

    name_format = "feedback/spread"
    products: tuple[str, ...]
    window: int

    def dependencies(self) -> list[JobRef]:
        return [self.networks, *(Attribute.ref(product=product) for product in self.products)]

    def run(self, inputs: Inputs) -> Outputs:
        records = [inputs.dataset(Attribute.ref(product=p), "maps") for p in self.products]
        learner = load_learner(inputs, self.networks)
        return {"spread": spread.from_temperature(learner, records, self.window)}


class FromSatellites(Job):
    """Estimates the feedback from the observed net flux, against each product's temperature."""

    name_format = "feedback/satellite"
    sources: Satellite
    products: tuple[str, ...]
    window: int

    def reads(self) -> list[Read]:
        return [Read(name) for name in self.sources.model_dump().values() if name]

    def dependencies(self) -> list[JobRef]:
        return [Attribute.ref(product=product) for product in self.products]

    def run(self, inputs: Inputs) -> Outputs:
        def flux(name: str) -> xr.DataArray:
            annual = annual_means(inputs.field(name, "mean"))
            if annual.attrs.get("units") != "W m-2" or not (abs(annual) < _LARGEST_FLUX).all():
                raise TradewindError(
                    f"{name} is not a complete record of net flux or forcing in W m-2. "
                    "Check `feedback.satellite` and the source's `variable`."
                )
            return annual.drop_attrs(deep=False)

        net, forcing = flux(self.sources.ceres), flux(self.sources.forcing)
        if self.sources.deep_c:
            net = satellite.join(flux(self.sources.deep_c), net)

        def against(product: str) -> xr.Dataset:
            annual = inputs.dataset(Attribute.ref(product=product), "annual")
            temperature = annual.temperature.where(annual.observed >= anomalies.OBSERVED)
            with about(product):
                return satellite.feedback(net, forcing, temperature, self.window)

        return {"feedback": along("product", self.products, against)}
