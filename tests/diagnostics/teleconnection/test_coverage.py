"""How often the ranges and intervals hold the synthetic world's truth."""

import numpy as np
import pytest

from tests.diagnostics.teleconnection.worlds import ensemble, north, score, trials
from tradewind.diagnostics.scorecard.table import departure, scored
from tradewind.diagnostics.teleconnection.amplitude import amplitude_ratio, describe_ratio
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.responses import contrasts
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.significance import q_values


@pytest.mark.parametrize("members", [1, 3])
def test_a_perfect_model_is_flagged_at_a_tenth_of_points_and_of_scores(members):
    found = [score(*pair) for pair in trials(60, members, winters=slice(1964, None))]
    assert 0.08 < np.mean([each.share_outside_range for each in found]) < 0.13
    outside = [departure(each, name) != 0 for each in found for name in scored(each)]
    assert 0.05 < np.mean(outside) < 0.15


@pytest.mark.parametrize(("members", "winters"), [(10, slice(None)), (1, slice(1980, None))])
def test_the_amplitude_ratios_interval_holds_a_response_half_as_strong_again(members, winters):
    found = [amplitude_ratio(m, o, north(m)) for m, o in trials(60, members, 1.5, winters=winters)]
    ratio, lower, upper = np.transpose(found)
    assert np.nanmedian(ratio) == pytest.approx(1.5, abs=0.1)
    assert 0.8 <= np.mean((lower <= 1.5) & (upper >= 1.5)) < 1
    assert members == 1 or (lower > 1).all()


def test_a_perfect_model_of_one_member_is_seldom_called_biased_anywhere():
    smallest = [q_values(contrasts(m, o)[-1].p_value).min() for m, o in trials(40, members=1)]
    assert np.mean(np.array(smallest) <= 0.05) <= 0.1


def test_the_scorecard_tells_a_strong_response_from_strong_weather():
    ((model, observed),) = trials(1, members=10, gain=1.5)
    found = evaluate(model, observed, Statistics(samples=200))
    assert found.pattern_correlation > 0.8
    assert found.variability_ratio == pytest.approx(1, abs=0.07)
    assert found.share_biased > 0.03
    assert found.amplitude_ratio > found.amplitude_ratio_perfect_upper


def test_a_ratio_to_no_response_has_no_upper_end():
    model, observed = ensemble(range(1, 4)), ensemble([0], gain=0)
    ratio = amplitude_ratio(model, observed, north(model))
    assert ratio[1] > 1
    assert ratio[2] == np.inf
    assert not {"nan", "inf"} & set(describe_ratio(*ratio).strip(")").split())
