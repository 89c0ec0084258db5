"""The occlusion map of an ensemble over 125 windows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.enso_case import Case
from benchmarks.timing import Row, side_by_side

WINDOWS = 125


def run() -> Iterator[Row]:
    """Single cells, as in the paper, and 5 x 5 patches. Keras takes the same time for either."""
    case = Case(epochs=1)
    ensemble, model, x = case.fit(), case.keras_learner(), case.data[0][:WINDOWS]
    occluded = np.where(np.eye(x[0].size, dtype=bool).reshape(-1, *case.grid), 0, x[0])[..., None]
    for name, patch in (("enso-occlusion", 1), ("enso-occlusion-patches", 5)):
        yield side_by_side(
            name,
            partial(ensemble.occlusion, x, patch),
            f"Keras predict on ready-made occluded maps, timed on 1 of {case.learners} learners "
            f"and 1 of {WINDOWS} windows",
            lambda: model.predict(occluded, verbose=0),
            scale=case.learners * WINDOWS,
            repeats=1,
        )
