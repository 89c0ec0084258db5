"""How often the ranges and intervals hold the synthetic world's truth."""

import numpy as np
import pytest

from tests.diagnostics.teleconnection.worlds import ensemble, north, trials
from tradewind.diagnostics.teleconnection.amplitude import amplitude_ratio, describe_ratio
from tradewind.diagnostics.teleconnection.bootstrap import interval, outside
from tradewind.diagnostics.teleconnection.evaluation import evaluate
from tradewind.diagnostics.teleconnection.responses import contrasts
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.significance import q_values


def test_observations_leave_a_perfect_models_90_percent_range_at_8_to_14_percent_of_points():
    shares = []
    for model, observed in trials(200, members=10):
        limits = interval(model, observed.counts, Statistics())
        shares.append(abs(outside(observed.composite(), limits.lower, limits.upper)).mean())
    assert 0.08 < np.mean(shares) < 0.14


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
    score = evaluate(model, observed, Statistics(samples=200))
    assert score.pattern_correlation > 0.8
    assert score.variability_ratio == pytest.approx(1, abs=0.07)
    assert score.share_biased > 0.03


def test_a_ratio_to_no_response_has_no_upper_end():
    model, observed = ensemble(range(1, 4)), ensemble([0], gain=0)
    ratio = amplitude_ratio(model, observed, north(model))
    assert ratio[1] > 1
    assert ratio[2] == np.inf
    assert not {"nan", "inf"} & set(describe_ratio(*ratio).strip(")").split())
