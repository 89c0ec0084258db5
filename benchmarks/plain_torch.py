"""Time the networks with the kernels and in plain torch: `python -m benchmarks.plain_torch`."""

import timeit

import numpy as np

from tradewind.enso.network.ensemble import Ensemble
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.feedback.network import ResponseEnsemble
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.learning.kernels import use_kernels


def main() -> None:
    """Print the best of three times for each step, with the kernels on and off."""
    x = np.random.default_rng(0).standard_normal((256, 32, 64), np.float32)
    y = x.mean(axis=(1, 2))
    data = x, y, x[:32], y[:32]
    steps = {
        "ENSO training": lambda: Ensemble.fit(
            *data, EnsembleSettings(learners=4, max_epochs=2, momentum=0.5), device="cpu"
        ),
        "ENSO prediction": lambda: enso.predict(x),
        "ENSO occlusion": lambda: enso.occlusion(x[:4]),
        "Feedback training": lambda: ResponseEnsemble.fit(
            *data, NetworkSettings(seeds=1, max_epochs=2), device="cpu"
        ),
        "Feedback prediction": lambda: feedback.predict(x),
    }
    enso, feedback = steps["ENSO training"](), steps["Feedback training"]()
    for name, step in steps.items():
        for wanted in (True, False):
            with use_kernels(wanted):
                seconds = min(timeit.repeat(step, number=1, repeat=3))
            print(f"{name}, kernels={wanted}: {seconds:.3f} s")


if __name__ == "__main__":
    main()
