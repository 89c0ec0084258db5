"""The Beam pipeline of one dataset: the only module that imports Beam or pangeo-forge-recipes.

pangeo-forge-recipes supplies the file pattern. Its writer and cache are not used: they store packed
integers unscaled, accept files out of order, and take a file of the same size for the same file.
Nor are its other transforms, which a worker process cannot import beside Zarr 3.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from tradewind.errors import TradewindError
from tradewind_recipes.build import Build
from tradewind_recipes.staging import Staged

logging.disable(logging.WARNING)  # Beam's import warns of Google extras that are not needed
try:
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from pangeo_forge_recipes.patterns import pattern_from_file_sequence
finally:
    logging.disable(logging.NOTSET)

# Beam's default runner downloads a program.
_LOCAL = {"runner": "apache_beam.runners.portability.fn_api_runner.FnApiRunner"}
_QUEUES = 8
_OPEN, _CLOSE = "<<<", ">>>"


def run(build: Build, options: Mapping[str, Any]) -> None:
    """Stage each file, check the whole time axis, write each chunk, commit."""
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # it logs what it then raises
    pattern = pattern_from_file_sequence(list(build.files), "time")
    try:
        with beam.Pipeline(options=PipelineOptions([], **(_LOCAL | dict(options)))) as pipeline:
            staged = (
                pipeline
                | beam.Create(_queues(pattern.items()))
                | "Stage files" >> beam.FlatMap(partial(_stage, stage=_plain(build.stage)))
                | "Gather files" >> beam.combiners.ToList()
                | "Order files" >> beam.Map(lambda files: [file for _, file in sorted(files)])
            )
            files = beam.pvalue.AsSingleton(staged)
            (
                staged
                | "Lay out" >> beam.FlatMap(_plain(build.lay_out))
                | beam.Reshuffle()
                | "Write chunks" >> beam.FlatMap(_plain(build.write), files)
                | "Gather chunks" >> beam.combiners.ToList()
                | "Commit" >> beam.Map(_plain(build.commit), files)
            )
    except (TradewindError, RuntimeError) as error:  # another process reports a traceback as text
        if not (found := re.search(f"{_OPEN}(.*?){_CLOSE}", str(error), flags=re.S)):
            raise
        raise TradewindError(found[1]) from None


def _plain(step: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a step's message for the user, and drop its causes, which may name secret URLs."""

    def run_step(*inputs: Any) -> Any:
        try:
            return step(*inputs)
        except TradewindError as error:
            raise TradewindError(_OPEN + str(error) + _CLOSE) from None

    return run_step


def _queues(items: Iterable[tuple[Any, str]]) -> list[list[tuple[int, str]]]:
    """A few queues of files: however many workers there are, a server meets no more than these."""
    files = [(position.value, url) for index, url in items for position in index.values()]
    return [files[first::_QUEUES] for first in range(_QUEUES)]


def _stage(
    queue: list[tuple[int, str]], stage: Callable[[str], Staged]
) -> Iterator[tuple[int, Staged]]:
    return ((position, stage(url)) for position, url in queue)
