"""Jobs that apply the trained networks to one temperature product."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.climate.calendars import annual_means, month_numbers, name_month, season_means
from tradewind.feedback import anomalies, monitor
from tradewind.jobs.job import Inputs, Job, Read, about
from tradewind.settings import Period
from tradewind.store.artifacts import Outputs

if TYPE_CHECKING:
    from tradewind.feedback.network import ResponseEnsemble


class _Estimate(Job):
    product: str
    reference: Period

    def after(self) -> list[str]:
        return ["feedback/train"]

    def _read(self, part_years: bool) -> list[Read]:
        return [Read(self.product, None, self.reference, "the reference period", part_years)]

    def _apply(self, inputs: Inputs, maps: xr.DataArray) -> tuple["ResponseEnsemble", xr.DataArray]:
        from tradewind.feedback.network import ResponseEnsemble

        ensemble = ResponseEnsemble.from_bytes(inputs.file("feedback/train", "weights"))
        response = ensemble.predict(maps.values, device=inputs.device).T.astype(float)
        return ensemble, xr.DataArray(response, {"year": maps.year}, ("year", "seed"))


class Attribute(_Estimate):
    """The feedback and its attribution over complete calendar years."""

    @property
    def name(self) -> str:
        return f"feedback/attribute/{self.product}"

    def reads(self) -> list[Read]:
        return self._read(part_years=False)

    def seconds(self) -> float:
        return 15

    def run(self, inputs: Inputs) -> Outputs:
        from tradewind.feedback.attribution import shap_values

        with about(self.product):
            annual = annual_means(inputs.field(self.product, "global"))
            maps = anomalies.anomaly_maps(annual, anomalies.reference_mean(annual, self.reference))
            first = monitor.usable_windows(maps.observed)[0] - windows.LENGTH + 1
        maps = maps.sel(year=slice(first, None))
        ensemble, response = self._apply(inputs, maps.maps)
        shares = shap_values(ensemble.networks, maps.maps, inputs.progress)
        return {"feedback": monitor.feedback(maps, response, shares)}


class Provisional(_Estimate):
    """The feedback over the thirty 12-month means that end in the latest month."""

    @property
    def name(self) -> str:
        return f"feedback/provisional/{self.product}"

    def reads(self) -> list[Read]:
        return self._read(part_years=True)

    def run(self, inputs: Inputs) -> Outputs:
        with about(self.product):
            field = inputs.field(self.product, "global")
            means = annual_means(field)
            normal = anomalies.reference_mean(means, self.reference)
            last = month_numbers(field)[-1] + (11 if field.frequency == "yr" else 0)
            if last % 12 < 11:
                means = season_means(field, last % 12 + 2, 12, "year")
        maps = anomalies.anomaly_maps(means.isel(year=slice(-windows.LENGTH, None)), normal)
        value = np.nan
        if maps.year.size == windows.LENGTH and (maps.observed >= monitor.OBSERVED).all():
            response = self._apply(inputs, maps.maps)[1].mean("seed")
            value = windows.running_slope(response, maps.temperature).item()
        result = {"provisional_feedback": value, "provisional_month": name_month(last)}
        return {"feedback": xr.Dataset(result)}
