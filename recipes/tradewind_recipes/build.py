"""The steps that turn staged files into a new release of a dataset. Beam only schedules them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import xarray as xr

from tradewind.climate.calendars import month_numbers, name_month, name_months
from tradewind.climate.piece import Piece
from tradewind.climate.record import Record
from tradewind.climate.regridding import GRIDS, Target
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store import datasets, zarrs
from tradewind.store.datasets import Dataset, InputFile
from tradewind.store.manifests import digest
from tradewind.store.metadata import global_attributes
from tradewind.store.root import Root
from tradewind.urls import redact
from tradewind_recipes import staging
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import Staged

READER_VERSION = 1
"""Raise it when the reader or the regridding would give other values for the same files."""


def reading_digest(recipe: Recipe) -> str:
    """A hash of all that decides the values, other than the files."""
    settings = recipe.source.model_dump(include={"variable", "select", "grid", "years", "options"})
    ingest = recipe.ingest.model_dump(include={"expect", "shrink_only"})
    return digest([READER_VERSION, recipe.title, recipe.version, settings, ingest])


def declaration_digest(recipe: Recipe) -> str:
    return digest([reading_digest(recipe), redact(recipe.source.model_dump_json())])


@dataclass(frozen=True)
class Written:
    """What is kept of one chunk: fields themselves never pass through Beam's shuffle."""

    start: int
    hashes: list[tuple[int, bytes]]
    corrections: str


@dataclass(frozen=True)
class Build:
    """One attempt at a new release."""

    recipe: Recipe
    root: str
    zarr: str
    """The attempt's own place, relative to the dataset's folder."""
    scratch: str
    files: dict[str, tuple[File, str | None]]
    """Each file and its fingerprint, by URL."""
    previous: Dataset | None

    def stage(self, url: str) -> Staged:
        """Fetch a file, unless the last release holds its values and it has not changed since."""
        file, fingerprint = self.files[url]
        if fingerprint and (old := self._comparable):
            for known in old.files:
                if known.fingerprint == fingerprint and known.steps:
                    kept = Staged(redact(url), fingerprint, known.sha256, self._url(old.zarr))
                    kept = replace(kept, kept=known.steps)
                    return replace(kept, header=staging.kept_piece(kept, old.variable).header)
        return staging.stage(file, fingerprint, self.recipe, self.scratch)

    def lay_out(self, staged: list[Staged]) -> list[slice]:
        """Check the whole time axis, create the empty store, and list its chunks."""
        with self._record(staged) as record:
            sample, chunks = record.read(slice(0, 1)), record.slices()
            self._refuse_shrinking(record.timeline.time)
            zarrs.create_field(self._url(self.zarr), sample, record.timeline.time, chunks[0].stop)
        return chunks

    def write(self, steps: slice, staged: list[Staged]) -> Written:
        with self._record(staged) as record:
            block = record.read(steps)
        zarrs.write_steps(self._url(self.zarr), block, steps)
        return Written(steps.start, datasets.hash_steps(block), block.attrs.get("corrections", ""))

    def commit(self, written: list[Written], staged: list[Staged]) -> None:
        """Publish the store, or point to the last one if no value changed."""
        recipe, old = self.recipe, self._comparable
        with self._record(staged) as record:
            sample, line = record.read(slice(0, 1)), record.timeline
        ordered = sorted(written, key=lambda chunk: chunk.start)
        months = datasets.hash_months(step for chunk in ordered for step in chunk.hashes)
        notes = {note for chunk in written for note in chunk.corrections.split("; ") if note}
        if old and any(file.kept for file in staged):
            notes |= set(old.corrections)
        manifest = Dataset(
            release="",
            zarr=self.zarr,
            synthetic="synthetic" in record.attrs,
            name=recipe.ingest.name,
            variable=str(sample.name),
            frequency=line.frequency,
            first=str(line.time[0]),
            last=str(line.time[-1]),
            last_month_complete=_ends_its_month(line.time, line.frequency),
            layout=datasets.layout(sample),
            recipe=recipe.title,
            reading=reading_digest(recipe),
            declaration=declaration_digest(recipe),
            licence=recipe.source.licence or recipe.licence,
            citation=recipe.source.citation or recipe.citation,
            corrections=sorted(notes),
            revised=_revised(old, months),
            files=[_input_file(file, line.file == i) for i, file in enumerate(staged)],
            months=months,
        )
        channel = datasets.channel(Root(self.root), manifest.name)
        if old and (old.content(), old.declaration) == (manifest.content(), manifest.declaration):
            if old.files == manifest.files:
                return
            manifest = manifest.model_copy(update={"zarr": old.zarr})
        else:
            attrs = record.attrs | ({"corrections": "; ".join(sorted(notes))} if notes else {})
            credit = {"license": manifest.licence, "references": manifest.citation}
            title = global_attributes(f"{manifest.name}: {recipe.title}", manifest.synthetic)
            zarrs.finish_field(self._url(self.zarr), manifest.variable, attrs, title | credit)
        channel.commit(manifest.model_copy(update={"release": channel.claim()}))

    @property
    def _comparable(self) -> Dataset | None:
        old = self.previous
        return old if old and old.reading == reading_digest(self.recipe) else None

    def _url(self, zarr: str) -> str:
        return datasets.channel(Root(self.root), self.recipe.ingest.name).url(zarr)

    @contextmanager
    def _record(self, staged: list[Staged]) -> Iterator[Record]:
        headers = [file.header for file in staged if file.header]
        with ExitStack() as stack:

            @cache
            def piece(index: int) -> Piece:
                if staged[index].kept:
                    return staging.kept_piece(staged[index], headers[index].name)
                return stack.enter_context(staged[index].open(self.recipe))

            yield Record(headers, piece, self._target(staged), self.recipe.source.years)

    def _target(self, staged: list[Staged]) -> Target | None:
        target = self.recipe.source.grid or self.recipe.grid
        grid, *others = {file.header.grid for file in staged if file.header}
        if self.recipe.ingest.shrink_only and grid and not others and target in GRIDS:
            return target if grid.points[0].size > GRIDS[target].points[0].size else None
        return target

    def _refuse_shrinking(self, time: np.ndarray) -> None:
        old = self.previous
        if not old or old.declaration != declaration_digest(self.recipe):
            return
        lost = np.setdiff1d(old.month_numbers, month_numbers(xr.DataArray(time, {"time": time})))
        if lost.size or str(time[-1]) < old.last:
            raise TradewindError(
                f"the record shrank: it no longer holds {name_months(lost) or old.last}. "
                "Restore the files, or set `years` to accept the shorter record."
            )


def _ends_its_month(time: np.ndarray, frequency: str) -> bool:
    if frequency in ("yr", "mon") or time.size < 2:
        return True
    following = time[-1] + (time[-1] - time[-2])
    return str(following)[:7] != str(time[-1])[:7]


def _revised(old: Dataset | None, months: dict[str, str]) -> list[str]:
    settled = map(name_month, old.month_numbers) if old else ()
    return [
        name for name in settled if old and months.get(name, old.months[name]) != old.months[name]
    ]


def _input_file(staged: Staged, own: np.ndarray) -> InputFile:
    steps = np.flatnonzero(own)
    together = steps.size and steps[-1] - steps[0] + 1 == steps.size
    return InputFile(
        url=staged.url,
        sha256=staged.sha256,
        fingerprint=staged.fingerprint,
        steps=(int(steps[0]), int(steps[-1]) + 1) if together else None,
    )
