"""What the `enso` release of the real sample must hold. Mixed into a class with a `root`."""

import numpy as np
import pytest
import xarray as xr

import tradewind
from tests.commands import tradewind as command


class EnsoChecks:
    def test_the_nonlinearity_of_ersst(self, root):
        found = tradewind.open(root, "enso").observed_nonlinearity.sel(product="ersstv5")
        assert found.item() == pytest.approx(-0.336, abs=0.005)

    def test_one_coarse_model_claims_no_skill_and_owns_up_to_what_it_lacks(self, root):
        result = tradewind.open(root, "enso").load()
        own = result.sel(scenario="ssp585", year=2100)
        assert own.projection_lower < own.projection < own.projection_upper
        assert 0.05 < own.spread_by_source.sel(source="internal_variability") < 0.2
        assert "no demonstrated skill" in result.headline
        assert "With one model" in result.headline
        assert result.effective_windows < 12
        assert result.bjerknes.startswith("There is no Bjerknes index.")

    def test_project_takes_the_real_idealised_runs(self, root, data):
        rising, control = (
            next(data.glob(f"cmip6/ACCESS*/tas_*_{run}_*")) for run in ("1pctCO2", "piControl")
        )
        found = tradewind.enso_project(rising, root, reference_run=control)
        assert found.reference == "the reference run's mean of 101-180"
        assert found.year.values.tolist() == [*range(130, 181)]
        assert (
            tradewind.enso_project(control, root, reference_years=(101, 150)).projection.min() > 0
        )

    def test_project_repeats_the_releases_estimate_for_ersst(self, root, data, tmp_path):
        files = data / "obs_sst/ersstv5_sst_190001-202212.nc"
        done = command("enso", "project", files, "--root", root, "-o", tmp_path / "out.zarr")
        assert "Air temperature stands in" in done.stdout
        found = xr.open_zarr(tmp_path / "out.zarr").projection
        expected = tradewind.open(root, "enso").estimated_amplitude.sel(product="ersstv5")
        np.testing.assert_allclose(found, expected.sel(year=found.year), atol=1e-4)
