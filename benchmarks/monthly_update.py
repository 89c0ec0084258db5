"""Monthly updates at the papers' scale, against the training of the first run alone.

Measured: `tradewind run`, from start to exit, on a folder, and on S3 with 50 ms added to each
request. Its graph has over 1,000 steps, and its networks the papers' size. The papers have more
products and models of each kind, so the time of each step that ran is multiplied as `_TIMES` says.
Providers are on loopback, so the time of real downloads is left out.

Scaled: the first run is taken as 100 epochs of the networks, at rates measured here over two. Its
ingests, its other jobs and its GPU days of simulation are left out, which makes our share larger.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import fsspec

from benchmarks import enso_case
from benchmarks.monthly_case import Case
from benchmarks.timing import Row, seconds
from tests import buckets, commands
from tests.faults.proxy import proxied
from tests.servers import serve
from tradewind.feedback import splits
from tradewind.feedback.network_settings import NetworkSettings
from tradewind.feedback.training import pre_train
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from validation.feedback_worlds import samples

_TIMES = {
    "ersstv5": 9,  # two more products, each with four times its cells
    "hadcrut5-members/*": 20,  # 200 for 10
    "feedback/members": 20,
    "hadcrut5": 3,  # six products for two
    "noaaglobaltemp": 3,
    "feedback/*": 3,
    "enso/observed/*": 9,
    "enso/*": 5.5,  # eleven models for two
}
"""The first pattern that a step's name fits gives its factor."""
_EPOCHS, _ENSO_MODELS, _FEEDBACK_SAMPLES = 100, 11, 6 * 14 * 144


def _training() -> float:
    """11 x 50 learners on 2,500 maps, and 5 seeds on 14 members of each of 6 models."""
    enso = enso_case.Case()
    runs = [samples(World(), model, "historical") for model in World().model_names]
    settings = NetworkSettings(max_epochs=enso.epochs, patience=enso.epochs)
    share = len(splits.training_arrays(runs)[0]) / _FEEDBACK_SAMPLES
    assert enso.data  # made before the clock starts
    two_epochs = _ENSO_MODELS * seconds(enso.fit)
    two_epochs += seconds(lambda: pre_train(runs, settings, device="cpu")) / share
    return two_epochs * _EPOCHS / enso.epochs


def _update(name: str, case: Case, url: str, training: float) -> Row:
    start = time.perf_counter()
    steps = json.loads(commands.tradewind("run", case.config, "--root", url, "--json").stdout)
    measured = scaled = time.perf_counter() - start
    done = {step["name"]: step["seconds"] for step in steps["steps"] if step["state"] == "done"}
    assert not [step for step in done if "train" in step or step.startswith("cmip6")]
    for step, taken in done.items():
        scaled += taken * (next((n for key, n in _TIMES.items() if fnmatch(step, key)), 1) - 1)
    baseline = (
        f"the first run's training, scaled; ours is {scaled / training:.2%} of it, scaled from "
        f"{measured:.0f} s for {len(done)} of {len(steps['steps'])} steps"
    )
    return Row(name, scaled, baseline, training)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch, serve(folder := Path(scratch)) as server:
        server.socket.listen(128)
        case, root = Case(folder, server), folder / "root"
        case.write("2024-10")
        case.stock(Root(root))
        assert not commands.update(case.config, root).failures
        training = _training()
        with buckets.bucket("minio" if buckets.minio_program() else "s3", folder) as url:
            fsspec.filesystem("s3").put(str(root), url, recursive=True)
            with proxied(url) as proxy:
                proxy.fault = lambda *_: time.sleep(0.05)
                yield _update("monthly-update-nothing-new-s3", case, url, training)
                case.publish("2024-11")
                yield _update("monthly-update-s3", case, url, training)
        yield _update("monthly-update", case, str(root), training)
        case.publish("2024-12")
        yield _update("monthly-update-completed-year", case, str(root), training)
