"""The job that takes the feedback from satellite fluxes."""

import xarray as xr

from tradewind.climate.calendars import annual_means
from tradewind.engine.descriptions import along
from tradewind.engine.job import Inputs, Job, Read
from tradewind.errors import TradewindError, about
from tradewind.feedback import satellite
from tradewind.feedback.monitor import OBSERVED
from tradewind.feedback.settings import Satellite
from tradewind.store.artifacts import Outputs

_LARGEST = 20
"""W m-2. No annual global net flux or forcing comes near it; one-way fluxes are far above."""


class FromSatellites(Job):
    sources: Satellite
    products: tuple[str, ...]

    @property
    def name(self) -> str:
        return "feedback/satellite"

    def reads(self) -> list[Read]:
        return [Read(name) for name in self.sources.model_dump().values() if name]

    def after(self) -> list[str]:
        return [f"feedback/attribute/{product}" for product in self.products]

    def run(self, inputs: Inputs) -> Outputs:
        def flux(name: str) -> xr.DataArray:
            annual = annual_means(inputs.field(name, "mean"))
            if annual.attrs.get("units") != "W m-2" or not (abs(annual) < _LARGEST).all():
                raise TradewindError(
                    f"{name} is no complete record of net flux or forcing in W m-2. "
                    "Check `feedback.satellite` and the source's `variable`."
                )
            return annual.drop_attrs(deep=False)

        net, forcing = flux(self.sources.ceres), flux(self.sources.forcing)
        if self.sources.deep_c:
            net = satellite.join(flux(self.sources.deep_c), net)

        def against(product: str) -> xr.Dataset:
            annual = inputs.dataset(f"feedback/attribute/{product}", "annual")
            with about(product):
                return satellite.feedback(
                    net, forcing, annual.temperature.where(annual.observed >= OBSERVED)
                )

        return {"feedback": along("product", self.products, against)}
