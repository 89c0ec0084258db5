"""Ending an existing pangeo-forge recipe in Tradewind's store.

Import this module before `pangeo_forge_recipes.transforms`, which it makes work beside Zarr 3.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pangeo_forge_recipes.patterns import CombineDim
from pangeo_forge_recipes.types import Dimension
from pydantic import TypeAdapter, ValidationError

from tradewind.errors import TradewindError
from tradewind.settings import Name, problems
from tradewind.sources import Ingest, Source
from tradewind.store import datasets
from tradewind.store.root import Root
from tradewind.urls import Location
from tradewind_recipes import opened, patterns, update
from tradewind_recipes.recipe import Recipe
from tradewind_recipes.staging import StagedFile, caught
from tradewind_recipes.transforms import Attempt, DraftReleases, PlanChunks, WriteChunks, beam

logging.disable(logging.WARNING)  # as for Beam's own import
try:
    from pangeo_forge_recipes import openers, storage, transforms
    from pangeo_forge_recipes.storage import FSSpecTarget
    from pangeo_forge_recipes.transforms import OpenURLWithFSSpec, OpenWithXarray
finally:
    logging.disable(logging.NOTSET)

# A worker may unpickle pangeo-forge's code before any of ours, and could not import it. Under this
# module's name, that code is found only after Zarr's lost name is restored.
for _module in (openers, storage, transforms):
    for _name, _code in vars(_module).items():
        if callable(_code) and _code.__module__ == _module.__name__:
            _code.__module__, globals()[_name] = __name__, _code

__all__ = ["OpenURLWithFSSpec", "OpenWithXarray", "StoreToTradewind"]

_SETTINGS = ("variable", "select", "stamps", "grid", "years", "licence", "citation")
_Part = tuple[tuple[Dimension, int], ...]
"""A position along each dimension that tells datasets apart."""


class StoreToTradewind(beam.PTransform):
    """Store opened files as a checked, versioned dataset. It takes the place of `StoreToZarr`.

    It takes pairs of a pattern's index and an `xarray.Dataset`, and gives the `DatasetManifest` of
    each dataset. If any check fails, the pipeline fails and no release is made.

    Parameters
    ----------
    store_name
        The name of the source, without any `.zarr`.
    target_root
        Tradewind's root: a folder or a bucket.
    combine_dims
        The pattern's `combine_dims`, whose keys name the parts if there are several members or
        variables. Otherwise they are named for their fields or, if those are alike, from 1 up.
    scratch
        A URL that all workers can reach, for copies of the fields. By default under the root.
    **settings
        `variable`, `select`, `stamps`, `grid`, `years`, `licence` and `citation`, as in a source.
    """

    def __init__(
        self,
        store_name: str,
        target_root: Location | FSSpecTarget,
        combine_dims: Sequence[CombineDim | Dimension] = (),
        scratch: Location | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        if unknown := sorted(settings.keys() - set(_SETTINGS)):
            raise TradewindError(
                f"StoreToTradewind takes no `{unknown[0]}`. Remove it. It chooses the chunks and "
                f"the encoding itself, and its settings are: {', '.join(_SETTINGS)}."
            )
        try:
            name = TypeAdapter(Name).validate_python(store_name.removesuffix(".zarr"))
            self._ingest = Ingest(name=name, source=Source(**settings))
        except ValidationError as error:
            raise TradewindError(f"StoreToTradewind({store_name!r}): {problems(error)}.") from None
        if isinstance(target_root, FSSpecTarget):
            root = Root(target_root.fs.unstrip_protocol(target_root.root_path))
        else:
            root = Root(target_root)
        root.check()
        self._root = root.url("")
        self._scratch = Root(scratch or root.url(update.SCRATCH)).url(uuid.uuid4().hex)
        self._keys: dict[Dimension, list[str]] = {}
        for dim in combine_dims:
            if isinstance(dim, CombineDim):
                self._keys[dim.dimension] = [*map(str, dim.keys)]
            else:
                self._keys[dim] = []

    def expand(self, files: beam.PCollection) -> beam.PCollection:
        return (
            files
            | "Stage fields" >> beam.Map(self._stage)
            | "Gather fields" >> beam.GroupByKey()
            | "Order fields" >> beam.FlatMap(self._begin)
            | PlanChunks()
            | WriteChunks()
            | DraftReleases()
            | "Key drafts" >> beam.Map(lambda attempt: (0, attempt))
            | "Gather drafts" >> beam.GroupByKey()
            | "Commit releases" >> beam.FlatMap(self._commit)
        )

    def _stage(self, item: Any) -> Any:
        index, dataset = item
        rank = {dim: at for at, dim in enumerate(self._keys)}
        ordered = sorted(index, key=lambda dim: (rank.get(dim, len(rank)), dim.name))
        part = tuple((dim, index[dim].value) for dim in patterns.dataset_dimensions(ordered))
        keys = [self._keys[dim][at] for dim, at in part if self._keys.get(dim)]
        place = ", ".join(f"{dim.name} {index[dim].value}" for dim in ordered)
        label = opened.origin(dataset) or f"the file at {place}"
        staged = caught(opened.stage, dataset, label, self._recipe(*keys), self._scratch)
        wanted = self._ingest.source.variable
        is_wanted = not wanted or wanted.lower() in (str(name).lower() for name in dataset)
        return 0, (tuple(index[dim].value for dim in ordered), (part, staged, is_wanted))

    def _begin(self, group: Any) -> Iterator[Any]:
        """Yield an `Attempt` for each part, but for those of other variables than `variable`."""
        files = [file for _, file in sorted(dict(group[1]).items())]
        wanted = {part for part, _, is_wanted in files if is_wanted}
        parts: dict[_Part, list] = defaultdict(list)
        for part, staged, _ in files:
            if part in wanted or not wanted:
                parts[part].append(staged)
        root = Root(self._root)
        for name, staged in zip(self._part_names(parts), parts.values(), strict=True):
            recipe = self._recipe(name) if len(parts) > 1 else self._recipe()
            stored = datasets.channel(root, recipe.ingest.name).latest()
            yield Attempt.of(update.Survey(recipe, {}, stored).build(root, self._scratch), staged)

    def _part_names(self, parts: dict[_Part, list]) -> list[str]:
        fields = [_field_name(files) for files in parts.values()]
        levels = []
        for along in zip(*parts, strict=True):
            dim, positions = along[0][0], [position for _, position in along]
            by_field = set(zip(positions, fields, strict=True))
            if len(set(positions)) == 1:
                continue
            if keys := self._keys.get(dim):
                levels.append([keys[position] for position in positions])
            elif len(by_field) == len(set(positions)) == len(set(fields)):
                levels.append(fields)
            else:
                levels.append([str(position + 1) for position in positions])
        return patterns.part_names(list(zip(*levels, strict=True)) or [()])

    def _recipe(self, *part: str) -> Recipe:
        name = "/".join((self._ingest.name, *part))
        return Recipe(self._ingest.model_copy(update={"name": name}))

    def _commit(self, group: Any) -> Iterator[Any]:
        """Make all the drafts current, or none if any dataset has failed."""
        attempts = sorted(group[1], key=lambda attempt: attempt.build.name)
        failures = [f"{done.build.name}: {done.error}" for done in attempts if done.error]
        Root(self._scratch).delete("")
        for done in attempts:
            done.build.discard_unless_used(None if failures else done.draft)
        if failures:
            raise TradewindError(" ".join(failures[:3]))
        for done in attempts:
            found = update.Survey(done.build.recipe, {}, done.build.previous)
            yield update.commit(found, Root(self._root), done.draft)


def _field_name(files: Iterable[StagedFile | TradewindError]) -> str:
    headers = (file.header for file in files if isinstance(file, StagedFile))
    return next((header.name for header in headers if header), "")
