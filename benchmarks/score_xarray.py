"""The scorecard of a forced ensemble in plain xarray and SciPy, as a notebook would compute it.

It reads only December to February, works in memory without dask, and has no loop over cells or
samples. It leaves out the amplitude ratio's own interval, the ranges of the variability, bias and
trend, and all checks of the input.
"""

from pathlib import Path

import numpy as np
import xarray as xr
from scipy import stats

_MAP = ("lat", "lon")
_SAMPLES = 2000


def _winters(path: Path) -> xr.DataArray:
    with xr.open_dataset(path) as file:
        months = file.zg.sel(time=file.time.dt.season == "DJF").load()
    means = months.resample(time="QS-DEC").mean()
    means = means.sel(time=means.time.dt.month == 12)[1:-1]
    return means.assign_coords(time=means.time.dt.year).rename(time="winter").sortby(list(_MAP))


def _index(path: Path) -> xr.DataArray:
    with xr.open_dataarray(path) as sst:
        box = sst.sortby("lat").sel(lat=slice(-5, 5), lon=slice(190, 240))
        series = box.weighted(np.cos(np.radians(box.lat))).mean(_MAP)
    anomaly = series.groupby("time.month") - series.groupby("time.month").mean()
    smooth = (anomaly.shift(time=1) + 2 * anomaly + anomaly.shift(time=-1)) / 4
    index = smooth.rolling(time=3).mean().sel(time=smooth.time.dt.month == 1)[1:]
    index = index.assign_coords(time=index.time.dt.year - 1).rename(time="winter")
    line = xr.polyval(index.winter, index.polyfit("winter", 1).polyfit_coefficients)
    return (index - line).drop_vars("month")


def _fit(maps: xr.DataArray, index: xr.DataArray) -> xr.Dataset:
    year = index.winter - index.winter.mean()
    terms = xr.concat([xr.ones_like(index), year, index], "term")
    slopes = xr.dot(terms.copy(data=np.linalg.pinv(terms.values).T), maps, dim="winter")
    return xr.Dataset(
        {
            "trend": 10 * slopes[1],
            "slope": slopes[2],
            "detrended": maps - slopes[0] - slopes[1] * year,
            "residual": maps - xr.dot(terms, slopes, dim="term"),
        }
    )


def _tested(name: str, value: xr.DataArray, p: np.ndarray) -> dict[str, xr.DataArray]:
    q = stats.false_discovery_control(p, axis=None).reshape(p.shape)
    return {
        name: value,
        f"{name}_p_value": value.copy(data=p),
        f"{name}_q_value": value.copy(data=q),
    }


def _composite(name: str, maps: xr.DataArray, phase: xr.DataArray) -> dict[str, xr.DataArray]:
    warm, cold = (maps.sel(winter=phase == sign).transpose("winter", ...) for sign in (1, -1))
    p = stats.ttest_ind(warm.values, cold.values, equal_var=False).pvalue
    return _tested(name, warm.mean("winter") - cold.mean("winter"), p)


def _regression(name: str, fit: xr.Dataset, index: xr.DataArray) -> dict[str, xr.DataArray]:
    error = fit.residual.std("winter", ddof=3) / np.sqrt((index**2).sum())
    return _tested(name, fit.slope, 2 * stats.t.sf(abs(fit.slope / error), index.size - 3))


def _mean(maps: xr.DataArray) -> xr.DataArray:
    north = maps.sel(lat=slice(20, None))
    return north.weighted(np.cos(np.radians(north.lat))).mean(_MAP)


def _correlation(first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    first, second = first - _mean(first), second - _mean(second)
    return _mean(first * second) / np.sqrt(_mean(first**2) * _mean(second**2))


def _noise_power(maps: xr.DataArray, phase: xr.DataArray) -> xr.DataArray:
    events = [maps.sel(winter=phase == sign) for sign in (1, -1)]
    return _mean(sum(each.var("winter", ddof=1) / each.winter.size for each in events))


def _range(name: str, draws: xr.DataArray) -> dict[str, float]:
    lower, upper = draws.quantile([0.05, 0.95]).values
    return {f"{name}_perfect_lower": lower, f"{name}_perfect_upper": upper}


def scorecard(members: list[Path], reference: Path, sst: Path) -> xr.Dataset:
    """Return the scores, the maps with their tests, and the ranges of the response's scores."""
    index = _index(sst)
    phase = np.sign(index) * (abs(index) > index.std())
    model, observed = xr.concat([_winters(path) for path in members], "member"), _winters(reference)
    each, ours, theirs = (_fit(maps, index) for maps in (model, model.mean("member"), observed))
    result = xr.Dataset(
        _composite("composite", ours.detrended, phase)
        | _composite("observed_composite", theirs.detrended, phase)
        | _composite("difference", ours.detrended - theirs.detrended, phase)
        | _regression("regression", ours, index)
        | _regression("observed_regression", theirs, index)
    )
    factor = float(1 / (phase == 1).sum() + 1 / (phase == -1).sum())
    spread = each.residual.var("member", ddof=1).sum("winter") / (index.size - 3)
    t = stats.t.ppf(0.95, (len(members) - 1) * (index.size - 3))
    flagged = abs(result.difference) > t * np.sqrt(spread * factor * (1 + 1 / len(members)))
    power = _mean(result.observed_composite**2) - _noise_power(theirs.detrended, phase)
    bias = model.mean(["member", "winter"]) - observed.mean("winter")

    # Composites of weather alone, for the observations and for a perfect ensemble.
    weather = theirs.residual.sel(lat=slice(20, None)) * np.sqrt(factor / (index.size - 3))
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (2, _SAMPLES, index.size))
    signs = xr.DataArray(signs, dims=("record", "sample", "winter"))
    noise = xr.dot(signs, weather.astype(np.float32), dim="winter", optimize=True)
    true = result.observed_composite * np.sqrt(power / _mean(result.observed_composite**2))
    seen, perfect = true + noise[0], true + noise[1] / np.sqrt(len(members))
    expected = _mean((weather**2).sum("winter"))
    ratios = (_mean(perfect**2) - expected / len(members)) / (_mean(seen**2) - expected)
    return result.assign(
        bias=bias,
        trend_difference=ours.trend - theirs.trend,
        share_outside_range=_mean(flagged),
        pattern_correlation=_correlation(result.composite, result.observed_composite),
        amplitude_ratio=np.sqrt(
            (_mean(result.composite**2) - _noise_power(ours.detrended, phase)) / power
        ),
        variability_ratio=np.sqrt(
            _mean((each.residual**2).mean(["member", "winter"]))
            / _mean((theirs.residual**2).mean("winter"))
        ),
        mean_bias=_mean(bias),
        rms_bias=np.sqrt(_mean(bias**2)),
        trend_error=_mean(ours.trend - theirs.trend),
        **_range("pattern_correlation", _correlation(perfect, seen)),
        **_range("amplitude_ratio", np.sqrt(ratios.clip(0))),
    )
