"""Training an ensemble, against the fastest way that we know in plain torch.

The baseline trains ten learners as the groups of one convolution, in channels-last layout, with
pooling before the activation and fused Adam. Its learners share one shuffle, which saves it work.
"""

import math

import torch
from torch import Tensor, nn

from benchmarks.enso_case import Case
from benchmarks.timing import Row, side_by_side

_GROUPS, _BATCH = 10, 32


def _network(case: Case) -> nn.Module:
    """Maps (sample, 1, lat, lon) to (sample, learner)."""
    layers: list[nn.Module] = []
    inputs, groups = 1, 1  # all learners read the same map
    for filters in case.filters:
        outputs = _GROUPS * filters
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1, groups=groups, bias=False)]
        layers += [nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.LeakyReLU(0.3, inplace=True)]
        inputs, groups = outputs, _GROUPS
    width = case.filters[-1] * math.prod(size >> len(case.filters) for size in case.grid)
    layers += [nn.Flatten(), nn.Unflatten(1, (-1, 1))]
    for units in (*case.dense, 1):
        layers += [nn.Conv1d(_GROUPS * width, _GROUPS * units, 1, groups=_GROUPS)]
        layers += [nn.LeakyReLU(0.3, inplace=True)]
        width = units
    return nn.Sequential(*layers[:-1], nn.Flatten()).to(memory_format=torch.channels_last)


def _fit(case: Case) -> None:
    x, y, x_val, y_val = (torch.from_numpy(values).unsqueeze(1) for values in case.data)
    network = _network(case)
    adam = torch.optim.Adam(network.parameters(), 1e-3, fused=True)

    def loss(maps: Tensor, targets: Tensor) -> Tensor:
        errors = network(maps.contiguous(memory_format=torch.channels_last)) - targets
        return errors.square().mean(0).sum()

    for _ in range(case.epochs):
        network.train()
        for rows in torch.randperm(len(x)).split(_BATCH):
            adam.zero_grad()
            loss(x[rows], y[rows]).backward()
            adam.step()
        network.eval()
        with torch.no_grad():
            total = sum(map(loss, x_val.split(_BATCH), y_val.split(_BATCH)))
    assert math.isfinite(total)


def run() -> list[Row]:
    """Two epochs of 2,500 samples."""
    case = Case()
    baseline = f"grouped, channels-last torch, timed on {_GROUPS} of {case.learners} learners"
    name, scale = "enso-training-tuned-torch", case.learners / _GROUPS
    return [side_by_side(name, case.fit, baseline, lambda: _fit(case), scale=scale)]
