"""The ENSO projection on 19 real CMIP6 models through `tradewind run`, and its test of skill."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import xarray as xr

import tradewind
from validation import cmip6_sst, enso_null
from validation.harness import Row, update, workspace

SCENARIOS = ("ssp126", "ssp245", "ssp370", "ssp585")
HORIZON = 2099
"""Two of the models end in this year."""


def configuration(folder: Path, models: Sequence[str], **settings: Any) -> dict[str, Any]:
    """Write the files of some models and of ERSSTv5, and return the study's configuration."""
    runs = [run for run in cmip6_sst.runs() if run.model in models]
    enso = {
        "models": list(models),
        "observations": ["ersstv5"],
        "scenarios": list(SCENARIOS),
        "horizon": HORIZON,
        # These three shorten the run from hours to minutes.
        "pooled": False,
        "occlusion": {"windows": 0},
        "network": {"learners": 8},
    }
    return {
        "sources": {"ersstv5": cmip6_sst.write_observed(folder)},
        "cmip6": {"files": cmip6_sst.write_runs(folder / "cmip6", runs)},
        "enso": enso | settings,
    }


def scores(result: xr.Dataset) -> Iterator[Row]:
    """Yield each method's scores on the left-out models."""
    for name in result.approach.values:
        one = result.sel(approach=name)
        prefix = "enso" if name == "headline" else f"enso-{name}"
        table = f"{result.model.size} real models, left-out families: {name}"
        yield Row(f"{prefix}-rmse", one.holdout_rmse.item(), "RMSE (K)", table)
        yield Row(f"{prefix}-crps", one.holdout_crps.item(), "CRPS (K)", table)
        yield Row(f"{prefix}-coverage", one.holdout_coverage.item(), "Share covered", table)
        yield Row(f"{prefix}-width", one.holdout_width.item(), "Mean width (K)", table)


def figures(result: xr.Dataset) -> Iterator[Row]:
    """Yield the projection for ERSSTv5, and our counterparts of the paper's figures."""
    end = result.sel(scenario="ssp585", year=HORIZON, product="ersstv5")
    found = {
        "projection": (end.projection, "Projection (K)"),
        "projection-lower": (end.projection_lower, "Its lower end (K)"),
        "projection-upper": (end.projection_upper, "Its upper end (K)"),
        "base": (end.observed_base, "Observed base (K)"),
        "forced-change": (end.forced_change, "Forced change"),
        "forced-change-lower": (end.forced_change_lower, "Its lower end"),
        "forced-change-upper": (end.forced_change_upper, "Its upper end"),
        "network-share": (end.network_share.sum(), "Share of the networks in the headline"),
        "paper-projection": (end.paper_projection, "The paper's method (K)"),
        "validation-r-lowest": (end.validation_correlation.min(), "Lowest validation r"),
        "validation-r-median": (end.validation_correlation.median(), "Median validation r"),
        "validation-r-highest": (end.validation_correlation.max(), "Highest validation r"),
        "spread-reduction": (end.spread_reduction_warming_pattern_only, "Reduction of spread"),
        "given-pattern-rmse": (end.left_out_rmse, "Error given the true future pattern (K)"),
        "given-pattern-coverage": (
            end.truth_coverage.sel(variant="left_out").mean(),
            "Share of those windows covered",
        ),
    }
    for prefix, note in (("", ""), ("paper_", ", with the residual")):
        for name, value, meaning in (
            ("best-r", end[f"{prefix}observed_correlation"].max(), "Best r on observations"),
            ("best-p", end[f"{prefix}p_value"].min(), "Its p-value"),
            ("nonlinearity-r", end[f"{prefix}nonlinearity_skill_correlation"], "Skill on bias: r"),
            ("nonlinearity-p", end[f"{prefix}nonlinearity_skill_p_value"], "Its p-value"),
        ):
            found[prefix.replace("_", "-") + name] = (value, meaning + note)
    for name, (value, meaning) in found.items():
        yield Row(f"enso-{name}", float(value), meaning, "ERSSTv5, ssp585, 2070-2099")


def run() -> Iterator[Row]:
    """Score the release of all the models that have ssp585, then the test of skill."""
    models = [run.model for run in cmip6_sst.runs(experiment="ssp585")]
    with workspace("enso") as folder:
        result = tradewind.open(update(folder, configuration(folder, models)), "enso").load()
    yield from scores(result)
    yield from figures(result)
    sst = cmip6_sst.observed_sst()
    yield from enso_null.rows(sst, 200)
    yield from enso_null.rows(sst, 20, networks=True)
    yield from enso_null.rows(sst, 50, effect=True)
