"""The stages of an ingest, as Beam transforms. One pipeline may carry many datasets.

    beam.Create(pattern.items()) | StageFiles(pattern, builds) | PlanChunks() | WriteChunks()
    | DraftReleases()

Each stage passes on an `Attempt` for each dataset. A failure travels in it, and so stops only that
dataset. Fields never pass through Beam's shuffle. There are no side inputs, because Dask's runner
computes all that lies before one a second time.
"""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from tradewind.climate.files import is_zarr
from tradewind.errors import TradewindError
from tradewind.redaction import redact
from tradewind.store.datasets import DatasetManifest
from tradewind.store.root import Root
from tradewind_recipes import staging
from tradewind_recipes.build import Build, WrittenChunk
from tradewind_recipes.patterns import TIME, DatasetPattern
from tradewind_recipes.staging import NETCDF_LOCK, StagedFile, caught

logging.disable(logging.WARNING)  # Beam's import warns of Google extras that are not needed
try:
    import apache_beam as beam
    from apache_beam.transforms.window import GlobalWindows
finally:
    logging.disable(logging.NOTSET)

_MAX_DOWNLOADS = 8
"""The number of queues for one host. However many workers there are, each is fetched serially."""
_MAX_UPLOADS = 8
"""The number of writes that a worker leaves under way while it reads on."""


@dataclass(frozen=True)
class Attempt:
    """One dataset on its way through the stages, each of which fills in a field."""

    build: Build
    staged: Sequence[StagedFile] = ()
    chunks: Sequence[slice] = ()
    """The time steps of the chunks that one task writes."""
    written: Sequence[WrittenChunk] = ()
    draft: DatasetManifest | None = None
    """In the end, None means that nothing has changed, unless there is an `error`."""
    error: TradewindError | None = None

    @classmethod
    def of(cls, build: Build, results: Sequence[StagedFile | TradewindError]) -> "Attempt":
        """Begin with a dataset's staged files, or with the first error among them.

        Parameters
        ----------
        build
            The dataset's steps.
        results
            What staging gave for each file, in order.
        """
        staged = [file for file in results if isinstance(file, StagedFile)]
        return cls(build, staging.sharing_grids(staged), error=_first_error(results))

    def __reduce__(self) -> tuple:
        # Beam would use plain pickle, which cannot carry a recipe that a script defines.
        return _unpickle, (cloudpickle.dumps(vars(self)),)


def _unpickle(data: bytes) -> Attempt:
    return Attempt(**cloudpickle.loads(data))


class StageFiles(beam.PTransform):
    """Fetch each new or changed file, and read its header.

    It takes the items of a pattern, and gives an `Attempt` for each dataset.

    Parameters
    ----------
    pattern
        The pattern whose index says which dataset a file belongs to, and where in it.
    builds
        The steps of each of its datasets.
    """

    def __init__(self, pattern: DatasetPattern, builds: Iterable[Build]) -> None:
        super().__init__()
        self._pattern, self._builds = pattern, {build.name: build for build in builds}

    def expand(self, items: beam.PCollection) -> beam.PCollection:
        pattern, builds, queues = self._pattern, self._builds, _queues(self._builds)

        def enqueue(item: Any) -> Any:
            index, url = item
            name = pattern.dataset(index)
            return queues.get((name, url), ""), (name, index[TIME].value, url)

        def begin(group: Any) -> Any:
            return Attempt.of(builds[group[0]], [file for file in _in_order(group) if file])

        return (
            items
            | "Queue files" >> beam.Map(enqueue)
            | "Spread files" >> beam.GroupByKey()
            | "Stage files" >> beam.ParDo(_StageQueue(builds))
            | "Gather files" >> beam.GroupByKey()
            | "Order files" >> beam.Map(begin)
        )


class PlanChunks(beam.PTransform):
    """Check each dataset's complete time axis, and divide its `Attempt` into tasks to write."""

    def expand(self, attempts: beam.PCollection) -> beam.PCollection:
        return attempts | "Plan chunks" >> beam.FlatMap(_plan)


class WriteChunks(beam.PTransform):
    """Read, check, regrid and store each task's chunks, and join the tasks of each dataset."""

    def expand(self, tasks: beam.PCollection) -> beam.PCollection:
        return (
            tasks
            | "Spread tasks" >> beam.GroupByKey()
            | "Write chunks" >> beam.ParDo(_WriteBehind(_write))
            | "Gather chunks" >> beam.GroupByKey()
            | "Order chunks" >> beam.Map(_join)
        )


class DraftReleases(beam.PTransform):
    """Check each dataset's whole record, complete its Zarr store, and draft its manifest."""

    def expand(self, attempts: beam.PCollection) -> beam.PCollection:
        return attempts | "Draft releases" >> beam.ParDo(_WriteBehind(_draft))


def _download(build: Build, url: str) -> tuple[str, str]:
    """Return a key that is equal for the datasets that one download of a file serves."""
    is_shared = build.recipe.bulky and not is_zarr(url)
    return build.name.partition("/")[0] if is_shared else build.name, url


