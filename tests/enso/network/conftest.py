import numpy as np
import pytest
import torch

from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.model import AmplitudeNetwork
from tradewind.enso.network.settings import EnsembleSettings

_NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=_NO_GPU)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def samples():
    """Return a factory of amplitudes and maps with a corner of land, where pooled maxima tie."""

    def make(count, grid, seed=0):
        random = np.random.default_rng(seed)
        warming = random.normal(size=count)
        x = 0.3 * random.normal(size=(count, *grid)) + warming[:, None, None]
        x[:, : grid[0] // 2, : grid[1] // 2] = 0
        return x.astype(np.float32), (1 + 0.2 * warming).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def perturbed():
    """Return a factory of ensembles with random weights and half their scales negative."""

    def make(grid, **settings):
        settings = EnsembleSettings(**{"learners": 2} | settings)
        network, count = AmplitudeNetwork(settings, grid), settings.learners
        random = torch.Generator().manual_seed(1)
        weights, statistics = (
            network.weights.initial(count, 0),
            network.statistics.initial(count, 0),
        )
        weights += 0.1 * torch.randn(weights.shape, generator=random)
        statistics += torch.rand(statistics.shape, generator=random) - 0.5
        ensemble = Ensemble(settings, grid, weights, statistics, np.ones(count, np.int64))
        for name, part in ensemble.parts.items():
            if name.endswith("gamma"):
                part[:, ::2] *= -1
        return ensemble

    return make
