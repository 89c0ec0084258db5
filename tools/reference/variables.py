"""The reference of the output variables, from what the demo and the functions really write."""

from collections.abc import Iterator

import xarray as xr

import tradewind
from tools.reference import page, table
from tradewind.climate.descriptions import Descriptions
from tradewind.enso.variables import VARIABLES as OF_ENSO
from tradewind.feedback.variables import VARIABLES as OF_FEEDBACK
from tradewind.synthetic.world import World


def _results(demo: str) -> Iterator[tuple[str, str, xr.Dataset, Descriptions]]:
    """Yield each output's title and page, an example, and the variables that this may lack."""
    yield "The ENSO release", "enso", tradewind.open(demo, "enso"), OF_ENSO
    yield "The pacemaker release", "pacemaker", tradewind.open(demo, "pacemaker"), {}
    yield "The feedback release", "feedback", tradewind.open(demo, "feedback"), OF_FEEDBACK
    world = World(ocean_spacing=10, air_spacing=15)
    sst, weather = world.sst(run := world.observed(), (1870, 2020)), world.weather(run)
    model, observed = (
        xr.concat([record.daily(year) for year in range(1980, 2012)], "time")
        for record in (world.weather(run, draw=1), weather)
    )
    yield "enso index", "own-files", tradewind.enso_index(sst), {}
    yield "enso amplitude", "own-files", tradewind.enso_amplitude(sst), {}
    yield "enso events", "own-files", tradewind.enso_events(sst), {}
    yield "enso project", "enso", tradewind.enso_project(sst, demo), {}
    composite = tradewind.teleconnection_composite(sst, model, reference_height=observed)
    yield "teleconnection", "teleconnection", composite, {}
    yield "score", "score", tradewind.score({"model": model}, observed, sst), {}
    yield "blocking", "blocking", tradewind.blocking(observed), {}
    air = world.air_temperature(run, (1980, 2012))
    yield "feedback estimate", "feedback", tradewind.feedback_estimate(air, demo), {}


def _table(result: xr.Dataset, others: Descriptions) -> str:
    rows = {name: ("", units, meaning) for name, (meaning, units) in others.items()}
    for name, values in result.variables.items():
        dims = "coordinate" if values.dims == (name,) else ", ".join(map(str, values.dims))
        units, meaning = (values.attrs.get(key, "") for key in ("units", "long_name"))
        meaning = meaning or values.attrs.get("standard_name", name)
        rows[str(name)] = dims or "none", units, meaning
    order = sorted(rows, key=lambda name: (rows[name][0] == "coordinate", name))
    headings = ("Variable", "Dimensions", "Units", "Meaning")
    return table(headings, ((f"`{name}`", *rows[name]) for name in order))


def text(demo: str) -> str:
    """Return the page, given the root of `tradewind demo`."""
    parts = []
    for title, manual, result, others in _results(demo):
        parts += [f"## {title}", f"See [the method](../{manual}.md).", _table(result, others)]
    return page(
        "Output variables",
        "Each variable carries the units and meaning below as its attributes `units` and "
        "`long_name`. The tables show the default field, season and index. A variable is absent if "
        "the configuration lacks its inputs, and where the demo lacks them, its dimensions are "
        "blank here. A command on an ensemble adds the dimension `member`. `convert` writes "
        "[the field itself](../reader.md).",
        *parts,
    )
