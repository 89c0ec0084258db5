"""DEEP-C's reconstructed net flux at the top of the atmosphere, from files that the user saves."""

import xarray as xr

from tradewind.climate.reader import open_record
from tradewind.errors import TradewindError
from tradewind_recipes.recipe import Recipe

_LARGEST_IMBALANCE = 10.0
"""In W m-2. A global mean beyond this is a one-way flux."""


class DEEPC(Recipe):
    """The global mean of the monthly net flux. There is no default URL, so it needs `files`."""

    title = "DEEP-C v5"
    licence = "CC BY"
    citation = "Liu and Allan (2022), University of Reading, https://researchdata.reading.ac.uk/347"
    variable = "NET"
    grid = "mean"

    def problems(self) -> list[str]:
        if self.from_provider and not self.source.url:
            return [
                "it has no address to download from. Save the TOA NET file from "
                "https://researchdata.reading.ac.uk/347/ and name it in `files`."
            ]
        return super().problems()

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """Reject the product's one-way fluxes by their size, because their names vary."""
        variable = self.source.variable or self.variable
        with open_record(
            dataset, variable, "mean", stamps="start"
        ) as record:  # dates do not matter
            mean = float(record.read(slice(0, 12)).mean())
        if abs(mean) > _LARGEST_IMBALANCE:
            raise TradewindError(
                f"its global mean starts at {mean:.0f} W m-2, so it is not a net flux. "
                "Use the TOA NET file."
            )
        return dataset


RECIPES = {"deep-c": DEEPC}
