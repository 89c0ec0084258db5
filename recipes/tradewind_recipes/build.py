"""The steps that turn staged files into a new release of a dataset.

They are plain methods of `Build`. Beam only schedules them, in `transforms.py`.
"""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import xarray as xr

from tradewind.climate.calendars import month_numbers, name_month, name_months
from tradewind.climate.file_variable import FileVariable, Header
from tradewind.climate.record import Record, as_attribute, corrections
from tradewind.climate.regridding import GRIDS, Target
from tradewind.climate.timeline import Timeline
from tradewind.errors import TradewindError
from tradewind.sources import File
from tradewind.store import datasets
from tradewind.store.datasets import DatasetManifest, InputFile
from tradewind.store.fields import FieldWriter
from tradewind.store.metadata import global_attributes
from tradewind.store.release_manifest import CREDITS
from tradewind.store.root import Root
from tradewind_recipes import audit, digests
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.reuse import ReusableFiles
from tradewind_recipes.staging import StagedFile

Outcome = DatasetManifest | TradewindError | None
"""How an attempt ended: a draft manifest, an error, or None if nothing has changed."""
_CHUNKS_PER_TASK = 16
"""The number of chunks that one worker takes at a time."""
_MAX_TASKS = 32
"""A longer record gets larger tasks, because each one carries the headers of all the files."""


@dataclass(frozen=True)
class WrittenChunk:
    """The summary of a stored chunk, which passes through Beam's shuffle in place of its values."""

    start: int
    """The position of its first time step in the dataset."""
    hashes: list[tuple[int, bytes]]
    """The month number and the hash of each time step."""
    corrections: set[str]
    summary: np.ndarray
    """The reader's summary of each time step, by which the whole record is checked at the end."""
    sample: xr.DataArray | None
    """The first time step of the dataset, in the first chunk only. It supplies the coordinates."""


