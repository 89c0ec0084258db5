"""The Beam pipeline of one dataset: the only module that imports Beam or pangeo-forge-recipes.

pangeo-forge-recipes supplies the file pattern. Its writer and cache are not used: they store packed
integers unscaled, accept files out of order, and take a file of the same size for the same file.
Nor are its other transforms, which a worker process cannot import beside Zarr 3.
"""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from tradewind.errors import TradewindError
from tradewind_recipes.build import Build
from tradewind_recipes.staging import StagedFile

logging.disable(logging.WARNING)  # Beam's import warns of Google extras that are not needed
try:
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from pangeo_forge_recipes.patterns import pattern_from_file_sequence
finally:
    logging.disable(logging.NOTSET)

# Beam's default runner downloads a program.
_LOCAL = {"runner": "apache_beam.runners.portability.fn_api_runner.FnApiRunner"}
_MAX_DOWNLOADS = 8
"""The number of queues of files. However many workers there are, each queue is fetched serially."""
# These enclose a user-facing message, because a worker process returns only a traceback's text.
_OPEN, _CLOSE = "<<<", ">>>"


def run(build: Build, options: Mapping[str, Any]) -> None:
    """Stage the files, check the time axis, write the chunks and draft the manifest.

    Parameters
    ----------
    build
        The steps to run. `build.draft()` returns the result afterwards.
    options
        Beam pipeline options. By default the pipeline runs in this process.

    Raises
    ------
    TradewindError
        With the original message, if a step raised one in any worker.
    """
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # it logs what it then raises
    queues = _queues(pattern_from_file_sequence(list(build.files), "time").items())
    try:
        with beam.Pipeline(options=PipelineOptions([], **(_LOCAL | dict(options)))) as pipeline:
            # Plain groupings: Beam takes twice as long to build Create, Reshuffle and ToList.
            staged = (
                pipeline
                | beam.Impulse()
                | "Queue files" >> beam.FlatMap(lambda _: enumerate(queues))
                | "Spread files" >> beam.GroupByKey()
                | "Stage files" >> beam.Map(partial(_stage, stage=_tag_errors(build.stage_file)))
                | "Gather files" >> beam.GroupByKey()
                | "Order files" >> beam.Map(lambda group: [f for _, f in sorted(_flatten(group))])
            )
            files = beam.pvalue.AsSingleton(staged)
            write, finish = _tag_errors(build.write), _tag_errors(build.finish)
            (
                staged
                | "Plan chunks"
                >> beam.FlatMap(_tag_errors(lambda found: enumerate(build.plan_chunks(found))))
                | "Spread chunks" >> beam.GroupByKey()
                | "Write chunks" >> beam.Map(lambda run, f: (0, write(_flatten(run), f)), files)
                | "Gather chunks" >> beam.GroupByKey()
                | "Finish" >> beam.Map(lambda chunks, f: finish(_flatten(chunks), f), files)
            )
    except (TradewindError, RuntimeError) as error:  # another process reports a traceback as text
        if signal := _interruption(error):
            raise signal from None
        if not (found := re.search(f"{_OPEN}(.*?){_CLOSE}", str(error), flags=re.S)):
            raise
        raise TradewindError(found[1]) from None


def _interruption(error: BaseException | None) -> BaseException | None:
    """Find an exception such as SIGTERM's that Beam has wrapped, so that it stops the update."""
    while isinstance(error, Exception):
        error = error.__context__
    return error


def _tag_errors(step: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a step to tag its error message, and to drop the causes, which may hold secret URLs."""

    def run_step(*inputs: Any) -> Any:
        try:
            return step(*inputs)
        except TradewindError as error:
            raise TradewindError(_OPEN + str(error) + _CLOSE) from None

    return run_step


def _queues(items: Iterable[tuple[Any, str]]) -> list[list[tuple[int, str]]]:
    """Distribute the files among the queues, each with its position in the file pattern."""
    files = [(position.value, url) for index, url in items for position in index.values()]
    return [files[first::_MAX_DOWNLOADS] for first in range(_MAX_DOWNLOADS)]


def _stage(
    queue: Any, stage: Callable[[str], StagedFile]
) -> tuple[int, list[tuple[int, StagedFile]]]:
    return 0, [(position, stage(url)) for position, url in _flatten(queue)]


def _flatten(group: tuple[int, Iterable[list]]) -> list:
    """Concatenate the lists that were grouped under one key."""
    return [item for items in group[1] for item in items]