def _queues(builds: Mapping[str, Build]) -> dict[tuple[str, str], str]:
    """Deal each host's downloads out among its queues, and return them by dataset and URL."""
    hosts: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
    queues = {}
    for name, build in builds.items():
        for url in build.files:
            downloads = hosts[host := urlsplit(redact(url)).netloc]
            number = downloads.setdefault(_download(build, url), len(downloads))
            queues[name, url] = f"{host} {number % _MAX_DOWNLOADS}"
    return queues


class _StageQueue(beam.DoFn):
    """Gives the result of each file of a queue, or None for one that need not be fetched."""

    def __init__(self, builds: Mapping[str, Build]) -> None:
        super().__init__()
        self._builds = builds

    def start_bundle(self) -> None:
        self._failed: set[str] = set()

    def process(self, queue: Any) -> Iterator[Any]:
        downloads = defaultdict(list)
        for name, position, url in queue[1]:
            if url in self._builds[name].files:
                downloads[_download(self._builds[name], url)].append((name, position))
            else:
                yield name, (position, None)
        for (_, url), users in downloads.items():
            # The other files of a dataset that has failed are not worth their download.
            if users := [user for user in users if user[0] not in self._failed]:
                results = self._stage(url, [self._builds[name] for name, _ in users])
                for (name, position), result in zip(users, results, strict=True):
                    if isinstance(result, TradewindError):
                        self._failed.add(name)
                    yield name, (position, result)

    @staticmethod
    def _stage(url: str, builds: list[Build]) -> list[StagedFile | TradewindError]:
        first, recipes = builds[0], [build.recipe for build in builds]
        if not first.recipe.bulky:
            return [caught(staging.stage, *first.files[url], first.recipe, first.scratch)]
        found = caught(
            staging.stage_extracts, *first.files[url], recipes, Root(first.root), first.scratch
        )
        return [found] * len(builds) if isinstance(found, TradewindError) else found


class _WriteBehind(beam.DoFn):
    """Does a step whose last part is an upload, and goes on to the next while that is under way.

    The step yields a function for each such part. Their results are the output.
    """

    def __init__(self, step: Callable[[Any], Iterable[Callable[[], Any]]]) -> None:
        super().__init__()
        self._step = step

    def start_bundle(self) -> None:
        self._threads = ThreadPoolExecutor(_MAX_UPLOADS)
        self._pending: deque[Future] = deque()

    def process(self, element: Any) -> Iterator[Any]:
        results = []
        try:
            for upload in self._step(element):
                self._pending.append(self._threads.submit(upload))
                if len(self._pending) > _MAX_UPLOADS:
                    results.append(self._pending.popleft().result())
        except BaseException:  # a signal: nothing may be written once the caller has cleaned up
            self._threads.shutdown(cancel_futures=True)
            raise
        return iter(results)

    def finish_bundle(self) -> Iterator[Any]:
        self._threads.shutdown()
        return (GlobalWindows.windowed_value(upload.result()) for upload in self._pending)


def _plan(attempt: Any) -> Iterator[Any]:
    tasks = attempt.error or caught(attempt.build.plan_chunks, attempt.staged)
    if isinstance(tasks, TradewindError):
        yield attempt.build.name, replace(attempt, error=tasks)
        return
    for number, chunks in enumerate(tasks):
        yield f"{attempt.build.name} {number}", replace(attempt, chunks=chunks)


def _write(group: Any) -> Iterator[Callable[[], Any]]:
    """Yield what gives each chunk's summary or error, and for the first task the attempt too."""
    task = next(iter(group[1]))

    def keyed(position: int, result: Callable[[], Any]) -> Any:
        return task.build.name, (position, caught(result))

    if task.error or task.chunks[0].start == 0:
        yield partial(keyed, -1, lambda: task)
    if task.error:
        return
    stores = task.build.read_chunks(task.chunks, task.staged)
    for steps in task.chunks:
        with NETCDF_LOCK:
            store = caught(next, stores)
        if isinstance(store, TradewindError):
            yield partial(keyed, steps.start, partial(TradewindError, str(store)))
            return
        yield partial(keyed, steps.start, store)
    with NETCDF_LOCK:
        stores.close()


def _join(group: Any) -> Any:
    attempt, *results = _in_order(group)
    written = [chunk for chunk in results if isinstance(chunk, WrittenChunk)]
    return replace(attempt, written=written, error=attempt.error or _first_error(results))


def _draft(attempt: Attempt) -> Iterator[Callable[[], Attempt]]:
    def finish() -> Attempt:
        if attempt.error:
            return Attempt(attempt.build, error=attempt.error)
        draft = caught(attempt.build.finish, attempt.written, attempt.staged)
        if isinstance(draft, TradewindError):
            return Attempt(attempt.build, error=draft)
        return Attempt(attempt.build, draft=draft)

    yield finish


def _in_order(group: Any) -> list[Any]:
    """Return the values of a key's (position, value) pairs, once each and by position."""
    return [value for _, value in sorted(dict(group[1]).items())]


def _first_error(results: Iterable[object]) -> TradewindError | None:
    return next((result for result in results if isinstance(result, TradewindError)), None)