@dataclass(frozen=True)
class Build:
    """One attempt at a new release. Beam pickles it and sends it to each worker."""

    recipe: Recipe
    root: str
    """The URL of the root."""
    zarr: str
    """The path of this attempt's Zarr store, relative to the dataset's folder."""
    scratch: str
    """The URL of this attempt's folder for staged files, which all workers can reach."""
    files: dict[str, tuple[File, str | None]]
    """Each file that must be fetched and its fingerprint, by URL."""
    previous: DatasetManifest | None
    """The dataset's latest release, if it has one."""
    kept: ReusableFiles | None
    """The unchanged files, whose values are copied from that release."""
    misread: bool = False
    """Whether an earlier reader may have given that release wrong values or dates."""

    @property
    def name(self) -> str:
        """The dataset's name."""
        return self.recipe.ingest.name

    def plan_chunks(self, staged: Sequence[StagedFile]) -> list[list[slice]]:
        """Check the complete time axis, and divide it into chunks.

        Parameters
        ----------
        staged
            The staged files, in the order of `files`.

        Returns
        -------
        list
            For each write task, the time steps of each of its chunks.

        Raises
        ------
        TradewindError
            If a time step is missing, or the record has become shorter.
        """
        with self._record(staged) as record:
            _refuse_shrinking(record.timeline, self.previous, self.recipe, self.misread)
            return record.batches(max(_CHUNKS_PER_TASK, len(record.slices()) // _MAX_TASKS))

    def read_chunks(
        self, chunks: Sequence[slice], staged: Sequence[StagedFile]
    ) -> Generator[Callable[[], WrittenChunk]]:
        """Read chunks in turn. For each, yield a function that checks and stores it in any thread.

        Parameters
        ----------
        chunks
            The time steps of each chunk: one item of the result of `plan_chunks`.
        staged
            All the staged files.
        """
        with self._record(staged) as record:
            writer = self._writer(record)
            for steps, block in zip(chunks, record.blocks(chunks), strict=True):
                yield partial(self._store, writer, block, steps.start, record.summary[steps])

    def _store(
        self, writer: FieldWriter, block: xr.DataArray, start: int, summary: np.ndarray
    ) -> WrittenChunk:
        refuse_implausible(block, self.recipe)
        writer.write(block, start)
        sample = None if start else block[:1].copy()
        return WrittenChunk(
            start, datasets.hash_steps(block), corrections([block.attrs]), summary, sample
        )

    def finish(
        self, written: Sequence[WrittenChunk], staged: Sequence[StagedFile]
    ) -> DatasetManifest | None:
        """Write the store's metadata and return a draft manifest, or None if nothing has changed.

        If the files have changed but the values, settings and credits have not, the draft points to
        the previous release's store. It opens no NetCDF file, so it may run in any thread.

        Parameters
        ----------
        written
            The summaries of all chunks, in any order.
        staged
            All the staged files.

        Raises
        ------
        TradewindError
            If a time step breaks with the rest of the record.
        """
        written = sorted(written, key=lambda chunk: chunk.start)
        sample = written[0].sample
        assert sample is not None
        with self._record(staged) as record:
            record.summary = np.concatenate([chunk.summary for chunk in written])
            record.check()
            manifest = self._manifest(record, sample, written, staged)
        old = self.kept.old if self.kept else None
        if (
            not old
            and self.misread
            and self.previous
            and digests.made_by(self.previous, self.recipe)
        ):
            old = self.previous  # the files may have given the same values again
        description = {"declaration", *CREDITS}
        if (
            old
            and old.content() == manifest.content()
            and old.model_dump(include=description) == manifest.model_dump(include=description)
        ):
            if (old.files, old.preliminary) == (manifest.files, manifest.preliminary):
                return None
            manifest = manifest.model_copy(update={"zarr": old.zarr})
        else:
            attrs = record.attrs | as_attribute(manifest.corrections)
            credit = {"license": manifest.licence, "references": manifest.citation}
            title = global_attributes(f"{manifest.name}: {manifest.recipe}", manifest.synthetic)
            self._writer(record).finish(sample, record.timeline.time, attrs, title | credit)
        return manifest

    def save(self, outcome: Outcome) -> None:
        """Leave the outcome in `scratch`, for the process that started the pipeline.

        Parameters
        ----------
        outcome
            The result of `finish`, or the error of any step.
        """
        error = str(outcome) if isinstance(outcome, TradewindError) else None
        draft = outcome.to_bytes().decode() if isinstance(outcome, DatasetManifest) else None
        Root(self.scratch).put(f"{self.zarr}.json", json.dumps([error, draft]).encode())

    def outcome(self) -> Outcome:
        """Read what `save` was given, which may have run in another process."""
        if not (data := Root(self.scratch).read(path := f"{self.zarr}.json")):
            return TradewindError(
                "the pipeline left no result. Set `ingest.scratch` to a place that all its workers "
                "and this process share."
            )
        error, draft = json.loads(data)
        if error is not None:
            return TradewindError(error)
        return DatasetManifest.parse(draft.encode(), path) if draft else None

    def discard_unless_used(self, outcome: Outcome) -> None:
        """Delete this attempt's store if it failed, or if its values equal the last release's.

        Parameters
        ----------
        outcome
            The result of `finish`, or the error of any step.
        """
        if not (isinstance(outcome, DatasetManifest) and outcome.zarr == self.zarr):
            channel = datasets.channel(Root(self.root), self.name)
            channel.root.delete(f"{channel.folder}/{self.zarr}")

    def _manifest(
        self,
        record: Record,
        sample: xr.DataArray,
        written: Sequence[WrittenChunk],
        staged: Sequence[StagedFile],
    ) -> DatasetManifest:
        recipe, kept, timeline = self.recipe, self.kept, record.timeline
        months = datasets.hash_months(step for chunk in written for step in chunk.hashes)
        notes = {note for chunk in written for note in chunk.corrections}
        notes |= {note for file in staged for note in file.corrections}
        if kept and kept.steps.size:
            notes |= set(kept.old.corrections)
            # The reused steps are the record's last "file", so all the others were fetched.
            fetched = step_months(timeline)[timeline.file < len(record.headers) - 1]
            kept.verify(months, set(map(name_month, fetched)), Root(self.root))
        preliminary = {name_month(month) for file in staged for month in file.preliminary}
        return DatasetManifest(
            release="",
            zarr=self.zarr,
            synthetic="synthetic" in record.attrs,
            name=recipe.ingest.name,
            variable=str(sample.name),
            frequency=timeline.frequency,
            first=str(timeline.time[0]),
            last=str(timeline.time[-1]),
            last_month_complete=_last_month_is_complete(timeline),
            layout=datasets.layout(sample),
            recipe=recipe.title,
            reading=digests.reading_digest(recipe),
            reader=audit.READER_VERSION,
            declaration=digests.declaration_digest(recipe),
            first_declaration=self._first_declaration(),
            code=digests.code_digest(recipe),
            **digests.credits(recipe),
            corrections=sorted(notes),
            revised=_revised(self.previous, recipe, months),
            preliminary=sorted(preliminary & set(months)),
            files=sorted(self._inputs(timeline, staged), key=lambda file: file.url),
            months=months,
        )

    def _first_declaration(self) -> str | None:
        """Return the settings hash from before a correction of the credits, if there was one.

        A stale simulation is pinned to this hash, and a corrected citation must not unpin it.
        """
        old = self.previous
        if old and digests.differs_only_in_credits(old, self.recipe):
            return None if old.lineage == digests.declaration_digest(self.recipe) else old.lineage
        return None

    def _inputs(self, timeline: Timeline, staged: Sequence[StagedFile]) -> Iterator[InputFile]:
        """Describe each input file for the manifest, with the position of its time steps."""
        # A step that two files hold is stored once. Neither file can then be replaced by its part
        # of the copy, since the other may change or go.
        shared = {place for kept, others in timeline.repeats.items() for place in (kept, *others)}
        overlapping, position = {file for file, _ in shared}, 0
        for file in staged:
            steps = _span((timeline.file == position) & bool(file.header))
            steps = None if file.header and position in overlapping else steps
            # Without a fingerprint, a file with preliminary months is fetched at every update.
            fingerprint = None if file.preliminary else file.fingerprint
            yield InputFile(url=file.url, sha256=file.sha256, fingerprint=fingerprint, steps=steps)
            position += bool(file.header)
        if self.kept:
            # Map each reused step to its position in the old release, to find which file it came
            # from.
            origin, reused = np.full(timeline.time.size, -1), timeline.file == position
            origin[reused] = self.kept.steps[timeline.step[reused]]
            repeated = self.kept.steps[[step for file, step in shared if file == position]]
            for known in self.kept.files.values():
                start, stop = known.steps or (0, 0)
                steps = _span((start <= origin) & (origin < stop))
                overlaps = ((start <= repeated) & (repeated < stop)).any()
                yield known.model_copy(update={"steps": None if overlaps else steps})

    def _writer(self, record: Record) -> FieldWriter:
        channel = datasets.channel(Root(self.root), self.recipe.ingest.name)
        return FieldWriter(channel.root, f"{channel.folder}/{self.zarr}", record.slices()[0].stop)

    @contextmanager
    def _record(self, staged: Sequence[StagedFile]) -> Iterator[Record]:
        """Join the fetched files that hold wanted steps and, last, the reused steps."""
        useful = [file for file in staged if file.header]
        stored = [self.kept.open(Root(self.root))] if self.kept and self.kept.steps.size else []
        headers = [file.header for file in useful if file.header] + [v.header for v in stored]
        if not headers:
            raise TradewindError("no time step lies in the years asked for. Change `years`.")
        with ExitStack() as stack:

            @cache
            def open_file(index: int) -> FileVariable:
                if index == len(useful):
                    return stored[0]
                return stack.enter_context(useful[index].open(self.recipe))[0]

            source, target = self.recipe.source, self._target(headers)
            yield Record(headers, open_file, target, source.years, stamps=self.recipe.stamped_at)

    def _target(self, headers: list[Header]) -> Target | None:
        """Return the grid to store the field on, or None to keep the files' own."""
        target = self.recipe.source.grid or self.recipe.grid
        grid, *others = {header.grid for header in headers}
        if self.recipe.ingest.shrink_only and grid and not others and target in GRIDS:
            return target if grid.points[0].size > GRIDS[target].points[0].size else None
        return target


def _last_month_is_complete(timeline: Timeline) -> bool:
    """Return whether the step after the last one would fall in another month."""
    time = timeline.time
    if timeline.frequency in ("yr", "mon") or time.size < 2:
        return True
    following = time[-1] + (time[-1] - time[-2])
    return str(following)[:7] != str(time[-1])[:7]


def _revised(old: DatasetManifest | None, recipe: Recipe, months: dict[str, str]) -> list[str]:
    """List the complete months of the last release whose values have changed."""
    # Values that were read with other settings are not comparable. Other code may have read them.
    if not old or old.reading != digests.reading_digest(recipe):
        return []
    complete = map(name_month, old.month_numbers)
    return [name for name in complete if months.get(name, old.months[name]) != old.months[name]]


def _span(selected: np.ndarray) -> tuple[int, int] | None:
    """Return the start and stop of the selected steps, or None if they are not consecutive."""
    steps = np.flatnonzero(selected)
    start, stop = (int(steps[0]), int(steps[-1]) + 1) if steps.size else (0, 0)
    return (start, stop) if stop - start == steps.size else None


def step_months(timeline: Timeline) -> np.ndarray:
    """Return the month of each time step, counted from January of year 0.

    Parameters
    ----------
    timeline
        The time axis of a record, at any frequency.
    """
    return month_numbers(xr.DataArray(timeline.file, {"time": timeline.time}))


def _refuse_shrinking(
    timeline: Timeline, old: DatasetManifest | None, recipe: Recipe, misread: bool
) -> None:
    """Raise an error if the record has lost time steps under the same settings and code."""
    if not old or not digests.made_by(old, recipe):
        return
    # Dates that were a step late move back, and a step with empty bounds may go.
    if misread and np.unique(step_months(timeline)).size >= len(old.months) - 1:
        return
    lost = np.setdiff1d(old.month_numbers, step_months(timeline))
    if lost.size or str(timeline.time[-1]) < old.last or str(timeline.time[0]) > old.first:
        raise TradewindError(
            f"the record shrank: it no longer holds {name_months(lost) or 'all its days'}. "
            "Restore the files, or set `years` to accept the shorter record."
        )


def refuse_implausible(block: xr.DataArray, recipe: Recipe) -> None:
    """Raise an error if a value lies outside the recipe's `limits`.

    Parameters
    ----------
    block
        Some time steps of a canonical field.
    recipe
        The recipe that read them.
    """
    source = recipe.source
    # The limits describe the recipe's own field, and the user may have selected another.
    if not recipe.limits or source.select or source.variable not in (None, recipe.variable):
        return
    low, high = recipe.limits
    steps = block.values.reshape(block.time.size, -1)
    # fmin and fmax ignore missing cells.
    mins, maxs = np.fmin.reduce(steps, axis=1), np.fmax.reduce(steps, axis=1)
    if (wrong := (mins < low) | (maxs > high)).any():
        at = int(np.argmax(wrong))
        raise TradewindError(
            f"values of {str(block.time.values[at])[:10]} run from {mins[at]:.6g} to "
            f"{maxs[at]:.6g}, outside the physical range of {recipe.title} ({low:g} to {high:g}). "
            "Check that the files hold this product, and their units and missing value."
        )
