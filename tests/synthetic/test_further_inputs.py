import numpy as np
import pytest

import tradewind
from tradewind.synthetic import ensembles, fields
from tradewind.synthetic.world import World


@pytest.mark.parametrize("effect", [0, 1])
def test_el_nino_makes_winter_blocks_rarer_only_if_asked(effect):
    world = World(blocking_effect=effect)
    run = world.observed()
    blocks = world.weather(run).blocks((1851, 2024))
    months = blocks.first_day.values.astype("M8[M]") - np.datetime64("1850-01")
    nino34 = run.indices().nino34.values
    shift = nino34[months.astype(int)].mean() - nino34.mean()
    assert shift == pytest.approx(-0.25 * effect * nino34.var(), abs=0.05)


def test_clear_sky_fluxes_do_not_change_the_all_sky_fluxes():
    run = World().run("SYNTH-A")
    plain, more = (fields.fluxes(run, (2000, 2001), clear_sky=wanted) for wanted in (False, True))
    assert more.drop_vars(["rsutcs", "rlutcs"]).identical(plain)
    assert (more.rsutcs < more.rsut).all() and (more.rlutcs > more.rlut).all()


def test_a_free_run_keeps_its_months_in_its_own_calendar(tmp_path):
    world = World(ocean_spacing=10, air_spacing=15, scenarios=("ssp585",))
    ensembles.write_pacemakers(world, tmp_path, (2020, 2021))
    read = tradewind.convert(tmp_path / "experiments" / "free-sst.nc")
    assert [str(time)[:7] for time in read.time.values[[0, -1]]] == ["2020-01", "2021-12"]
    np.testing.assert_array_equal(read, world.sst(world.run("SYNTH-A", "ssp585"), (2020, 2021)))
