"""Figures 6 to 9: how often winters are blocked, and the size and intensity of the blocks."""

from dataclasses import replace
from itertools import cycle, product
from string import ascii_lowercase

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.diagnostics.blocking.census import CLASSES
from tradewind.diagnostics.blocking.frequencies import PHASES
from tradewind.diagnostics.blocking.hemispheres import NORTH, Hemisphere, hemispheres_of
from tradewind.diagnostics.teleconnection.settings import OBSERVED
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.pacemaker.report.reading import experiments, title_of
from tradewind.plotting import style
from tradewind.plotting.atlas import Tile, atlas, on_map, tested
from tradewind.plotting.builder import FigureBuilder, MissingInputError
from tradewind.plotting.formatting import number, typeset

_FEWEST, _DASH = 8, "\N{EN DASH}"
_REANALYSIS = "daily Z500 of the reanalysis (`pacemaker.diagnostics.daily_height`)"
_CONTOURS = "Observed, at the first colour step and every second one after it"
_RUNS = "an emulator that gives daily Z500 (`pacemaker.emulator`)"


def frequency(result: xr.Dataset, hemisphere: Hemisphere = NORTH) -> FigureBuilder:
    """Draw figure 6 or 8: the share of blocked winter days by ENSO phase, and its bias.

    Parameters
    ----------
    result
        A `pacemaker` release. Without any daily Z500, `MissingInputError` is raised.
    hemisphere
        The hemisphere to show.
    """
    names, rows = _runs(result), _rows(result, hemisphere)
    own = result.sel(blocking_basis="own").isel(blocking_lat=rows)
    compared = OBSERVED in names and len(names) > 1
    tiles: list[Tile | None] = []
    for name, (phase, label) in product(names, _phases(result).items()):
        at = own.sel(blocking_phase=phase)
        observed = None
        if compared and name != OBSERVED:
            observed = on_map(at.blocking_frequency.sel(blocking_run=OBSERVED))
        at = at.sel(blocking_run=name)
        field, title = on_map(at.blocking_frequency), f"{title_of(name)}\n{label}"
        tile = Tile(title, field, "Blocked days (%)", contours=observed, signed=False)
        tiles.append(tile if observed is None else replace(tile, lines_label=_CONTOURS))
        if compared:
            bias, dots = tested(at, "blocking_bias")
            tile = Tile(f"Minus observed\n{label}", bias, "Difference (% of days)", dots)
            tiles.append(None if name == OBSERVED else tile)
    figure = _with_notes(atlas(result, tiles, 4 if compared else 2), names)
    figure.caption = Subject.recorded_in(result).reworded(
        f"The share of {hemisphere.season('winter').name} days with a block, in El Nino and in La "
        "Nina winters. Each record has its own threshold."
    )
    if hemisphere is not NORTH:
        figure.caption += " A southern winter has the phase of the event that peaks after it."
    return figure


def character(result: xr.Dataset, hemisphere: Hemisphere = NORTH) -> FigureBuilder:
    """Draw figure 7 or 9: the joint density of the blocks' size and intensity.

    Parameters
    ----------
    result
        A `pacemaker` release. Without any daily Z500, `MissingInputError` is raised.
    hemisphere
        The hemisphere whose sectors to show.
    """
    names, sectors = _runs(result), [box.name for box in hemisphere.sectors]
    _rows(result, hemisphere)
    layout = np.reshape([*ascii_lowercase[: 6 * len(sectors)]], (-1, 3))
    figure = FigureBuilder(result, layout.tolist(), 3.7 * len(sectors), sharex=True, sharey=True)
    palette = cycle(style.COLOURS)
    colours = {name: style.ink() if name == OBSERVED else next(palette) for name in names}
    axes = result.blocking_size / 1e6, result.blocking_intensity
    subject, phases = Subject.recorded_in(result), _phases(result)
    panels = product(phases, sectors, result.blocking_class.values)
    for letter, (phase, sector, days) in zip(figure.axes, panels, strict=True):
        ax = figure.panel(letter, f"{phases[phase]}, {sector}, {days.replace('-', _DASH)} days")
        subset = result.sel(blocking_phase=phase, blocking_sector=sector, blocking_class=days)
        for row, (name, colour) in enumerate(colours.items()):
            own = subset.sel(blocking_run=name)
            _distribution(ax, own, colour)
            text = f"n = {number(own.blocking_count.round(1), 'g')}"
            look = {"ha": "right", "va": "top", "color": colour, "size": style.font(6.5)}
            ax.text(0.98, 0.97 - 0.1 * row, text, look, transform=ax.transAxes)
        ax.set(
            xlabel="Size (10⁶ km²)" * (letter in layout[-1]),
            ylabel="Mean intensity (m)" * (letter in layout[:, 0]),
        )
    lines = [ax.plot([], color=c, label=_label(result, name))[0] for name, c in colours.items()]
    # The densities' grid spans both hemispheres, whose blocks may differ greatly.
    shown = result.blocking_event_sector.isin(sectors).values
    events = result.blocking_event_size / 1e6, result.blocking_event_mean_intensity
    for limit, axis, values in zip(("xlim", "ylim"), axes, events, strict=True):
        first, last = axis.values[[0, -1]]
        reach = values.values[shown].max() if shown.any() else last
        ax.set(**{limit: (first, min(last, first + 1.3 * (reach - first)))})
    (below,) = figure.strip(1, 0.2 + 0.12 * (len(names) > 3))
    below.set_axis_off()
    below.legend(handles=lines, loc="center", ncols=3)
    figure.explain(
        f"Thick and thin contours hold 25% and 75% of the events; fewer than {_FEWEST} are drawn "
        "as dots. Both pool the members; n is their mean count, over the "
        f"{' or '.join(subject.phases)} winters whose numbers the legend gives."
    )
    figure.caption = subject.reworded(
        "The joint density of the size and mean intensity of winter blocks, by ENSO phase, sector "
        "and duration."
    )
    return _with_notes(figure, names)


