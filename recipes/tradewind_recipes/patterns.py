"""pangeo-forge's `FilePattern`: making one of a recipe's files, and reading a user's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from urllib.parse import urlencode

import numpy as np
import zarr.storage
from pangeo_forge_recipes.patterns import ConcatDim, FilePattern, FileType, MergeDim
from pangeo_forge_recipes.types import CombineOp, Dimension, Index, Position

from tradewind.climate import selection
from tradewind.climate.files import is_zarr
from tradewind.errors import TradewindError, about, explain
from tradewind.sources import File, Source

# pangeo-forge's transforms cannot be imported without this name, which Zarr 3 has dropped.
zarr.storage.FSStore = zarr.storage.FsspecStore  # type: ignore[attr-defined]

TIME = Dimension("time", CombineOp.CONCAT)


class DatasetPattern(FilePattern):
    """The files of one or more datasets: a `ConcatDim` of time, and `MergeDim`s to pick a dataset.

    Datasets may differ in their number of files, so it lists only the indexes that have one.

    Parameters
    ----------
    files
        The addresses of each dataset's files, by the dataset's name.
    merge_dims
        What the levels of the names stand for, if all are parts of one source: `("member",
        "variable")` for `SOURCE/ens01/sst`. Other datasets are told apart by a `dataset`.
    """

    def __init__(self, files: Mapping[str, Sequence[str]], merge_dims: Sequence[str]) -> None:
        keys = {name: tuple(name.split("/")[1:]) for name in files}
        sources = {name.partition("/")[0] for name in files}
        if len(sources) > 1 or {len(key) for key in keys.values()} != {len(merge_dims)}:
            merge_dims = ("dataset",) if len(files) > 1 else ()
            keys = {name: (name,) * len(merge_dims) for name in files}
        levels = zip(merge_dims, zip(*keys.values(), strict=True), strict=True)
        self._merged = [MergeDim(dim, list(dict.fromkeys(level))) for dim, level in levels]
        self._files, self._names = files, {key: name for name, key in keys.items()}
        time = ConcatDim(TIME.name, range(max(map(len, files.values()))))
        only_zarr = all(is_zarr(url) for urls in files.values() for url in urls)
        file_type = "zarr" if only_zarr else "unknown"
        super().__init__(self._address, *self._merged, time, file_type=file_type)

    def dataset(self, index: Index) -> str:
        """Return the name of the dataset that a file belongs to.

        Parameters
        ----------
        index
            The file's index in this pattern.
        """
        return self._names[tuple(dim.keys[index[dim.dimension].value] for dim in self._merged)]

    def __iter__(self) -> Iterator[Index]:
        for key, name in self._names.items():
            pairs = zip(self._merged, key, strict=True)
            place = {dim.dimension: Position(dim.keys.index(label)) for dim, label in pairs}
            for position in range(len(self._files[name])):
                yield Index(place | {TIME: Position(position)})

    def _address(self, time: int, **key: str) -> str:
        return self._files[self._names[tuple(key[dim.name] for dim in self._merged)]][time]


def dataset_dimensions(dimensions: Iterable[Dimension]) -> list[Dimension]:
    """Return the dimensions of a user's pattern that tell datasets apart. The others are time.

    Parameters
    ----------
    dimensions
        All of them. Beside a `ConcatDim` that is called `time`, no other is time. Without one,
        each `ConcatDim` is, unless it is named for members.
    """
    dimensions = list(dimensions)
    if TIME in dimensions:
        return [dim for dim in dimensions if dim != TIME]
    return [
        dim
        for dim in dimensions
        if dim.operation == CombineOp.MERGE or dim.name.lower() in selection.MEMBER_NAMES
    ]


def part_names(keys: Sequence[tuple[object, ...]]) -> list[str]:
    """Name a part for each combination of keys, in characters that suit a folder.

    Parameters
    ----------
    keys
        For each part, its key along each dimension that tells the parts apart.
    """
    names = [
        "/".join(re.sub(r"[^\w.-]|^\.|^$", "_", str(label), flags=re.ASCII) for label in key)
        for key in keys
    ]
    if len(set(map(str.lower, names))) < len(names):
        raise TradewindError(
            "two keys of the pattern would give one name. Let them differ in a letter or a digit."
        )
    return names


@dataclass(frozen=True)
class UserPattern:
    """What a source takes from the `FilePattern` that its `pattern` names.

    It is plain data, so a worker need not import the user's module.
    """

    files: dict[tuple[str, ...], list[File]]
    """The files of each dataset, by its key along each of `dims`."""
    dims: tuple[str, ...]
    """The dimensions that tell datasets apart."""
    file_type: FileType
    storage_options: dict

    @classmethod
    def of(cls, source: Source) -> "UserPattern":
        """Import a pattern, and keep the keys that the source's `select` and `variable` pick.

        Parameters
        ----------
        source
            A source that has a `pattern`.
        """
        with about(f"the pattern {source.pattern}"):
            whole = _read(str(source.pattern))
            files = whole.files
            for at, dim in enumerate(whole.dims):
                keys = list(dict.fromkeys(key[at] for key in whole.files))
                if dim in source.select:
                    keys = [keys[selection.position(np.array(keys), source.select[dim], dim)]]
                elif source.variable:
                    keys = [key for key in keys if key.lower() == source.variable.lower()] or keys
                files = {key: found for key, found in files.items() if key[at] in keys}
        return cls(files, whole.dims, whole.file_type, whole.storage_options)

    def parts(self) -> dict[str, dict[str, str]]:
        """Return the `select` of each dataset by the name of its part, or nothing for just one."""
        varying = [at for at in range(len(self.dims)) if len({key[at] for key in self.files}) > 1]
        names = part_names([tuple(key[at] for at in varying) for key in self.files])
        selects = (dict(zip(self.dims, key, strict=True)) for key in self.files)
        return dict(zip(names, selects, strict=True)) if varying else {}


@cache  # as the module is, which is imported once
def _read(name: str) -> UserPattern:
    try:
        pattern = resolve_name(name)
        items = list(pattern.items()) if isinstance(pattern, FilePattern) else []
    except Exception as error:  # the user's code may raise anything
        raise TradewindError(
            f"cannot be loaded: {explain(error)}. Correct it, and keep its module beside the "
            "configuration or install it."
        ) from None
    if not items:
        raise TradewindError("is not a FilePattern that has files. Name one as module:name.")
    if pattern.file_type == FileType.opendap:
        raise TradewindError("is OPeNDAP. Give the files' download addresses instead.")
    by_dimension = {dim.dimension: dim for dim in pattern.combine_dims}
    dims = [by_dimension[dimension] for dimension in dataset_dimensions(by_dimension)]
    # Files are unpacked according to their content.
    options = {k: v for k, v in pattern.fsspec_open_kwargs.items() if k != "compression"}
    files = defaultdict(list)
    for index, url in items:
        key = tuple(str(dim.keys[index[dim.dimension].value]) for dim in dims)
        files[key].append(File(url=_address(str(url), pattern), storage_options=options or None))
    return UserPattern(dict(files), tuple(dim.name for dim in dims), pattern.file_type, options)


def _address(url: str, pattern: FilePattern) -> str:
    """Return a file's address as `files` would give it."""
    if "://" not in url:
        return str(Path(url).expanduser().absolute())
    if pattern.file_type == FileType.zarr and not is_zarr(url):
        url += "/"
    if secrets := pattern.query_string_secrets:
        url += ("&" if "?" in url else "?") + urlencode(secrets)
    return url
