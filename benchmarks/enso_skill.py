"""Do the two backends train equally good ensembles? `python -m benchmarks.enso_skill`

Both train to the end on one synthetic model, from different seeds, and predict a third member.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.synthetic.world import World


class Comparison(NamedTuple):
    """A statistic of the Keras ensemble, against equally many learners of the tuned one."""

    statistic: str
    keras: float
    tuned: float
    p_value: float
    """Two-sided, from reassigning the learners of both at random."""


def member_samples(world: World, member: int) -> tuple[np.ndarray, np.ndarray]:
    """Tropical Pacific mean states and true amplitudes of one member, shared windows once."""
    maps: list[np.ndarray] = []
    amplitudes = []
    for scenario in world.scenarios:
        run = world.run("SYNTH-A", scenario, member)
        sst = world.sst(run).sel(lat=slice(-25, 25), lon=slice(120, 285))
        annual = xr.DataArray(sst.values).coarsen(dim_0=12).mean()
        state = annual.rolling(dim_0=30).mean()[29:] - annual[20:165].mean("dim_0")
        first = 136 if maps else 0
        maps.append(state.fillna(0).values[first:])
        amplitudes.append(run.windows().amplitude.values[first:])
    return np.concatenate(maps), np.concatenate(amplitudes)


def _statistics(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    mean = predicted.mean(axis=0)
    return {
        "correlation of the mean": np.corrcoef(mean, truth)[0, 1],
        "RMSE of the mean": np.sqrt(np.square(mean - truth).mean()),
        "RMSE of a learner": np.sqrt(np.square(predicted - truth).mean(axis=1)).mean(),
        "spread": np.sqrt(predicted.var(axis=0, ddof=1).mean()),
    }


def compare(world: World, settings: EnsembleSettings, tuned_learners: int) -> Iterator[Comparison]:
    """`settings.learners` in Keras against `tuned_learners` on the tuned path."""
    pairs = member_samples(world, 1) + member_samples(world, 2)
    x, truth = member_samples(world, 3)
    keras, tuned = (
        Ensemble.fit(*pairs, settings.model_copy(update=change)).predict(x)
        for change in ({"backend": "tensorflow"}, {"learners": tuned_learners, "seed": 1})
    )
    random = np.random.default_rng(0)
    own, mixed = (
        [_statistics(random.choice(pool, len(keras), replace=False), truth) for _ in range(2000)]
        for pool in (tuned, np.concatenate([keras, tuned]))
    )
    for name, value in _statistics(keras, truth).items():
        below = float(np.mean([draw[name] < value for draw in mixed]))
        typical = float(np.median([draw[name] for draw in own]))
        yield Comparison(name, float(value), typical, 2 * min(below, 1 - below))


if __name__ == "__main__":
    scenarios = ("ssp126", "ssp245", "ssp370", "ssp585")
    world = World(models=1, members=3, scenarios=scenarios, ocean_spacing=3)
    for comparison in compare(world, EnsembleSettings(learners=25), tuned_learners=100):
        print("{:24} Keras {:.4f}  tuned {:.4f}  p {:.2f}".format(*comparison))