def _label(result: xr.Dataset, name: str) -> str:
    winters = result.blocking_winters.sel(blocking_run=name, blocking_phase=[*_phases(result)])
    return "{} ({:.3g}, {:.3g} winters)".format(title_of(name), *winters.values)


def _distribution(ax: Axes, own: xr.Dataset, colour: str) -> None:
    """Contour the density for one run, phase, sector and class, or plot its events if few."""
    chosen = (
        (own.blocking_event_run == own.blocking_run)
        & (own.blocking_event_phase == PHASES[own.blocking_phase.item()][0])
        & (own.blocking_event_sector == own.blocking_sector)
    )
    shortest, longest = CLASSES[own.blocking_class.item()]
    chosen &= (own.blocking_event_duration >= shortest) & (own.blocking_event_duration <= longest)
    if chosen.sum() < _FEWEST or own.blocking_density_level.isnull().any():
        size, intensity = own.blocking_event_size, own.blocking_event_mean_intensity
        ax.plot(
            size[chosen] / 1e6, intensity[chosen], "o", color=colour, ms=style.marker(2.5), mew=0
        )
        return
    density = own.blocking_density.transpose("blocking_intensity", "blocking_size")
    axes = own.blocking_size / 1e6, own.blocking_intensity
    for level, width in zip(own.blocking_density_level.values, (1.3, 0.6), strict=True):
        ax.contour(*axes, density, [level], colors=colour, linewidths=style.line(width))


def _runs(result: xr.Dataset) -> list[str]:
    """Return the reanalysis and the pacemakers with daily Z500, or else all runs that have it."""
    if "blocking_run" not in result.dims:
        raise MissingInputError(f"{_REANALYSIS}, and {_RUNS}")
    tracked, pacemakers = result.blocking_run.values.tolist(), experiments(result, "pacemaker")
    if set(tracked) & set(pacemakers):
        return [name for name in (OBSERVED, *pacemakers) if name in tracked]
    return tracked


def _rows(result: xr.Dataset, hemisphere: Hemisphere) -> slice:
    """Return a hemisphere's rows of the maps, unless the release has no results for it."""
    rows = hemispheres_of(result.blocking_lat.values)
    # Early releases have no southern sectors, and their southern maps are of the northern winter.
    if hemisphere not in rows or hemisphere.sectors[0].name not in result.blocking_sector:
        raise MissingInputError(
            f"blocks tracked in daily Z500 of the {hemisphere.name}ern hemisphere"
        )
    return rows[hemisphere]


def _phases(result: xr.Dataset) -> dict[str, str]:
    """Return the title of each phase of the release's index."""
    titles = (typeset(name[0].upper() + name[1:]) for name in Subject.recorded_in(result).phases)
    return dict(zip(("el_nino", "la_nina"), titles, strict=True))


def _with_notes(figure: FigureBuilder, names: list[str]) -> FigureBuilder:
    if OBSERVED not in names:
        figure.omit("the observed blocks", _REANALYSIS)
    elif len(names) == 1:
        figure.omit("the experiments' blocks", _RUNS)
    return figure
