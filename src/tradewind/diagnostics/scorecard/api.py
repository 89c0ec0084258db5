"""`tradewind score` for Python users."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind import limits
from tradewind.climate.calendars import Years
from tradewind.climate.indices import Edges
from tradewind.climate.members import share_selection
from tradewind.climate.monthly_reader import index_names
from tradewind.climate.reader import Data, Selection, Stamps
from tradewind.climate.record import as_attribute, corrections
from tradewind.diagnostics.scorecard import table
from tradewind.diagnostics.scorecard.blocking import VARIABLES, BlockingScorer, is_daily
from tradewind.diagnostics.scorecard.models import Model, own_sst
from tradewind.diagnostics.teleconnection import variables
from tradewind.diagnostics.teleconnection.fields import is_height
from tradewind.diagnostics.teleconnection.inputs import Inputs, only
from tradewind.diagnostics.teleconnection.reading import read_events, read_seasons
from tradewind.diagnostics.teleconnection.responses import pooled_responses, responses
from tradewind.diagnostics.teleconnection.scores import pool, scores
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.diagnostics.teleconnection.winters import Winters, event_years
from tradewind.errors import TradewindError, about
from tradewind.progress import log
from tradewind.store.metadata import global_attributes
from tradewind.store.provenance import provenance
from tradewind.urls import Location, write_file

_OF_MODELS = {
    "members": ("number of members", "1"),
    "forced": ("1 if the model follows the observed SST, and 0 if it runs freely", "1"),
    "first_winter": ("first year that is scored", "1"),
    "last_winter": ("last year that is scored", "1"),
}


def score(
    models: Mapping[str, Data],
    reference: Data,
    sst: Data | None = None,
    *,
    model_sst: Mapping[str, Data] | None = None,
    variable: str | Sequence[str] | None = None,
    level: float | None = None,
    season: str = "DJF",
    index: str | None = None,
    box: Edges | None = None,
    index_season: str | None = None,
    winters: Years | None = None,
    region: Edges | None = None,
    detrend: bool = True,
    blocking: bool = True,
    samples: int = 2000,
    seed: int = 0,
    select: Selection | None = None,
    stamps: Stamps | None = None,
    report: Location | None = None,
) -> xr.Dataset:
    r"""Score models against a reference, each score beside the range of a perfect model.

    Parameters
    ----------
    models
        Each model's run or ensemble, by name: an xarray object, or paths, URLs or patterns.
    reference
        The same field of a reanalysis or of observations. The results are on its grid.
    sst
        The observed SST, or a ready index. It is not needed if the reference holds SST.
    model_sst
        The SST of free-running models, by name. It is not needed if their own files hold it.
    variable
        The variables to read, needed only for an ambiguous file. Each name applies to the files
        that have it. By default a height is scored.
    level
        The pressure to pick, in hPa. Of several levels, 500 is the default.
    season
        The initials of the months to average.
    index, box
        The name of the SST index, or the south, north, west and east edges of a box of SST in
        degrees. By default Nino3.4.
    index_season
        The months of the index. By default NDJ for DJF, and otherwise `season`.
    winters
        The first and last year to score, each that of the season's first month; by default all.
    region
        The edges of the region of the scores. By default north of 20N for a height, else the globe.
    detrend
        Whether to remove from composites a linear trend that is fitted jointly with the index.
    blocking
        Whether to score the blocking of daily heights, which reads all their days.
    samples, seed
        The size and seed of the resampling behind the ranges.
    select
        A label for each axis to pick along, such as ``{"member": "r2i1p1f1"}``.
    stamps
        Whether a mean is stamped at the "start" or the "end" of its period, if the data do not say.
    report
        A path or URL to write the HTML page to.

    Returns
    -------
    xarray.Dataset
        Along `model`: `pattern_correlation`, `amplitude_ratio`, `variability_ratio`, `mean_bias`
        and `rms_bias` in the reference's units, and `trend_error` in those per decade. Each has
        its `_perfect_lower` and `_perfect_upper`. docs/reference/variables.md also lists the maps.

    Raises
    ------
    TradewindError
        If a model cannot be read, is not the reference's field, or has too few events.

    Notes
    -----
    With $M$ and $O$ the model's and the observed composite, and $P$ an area-weighted mean square
    from which the expected weather noise is removed, the amplitude ratio is

    $$
    \sqrt{P(M) / P(O)}
    $$

    References
    ----------
    Hua et al., Extratropical Atmospheric Circulation Response to ENSO in Deep Learning Pacific
    Pacemaker Experiments.

    Fieller (1954), J. Roy. Stat. Soc. B 16, 175-185, for that ratio's interval.

    Examples
    --------
    >>> scores = tradewind.score({"amip": "amip/zg_*.nc"}, "era5.nc", "ersst.nc", samples=200)
    >>> too_strong = scores.amplitude_ratio > scores.amplitude_ratio_perfect_upper
    >>> too_strong.model.values.tolist()
    ['amip']
    """
    options: dict[str, Any] = {
        "season": season,
        "index": index,
        "box": box,
        "index_season": index_season,
        "region": region,
        "detrend": detrend,
        "samples": samples,
        "seed": seed,
    }
    settings = Statistics.of(**options)
    check_report(report)
    given = _named_inputs(models, reference, sst, model_sst or {})
    selected = dict(zip(given, share_selection(select, *given.values()), strict=True))
    usual, notes = index_names(settings.sst_index), list[str]()
    with ExitStack() as stack:
        inputs = Inputs(stack, variable, level, stamps)
        theirs = only(inputs.field(given["reference"], selected["reference"]))
        if not (
            oceans := own_sst([theirs])
            if sst is None
            else inputs.sst(given["sst"], selected["sst"], usual)
        ):
            raise TradewindError("the reference holds no SST. Give it with --sst, or `sst`.")
        # Every input is opened first, so that a mistake in the last costs no time.
        members, own = {}, {}
        for name in models:
            with about(name):
                members[name] = inputs.field(given[key := f"model {name}"], selected[key], theirs)
                key = f"SST of {name}"
                own[name] = (
                    inputs.sst(given[key], selected[key], usual)
                    if key in given
                    else own_sst(members[name])
                )
        inputs.require_all_names()

        ocean = read_events(only(oceans), settings, winters)
        maps, label = read_seasons(theirs, settings.months)
        with about(label):
            observed = Winters.of(maps, ocean.events, detrend=detrend)
        subject = Subject.of(maps, settings, ocean.season)
        result = variables.prefixed(variables.of_one_record(responses(observed)), "observed")
        result.observed_composite.attrs = event_years(observed.events.phase[0])
        scorer = BlockingScorer(observed.grid, subject.box, settings.season, winters)
        blocking = blocking and is_height(maps) and bool(scorer.areas.any())
        daily = {name for name, runs in members.items() if blocking and all(map(is_daily, runs))}
        if daily and is_daily(theirs):
            result.update(_or_note(notes, "the reference", lambda: scorer.track_reference(theirs)))
        elif daily:
            notes.append("The reference is not daily, so blocking has a frequency but no score.")

        rows, synthetic = [], ocean.synthetic or "synthetic" in maps.attrs
        corrected = corrections([maps.attrs])
        for name, runs in members.items():
            model = Model(runs, own[name], observed, settings, winters)
            with about(name):
                row = _row(model, subject)
            if name in daily:
                row.update(_or_note(notes, name, partial(scorer.score, runs, bool(row.forced))))
            if not row.shared_winters:
                notes.append(
                    f"{name} shares fewer than 10 years with the reference, so it has no trend "
                    "error, and its bias includes any change of climate between the two periods."
                )
            rows.append(variables.single_precision(row.expand_dims(model=[name])))
            synthetic |= model.synthetic
            corrected |= {f"{name}: {note}" for note in model.corrections}

    result.update(xr.concat(rows, "model", "all", coords="minimal", compat="override"))
    described = (
        variables.descriptions(subject) | variables.of_scores(subject) | _OF_MODELS | VARIABLES
    )
    result = variables.describe(variables.single_precision(result), described)
    options |= {"variable": variable, "level": level, "winters": winters, "blocking": blocking}
    result.attrs = {
        **global_attributes("Scorecard", synthetic),
        **subject.attrs,
        **as_attribute(corrected),
        **provenance(given, options | {"select": select, "stamps": stamps}),
        "settings": settings.model_dump_json(),
        "notes": json.dumps(notes),
    }
    for note in notes:
        log.warning("%s", note)
    if report is not None:
        write_page(result, report)
    return result


def _named_inputs(
    models: Mapping[str, Data], reference: Data, sst: Data | None, model_sst: Mapping[str, Data]
) -> dict[str, Data]:
    if not (isinstance(models, Mapping) and models and all(isinstance(n, str) for n in models)):
        raise TradewindError("give each model a name, as in {'ace': 'ace/*.nc'}.")
    limits.MEMBERS.check(len(models), f"the list of {len(models):,} models", "Score fewer at once.")
    if not isinstance(model_sst, Mapping):
        raise TradewindError("`model_sst` needs the model's name too, as in {'ace': 'tos.nc'}.")
    if unknown := [name for name in model_sst if name not in models]:
        raise TradewindError(
            f"SST is given for '{unknown[0]}', which is not a model. "
            f"Choose from {', '.join(models)}."
        )
    given: dict[str, Any] = {"reference": reference} | ({} if sst is None else {"sst": sst})
    given |= {f"model {name}": data for name, data in models.items()}
    given |= {f"SST of {name}": data for name, data in model_sst.items()}
    # An iterator, such as `Path.glob`, can be read only once.
    return {key: list(data) if isinstance(data, Iterator) else data for key, data in given.items()}


def _row(model: Model, subject: Subject) -> xr.Dataset:
    """Return one model's scores, and the maps behind them."""
    pooled = pool(model.members(), model.observed, subject.box)
    return xr.Dataset(
        {
            "members": np.int32(pooled.members),
            "forced": np.int8(pooled.forced),
            "first_winter": np.int32(min(model.years)),
            "last_winter": np.int32(max(model.years)),
            **scores(pooled, subject.box, model.settings),
            **pooled_responses(pooled),
        }
    )


