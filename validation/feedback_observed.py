"""`python -m validation.feedback_observed FIGURE.png`: our observed curves beside the paper's.

It needs the public files of TRADEWIND_TEST_DATA. The SST monitor is that of `feedback_models`, and
the monitor of air temperature that of `tests/real/sample.yaml`. Nothing was tuned to the paper.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
import yaml
from matplotlib.figure import Figure

import tradewind
from tradewind.plotting import style
from validation import cmip6_sst, feedback_models
from validation.harness import isolated_prefect, update, workspace

REPOSITORY = Path(__file__).parents[1]
_GISTEMP = "obs_temperature/gistemp_v4_decoded_{}.nc"


def from_sst(folder: Path, data: Path) -> dict[str, xr.Dataset]:
    """The six models' networks on ERSSTv5, as it is and truncated as the models are."""
    config = feedback_models.write_inputs(folder, list(feedback_models.FORCING))
    feedback_models.train(folder, config, network=feedback_models.NETWORK)
    air = data / _GISTEMP.format("annual_1880-2024")
    records = {
        "full": str(data / "obs_sst/ersstv5_sst_*.nc"),
        "truncated": cmip6_sst.observed_sst(),
    }
    return {
        name: tradewind.feedback_estimate(sst, folder / "root", global_temperature=air)
        for name, sst in records.items()
    }


def from_air(folder: Path) -> xr.Dataset:
    """The real sample's release: one coarse model's networks on GISTEMP."""
    sample = yaml.safe_load((REPOSITORY / "tests/real/sample.yaml").read_text())
    config = {name: sample[name] for name in ("cmip6", "feedback")}
    used = ("gistemp", "pdo", "forcing", "ceres-ebaf")
    config["sources"] = {name: sample["sources"][name] for name in used}
    return tradewind.open(update(folder, config), "feedback").load()


def gap_errors(root: Path, data: Path, year: int) -> dict[str, float]:
    """The feedback's mean shift when an early year's gaps in GISTEMP are cut from 1980-2024."""
    gistemp = tradewind.convert(data / _GISTEMP.format("annual_1880-2024"), "tempanomaly", "global")
    recent = gistemp.sel(time=slice("1980", None))
    recent = (recent - recent[:20].mean("time")).assign_attrs(gistemp.attrs)
    kept = gistemp.sel(time=str(year)).notnull().all("time")
    complete, *gappy = (
        tradewind.feedback_estimate(field, root).feedback
        for field in (recent, recent.where(kept, 0), recent.where(kept))
    )
    shifts = ((feedback - complete).mean().item() for feedback in gappy)
    return dict(zip(("set to zero", "interpolated"), shifts, strict=True))


def draw(sst: dict[str, xr.Dataset], air: xr.Dataset, paper: pd.Series) -> Figure:
    """Draw each monitor's curve and interval in a panel, with the paper's curve in both."""
    figure = Figure((9, 3.6), layout="constrained")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, result, title in (
        (axes[0], sst["full"], "ERSSTv5, by networks of six models"),
        (axes[1], air, "GISTEMP, by networks of one coarse model"),
    ):
        limits = result.feedback_lower, result.feedback_upper
        ax.fill_between(result.year, *limits, color=style.RED, alpha=0.13, lw=0)
        ax.plot(result.year, result.feedback, color=style.RED, label="Tradewind, with 90% interval")
        ax.plot(paper.index, paper, color=style.BLACK, label="Van Loon et al., digitised")
        ax.set(title=title, xlabel=style.WINDOW_AXIS, xlim=(1900, 2026), ylim=(-4.2, 0.8))
    truncated = sst["truncated"].feedback
    axes[0].plot(truncated.year, truncated, "--", color=style.BLUE, label="On ERSSTv5 in 40 EOFs")
    axes[0].set_ylabel("Feedback (W m⁻² K⁻¹)")
    axes[0].legend(loc="lower left", frameon=False, fontsize=8)
    return figure


def main(path: str) -> None:
    """Save the figure, and print the numbers that the manual quotes."""
    data = Path(os.environ.setdefault("TRADEWIND_TEST_DATA", f"{REPOSITORY.parent}/shared/data"))
    with isolated_prefect(), workspace("feedback") as models, workspace("feedback-air") as sample:
        sst, air = from_sst(models, data), from_air(sample)
        for year in (1925, 1955, 1960):
            print(f"Shift from the gaps of {year}:", gap_errors(sample / "root", data, year))
    paper = pd.read_csv(data / "series/van_loon_feedback_digitised.csv", index_col=0).iloc[:, 0]
    draw(sst, air, paper).savefig(path, dpi=130)
    for name, result in (sst | {"air": air}).items():
        ours = result.feedback.to_series()
        values = np.round([ours[1980], ours[2010], ours[2022], ours.corr(paper)], 2)
        print(f"{name}: 1980, 2010, 2022 and the correlation with the paper's are {values}")


if __name__ == "__main__":
    main(sys.argv[1])
