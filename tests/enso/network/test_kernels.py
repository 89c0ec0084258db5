"""Compare the Numba and Triton kernels with plain torch in float64."""

import importlib.util
import os
import subprocess
import sys

import pytest
import torch

from tradewind.enso.network.block import plain_block
from tradewind.enso.network.dispatch import block_for
from tradewind.enso.network.fused import FusedBlock
from tradewind.enso.network.model import AmplitudeNetwork


def _results(ensemble, block, maps, rows, **where):
    network = AmplitudeNetwork(ensemble.settings, ensemble.grid, block)
    weights = ensemble.weights.to(**where, copy=True).requires_grad_()
    statistics, maps = ensemble.statistics.to(**where, copy=True), maps.to(**where)
    rows = rows.to(maps.device)
    frozen = network(weights, statistics.clone(), maps, rows[:1], training=False)
    outputs = network(weights, statistics, maps, rows, training=True)
    (gradient,) = torch.autograd.grad((outputs - 1).square().mean(), weights)
    results = {"frozen": frozen, "outputs": outputs, "statistics": statistics}
    return {k: v.detach().cpu().double() for k, v in (results | {"gradient": gradient}).items()}


def _check(ensemble, block, device, x, batch):
    random = torch.Generator().manual_seed(0)
    rows = torch.randint(len(x), (ensemble.settings.learners, batch), generator=random)
    maps = torch.from_numpy(x)
    expected = _results(ensemble, plain_block, maps, rows, dtype=torch.float64)
    for name, found in _results(ensemble, block, maps, rows, device=device).items():
        assert (found - expected[name]).abs().max() < 2e-5 * expected[name].abs().max(), name


@pytest.mark.parametrize(
    ("grid", "filters", "dense", "batch"),
    [
        ((50, 165), (2, 4, 4, 8), (8, 8, 4), 32),
        ((50, 165), (2, 4, 4, 8), (8, 8, 4), 1),
        ((23, 47), (3, 5), (6,), 19),
        ((9, 7), (1, 12), (), 50),
        ((2, 16), (2,), (3,), 16),
    ],
)
def test_kernels_equal_plain_torch(perturbed, samples, device, grid, filters, dense, batch):
    block = block_for(torch.device(device))
    assert isinstance(block, FusedBlock)
    ensemble = perturbed(grid, learners=3, filters=filters, dense=dense)
    _check(ensemble, block, device, samples(40, grid)[0], batch)


def test_a_tie_sends_its_gradient_to_the_first_cell_only(device):
    # A kernel that copies its input ties all four cells, whose neighbours differ.
    maps = torch.zeros(1, 4, 4)
    maps[0, :2, :2], maps[0, 2] = 1, 5
    kernel = torch.zeros(1, 3, 3, 1, 1)
    kernel[0, 1, 1] = 1
    kernel = kernel.to(device).requires_grad_()
    rows = torch.zeros(1, 1, dtype=torch.int64, device=device)
    peaks = block_for(torch.device(device))(maps.to(device), rows, None, None, kernel).peaks
    peaks[0, 0, 0, 0, 0, 0].backward()
    assert kernel.grad.view(3, 3).tolist() == [[0, 0, 0], [0, 1, 1], [0, 1, 1]]


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")
def test_gpu_kernels_equal_plain_torch_in_tritons_interpreter(request, perturbed, samples):
    if not os.environ.get("TRITON_INTERPRET"):  # Triton reads this once, when imported.
        command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::{request.node.name}"]
        done = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, check=False)
        assert done.returncode == 0
        return
    from tradewind.enso.network.gpu.kernels import GpuKernels

    ensemble = perturbed((5, 7), filters=(2, 3), dense=(3,))
    _check(ensemble, FusedBlock(GpuKernels()), "cpu", samples(40, (5, 7))[0], 35)