def _or_note(notes: list[str], name: str, track: Callable[[], xr.Dataset]) -> xr.Dataset:
    """Heights that suit a composite may not suit the tracker, such as those of one season."""
    try:
        return track()
    except TradewindError as error:
        notes.append(f"The blocking of {name} is left out: {error}")
        return xr.Dataset()


def check_report(report: Location | None) -> None:
    """Raise `TradewindError` unless a page's name ends in .html, so that it replaces no data.

    Parameters
    ----------
    report
        A path or URL, or None.
    """
    if report is not None and not str(report).lower().endswith((".html", ".htm")):
        raise TradewindError("the name of the report must end in .html.")


def write_page(result: xr.Dataset, report: Location) -> None:
    """Write a scorecard's page, which needs no other file and no network.

    Parameters
    ----------
    result
        What `score` returned.
    report
        A path or URL. An existing file is replaced.
    """
    from tradewind.diagnostics.scorecard.plots import figures  # imports matplotlib
    from tradewind.report.page import fill, render_drawings

    names, rows = table.scored(result), []
    for at, model in enumerate(result.model.values):
        row = result.isel(model=at)
        cells = [(*table.cell(row, name), name) for name in names]
        frequency = table.short(float(row.get("blocking_frequency", np.nan)))
        rows.append((str(model), table.basis(row), cells, table.interval(row), frequency))
    page = fill(
        "scores.html",
        result,
        summary=table.summary(result),
        headings=[table.heading(result, name) for name in names],
        rows=rows,
        has_blocking="blocking_frequency" in result,
        notes=json.loads(result.attrs["notes"]),
        inputs=json.loads(result.attrs["inputs"]),
        figures=list(render_drawings("score", figures(result), result, 150, ("png",))),
    )
    write_file(report, page)
