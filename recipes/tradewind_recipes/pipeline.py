"""Running the stages of `transforms.py` on the runner that the settings name."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tradewind.errors import TradewindError, explain
from tradewind.sources import Pipelines
from tradewind_recipes.build import Build
from tradewind_recipes.patterns import DatasetPattern
from tradewind_recipes.transforms import DraftReleases, PlanChunks, StageFiles, WriteChunks, beam

_DEFAULTS = {
    # Beam's default runner downloads a program.
    "runner": "apache_beam.runners.portability.fn_api_runner.FnApiRunner",
    "pipeline_type_check": False,
}
DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"
"""Beam does not know this runner by its short name."""
_DASK_PARTITIONS = 16
"""By default Dask's runner would give the first 128 files, and all their chunks, to one thread."""


def run(pattern: DatasetPattern, builds: Sequence[Build], settings: Pipelines) -> None:
    """Ingest some datasets in one pipeline. `outcome` of each build then says how it went.

    Parameters
    ----------
    pattern
        The files of all the datasets.
    builds
        The steps of each.
    settings
        The runner and its options. By default the pipeline runs in this process.

    Raises
    ------
    TradewindError
        If the runner fails. The failure of a dataset is not raised.
    """
    with _runner_errors():
        pipeline = beam.Pipeline(options=_options(settings))
        (
            pipeline
            | beam.Create(pattern.items(), reshuffle=False)
            | StageFiles(pattern, builds)
            | PlanChunks()
            | WriteChunks()
            | DraftReleases()
            | "Save outcomes" >> beam.Map(lambda done: done.build.save(done.error or done.draft))
        )
        _wait(pipeline.run(), settings)


def _options(settings: Pipelines) -> Any:
    options = _DEFAULTS | settings.beam
    if settings.runner == "dask":
        options["runner"] = DASK_RUNNER
        if "dask_partition_size" not in options:
            options.setdefault("dask_npartitions", _DASK_PARTITIONS)
    if not settings.distributed:
        logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # it logs what it then raises
    # Dask's options have other names as keywords than as flags, and an unknown one is ignored.
    flags = [f"--{name}={options.pop(name)}" for name in list(options) if name.startswith("dask_")]
    return beam.options.pipeline_options.PipelineOptions(flags, **options)


def _wait(job: Any, settings: Pipelines) -> None:
    try:
        job.wait_until_finish()
    except BaseException as error:
        if settings.distributed and not isinstance(error, Exception):
            job.cancel()  # or it would go on after the update was stopped
        raise
    finally:
        if settings.runner == "dask":
            job.client.close()  # Beam leaves it open, with any local cluster that it started


@contextmanager
def _runner_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while isinstance(cause, Exception):
            cause = cause.__context__
        if cause:  # such as SIGTERM's, which Beam has wrapped, and which must stop the update
            raise cause from None
        raise TradewindError(
            f"Beam's runner failed: {explain(error)}. Check `ingest.beam`, and that the workers "
            "have this version of Tradewind and reach the root."
        ) from None
