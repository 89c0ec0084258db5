import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import detrend, welch
from scipy.stats import skew

from tradewind.synthetic.world import World


def box_mean(field, west, east):
    lat, lon = (field.latitude, field.longitude) if "j" in field.dims else (field.lat, field.lon)
    inside = (abs(lat) <= 5) & (lon >= west) & (lon <= east)
    return field.weighted(inside).mean(inside.dims).values.astype(float)


def windows_of(monthly):
    return sliding_window_view(monthly, 360)[::12]


def amplitude(nino34):
    years = windows_of(nino34).reshape(-1, 30, 12)
    return detrend((years - years.mean(axis=1, keepdims=True)).reshape(-1, 360)).std(axis=1)


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def predicted(climate, central, eastern):
    return (
        climate.gradient_sensitivity * (eastern - central) + climate.eastern_sensitivity * eastern
    )


def skill(world, climate):
    """How well a climate's sensitivities explain the measured amplitude of 1870-2024."""
    observed = world.observed()
    truth = observed.windows().sel(year=slice(1899, None))
    measured = amplitude(observed.indices().nino34.values)[20:]
    return correlation(measured, predicted(climate, truth.central, truth.eastern))


def test_enso_is_as_skewed_as_the_real_one():
    runs = (World(seed=seed, mean_state_effect=0).observed() for seed in range(10))
    # ERSSTv5 has 0.39 over 1950-2022.
    assert np.mean([skew(run.indices().nino34) for run in runs]) == pytest.approx(0.39, abs=0.1)


@pytest.mark.parametrize("name", ["observed", "SYNTH-A", "SYNTH-B", "SYNTH-C"])
def test_amplitude_in_the_files_follows_their_mean_state(written, name):
    if name == "observed":
        sst, run = written.open("ersstv5/sst.mnmean.nc").sst, written.world.observed()
    else:
        sst, run = written.model(name, "tos", "historical"), written.world.run(name)
    measured = amplitude(box_mean(sst, 190, 240))
    central, eastern = (
        windows_of(box_mean(sst, *box)).mean(axis=1) for box in ((160, 220), (240, 265))
    )
    truth = run.windows().isel(year=slice(-len(measured), None))

    assert correlation(measured, predicted(run.climate, central, eastern)) > 0.65
    assert np.std(central - truth.central) < 0.03
    # Strong ENSO leaves a warm east in the mean, as the real one does.
    assert np.std(eastern - truth.eastern - 0.15 * measured**2) < 0.03
    assert measured == pytest.approx(
        amplitude(run.indices().nino34.values)[-len(measured) :], abs=0.04
    )


def test_the_true_amplitude_is_unbiased():
    ratios = []
    for seed in range(40):
        run = World(seed=seed).observed()
        ratios.append(amplitude(run.indices().nino34.values) / run.windows().amplitude.values)
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)


def test_a_null_world_has_no_link_to_the_mean_state():
    true = World().climate()
    null = [skill(World(seed=seed, mean_state_effect=0), true) for seed in range(40)]
    linked = [skill(World(seed=seed), true) for seed in range(40)]
    assert abs(np.mean(null)) < 0.15
    assert np.mean(linked) > 0.85
    assert np.ptp(World(mean_state_effect=0).observed("ssp585").windows().amplitude.values) < 1e-12


@pytest.mark.parametrize("seed", range(5))
def test_models_near_the_truth_explain_the_observations_and_the_future_best(seed):
    world = World(seed=seed, models=11)
    climates = [world.climate(name) for name in world.model_names]
    distance = [
        abs(c.gradient_sensitivity - world.climate().gradient_sensitivity) for c in climates
    ]
    skills = np.array([skill(world, climate) for climate in climates])
    assert set(np.argsort(distance)[:6]) == set(np.argsort(-skills)[:6])

    future = world.observed("ssp585").windows().sel(year=slice(2040, None))
    truth = predicted(world.climate(), future.central, future.eastern)
    errors = np.array([predicted(c, future.central, future.eastern) - truth for c in climates])
    weighted = np.average(errors, axis=0, weights=np.exp(skills))
    assert np.mean(weighted**2) < np.mean(errors.mean(axis=0) ** 2)


def test_enso_peaks_in_winter_about_every_four_years():
    world = World(control_years=2000, mean_state_effect=0)
    nino34 = world.run("SYNTH-A", "piControl").indices().nino34.values
    by_month = nino34.reshape(-1, 12).std(axis=0)
    frequency, power = welch(nino34, fs=12, nperseg=480)
    interannual = frequency > 0.1
    assert by_month.argmax() + 1 in (11, 12, 1)
    assert by_month.max() > 1.5 * by_month.min()
    assert 3.3 < 1 / frequency[interannual][power[interannual].argmax()] < 5
