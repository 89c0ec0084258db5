"""The members of an ensemble: along an axis of the data, or in files of different variants."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar, get_args

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate import axes, selection
from tradewind.climate.files import open_datasets, reading
from tradewind.climate.grids import Grid
from tradewind.climate.layouts import with_dates
from tradewind.climate.record import as_attribute, corrections
from tradewind.climate.selection import Selection
from tradewind.climate.time_axis import Stamps
from tradewind.errors import TradewindError
from tradewind.phrases import some
from tradewind.redaction import redact
from tradewind.urls import Location, expand, file_name

_VARIANT = re.compile(r"(?<![a-z0-9])r\d+i\d+p\d+(?:f\d+)?(?![a-z0-9])")
_CESM_FILE = re.compile(r"[.-]((?:\d{4}\.)?\d{3})\.([a-z0-9]+\.h.*)")
"""The member's number at the end of a CESM case name, and the rest of the file's name."""
Result = TypeVar("Result", xr.DataArray, xr.Dataset)


@dataclass(frozen=True)
class Member:
    """One run, with its files open. Every function of the reader takes it as its `data`."""

    label: Any
    """Its number or name. None if the input is a single run."""
    files: tuple[tuple[str, xr.Dataset], ...]
    """The name in messages and the contents of each file, cut down to this member."""
    select: Selection
    """The labels that remain to be picked along other axes."""
    stamps: Stamps | None
    padded: bool = False
    """Whether it shares a time axis with others, so that it may lack values at either end."""


Data = xr.DataArray | xr.Dataset | Location | Sequence[Location] | Member
"""An xarray object, or the paths, URLs and patterns of the files of one run or one ensemble."""


@contextmanager
def open_members(
    data: Data,
    variable: str | None = None,
    select: Selection | None = None,
    preferred: tuple[str, ...] = (),
    stamps: Stamps | None = None,
) -> Iterator[list[Member]]:
    """Open an input without reading its values, yield its members, and close its files on exit.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs and patterns of files.
    variable
        The variable's name. It is needed only if the data hold several fields.
    select
        A label for each axis to pick along. `member` picks one member, whatever its axis is called.
    preferred
        Lower-case names that settle a choice among several fields.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.
    """
    if not isinstance(select, Mapping | None):
        raise TradewindError("`select` needs the axis name too. Write it as {'level': 500}.")
    if stamps not in (None, *get_args(Stamps)):
        raise TradewindError(f"`stamps` cannot be '{stamps}'. Choose start or end.")
    if isinstance(data, Member):
        # The member has been picked already, so a repeated choice of it is left out.
        others = {
            k: v for k, v in (select or {}).items() if k.lower() not in selection.MEMBER_NAMES
        }
        yield [replace(data, select={**others, **data.select}, stamps=stamps or data.stamps)]
        return
    with open_files(data, variable, preferred) as files:
        yield _split(files, variable, dict(select or {}), preferred, stamps)


@contextmanager
def open_files(
    data: Data, variable: str | None = None, preferred: tuple[str, ...] = ()
) -> Iterator[list[tuple[str, xr.Dataset]]]:
    """Open an input, and yield the name for messages and the contents of each of its files.

    Parameters
    ----------
    data
        An xarray object, or the paths, URLs and patterns of files.
    variable, preferred
        As for `open_members`. They choose among the files of a zip archive.
    """
    if isinstance(data, np.ndarray) and data.dtype.kind not in "UO":
        raise TradewindError("a bare array has no dates or grid. Give an xarray object or files.")
    if isinstance(data, list | tuple) and not data:
        raise TradewindError("the list of files is empty. Check the pattern that made it.")
    if isinstance(data, xr.DataArray):
        data = data.to_dataset(name=data.name or "field")
    with ExitStack() as stack:
        files = []
        if isinstance(data, xr.Dataset):
            with reading("the input"):
                files.append(("the input", with_dates(data)))
        elif isinstance(data, Member):
            files.extend(data.files)
        else:
            for url in expand(data):
                with reading(label := redact(url)):
                    held = stack.enter_context(open_datasets(url))
                    for name in _with_variable(held, variable, preferred):
                        where = f"{label}/{name}" if len(held) > 1 else label
                        files.append((where, with_dates(held[name])))
        yield files


def _with_variable(
    archive: dict[str, xr.Dataset], variable: str | None, preferred: tuple[str, ...]
) -> list[str]:
    """Name the files that hold the field. The CDS splits a request by variable, or by year."""
    wanted = {variable.lower()} if variable else set(preferred)
    found = [
        name for name, dataset in archive.items() if wanted & {str(key).lower() for key in dataset}
    ]
    return found or list(archive)


def _split(
    files: list[tuple[str, xr.Dataset]],
    variable: str | None,
    select: dict[str, Any],
    preferred: tuple[str, ...],
    stamps: Stamps | None,
) -> list[Member]:
    """Group the files, or their slices along a member axis, by the member that they belong to."""
    groups: dict[Any, list[tuple[str, xr.Dataset]]] = {}
    keys = {key for key in select if key.lower() in selection.MEMBER_NAMES}
    variants, padded = _variants(files), False
    for (label, dataset), variant in zip(files, variants, strict=True):
        with reading(label):
            field = dataset[axes.choose_variable(dataset, variable, preferred)]
            axis = selection.member_coordinate(field)
            if axis is None or (axis.size == 1 and len(set(variants)) > 1):
                groups.setdefault(variant, []).append((label, dataset))
                continue
            limits.MEMBERS.check(axis.size, f"'{axis.name}' of {axis.size:,}", "Cut some out.")
            keys |= {str(axis.name)} & set(select)
            names, padded = selection.labels(axis).tolist(), padded or axis.size > 1
            if len(set(names)) < len(names):  # as after joining runs that are all called "1"
                names = list(range(axis.size))
            for at, name in enumerate(names):
                part = dataset.isel(dict.fromkeys(axis.dims, at))
                where = f"{label} (member {name})" if axis.size > 1 else label
                groups.setdefault(name, []).append((where, part))
    if None in groups:  # files that do not say which member they are make no ensemble
        groups = {None: files if len(groups) > 1 else groups[None]}
    with reading(some([label for label, _ in files], 1)):
        for key in keys:
            if None in groups:
                raise TradewindError(f"has no axis '{key}' to select on. It is a single run.")
            names = list(groups)
            chosen = names[selection.position(np.array(names), select.pop(key), key)]
            groups = {chosen: groups[chosen]}
    order = sorted(groups, key=_natural) if len(files) > 1 else groups
    return [
        Member(name if len(groups) > 1 else None, tuple(groups[name]), select, stamps, padded)
        for name in order
    ]


def _natural(label: Any) -> list[str]:
    """Return a key that sorts r2 before r10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", str(label))]


