"""NOAA's Extended Reconstructed SST, as PSL's one file or NCEI's file a month."""

import re

import numpy as np
import xarray as xr

from tradewind_recipes.recipe import Recipe


class ERSSTv5(Recipe):
    title = "ERSST v5"
    licence = "unrestricted"
    citation = "Huang et al. (2017), J. Climate 30, 8179-8205, doi:10.1175/JCLI-D-16-0836.1"
    url = "https://downloads.psl.noaa.gov/Datasets/noaa.ersst.v5/sst.mnmean.nc"
    variable = "sst"

    def mend(self, dataset: xr.Dataset, name: str) -> xr.Dataset:
        """NCEI's files mix calendars and epochs, so their month is taken from their name."""
        if not (month := re.fullmatch(r"ersst\.v\d\.(\d{4})(\d\d)\.nc", name)):
            return dataset
        start = np.datetime64(f"{month[1]}-{month[2]}")
        bounds = np.array([[start, start + 1]], "datetime64[s]")
        return dataset.assign_coords(time=bounds[:, 0], time_bnds=(("time", "bound"), bounds))


RECIPES = {"ersstv5": ERSSTv5}
