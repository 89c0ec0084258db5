"""The GPU rows of `enso-training`. `python -m benchmarks.enso_training_gpu` needs no TensorFlow."""

from collections.abc import Iterator

import torch
from torch import nn

from benchmarks.enso_case import Case
from benchmarks.timing import Row, side_by_side


def _eager_learner(case: Case) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in zip((1, *case.filters), case.filters, strict=False):
        layers.append(nn.Conv2d(inputs, outputs, 3, padding=1))
        layers.append(nn.BatchNorm2d(outputs, eps=1e-3)).append(nn.LeakyReLU(0.3))
        layers.append(nn.MaxPool2d(2))
    layers.append(nn.Flatten())
    for units in case.dense:
        layers.append(nn.LazyLinear(units)).append(nn.LeakyReLU(0.3))
    layers.append(nn.LazyLinear(1))(torch.zeros(2, 1, *case.grid))
    return layers.cuda()


def _against_eager(name: str, case: Case) -> Row:
    x, y, x_val, y_val = (torch.from_numpy(array).cuda()[:, None] for array in case.data)

    def one_learner() -> None:
        model = _eager_learner(case)
        optimiser = torch.optim.Adam(model.parameters(), 1e-3, eps=1e-7)
        for _ in range(case.epochs):
            model.train()
            for rows in torch.randperm(len(x), device="cuda").split(32):
                optimiser.zero_grad()
                nn.functional.mse_loss(model(x[rows]), y[rows]).backward()
                optimiser.step()
            with torch.no_grad():
                nn.functional.mse_loss(model.eval()(x_val), y_val).item()

    baseline = f"eager torch with resident data, timed on 1 of {case.learners} learners"
    return side_by_side(name, lambda: case.fit("cuda"), baseline, one_learner, scale=case.learners)


def rows() -> Iterator[Row]:
    """Twenty epochs of 2,500 samples. The tuned time includes the upload and recording graphs."""
    yield _against_eager("enso-training-gpu", Case(epochs=20))
    yield _against_eager("enso-training-gpu-5-learners", Case(learners=5, epochs=20))


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
