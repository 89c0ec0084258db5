"""Publishing a synthetic world as the providers of observations publish theirs."""

from pathlib import Path

from tests.providers import circulation, radiation
from tests.providers import surface_temperature as surface
from tests.providers.logins import CREDENTIALS
from tests.providers.site import Site

__all__ = ["CREDENTIALS", "LAYOUTS", "publish"]

LAYOUTS = {
    "ersstv5": surface.ersst,
    "ersstv6": surface.ersst,
    "hadisst": surface.hadisst,
    "cobe-sst2": surface.cobe,
    "era5": surface.era5,
    "jra-3q": surface.jra3q,
    "merra-2": surface.merra2,
    "berkeley-earth": surface.berkeley,
    "berkeley-earth-2024": surface.berkeley,
    "hadcrut5": surface.hadcrut,
    "hadcrut5-members": surface.hadcrut_members,
    "noaaglobaltemp": surface.noaaglobaltemp,
    "gistemp": surface.gistemp,
    "ceres-ebaf": radiation.ceres,
    "deep-c": radiation.deepc,
    "forcing": radiation.forcing,
    "pdo": radiation.pdo,
    "soda": circulation.soda,
    "era20c-z500": circulation.era20c,
    "era5-z500": circulation.era5_z500,
    "era5-z500-weatherbench2": circulation.weatherbench2,
    "ncep-z500": circulation.ncep_daily,
    "ncep-z500-monthly": circulation.ncep_monthly,
    "era5-initial-states": circulation.initial_states,
}


def publish(world, folder, server, names, years=None):
    """Write these sources under the served `folder`, and return each one's `Source` settings.

    A product runs from its real start (anomalies from 1950; daily NCEP and ERA5 from the world's
    `daily_years`, if it has any) to the world's last month. `years` may shorten each, by name.
    Publishing a later world again touches only the files that differ. The clients of ERA5, MERRA-2
    and CERES need `CREDENTIALS` in the environment.
    """
    settings = {}
    for name in names:
        period = (years or {}).get(name)
        limit = {"years": list(period)} if period else {}
        settings[name] = limit | LAYOUTS[name](Site(world, Path(folder), server, name, period))
    return settings
