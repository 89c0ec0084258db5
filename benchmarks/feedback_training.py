"""Training five seeds of the paper's network, with a validation pass after every epoch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from benchmarks.feedback_attribution import activation_first
from benchmarks.timing import Row, side_by_side
from tradewind.feedback import skill, splits
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.training import pre_train, untrained
from tradewind.learning.loop import sample_order
from tradewind.synthetic.world import World
from validation.feedback_worlds import samples


def _case(name: str, device: str, members: int, epochs: int, repeats: int) -> Row:
    world = World(members=members)
    runs = [samples(world, model, "historical") for model in world.model_names]
    data = splits.training_arrays(runs)
    test, truth = splits.part(runs, splits.TEST)
    settings = NetworkSettings(learning_rate=1e-4, max_epochs=epochs, patience=epochs)
    x, y, x_val, y_val = (torch.from_numpy(array).to(device)[:, None] for array in data)
    first, trained = settings.model_copy(update={"seeds": 1}), {}

    def ours() -> None:
        trained["ours"] = pre_train(runs, settings, device=device)

    def one_seed() -> None:
        """From the weights and in the order of our first seed, so that the skills compare."""
        model = activation_first(untrained(first, test.shape[1:]).networks[0]).to(device)
        model = model.to(memory_format=torch.channels_last)  # torch's fastest layout on a CPU
        optimiser, best = torch.optim.Adam(model.parameters(), 1e-4, eps=1e-7), np.inf
        for epoch in range(1, epochs + 1):
            for rows in torch.from_numpy(sample_order(0, 0, epoch, len(x))).to(device).split(32):
                optimiser.zero_grad()
                nn.functional.mse_loss(model(x[rows]), y[rows]).backward()
                optimiser.step()
            with torch.no_grad():
                outputs = torch.cat([model(batch) for batch in x_val.split(32)])
                if (loss := nn.functional.mse_loss(outputs, y_val).item()) < best:
                    best, weights = loss, {k: v.clone() for k, v in model.state_dict().items()}
        model.load_state_dict(weights)
        trained["plain"] = model

    row = side_by_side(name, ours, "", one_seed, scale=settings.seeds, repeats=repeats)
    with torch.no_grad():
        plain = trained["plain"].cpu()(torch.from_numpy(test)[:, None])[:, 0].numpy()
    r2 = skill.scores(truth, np.stack([trained["ours"].predict(test)[0], plain]))["r2"]
    baseline = f"plain torch, channels last, on 1 of 5 seeds; R2 {r2[0]:.3f} against {r2[1]:.3f}"
    return Row(name, row.seconds, baseline, row.baseline_seconds)


def run() -> Iterator[Row]:
    """Two epochs of 432 synthetic samples on a CPU; ten of 6,048 on a GPU."""
    yield _case("feedback-training", "cpu", members=2, epochs=2, repeats=3)
    if torch.cuda.is_available():
        yield _case("feedback-training-gpu", "cuda", members=20, epochs=10, repeats=3)