def _variants(files: list[tuple[str, xr.Dataset]]) -> list[str | None]:
    """Return each file's variant label, from its attributes or its path, whichever tells more."""
    stated = [_stated_variant(dataset.attrs) for _, dataset in files]
    named = [
        (_VARIANT.findall(file_name(label)) or _VARIANT.findall(label) or [None])[-1]
        for label, _ in files
    ]
    either = [a or b for a, b in zip(stated, named, strict=True)]
    # A file that was derived from another member's often keeps that member's attributes.
    variants = named if None not in named and len(set(named)) > len(set(either)) else either
    models = {str(d.attrs["source_id"]) for _, d in files if "source_id" in d.attrs}
    if len(models) > 1 and len(set(variants)) > 1:
        raise TradewindError(
            f"{some([label for label, _ in files], 1)}: the files are of several models "
            f"({some(sorted(models), 3)}). Give one model at a time."
        )
    return variants if any(variants) else _cesm_members([label for label, _ in files])


def _cesm_members(labels: list[str]) -> list[str | None]:
    """Return each file's CESM member, if two members have a file of the same variable and dates.

    Otherwise the numbers prove nothing, since a run may be continued under another number.
    """
    found = [match for label in labels if (match := _CESM_FILE.search(file_name(label)))]
    repeats = len({match.groups() for match in found}) > len({match[2] for match in found})
    if repeats and len(found) == len(labels):
        return [match[1] for match in found]
    return [None] * len(labels)


