"""Further output of the models: oceans, prescribed temperatures, and pacemaker experiments."""

from pathlib import Path

from tradewind.synthetic import fields, layouts
from tradewind.synthetic.axes import Years
from tradewind.synthetic.climates import Climate
from tradewind.synthetic.dynamics import prescribe
from tradewind.synthetic.noise import Noise
from tradewind.synthetic.ocean import KnownOcean, write_model_ocean, write_soda
from tradewind.synthetic.world import World

_GAIN = 1.3


def write_oceans(world: World, folder: Path, years: Years) -> None:
    """Write the true ocean as SODA, and each model's as CMIP6."""
    write_soda(folder, KnownOcean().fields(years=years))
    for model in world.model_names:
        climate = world.climate(model)
        found = ocean_of(climate, world.climate()).fields(climate.curvilinear, years)
        write_model_ocean(folder, model, "historical", found)


def ocean_of(model: Climate, truth: Climate) -> KnownOcean:
    """A model's ocean is as wrong as its ENSO's answer to the zonal gradient."""
    error, true = abs(model.gradient_sensitivity - truth.gradient_sensitivity), KnownOcean()
    return KnownOcean(
        damping=true.damping / (1 + error),
        beta_h=true.beta_h / (1 + error),
        beta_u=(true.beta_u[0] * (1 + error), true.beta_u[1]),
    )


def write_prescribed(world: World, folder: Path, years: Years, members: tuple[int, int]) -> None:
    """Write two ensembles of the first model's atmosphere, with clear-sky fluxes.

    `amip-ensemble` lies over the observed temperatures, and `amip-noPatches` over the same without
    the world's `patches`. `members` gives their sizes.
    """
    model = world.model_names[0]
    worlds = {"amip-ensemble": world, "amip-noPatches": world.model_copy(update={"patches": ()})}
    for (experiment, below), count in zip(worlds.items(), members, strict=True):
        for member in range(1, count + 1):
            noise = Noise((world.seed, model, member, experiment))
            run = prescribe(world.climate(model), noise, below.observed())
            fluxes = fields.fluxes(run, years, clear_sky=True)
            for field in (world.air_temperature(run, years), *fluxes.values()):
                layouts.write_cmip6(folder, field, model, experiment, member)


def write_pacemakers(world: World, folder: Path, years: Years) -> None:
    """Write the first model's monthly Z500 under `experiments/`. Its response is 30% too strong.

    The pacemaker and GOGA ensembles have two members over the observed ocean. The free run has
    one, and its own SST.
    """
    model, observed = world.model_names[0], world.observed()
    free = world.run(model, world.scenarios[0])
    runs = {f"{kind}-{n}": observed for kind in ("pacemaker", "goga") for n in (1, 2)}
    found = {
        name: world.weather(run, draw, _GAIN).monthly(years)
        for draw, (name, run) in enumerate((runs | {"free": free}).items(), 1)
    }
    for name, field in (found | {"free-sst": world.sst(free, years)}).items():
        layouts.write_plain(folder / "experiments" / f"{name}.nc", field, f"{model} {name}")
