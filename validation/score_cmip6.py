"""The real SST of 21 CMIP6 models scored against ERSSTv5, and each model against its own members.

Set TRADEWIND_VALIDATION_FOLDER to keep the scorecard, its page and its portrait plot.
"""

from collections.abc import Iterator

import xarray as xr

from tradewind.climate.calendars import select_years, winter_means
from tradewind.climate.reader import read
from tradewind.climate.regions import GLOBE, nino34
from tradewind.diagnostics.enso_events import classify
from tradewind.diagnostics.scorecard.table import departure, scored
from tradewind.diagnostics.teleconnection.scores import pool, scores
from tradewind.diagnostics.teleconnection.settings import Statistics
from tradewind.diagnostics.teleconnection.variables import RANGED
from tradewind.diagnostics.teleconnection.winters import Winters
from validation import cmip6_sst
from validation.harness import Row, tradewind, workspace
from validation.teleconnection_coverage import within

WINTERS = (1950, 2013)
_PERIODS = ((1850, 1895), (1910, 1955), (1969, 2014))


def _against_itself(members: xr.DataArray) -> Iterator[tuple[int, xr.Dataset]]:
    """Take each member in turn for the observations. Yield its scores, with the ensemble's size."""
    for years in _PERIODS:
        fields = [select_years(member, years) for member in members]
        records = [Winters.of(winter_means(f), classify(nino34(f)), forced=False) for f in fields]
        for at, observed in enumerate(records):
            others = records[at + 1 :] + records[:at]
            for size in range(1, len(records)):
                found = scores(pool(others[:size], observed, GLOBE), GLOBE, Statistics(samples=500))
                yield size, found.drop_dims(["lat", "lon"])


def run() -> Iterator[Row]:
    """Run `tradewind score`, and then test its ranges where the model is truly perfect."""
    runs = cmip6_sst.runs(experiment="historical")
    with workspace("score-cmip6") as folder:
        cmip6_sst.write_runs(folder, runs)
        files = {each.model: f"{folder}/tos_Omon_{each.model}_historical_*.nc" for each in runs}
        tradewind(
            *("score", *(f"{name}={pattern}" for name, pattern in files.items())),
            *("--reference", cmip6_sst.write_observed(folder)["files"], "--winters", *WINTERS),
            *("-o", folder / "scores.zarr", "--report", folder / "scores.html"),
            *("--plot", folder / "scores.png"),
        )
        found = xr.open_zarr(folder / "scores.zarr").load()
        trials = [trial for pattern in files.values() for trial in _against_itself(read(pattern))]
    table = "CMIP6 against ERSSTv5, winters {}-{}".format(*WINTERS)
    yield Row("models", found.model.size, "Models on the page", table)
    for name in scored(found):
        label, inside = name.replace("_", "-"), int((departure(found, name) == 0).sum())
        yield Row(f"{label}-least", float(found[name].min()), f"{RANGED[name]}, least", table)
        yield Row(f"{label}-most", float(found[name].max()), f"{RANGED[name]}, most", table)
        yield Row(f"{label}-within", inside, "Models in a perfect model's range", table)
    for members in (1, 2):
        rows = [row for size, row in trials if size == members]
        table = f"A CMIP6 member against {members} other(s), {len(rows)} trials of 45 winters"
        yield from within(
            xr.concat(rows, "trial", coords="minimal", compat="override"), f"real-{members}", table
        )