def _stated_variant(attrs: Mapping[Any, Any]) -> str | None:
    if {"realization", "initialization_method", "physics_version"} <= attrs.keys():  # CMIP5
        return "r{realization}i{initialization_method}p{physics_version}".format_map(attrs)
    return str(attrs.get("variant_label", attrs.get("driving_model_ensemble_member", ""))) or None


def map_members(
    function: Callable[[Member], Result],
    data: Data,
    variable: str | None = None,
    select: Selection | None = None,
    preferred: tuple[str, ...] = (),
    stamps: Stamps | None = None,
) -> Result:
    """Apply a function to each member in turn, and stack the results along `member`.

    Parameters
    ----------
    function
        Takes a member, which it can pass to any function of the reader.
    data, variable, select, preferred, stamps
        As for `open_members`. A single run gives a result without the axis.
    """
    with open_members(data, variable, select, preferred, stamps) as members:
        return stack_members([function(member) for member in members], members)


def stack_members(results: Sequence[Result], members: Sequence[Member]) -> Result:
    """Stack one result for each member along a first axis, `member`.

    Years that a member lacks are missing. Attributes on which the members differ are dropped,
    except that their `corrections` are merged.

    Parameters
    ----------
    results
        One for each member. If there is only one, it is returned as it is.
    members
        What `open_members` yielded.

    Raises
    ------
    TradewindError
        If the members are on different grids.
    """
    if len(results) == 1:
        return results[0]
    if {"lat", "lon"} <= results[0].coords.keys():
        for result, member in zip(results, members, strict=True):
            if "lat" not in result.coords or not Grid.of(results[0]).matches(Grid.of(result)):
                raise TradewindError(
                    f"{members[0].files[0][0]} and {member.files[0][0]} differ in their grid. "
                    "Give members of one model."
                )
        coords = {name: results[0][name].variable for name in ("lat", "lon")}
        results = [result.assign_coords(coords) for result in results]
    numbered = {} if isinstance(members[0].label, str) else {"units": "1"}
    labels = xr.DataArray(
        [member.label for member in members],
        dims="member",
        attrs={"long_name": "ensemble member", "standard_name": "realization"} | numbered,
    )
    stacked = xr.concat(
        results,
        "member",
        coords="different",
        compat="equals",
        join="outer",
        combine_attrs="drop_conflicts",
    ).assign_coords(member=labels)
    return stacked.assign_attrs(as_attribute(corrections(result.attrs for result in results)))


def share_selection(select: Selection | None, *inputs: Data) -> list[dict[str, Any]]:
    """Give each of a command's inputs the part of a selection for which it has an axis.

    Parameters
    ----------
    select
        The user's labels. One that fits no input is given to all, so that reading them refuses it.
    *inputs
        The data, in the order of the result.
    """
    if not select:
        return [{} for _ in inputs]
    known = []
    for data in inputs:
        with open_files(data) as files:
            fields = list(files[0][1].data_vars.values())
            ensemble = len(set(_variants(files))) > 1 or any(
                (axis := selection.member_coordinate(f)) is not None and axis.size > 1
                for f in fields
            )
            known.append(
                {
                    key
                    for key in select
                    if (
                        ensemble
                        if key.lower() in selection.MEMBER_NAMES
                        else any(selection.find_axis(f, key) is not None for f in fields)
                    )
                }
            )
    unknown = set(select).difference(*known)
    return [{key: select[key] for key in select if key in own | unknown} for own in known]
