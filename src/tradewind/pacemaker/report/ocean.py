"""Figures 1 and 5: the emulator's ocean, and what another SST climatology changes."""

import xarray as xr
from matplotlib.axes import Axes

from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.pacemaker.report.reading import experiments, is_emulated, select_pair, title_of
from tradewind.plotting import style
from tradewind.plotting.atlas import Tile, atlas, on_map, tested
from tradewind.plotting.builder import FigureBuilder, MissingInputError
from tradewind.plotting.formatting import number, typeset
from tradewind.plotting.maps import Scale

_FREE = "the free run (`free` in `pacemaker.experiments`)"


def mean_state(result: xr.Dataset) -> FigureBuilder:
    """Draw figure 1: the free run's SST bias and Nino3.4 spectrum, and the observed composite.

    Parameters
    ----------
    result
        A `pacemaker` release.
    """
    subject = Subject.recorded_in(result)
    free = experiments(result, "free")
    other = next((name for name in free if not is_emulated(result, name)), None)
    top = 2.4 if "free" in free else 0.8
    figure = FigureBuilder(result, "ab;cd", top + 2.9, height_ratios=(top, 2.9))
    biases = {}
    for letter, second in zip("ab", ("observed", other or "another model"), strict=True):
        title = f"Mean SST, free run minus {second}"
        if (pair := select_pair(result, "free", second)) is not None:
            biases[letter] = _sst_tile(result, title, on_map(pair.sst_bias), "SST difference (K)")
        else:
            model = "a free run of another model (`pacemaker.diagnostics.models`)"
            figure.vacant(letter, title, model if "free" in free else _FREE)
    composite, dots = tested(result, "observed_sst_composite")
    title = typeset(f"Observed {' minus '.join(subject.phases)}, {subject.season}")
    observed = _sst_tile(result, title, composite, "SST (K)", dots)
    # The two biases share one colour scale, and the composite has its own.
    for tiles in filter(None, (biases, {"d": observed})):
        scale = Scale.of([*tiles.values()][-1].scale, *(tile.field for tile in tiles.values()))
        for letter, tile in tiles.items():
            tile.draw(figure, letter, scale)
        if "d" not in tiles:
            scale.bar((figure.axes[letter] for letter in tiles), shrink=0.8 / len(tiles), aspect=25)
    figure.axes["d"].set_anchor("N")
    scale.into(figure.axes["d"].inset_axes((0.1, -0.2, 0.8, 0.06)))
    _spectra(figure.panel("c", typeset(f"Spectrum of {subject.sst_index}")), result, free)
    figure.caption = (
        "(a, b) The bias of the emulator's free run. (c) Spectra per unit variance, with r the "
        "one-month autocorrelation. Bands are one standard deviation over n members, and grey "
        "marks periods of 2 to 7 years. (d) The SST composite of the forcing."
    )
    return figure


def _spectra(ax: Axes, result: xr.Dataset, free: list[str]) -> None:
    # The logarithmic axis cannot show frequency 0, and ends at a period of half a year.
    result = result.sel(frequency=slice(1e-9, 2))
    x = result["frequency"]
    label = f"Observed, r = {number(result.observed_autocorrelation)}"
    ax.plot(x, result.observed_normalised_spectrum, color=style.ink(), label=label)
    ax.plot(
        x,
        result.observed_normalised_red_noise,
        "--",
        color=style.ink(),
        lw=style.line(0.7),
        label="Its red noise",
    )
    for name, colour in zip(free, style.COLOURS, strict=False):
        own = result.sel(experiment=name)
        mean, spread = own.experiment_normalised_spectrum, own.experiment_normalised_spectrum_spread
        label = f"{title_of(name)}, r = {number(own.experiment_autocorrelation)}"
        ax.plot(x, mean, color=colour, label=f"{label}, n = {int(own.experiment_members)}")
        ax.fill_between(x, mean - spread, mean + spread, color=colour, alpha=0.2, lw=0)
    ax.axvspan(1 / 7, 1 / 2, ymax=0.72, color=style.GREY, alpha=0.15, lw=0, zorder=0)
    ax.set(xscale="log", xlabel="Period (years)", ylabel="Normalised variance (years)")
    periods = [p for p in (50, 20, 10, 7, 4, 2, 1, 0.5) if p <= 1.001 / x.min()]
    ax.set_xticks([1 / period for period in periods], [f"{period:g}" for period in periods])
    ax.minorticks_off()
    ax.set_ylim(bottom=0)
    style.legend(ax, room=0.39)


def climatologies(result: xr.Dataset) -> FigureBuilder:
    """Draw figure 5: the pacemaker on its own SST climatology, and on another model's.

    Parameters
    ----------
    result
        A `pacemaker` release. Without both pacemakers, `MissingInputError` is raised.
    """
    if (pair := select_pair(result, "pacemaker", "pacemaker-other")) is None:
        raise MissingInputError(
            "another model's SST (`pacemaker.climatology`), and the experiments `pacemaker` and "
            "`pacemaker-other`"
        )

    def tile(title: str, at: xr.Dataset, name: str, scale: str) -> Tile:
        field, dots = tested(at, name)
        return _sst_tile(result, title, field, scale, dots)

    def difference(title: str, events: str) -> Tile:
        return tile(title, pair.sel(events=events), "sst_difference", "SST difference (K)")

    def composite(title: str, name: str) -> Tile:
        own = result.sel(experiment=name)
        return tile(title, own, "experiment_sst_composite", "SST composite (K)")

    subject = Subject.recorded_in(result)
    warm, cold = (typeset(phase[0].upper() + phase[1:]) for phase in subject.phases)
    z500, dots = tested(pair.sel(events="composite"), "difference")
    tiles = [
        difference(f"{warm} SST anomaly, own minus other", "el_nino"),
        difference(f"{cold} SST anomaly, own minus other", "la_nina"),
        composite("SST composite, own climatology", "pacemaker"),
        composite("SST composite, other climatology", "pacemaker-other"),
        difference("SST composite, own minus other", "composite"),
        Tile("Z500 composite, own minus other", z500, "Z500 difference (m)", dots, northern=False),
    ]
    figure = atlas(result, tiles, 2)
    figure.caption = (
        "The same observed anomalies, added to the emulator's own SST climatology and to another "
        f"model's. All maps are {subject.season} means over members; composites are "
        f"{subject.contrast}."
    )
    return figure


def _sst_tile(
    result: xr.Dataset,
    title: str,
    field: xr.DataArray,
    scale: str,
    dots: xr.DataArray | None = None,
) -> Tile:
    """Return an SST map, with the outline of the nudging mask if a pacemaker was run."""
    mask = on_map(result.nudging_mask).fillna(0) if "nudging_mask" in result else None
    label = "" if mask is None else "Nudging mask, at one half"
    return Tile(title, field, scale, dots, mask, northern=False, lines_label=label)
