"""A failure at each write of a job and of a publish, before the write and after it."""

import itertools
import shutil
import threading
from typing import ClassVar

import pystac
import pytest
import xarray as xr

from tests.faults.reader import polling
from tests.store.results import assert_follows, pointer, publish, read_plainly
from tradewind.engine.execution import Results
from tradewind.engine.job import Job
from tradewind.store import artifacts, releases
from tradewind.store.root import Root

JOB_WRITES, PUBLISH_WRITES, WITHDRAWAL_WRITES = 7, 20, 8
"""As docs/store.md counts them."""


class Failing(Root):
    """Its nth write fails, as do all after it. If `late`, that one reaches the store first."""

    def __init__(self, url, nth, late):
        super().__init__(url)
        self._nth, self._late, self._lock, self.writes = nth, late, threading.Lock(), 0
        for name in ("create", "replace", "_swap", "remove"):
            setattr(self, name, self._failing(getattr(self, name)))

    def _failing(self, write):
        def attempt(*arguments):
            with self._lock:
                self.writes += 1
                reaches = self.writes < self._nth + self._late
                reply = write(*arguments) if reaches else None
                if self.writes >= self._nth:
                    raise OSError("injected")
                return reply

        return attempt


class Count(Job):
    """Three steps, each with a checkpoint, and two outputs."""

    steps: ClassVar[list[int]] = []
    name: ClassVar[str] = "count"

    def run(self, inputs):
        for step in range(int(inputs.checkpoint.load() or 0), 3):
            self.steps.append(step)
            inputs.checkpoint.save(b"%d" % (step + 1))
        return {"table": xr.Dataset({"x": 3.0}), "weights": b"three"}


def finish(root):
    results, job = Results(root), Count()
    origin = results.origin(job)
    return results.finished(job, origin) or results.execute(job, origin, "cpu", lambda *_: None)


@pytest.mark.parametrize("late", [False, True])
def test_a_job_survives_a_failure_at_each_write(tmp_path, late):
    for nth in range(1, JOB_WRITES + 1):
        Count.steps.clear()
        root = Root(tmp_path / str(nth))
        with pytest.raises(OSError, match="injected"):
            finish(Failing(str(root), nth, late))
        artifact = finish(root)
        assert artifacts.load_bytes(root, artifact, "weights") == b"three"
        assert artifacts.load_dataset(root, artifact, "table").x == 3
        unsaved = [nth - 1] * (nth <= 3 and not late)
        assert Count.steps == sorted([0, 1, 2, *unsaved])
    finish(whole := Failing(tmp_path / "whole", 99, late))
    assert whole.writes == JOB_WRITES


@pytest.mark.parametrize("late", [False, True])
def test_a_publish_survives_a_failure_at_each_write(tmp_path, late):
    root, values = Root(tmp_path), map(float, itertools.count())
    study, current = releases.channel(root, "enso"), publish(root, next(values))
    with polling(root) as seen:
        for nth, value in zip(range(1, PUBLISH_WRITES + 1), values, strict=False):
            with pytest.raises(OSError, match="injected"):
                publish(Failing(tmp_path, nth, late), value)
            assert read_plainly(root).x.values[0] in (value - 1, value)
            items = pystac.Catalog.from_file(tmp_path / "results/catalog.json").get_items(
                recursive=True
            )
            assert current.release in [item.id[-6:] for item in items]

            current = study.finished(str(value)) or publish(root, value)
            study.repair()
            assert pointer(root)["headline"] == f"It is {value}"
            assert_follows(root, value)
    assert seen[-1] == current.release
    assert [entry.value for entry in current.history] == list(range(PUBLISH_WRITES + 1))
    publish(whole := Failing(tmp_path, 99, late), next(values))
    assert whole.writes == PUBLISH_WRITES


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("only", [False, True])
def test_a_withdrawal_survives_a_failure_at_each_write(tmp_path, only, late):
    for value in [2.0] if only else [1.0, 2.0]:
        number = publish(Root(tmp_path / "before"), value).release
    for nth in range(1, WITHDRAWAL_WRITES + 1):
        root = Root(shutil.copytree(tmp_path / "before", tmp_path / str(nth)))
        with pytest.raises(OSError, match="injected"):
            releases.channel(Failing(str(root), nth, late), "enso").withdraw(number, "wrong")
        releases.repair_all(root)
        assert_follows(root, 2.0 if nth == 1 and not late else None if only else 1.0)
    whole = Failing(tmp_path / "before", 99, late)
    releases.channel(whole, "enso").withdraw(number, "wrong")
    assert whole.writes == WITHDRAWAL_WRITES
