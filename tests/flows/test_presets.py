"""Both presets against loopback providers, with fewer years, members and learners."""

import json
import os

import pytest
import yaml

import tradewind as library
from tests.commands import named, tradewind, update
from tests.providers import cesm2, cmip6, observations
from tests.servers import serve
from tradewind.synthetic.world import World

YEARS = {
    "soda": (1980, 1980),
    "era5": (1980, 2010),
    "jra-3q": (1980, 2010),
    "merra-2": (1980, 2010),
    "hadcrut5-members": (1980, 2010),
    "era20c-z500": (1975, 2009),
}
# All the papers' models take minutes more, and differ only by name.
MODELS = None if os.environ.get("TRADEWIND_ALL_MODELS") else 2


def on_loopback(preset, folder, server):
    """Write a preset, publish what it names, and point it at the server."""
    path = folder / "tradewind.yaml"
    tradewind("init", preset, cwd=folder)
    config = yaml.safe_load(path.read_text())
    enso, feedback = config["enso"], config["feedback"]
    enso["models"] = enso["models"][:MODELS]
    feedback["models"] = feedback["models"][: MODELS and 1]
    for wanted in config["cmip6"].get("datasets", ()):
        wanted["models"] = enso["models"]
    models = list(dict.fromkeys(enso["models"] + feedback["models"]))
    world = World(
        models=len(models),
        scenarios=enso["scenarios"],
        control_years=30 * enso.get("control", 0),
        ocean_spacing=6,
        air_spacing=15,
    )
    served = folder / "served"
    names = [name for name in config["sources"] if not name.startswith("cesm2")]
    published = observations.publish(world, served, server, names, YEARS)
    if len(names) < len(config["sources"]):
        published |= cesm2.publish(world, served, server, years=(2005, 2006), members=1)
    for name, entry in config["sources"].items():
        kept = {key: value for key, value in (entry or {}).items() if key == "grid"}
        config["sources"][name] = kept | published[name]
    config["cmip6"] |= cmip6.publish(
        world, served, server, dict(zip(models, world.model_names, strict=True))
    )

    enso["network"] = {"learners": 2, "max_epochs": 5, "momentum": 0.5}
    enso["ocean"] = {"reanalysis": "none"}  # the one year of SODA served gives no Bjerknes index
    if "fine_tuning" in feedback:
        feedback["fine_tuning"]["models"] = feedback["models"]
        feedback["product_members"]["count"] = published["hadcrut5-members"]["options"]["members"]
    feedback["network"] = {"seeds": 1, "max_epochs": 2}
    config["pacemaker"] |= {"members": 1, "record": [1975, 2009], "emulator": {"fit": [1980, 2009]}}
    config["pacemaker"]["free"] = {"spin_up": 2, "years": 30}
    if "climatology" in config["pacemaker"]:
        config["pacemaker"]["climatology_years"] = [2005, 2006]
        del config["pacemaker"]["diagnostics"]  # the two years of CESM2 served give no composite
    path.write_text(yaml.safe_dump(config))
    return path


@pytest.mark.parametrize("preset", ["starter", "papers"])
def test_a_preset_runs_from_providers_to_releases(preset, tmp_path, monkeypatch):
    if preset == "papers":
        for name, value in observations.CREDENTIALS.items():
            monkeypatch.setenv(name, value)
    (tmp_path / "served").mkdir()
    with serve(tmp_path / "served") as server:
        config, root = on_loopback(preset, tmp_path, server), tmp_path / "tradewind-store"
        plan = json.loads(tradewind("plan", config, "--json").stdout)
        assert plan["download_bytes"] > 1e6
        assert plan["seconds"] > 0
        scheduler = update(config, root)
    assert not scheduler.failures
    assert named(scheduler, "done") == {step["name"] for step in plan["steps"]}
    for study in ("enso", "pacemaker", "feedback"):
        result = library.open(root, study)
        assert result.synthetic == "true"
        assert not any({"time", "lat"} <= set(v.dims) for v in result.data_vars.values())
    assert ("Non-Commercial" in library.open(root, "enso").acknowledgement) == (preset == "papers")


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "tradewind.yaml").write_text("mine")
    assert "exists" in tradewind("init", "starter", cwd=tmp_path, ok=False).stderr
    assert (tmp_path / "tradewind.yaml").read_text() == "mine"
