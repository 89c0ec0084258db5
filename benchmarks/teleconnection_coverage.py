"""`python -m benchmarks.teleconnection_coverage`: the diagnostics against a known response."""

import numpy as np

from tests.diagnostics.teleconnection.worlds import north, trials
from tradewind.diagnostics.teleconnection.amplitude import amplitude_ratio
from tradewind.diagnostics.teleconnection.bootstrap import interval, outside
from tradewind.diagnostics.teleconnection.responses import contrasts
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.significance import q_values

DRAWS = 200


def _row(members: int, winters: slice) -> str:
    beyond, biased = [], []
    for model, observed in trials(DRAWS, members, weathers=DRAWS, winters=winters):
        limits = interval(model, observed.counts, Statistics())
        beyond.append(abs(outside(observed.composite(), limits.lower, limits.upper)).mean())
        biased.append(q_values(contrasts(model, observed)[-1].p_value).min() <= 0.05)
    strong = trials(DRAWS, members, 1.5, weathers=DRAWS, winters=winters)
    ratio, lower, upper = np.transpose([amplitude_ratio(m, o, north(m)) for m, o in strong])
    return (
        f"{members} member(s), {observed.counts} events. Perfect: outside the range at "
        f"{np.mean(beyond):.1%} of points, biased anywhere in {np.mean(biased):.1%} of draws. "
        f"1.5 times: median ratio {np.nanmedian(ratio):.2f}, interval holds 1.5 in "
        f"{np.mean((lower <= 1.5) & (upper >= 1.5)):.1%}, excludes 1 in {np.mean(lower > 1):.1%}."
    )


if __name__ == "__main__":
    for size in (10, 1):
        for span in (slice(None), slice(1980, None)):
            print(_row(size, span), flush=True)
