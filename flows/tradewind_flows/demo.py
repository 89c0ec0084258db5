"""`tradewind demo`: all three studies, offline, on a synthetic world."""

import tempfile
from pathlib import Path

from tradewind.errors import TradewindError
from tradewind.progress import log, log_to_console, working
from tradewind.store import datasets, releases
from tradewind.store.root import Root
from tradewind.studies import STUDIES
from tradewind.synthetic import ensembles, products
from tradewind.synthetic.world import World
from tradewind_flows import presets
from tradewind_flows.launch import run_update
from tradewind_flows.project import open_project
from tradewind_flows.summaries import latest_releases, release_lines

# A world chosen to show the ENSO method at work: half of its models overstate the future, and its
# observations tell which. docs/validation.md says how often that happens in other such worlds.
WORLD = World(
    seed=4,
    scenarios=("ssp245", "ssp585"),
    mean_state_effect=0.7,
    overshoot=0.2,
    air_spacing=7.5,
    daily_years=30,
    blocking_effect=1,
)
ENSO_MODELS = 8
"""The test of the networks on left-out models needs more models than the other studies do."""


def run_demo(root: str) -> list[str]:
    """Write the world's files, run the update on them, and return what to tell the user.

    Parameters
    ----------
    root
        The folder or bucket for the results. One that holds real data is refused.
    """
    store = Root(root)
    _refuse_real_data(store)
    log_to_console()
    with tempfile.TemporaryDirectory(prefix="tradewind-demo-") as folder:
        log.info("writing a synthetic world in the providers' layouts")
        with working("synthetic world"):
            config = write_world(Path(folder))
        run_update(str(config), root)
        latest = latest_releases(*open_project(str(config), root))
    found = {study: release for study, release in latest.items() if release}
    stores = {study: f"{store}/results/{study}/{found[study].zarr}" for study in found}
    reads = {
        "enso": 'projection.sel(scenario="ssp585", year=2100).item()',
        "pacemaker": 'composite.sel(lat=45, lon=200, method="nearest").item()',
        "feedback": "feedback[-1].item()",
    }
    return [
        "",
        *release_lines(found),
        "",
        "Open the reports in a browser:",
        "",
        *(f"  {stores[study].removesuffix('.zarr')}.html" for study in found),
        "",
        "Read the results with plain xarray (each study's latest.json names its newest release):",
        "",
        "import xarray as xr",
        *(f"print(xr.open_zarr({stores[s]!r}).load().{read})" for s, read in reads.items()),
    ]


def write_world(folder: Path) -> Path:
    """Write the demo's files, and return the path of their configuration.

    Parameters
    ----------
    folder
        An existing, empty folder.
    """
    WORLD.write(folder)
    ensembles.write_more_sst(WORLD, folder, ENSO_MODELS)
    products.write_products(WORLD, folder)
    ensembles.write_oceans(WORLD, folder, (2005, 2014))
    ensembles.write_prescribed(WORLD, folder, (1965, 2022), members=(3, 2))
    ensembles.write_pacemakers(WORLD, folder, (1995, 2024))
    presets.write("demo", config := folder / "tradewind.yaml")
    return config


def _refuse_real_data(root: Root) -> None:
    root.check()
    held = [releases.channel(root, study).latest() for study in STUDIES]
    ingested = [datasets.channel(root, name).latest() for name in root.list("datasets")]
    if any(manifest and not manifest.synthetic for manifest in (*held, *ingested)):
        raise TradewindError(
            f"{root} holds real data, which the demo would hide. Give another root."
        )
