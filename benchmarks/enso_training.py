"""Training an ensemble, with a validation pass after every epoch."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import torch

from benchmarks import enso_training_gpu
from benchmarks.enso_case import Case
from benchmarks.timing import Row, seconds, side_by_side

_FIRST_CALL = """
from benchmarks.enso_case import Case, Ensemble
case = Case(learners=5)
Ensemble.fit(*case.data, case.settings.model_copy(update={{"backend": "{}"}}), device="cpu")
"""


def _against_keras(name: str, case: Case) -> Row:
    model = case.keras_learner()
    x, y, x_val, y_val = case.data

    def one_learner() -> None:
        validation = x_val[..., None], y_val
        model.fit(x[..., None], y, 32, case.epochs, verbose=0, validation_data=validation)

    baseline = f"Keras fit, already traced, timed on 1 of {case.learners} learners"
    return side_by_side(name, case.fit, baseline, one_learner, scale=case.learners)


def _first_call(backend: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-c", _FIRST_CALL.format(backend)]
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        return seconds(lambda: subprocess.run(command, env=environment, check=True, stdout=2))


def run() -> Iterator[Row]:
    """Two epochs of 2,500 samples."""
    yield _against_keras("enso-training", Case())
    yield _against_keras("enso-training-5-learners", Case(learners=5))
    other = Case(learners=7, grid=(37, 91), filters=(3, 5, 6), dense=(12, 5))
    yield _against_keras("enso-training-other-widths", other)
    baseline = "the tensorflow backend; both train 5 learners in a new process with no cached code"
    yield Row("enso-training-first-call", _first_call("torch"), baseline, _first_call("tensorflow"))
    if torch.cuda.is_available():
        yield from enso_training_gpu.rows()
