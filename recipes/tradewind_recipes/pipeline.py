"""The Beam pipeline of one dataset: the only module that imports Beam or pangeo-forge-recipes.

pangeo-forge-recipes supplies the file pattern and the limit on concurrent downloads. Its own
writer and cache are not used: they store packed integers unscaled, accept files out of order, and
take a file of the same size for the same file.
"""

import logging
import re
from collections.abc import Mapping
from typing import Any

import zarr.storage

from tradewind.errors import TradewindError
from tradewind_recipes.build import Build

# pangeo-forge-recipes imports this name of Zarr 2 for parts that are not used here.
vars(zarr.storage).setdefault("FSStore", zarr.storage.FsspecStore)

logging.disable(logging.WARNING)  # Beam's import warns of Google extras that are not needed
try:
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from pangeo_forge_recipes.patterns import pattern_from_file_sequence
    from pangeo_forge_recipes.transforms import MapWithConcurrencyLimit
finally:
    logging.disable(logging.NOTSET)

# Beam's default runner downloads a program.
_LOCAL = {"runner": "apache_beam.runners.portability.fn_api_runner.FnApiRunner"}
_CONCURRENT_DOWNLOADS = 8


def run(build: Build, options: Mapping[str, Any]) -> None:
    """Stage each file, check the whole time axis, write each chunk, commit."""
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # it logs what it then raises
    pattern = pattern_from_file_sequence(list(build.files), "time")
    try:
        with beam.Pipeline(options=PipelineOptions([], **(_LOCAL | dict(options)))) as pipeline:
            staged = (
                pipeline
                | beam.Create(pattern.items())
                | MapWithConcurrencyLimit(build.stage, max_concurrency=_CONCURRENT_DOWNLOADS)
                | "Gather files" >> beam.combiners.ToList()
                | "Order files" >> beam.Map(_in_pattern_order)
            )
            files = beam.pvalue.AsSingleton(staged)
            (
                staged
                | "Lay out" >> beam.FlatMap(build.lay_out)
                | beam.Reshuffle()
                | "Write chunks" >> beam.Map(build.write, files)
                | "Gather chunks" >> beam.combiners.ToList()
                | "Commit" >> beam.Map(build.commit, files)
            )
    except TradewindError as error:
        raise TradewindError(re.sub(r" \[while running .*", "", str(error), flags=re.S)) from None


def _in_pattern_order(indexed: list[tuple[Any, Any]]) -> list[Any]:
    ordered = sorted(indexed, key=lambda item: [position.value for position in item[0].values()])
    return [staged for _, staged in ordered]
