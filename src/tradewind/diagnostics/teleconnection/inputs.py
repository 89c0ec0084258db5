"""Opening a user's field or SST: which variable to read, and the record of each member."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import product

import xarray as xr

from tradewind.climate import quantities
from tradewind.climate.axes import choose_variable
from tradewind.climate.members import Member, open_members
from tradewind.climate.reader import Data, Selection, Stamps, open_record
from tradewind.climate.record import Record
from tradewind.diagnostics.teleconnection.fields import level_in, other_names
from tradewind.errors import TradewindError, about
from tradewind.phrases import some

_DEEPEST = 1100
_FULL_MONTH = 0.85
"""February without its first step has this share of the steps of the longest month, and more."""


@dataclass(frozen=True)
class Run:
    """One variable of one member, with its files open."""

    member: Member
    variable: str
    level: float | None = None
    origin: Member | None = None
    """The member with all its files, which may hold other variables."""

    @contextmanager
    def record(self) -> Iterator[Record]:
        """Open the record, which may skip time steps. Of several levels, 500 hPa is the default."""
        levels = [self.level] if self.level else [None, 500]
        for level in levels:
            select = {"level": level} if level else None
            with open_record(self.member, self.variable, None, select, gaps=True) as record:
                if record.headers[0].vertical is None:
                    record.attrs |= {"level": level} if level else {}
                    yield record
                    return
        raise TradewindError(f"{record.label}: has several depths. Pick one with --select depth=5.")


class Inputs:
    """Opens the inputs of one command.

    Parameters
    ----------
    stack
        Closes the files.
    variable
        The variables that the user named. Each applies to the files that have it.
    level
        The field's pressure in hPa.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.
    """

    def __init__(
        self,
        stack: ExitStack,
        variable: str | Sequence[str] | None,
        level: float | None,
        stamps: Stamps | None,
    ) -> None:
        if level is not None and not 0 < level <= _DEEPEST:
            raise TradewindError(f"a level of {level:g} hPa is not in the atmosphere. Give hPa.")
        self.stack, self.level, self.stamps = stack, level, stamps
        names = [variable] if isinstance(variable, str) else variable or ()
        self.names = [name.lower() for name in names]
        self._as_field: set[str] = set()
        self._as_sst: set[str] = set()

    def field(self, data: Data, select: Selection, like: Run | None = None) -> list[Run]:
        """Return each member of the field whose response is wanted.

        Parameters
        ----------
        data
            An xarray object, or paths, URLs and patterns.
        select
            Labels to pick along its axes.
        like
            The field that it will be compared with. Without it, a height is the first choice.
        """
        sought = [like.variable] if like else [*self.names, "zg"]
        level = self.level or (
            like.level if like else next(filter(None, map(level_in, sought)), None)
        )
        usual = [name for each in sought for name in other_names(each, level)]
        runs = []
        for member in self._members(data, select, usual):
            held = _variables(member)
            named = [name for name in self.names if name in held]
            # One file may hold both the field and the SST, each under a name that was given.
            named.sort(key=lambda name: (name not in usual, name in quantities.SST_NAMES))
            if like and like.variable.lower() not in quantities.SST_NAMES:
                named = [name for name in named if name not in quantities.SST_NAMES]
            run = self._run(member, [*named, *usual], level)
            stated = level_in(run.variable)
            if self.level and stated not in (None, self.level):
                raise TradewindError(
                    f"{member.files[0][0]}: '{run.variable}' is not at {self.level:g} hPa. "
                    "Name another with --variable, or set --level."
                )
            runs.append(replace(run, level=stated or level))
        chosen = runs[0].variable.lower()
        self._as_field |= {chosen, *(n for n in self.names if chosen in other_names(n, level))}
        return runs

    def sst(self, data: Data, select: Selection, usual: Sequence[str]) -> list[Run]:
        """Return each member of an input that the index is read from. Open the field first.

        Parameters
        ----------
        data
            An xarray object, or paths, URLs and patterns.
        select
            Labels to pick along its axes.
        usual
            The lower-case names to look for, if none that the user gave fits.
        """
        runs = []
        for member in self._members(data, select, usual):
            held = _variables(member)
            named = [name for name in self.names if name in held]
            named = [
                n for n in named if held[n].ndim < 2 or quantities.identify(held[n]).units == "degC"
            ]
            # A temperature that is the field gives way to SST in the same file.
            unused = [name for name in named if name not in self._as_field]
            runs.append(self._run(member, [*unused, *usual, *named]))
            self._as_sst.add(runs[-1].variable.lower())
        return runs

    def require_all_names(self) -> None:
        """Raise `TradewindError` if a variable that the user named was read from no input."""
        if unused := set(self.names) - self._as_field - self._as_sst:
            raise TradewindError(
                f"no input has a field or SST '{min(unused)}'. Check the variable's name."
            )

    def _members(self, data: Data, select: Selection, usual: Sequence[str]) -> list[Member]:
        """The reader finds the members by looking at a variable, so it must be able to pick one."""
        for name in self.names:
            with suppress(TradewindError):
                opened = open_members(data, None, select, (name,), self.stamps)
                return self.stack.enter_context(opened)
        return self.stack.enter_context(open_members(data, None, select, tuple(usual), self.stamps))

    def _run(self, member: Member, names: Sequence[str], level: float | None = None) -> Run:
        if not (run := holding(member, names, level)):
            label, data = member.files[0]
            with about(label):
                run = Run(member, choose_variable(data, None, ()), level)
        return replace(run, origin=member)


def only(runs: list[Run]) -> Run:
    """Return the one run of a reference, or raise `TradewindError` if it is an ensemble.

    Parameters
    ----------
    runs
        Its members.
    """
    if len(runs) > 1:
        raise TradewindError(
            f"{runs[0].member.files[0][0]}: a reference must be one run, but this has "
            f"{len(runs)} members. Give the files of one, or pick it with --select."
        )
    return runs[0]


def paired(fields: list[Run], oceans: list[Run]) -> list[tuple[Run, Run]]:
    """Pair each member's field with the SST of the same label. A single run serves all members.

    Parameters
    ----------
    fields, oceans
        The members of the two inputs.

    Raises
    ------
    TradewindError
        If both are ensembles, and a member of the field has no SST.
    """
    if 1 in (len(fields), len(oceans)):
        return list(product(fields, oceans))
    by_label = {str(run.member.label): run for run in oceans}
    if absent := [str(r.member.label) for r in fields if str(r.member.label) not in by_label]:
        raise TradewindError(
            f"{oceans[0].member.files[0][0]}: has no SST for member {some(absent, 3)}. It has "
            f"{some(list(by_label), 3)}. Give the field and the SST the same members."
        )
    return [(run, by_label[str(run.member.label)]) for run in fields]


def holding(member: Member, names: Sequence[str], level: float | None = None) -> Run | None:
    """Return the first of some variables that a member has, in only the files that have it.

    Parameters
    ----------
    member
        Its files may hold different variables.
    names
        Lower-case names, the best first.
    level
        The pressure to pick, in hPa.
    """
    held = _variables(member)
    if not (name := next((str(held[name].name) for name in names if name in held), None)):
        return None
    files = [(label, data) for label, data in member.files if name.lower() in map(_lower, data)]
    return Run(replace(member, files=tuple((n, _full_months(d)) for n, d in files)), name, level)


def _variables(member: Member) -> dict[str, xr.DataArray]:
    return {_lower(name): data[name] for _, data in reversed(member.files) for name in data}


def _lower(name: object) -> str:
    return str(name).lower()


def _full_months(data: xr.Dataset) -> xr.Dataset:
    """Drop the months at either end of which ACE ran only a part. It counts each mean's steps."""
    if "counts" not in data.coords or data.counts.ndim != 1:
        return data
    counts = data.counts.values
    return data.isel({data.counts.dims[0]: counts >= _FULL_MONTH * counts.max()})
