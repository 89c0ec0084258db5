"""Figure 3: whether a network's skill follows from its model's ENSO physics."""

import numpy as np
import xarray as xr

from tradewind.enso.report.reading import by_weight, settings_of
from tradewind.plotting import style
from tradewind.plotting.builder import FigureBuilder
from tradewind.plotting.formatting import number, span
from tradewind.plotting.style import BLUE, RED

_OCEANS = {
    "reanalysis_bjerknes_terms": "the ocean reanalysis (`sources.soda`)",
    "bjerknes_terms": "the models' thetao, uo, vo, tauu and hfds (`cmip6.datasets`)",
}


def fidelity(result: xr.Dataset) -> FigureBuilder:
    """Draw the Bjerknes terms and ENSO's nonlinearity, and skill against the bias in each.

    Parameters
    ----------
    result
        An `enso` release. A panel that lacks ocean fields or enough models says what it needs.
    """
    builder, settings = FigureBuilder(result, "ab;cd", 5.6), settings_of(result)
    absent = [need for name, need in _OCEANS.items() if name not in result]
    titles = "Terms of the Bjerknes index", "Skill against Bjerknes bias"
    if len(absent) < 2:
        _terms(builder, result, titles[0])
    else:
        builder.vacant("a", titles[0], " and ".join(absent))
    if absent:
        builder.vacant("b", titles[1], " and ".join(absent))
    else:
        xlabel = "RMS error of the terms (year⁻¹)"
        _against_skill(builder, "b", titles[1], result, "bjerknes", xlabel)
    _components(builder, result)
    xlabel = "Distance of \N{GREEK SMALL LETTER ALPHA} from the observed"
    _against_skill(builder, "d", "Skill against nonlinearity bias", result, "nonlinearity", xlabel)
    if result.model.size > 2:
        # The numbers in (b) and (d) cannot be read without this, so it is no footnote.
        ranks = {name: f"{rank} {name}" for rank, name in enumerate(by_weight(result), 1)}
        for best, half, colour in ((True, "Most", RED), (False, "Least", BLUE)):
            if own := [ranks[name] for name in ranks if result.best.sel(network=name) == best]:
                look = {"ls": "", "marker": "o", "color": colour}
                builder.key(f"{half} weight in (b, d): {', '.join(own)}", look)
    builder.caption = (
        f"(a) Contributions to ENSO's growth rate over {span(*settings.ocean.years)}: dynamic (DD) "
        "and thermodynamic (TD) damping; zonal (ZA), meridional (MA) and vertical (VA) advection; "
        "thermocline feedback (TH). (c) The leading components of monthly tropical Pacific SST "
        f"over {span(*settings.character.years)}, with fitted parabolas of curvature "
        "\N{GREEK SMALL LETTER ALPHA}. Both show the models with most and least weight. (b, d) "
        "The p-values take the models as independent."
    )
    return builder


def _best_and_worst(result: xr.Dataset, variable: str) -> dict[str, str]:
    """Assign a colour to the best and to the worst model among those that have the variable."""
    names = [n for n in by_weight(result) if result[variable].sel(model=n).notnull().any()]
    return dict(zip(dict.fromkeys([names[0], names[-1]]), (RED, BLUE), strict=False))


def _terms(builder: FigureBuilder, result: xr.Dataset, title: str) -> None:
    ax, bars = builder.panel("a", title), []
    if "reanalysis_bjerknes_terms" in result:
        bars.append(("Reanalysis", style.ink(), result.reanalysis_bjerknes_terms))
    if "bjerknes_terms" in result:
        ends = _best_and_worst(result, "bjerknes_terms")
        bars += [(name, ends[name], result.bjerknes_terms.sel(model=name)) for name in ends]
    for position, (name, colour, terms) in enumerate(bars):
        shift = 0.27 * (position - (len(bars) - 1) / 2)
        ax.bar(np.arange(7) + shift, [*terms.values, terms.sum()], 0.27, color=colour, label=name)
    style.categories(ax, [*result.term.values, "Sum"])
    ax.set_ylabel("Growth rate (year⁻¹)")
    style.zero(ax)
    style.legend(ax)


def _components(builder: FigureBuilder, result: xr.Dataset) -> None:
    ax, first = builder.panel("c", "Nonlinearity"), result.isel(product=0)
    clouds = [(first.product.item(), style.ink(), first.observed_principal_components)]
    for name, colour in _best_and_worst(result, "nonlinearity").items():
        clouds.append((name, colour, result.principal_components.sel(model=name)))
    for name, colour, components in clouds:
        x, y = components.transpose("pc", ...).values
        ax.plot(x, y, ".", color=colour, ms=style.marker(2), mew=0, alpha=0.35)
        fit, along = np.polyfit(x, y, 2), np.linspace(x.min(), x.max())
        label = f"{name}, \N{GREEK SMALL LETTER ALPHA} = {number(fit[0])}"
        ax.plot(along, np.polyval(fit, along), color=colour, label=label, zorder=3)
    ax.set(xlabel="PC1 (standard deviations)", ylabel="PC2 (standard deviations)")
    style.legend(ax)


def _against_skill(
    builder: FigureBuilder, letter: str, title: str, result: xr.Dataset, measure: str, xlabel: str
) -> None:
    names = by_weight(result)
    bias = result[f"{measure}_bias"].sel(model=names).values
    skill = result.observed_correlation.mean("product").sel(network=names).values
    known = np.isfinite(bias)
    if known.sum() < 3:
        with_oceans = " with ocean fields" * (measure == "bjerknes")
        builder.vacant(letter, title, f"three climate models or more{with_oceans} (`enso.models`)")
        return
    ax = builder.panel(letter, title)
    colours = np.where(result.best.sel(network=names), RED, BLUE)
    ax.scatter(bias, skill, style.font(8.7) ** 2, colours, lw=0, zorder=3)  # each holds a number
    for at in np.flatnonzero(known):
        ax.text(
            bias[at],
            skill[at],
            str(at + 1),
            ha="center",
            va="center_baseline",
            c="w",
            size=style.font(6),
        )
    r, p = (result[f"{measure}_skill_{name}"] for name in ("correlation", "p_value"))
    ends = np.array([bias[known].min(), bias[known].max()])
    line = np.polyval(np.polyfit(bias[known], skill[known], 1), ends)
    ax.plot(
        ends,
        line,
        color=style.GREY,
        lw=style.line(0.8),
        label=f"r = {number(r)}, p = {number(p, '.2g')}",
    )
    ax.margins(0.08)
    ax.set(xlabel=xlabel, ylabel="Correlation with observed amplitude")
    style.legend(ax, room=0.1)
