"""Reduced cases of `python -m validation feedback`."""

import numpy as np
import yaml

from tests.commands import update
from validation import feedback_models, feedback_worlds


def test_two_real_models_run_through_the_product(cmip6_sst, tmp_path, monkeypatch):
    def in_process(folder, config):
        (path := folder / "tradewind.yaml").write_text(yaml.safe_dump(config))
        assert not update(path, folder / "root").failures
        return folder / "root"

    monkeypatch.setattr(feedback_models, "update", in_process)
    config = feedback_models.write_inputs(tmp_path, ["MIROC6", "NorESM2-LM"])
    network = {"seeds": 1, "filters": [4, 4], "learning_rate": 1e-3, "max_epochs": 8}
    release = feedback_models.train(tmp_path, config, years=[1950, 2014], network=network)
    assert release.test_r2 > 0.5
    assert release.scenario_models == "MIROC6, NorESM2-LM"
    assert "NorESM2-LM ssp245 p1f1 takes" in release.forcing_mismatches
    assert "historical" not in release.forcing_mismatches
    found = release.unseen_feedback.sel(unseen_run="MIROC6/r1i1p1f1").to_series()
    truth = feedback_models.true_feedback(tmp_path, "MIROC6", "r1i1p1f1", scenario=True)
    np.testing.assert_allclose(found, truth[found.index], atol=0.01)
    assert abs(feedback_models.error(tmp_path, "MIROC6", "r3i1p1f1")).max() < 1


def test_ridge_regression_is_near_the_truth_in_a_synthetic_world():
    found = feedback_worlds.judge(1, None)
    assert abs(found["latest-bias"]) < 0.3 and found["gradient"] > 0.8 and not found["outside"]
