"""Every learner's prediction for 2,500 maps."""

from collections.abc import Iterator

from benchmarks.enso_case import Case
from benchmarks.timing import Row, side_by_side


def run() -> Iterator[Row]:
    """The paper's sizes."""
    case = Case(epochs=1)
    ensemble, model, x = case.fit(), case.keras_learner(), case.data[0]
    yield side_by_side(
        "enso-inference",
        lambda: ensemble.predict(x),
        f"Keras predict, already traced, timed on 1 of {case.learners} learners",
        lambda: model.predict(x[..., None], verbose=0),
        scale=case.learners,
        repeats=5,
    )
