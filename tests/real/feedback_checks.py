"""What the real sample shows of the feedback monitor. Its tests take the sample's `root`."""

import numpy as np
import pytest
import xarray as xr

import tradewind

GISTEMP = "obs_temperature/gistemp_v4_decoded_{}.nc"


def release(root):
    return tradewind.open(root, "feedback").load()


class FeedbackChecks:
    def test_the_network_beats_the_global_mean_and_says_what_it_cannot_know(self, root):
        result = release(root)
        r2 = result.skill_r2.sel(test_set="historical")
        assert r2.sel(learner="global-mean") == pytest.approx(0.67, abs=0.02)
        assert min(r2.sel(learner=["pre-trained", "ridge"])) >= 0.78
        outside = result.out_of_range.sel(product="gistemp", year=[2005, 2024])
        assert outside.values.tolist() == [0, 1]
        assert "training years after 2014 from IPSL-CM6A-LR" in result.lacks
        assert "without differences between products or models" in result.headline
        assert "30-year satellite windows" in result.lacks

    def test_both_members_own_feedbacks_are_the_reference_values(self, root):
        found = release(root).simulated_feedback.sel(model_year=2010).squeeze()
        np.testing.assert_allclose(found, [-1.16, -0.83], atol=0.01)

    def test_the_weakening_survives_without_enso_the_pdo_or_2015_2016(self, root):
        result = release(root)
        without = result.feedback_without.dropna("year")
        assert without.removed.values.tolist() == ["enso", "pdo", "2015 to 2016"]
        assert without.year[-1] >= 2022
        assert (without.isel(year=-1) > without.sel(year=2010)).all()
        assert (abs(without - result.feedback).max("year") > 0.01).all()
        assert result.weakening == pytest.approx(result.feedback[-1] - result.feedback.min())

    def test_idealised_runs_take_their_reference_from_the_control(self, root, data):
        forced, control = (
            str(data / f"cmip6/ACCESS-ESM1-5/tas_Amon_ACCESS-ESM1-5_{experiment}_*.nc")
            for experiment in ("1pctCO2", "piControl")
        )
        with pytest.raises(tradewind.TradewindError, match="--reference-run"):
            tradewind.feedback_estimate(forced, root)
        result = tradewind.feedback_estimate(forced, root, reference_run=control)
        assert "piControl" in result.reference and result.reference_years == "101-180"
        assert ((result.feedback > -2) & (result.feedback < -0.5)).all()
        assert result.out_of_range[-1] == 1

    def test_the_satellite_slope_is_that_of_the_providers_tables(self, root, data):
        net = xr.load_dataset(data / "series/obs/CERES_EBAF-TOA_Ed4.2.1_200003-202601.nc")
        net = net.gtoa_net_all_mon.sel(time=slice("2001", "2024")).groupby("time.year").mean()
        forcing = np.genfromtxt(
            data / "series/igcc/ERF_best_aggregates_1750-2024.csv", delimiter=",", names=True
        )
        rows = (data / "series/obs/gistemp_GLB.Ts+dSST.csv").read_text().splitlines()
        warming = [float(r.split(",")[13]) for r in rows if "2001" <= r[:4] <= "2024"]
        expected = np.polyfit(warming, net - forcing["total"][-24:], 1)[0]
        assert release(root).satellite_record_feedback.item() == pytest.approx(expected, abs=0.05)

    def test_estimate_on_the_annual_file_agrees_with_the_release(self, root, data):
        annual = xr.load_dataset(data / GISTEMP.format("annual_1880-2024")).isel(
            time=slice(-45, None)
        )
        found = tradewind.feedback_estimate(annual, root)
        np.testing.assert_allclose(
            found.feedback, release(root).feedback.sel(year=found.year), atol=0.1
        )
