import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.commands import update
from tradewind.synthetic.world import World

CONFIG = """\
sources: {ersstv5: {files: ersstv5/sst.mnmean.nc}}
cmip6: {files: cmip6/*/tos_*.nc}
enso:
  models: SYNTH-A
  observations: ersstv5
  network: {learners: 2, max_epochs: 8, momentum: 0.5}
"""
KILLED_AT_THE_SECOND_CHECKPOINT = """
import os, signal, sys
from tests.commands import update
from tradewind.learning import checkpoint
from tradewind.store.artifacts import Checkpoint

checkpoint.SECONDS_BETWEEN_SAVES, save, saved = 0, Checkpoint.save, []

def save_then_die(self, data):
    saved.append(save(self, data))
    if len(saved) == 2:
        os.kill(os.getpid(), signal.Signals[sys.argv[3]])

Checkpoint.save = save_then_die
update(*sys.argv[1:3])
"""


def test_a_killed_training_resumes_from_the_store_to_the_same_weights(tmp_path, monkeypatch):
    World(models=1, scenarios=("ssp585",), ocean_spacing=6, air_spacing=15).write(tmp_path)
    (config := tmp_path / "tradewind.yaml").write_text(CONFIG)
    command = [sys.executable, "-c", KILLED_AT_THE_SECOND_CHECKPOINT, config, tmp_path / "killed"]
    for death in (signal.SIGKILL, signal.SIGTERM):
        ended = subprocess.run([*command, death.name], cwd=Path(__file__).parents[2])
        assert ended.returncode == -death
    shutil.copytree(
        tmp_path / "killed", tmp_path / "whole", ignore=shutil.ignore_patterns("checkpoints")
    )

    epochs, weights = {}, {}
    for name in ("killed", "whole"):
        reports = epochs[name] = []

        @contextmanager
        def working(step, reports=reports):
            yield lambda done, _: reports.append(done) if "enso/train" in step else None

        monkeypatch.setattr("tradewind_flows.scheduler.executor.working", working)
        assert not update(config, tmp_path / name).failures
        (path,) = (tmp_path / name).glob("artifacts/enso/train/SYNTH-A/*-weights")
        weights[name] = path.read_bytes()
    assert weights["killed"] == weights["whole"]
    assert len(epochs["killed"]) == len(epochs["whole"]) - 4
    assert not list((tmp_path / "killed").glob("checkpoints/enso/train/SYNTH-A/*"))
