import numpy as np
import pytest
import torch

from tradewind.enso.network.block import plain_block
from tradewind.enso.network.model import AmplitudeNetwork
from tradewind.errors import TradewindError


def _brute_force(ensemble, x, cell, patch):
    """The change of the ensemble mean, from full passes of plain torch in float64."""
    network = AmplitudeNetwork(ensemble.settings, ensemble.grid, plain_block)
    spans = [slice(max(c - p // 2, 0), c - p // 2 + p) for c, p in zip(cell, patch, strict=True)]
    maps = torch.from_numpy(np.concatenate([x, x])).double()
    maps[len(x) :, spans[0], spans[1]] = 0
    rows = torch.arange(len(maps))[None]
    outputs = network(
        ensemble.weights.double(), ensemble.statistics.double(), maps, rows, training=False
    )
    intact, occluded = outputs.mean(dim=0).view(2, -1).numpy()
    return occluded - intact


@pytest.mark.parametrize("patch", [(1, 1), (3, 3), (2, 5), (40, 60)])
def test_every_cell_equals_brute_force(perturbed, samples, patch):
    grid = (11, 19)
    ensemble, x = perturbed(grid, learners=3, filters=(3, 4), dense=(5, 2)), samples(18, grid)[0]
    expected = np.stack([_brute_force(ensemble, x, cell, patch) for cell in np.ndindex(grid)], 1)
    expected = expected.reshape(x.shape)
    assert np.abs(expected).max() > 1e-2
    np.testing.assert_allclose(ensemble.occlusion_changes(x, patch), expected, atol=1e-6, rtol=1e-5)
    rms = np.sqrt(np.square(expected).mean(axis=0))
    np.testing.assert_allclose(ensemble.occlusion(x, patch), rms, atol=1e-6, rtol=1e-5)


def test_the_papers_network_equals_brute_force_at_edges_and_inside(perturbed, samples):
    grid = (50, 165)
    ensemble, x = perturbed(grid), samples(2, grid)[0]
    changes = ensemble.occlusion_changes(x)
    cells = [(i, j) for i in (0, 15, 16, 31, 47, 48, 49) for j in (0, 82, 95, 96, 159, 161, 164)]
    expected = np.array([_brute_force(ensemble, x, cell, (1, 1)) for cell in cells])
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose([changes[:, i, j] for i, j in cells], expected, atol=1e-6)
    assert not changes[:, :25, :82].any()


def test_maps_of_zeros_have_no_sensitivity(perturbed):
    ensemble = perturbed((8, 8), filters=(2, 2))
    assert not ensemble.occlusion(np.zeros((3, 8, 8), np.float32)).any()


@pytest.mark.parametrize("patch", [0, (1, -1), 1.5, (1, 2, 3)])
def test_an_invalid_patch_size_is_rejected(perturbed, samples, patch):
    with pytest.raises(TradewindError, match="patch"):
        perturbed((8, 8), filters=(2, 2)).occlusion(samples(2, (8, 8))[0], patch)
