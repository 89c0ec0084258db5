"""Additional model output: ocean fields, prescribed-temperature runs and pacemaker runs."""

from pathlib import Path

from tradewind.synthetic import fields, layouts
from tradewind.synthetic.axes import Years
from tradewind.synthetic.climates import Climate
from tradewind.synthetic.dynamics import prescribe
from tradewind.synthetic.noise import Noise
from tradewind.synthetic.ocean import KnownOcean, write_model_ocean, write_soda
from tradewind.synthetic.world import World

_GAIN = 1.3


def write_more_sst(world: World, folder: Path, models: int) -> None:
    """Write only the historical and ssp585 SST of further models, beyond the world's own.

    Parameters
    ----------
    world
        A world with the scenario ssp585.
    folder
        The root folder of the world's files.
    models
        The number of models in all.
    """
    larger = world.model_copy(update={"models": models})
    for model in larger.model_names[world.models :]:
        for member in range(1, world.members + 1):
            run = larger.run(model, "ssp585", member)
            for experiment, years in {"historical": (1850, 2014), "ssp585": (2015, 2100)}.items():
                layouts.write_cmip6(folder, larger.sst(run, years), model, experiment, member)


def write_oceans(world: World, folder: Path, years: Years) -> None:
    """Write the true ocean in SODA's layout, and each model's ocean in CMIP6's.

    Parameters
    ----------
    world
        The world whose models get an ocean.
    folder
        The root folder of the world's files.
    years
        The first and last year to write.
    """
    write_soda(folder, KnownOcean().fields(years=years))
    for model in world.model_names:
        climate = world.climate(model)
        ocean = ocean_of(climate, world.climate()).fields(climate.curvilinear, years)
        write_model_ocean(folder, model, "historical", ocean)


def ocean_of(model: Climate, truth: Climate) -> KnownOcean:
    """Return a model's ocean, whose errors grow with the error in its gradient sensitivity.

    Parameters
    ----------
    model
        The model's climate.
    truth
        The observed climate.
    """
    error, true = abs(model.gradient_sensitivity - truth.gradient_sensitivity), KnownOcean()
    return KnownOcean(
        damping=true.damping / (1 + error),
        beta_h=true.beta_h / (1 + error),
        beta_u=(true.beta_u[0] * (1 + error), true.beta_u[1]),
    )


def write_prescribed(world: World, folder: Path, years: Years, members: tuple[int, int]) -> None:
    """Write two ensembles of the first model's atmosphere, with clear-sky fluxes.

    `amip-ensemble` is run over the observed temperatures, and `amip-noPatches` over the same
    temperatures without the world's `patches`.

    Parameters
    ----------
    world
        The world that provides the model and the observations.
    folder
        The root folder of the world's files.
    years
        The first and last year to write.
    members
        The sizes of the two ensembles, in that order.
    """
    model = world.model_names[0]
    worlds = {"amip-ensemble": world, "amip-noPatches": world.model_copy(update={"patches": ()})}
    for (experiment, surface), count in zip(worlds.items(), members, strict=True):
        for member in range(1, count + 1):
            noise = Noise((world.seed, model, member, experiment))
            run = prescribe(world.climate(model), noise, surface.observed())
            fluxes = fields.fluxes(run, years, clear_sky=True)
            for field in (world.air_temperature(run, years), *fluxes.values()):
                layouts.write_cmip6(folder, field, model, experiment, member)


def write_pacemakers(world: World, folder: Path, years: Years) -> None:
    """Write the first model's monthly Z500, with an ENSO response that is 30% too strong.

    The pacemaker and GOGA ensembles each have two members over the observed ocean. The free run has
    one member, whose own SST is written too.

    Parameters
    ----------
    world
        The world that provides the model and the observations.
    folder
        The root folder of the world's files. These go under `experiments/`.
    years
        The first and last year to write.
    """
    model, observed = world.model_names[0], world.observed()
    free = world.run(model, world.scenarios[0])
    runs = {f"{kind}-{n}": observed for kind in ("pacemaker", "goga") for n in (1, 2)}
    heights = {
        name: world.weather(run, draw, _GAIN).monthly(years)
        for draw, (name, run) in enumerate((runs | {"free": free}).items(), 1)
    }
    for name, field in (heights | {"free-sst": world.sst(free, years)}).items():
        layouts.write_plain(folder / "experiments" / f"{name}.nc", field, f"{model} {name}")
