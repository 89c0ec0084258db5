"""The long name and units of each diagnostic."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from tradewind.climate.descriptions import described
from tradewind.climate.regions import Box
from tradewind.diagnostics.teleconnection.fields import is_height
from tradewind.diagnostics.teleconnection.settings import Statistics

Descriptions = dict[str, tuple[str, str]]

RANGED = {
    "pattern_correlation": "Pattern correlation",
    "amplitude_ratio": "Amplitude ratio",
    "variability_ratio": "Variability ratio",
    "mean_bias": "Mean bias",
    "rms_bias": "RMS bias",
    "trend_error": "Trend error",
    "blocking_bias": "Blocking bias",
    "blocking_rms_bias": "Blocking RMS bias",
}
"""The title of each score that comes with the range of a perfect model."""
SIDES = (
    "observed_outside_range",
    "observed_outside_bootstrap_range",
    "observed_outside_members",
    "observed_width_outside_members",
)
"""Flags that are -1 where the observations lie below the model's range, 1 above it, else 0."""


@dataclass(frozen=True)
class Subject:
    """What a result is the response of, and to, in words. The defaults are the paper's."""

    field: str = "Z500"
    units: str = "m"
    season: str = "DJF"
    sst_index: str = "Nino3.4"
    index_season: str = "NDJ"
    region: str = "north of 20N"
    edges: str = "20 90 0 360"
    """The region's south, north, west and east edge."""

    @classmethod
    def of(cls, field: xr.DataArray, settings: Statistics, index_season: str | None = None) -> Self:
        """Describe a field's response.

        Parameters
        ----------
        field
            Only its name and attributes are used, among them any `level` in hPa.
        settings
            Gives the seasons, the index and the region.
        index_season
            The months of the index, if the SST lacked those of the settings.
        """
        name, units = str(field.name), str(field.attrs.get("units") or "1")
        level = field.attrs.get("level")
        if height := is_height(field):
            name = f"Z{level:g}" if level else name
        elif level and not name.endswith(f"{level:g}"):
            name = f"{name} at {level:g} hPa"
        seasons = {
            "season": settings.season,
            "index_season": index_season or settings.index_months.name,
        }
        box = settings.scored_region(height)
        return cls(
            name,
            "K" if units == "degC" else units,
            sst_index=settings.sst_index.label,
            region=box.name,
            edges=f"{box.south:g} {box.north:g} {box.west:g} {box.east:g}",
            **seasons,
        )

    @classmethod
    def recorded_in(cls, result: xr.Dataset) -> Self:
        """Read the subject from a result. One that states none is about the paper's.

        Parameters
        ----------
        result
            Has the attributes that `attrs` gives.
        """
        stated = {key: result.attrs.get(f"response_{key}") for key in asdict(cls())}
        return cls(**{key: value for key, value in stated.items() if value})

    @property
    def attrs(self) -> dict[str, str]:
        """The global attributes that record it."""
        return {f"response_{key}": value for key, value in asdict(self).items()}

    @property
    def box(self) -> Box:
        """The region of the scores."""
        return Box(self.region, *map(float, self.edges.split()))

    @property
    def label(self) -> str:
        """The field with its units, for a colour bar."""
        return self.field if self.units == "1" else f"{self.field} ({self.units})"

    @property
    def phases(self) -> tuple[str, str]:
        """The names of the index's positive and negative phase."""
        if self.sst_index.removeprefix("relative ").startswith("Nino"):
            return "El Nino", "La Nina"
        return "positive", "negative"

    @property
    def mode(self) -> str:
        """What the index measures, for a title."""
        return "ENSO" if self.phases[0] == "El Nino" else self.sst_index

    @property
    def contrast(self) -> str:
        """What a composite subtracts, such as "El Nino minus La Nina"."""
        words = " minus ".join(self.phases)
        return words if self.sst_index == "Nino3.4" else f"{words} {self.sst_index}"

    def reworded(self, text: str) -> str:
        """Return a text about ENSO, with this index's name and phases in the place of ENSO's.

        Parameters
        ----------
        text
            May name ENSO, El Nino and La Nina.
        """
        if self.mode == "ENSO":
            return text
        warm, cold = (f"{phase} {self.mode}" for phase in self.phases)
        return text.replace("El Nino", warm).replace("La Nina", cold).replace("ENSO", self.mode)

    def per(self, unit: str) -> str:
        """Return the field's units divided by another.

        Parameters
        ----------
        unit
            Such as "K".
        """
        return f"{unit}-1" if self.units == "1" else f"{self.units} {unit}-1"


def _tested(name: str, quantity: str, units: str) -> Descriptions:
    return {
        name: (quantity, units),
        f"{name}_p_value": (f"two-sided t-test of {quantity}", "1"),
        f"{name}_q_value": (f"false discovery rate at which {quantity} is significant", "1"),
        f"{name}_pooled_p_value": (f"t-test of {quantity}, pooling all members' winters", "1"),
    }


def of_response(subject: Subject, prefix: str = "") -> Descriptions:
    """Describe one record's composite and regression.

    Parameters
    ----------
    subject
        The field and the index.
    prefix
        Put before every name.
    """
    field = f"{subject.season} {subject.field}"
    slope = f"regression of {field} on {subject.sst_index}"
    return {
        **_tested(f"{prefix}composite", f"{field}, {subject.contrast}", subject.units),
        **_tested(f"{prefix}regression", slope, subject.per("K")),
    }


def of_scores(subject: Subject, prefix: str = "") -> Descriptions:
    """Describe the result of `scores.scores`.

    Parameters
    ----------
    subject
        The field and the index.
    prefix
        Put before every name.
    """
    units, trend = subject.units, subject.per("(10 year)")
    field = f"{subject.season} {subject.field}"
    ranged = {
        "pattern_correlation": (f"pattern correlation with the observed {field} composite", "1"),
        "amplitude_ratio": ("noise-corrected RMS of the composite over that of the observed", "1"),
        "variability_ratio": ("standard deviation apart from the index over the observed", "1"),
        "mean_bias": (f"area mean of the bias of {field}", units),
        "rms_bias": (f"root mean square of the bias of {field}", units),
        "trend_error": (f"area mean of the trend of {field} minus the observed", trend),
        "blocking_bias": ("area mean of the blocking frequency minus the observed", "percent"),
        "blocking_rms_bias": ("root mean square of the bias of blocking frequency", "percent"),
    }
    described = {
        f"{name}_perfect_{end}": (f"{end} end of a perfect model's 5-95% range: {text}", unit)
        for name, (text, unit) in ranged.items()
        for end in ("lower", "upper")
    }
    described |= ranged | {
        "amplitude_ratio_lower": ("lower end of the amplitude ratio's 90% interval", "1"),
        "amplitude_ratio_upper": ("upper end of the amplitude ratio's 90% interval", "1"),
        "share_outside_range": ("share of the area outside the 90% prediction interval", "1"),
        "share_biased": ("share of the area where the composites differ, q at most 0.05", "1"),
        "shared_winters": ("years over which the mean and the trend are compared", "1"),
        **_tested("difference", f"{field} composite minus the observed", units),
        "bias": (f"mean {field} minus the observed", units),
        "trend_difference": (f"trend of {field} minus the observed", trend),
        "prediction_lower": ("lower end of the 90% interval for the observed composite", units),
        "prediction_upper": ("upper end of the 90% interval for the observed composite", units),
        "observed_outside_range": ("observed composite against the 90% prediction interval", "1"),
    }
    return {prefix + name: description for name, description in described.items()}


def of_one(subject: Subject) -> Descriptions:
    """Describe the variables of one record.

    Parameters
    ----------
    subject
        The field and the index.
    """
    index, units = subject.sst_index, subject.units
    resampled = f"resampled {subject.field} composites"
    detrended = f"detrended {subject.index_season} {index} anomaly"
    return {
        **of_response(subject),
        **of_response(replace(subject, field="SST", units="K"), "sst_"),
        "sst_climatology": ("mean SST", "degC"),
        "lower": (f"5th percentile of {resampled}", units),
        "upper": (f"95th percentile of {resampled}", units),
        "width": (f"width of the 5-95% range of {resampled}", units),
        "phase": (f"phase of {index}", "1"),
        "index": (detrended, "K"),
        "own_phase": (f"phase of {index} by the run's own SST", "1"),
        "own_index": (f"{detrended} of the run's own SST", "K"),
        "spectrum": (f"power spectral density of {index}", "K2 year"),
        "spectrum_spread": (f"standard deviation over members of the {index} spectrum", "K2 year"),
        "red_noise": (f"red noise with the variance and autocorrelation of {index}", "K2 year"),
        "normalised_spectrum": (f"{index} spectrum per unit variance", "year"),
        "normalised_spectrum_spread": ("standard deviation of members' normalised spectra", "year"),
        "normalised_red_noise": ("red-noise spectrum per unit variance", "year"),
        "autocorrelation": (f"one-month autocorrelation of {index} anomalies", "1"),
        "pattern_correlation": of_scores(subject)["pattern_correlation"],
    }


def with_prefixes(described: Descriptions) -> Descriptions:
    """Add the names that variables of one record have in a result with several.

    Parameters
    ----------
    described
        The variables of one record.
    """
    return described | {
        f"{prefix}_{name}": (f"{words}: {text}", units)
        for prefix, words in (("observed", "observed"), ("experiment", "each experiment"))
        for name, (text, units) in described.items()
    }


def descriptions(subject: Subject) -> Descriptions:
    """Describe every diagnostic.

    Parameters
    ----------
    subject
        The field and the index.
    """
    season, units = subject.season, subject.units
    return {
        **with_prefixes(of_one(subject)),
        **of_scores(subject),
        **_tested("difference", f"{season} {subject.field} response, first minus second", units),
        **_tested("sst_difference", f"{season} SST response, first minus second", "K"),
        "observed_outside_bootstrap_range": ("observed composite against the bootstrap range", "1"),
        "observed_outside_members": ("observed composite against those of all members", "1"),
        "observed_width_outside_members": ("observed 5-95% width against all members'", "1"),
        "share_outside_bootstrap_range": ("share of the area outside the bootstrap range", "1"),
        "width_ratio": ("mean width of the 5-95% range over the observed", "1"),
        "width_difference": ("width of the 5-95% range minus the observed, same events", units),
        "sst_bias": ("mean SST of the first minus the second", "K"),
    }


_OF_ONE = of_one(Subject()).keys()
_AXES: Descriptions = {
    "lat": ("latitude", ""),
    "lon": ("longitude", ""),
    "ocean_lat": ("latitude of SST", ""),
    "ocean_lon": ("longitude of SST", ""),
    "time": ("month", ""),
    "member": ("ensemble member", "1"),
    "winter": ("year of the season's first month", "1"),
    "run": ("member of an experiment", "1"),
    "run_winter": ("year of the season's first month in an experiment", "1"),
    "frequency": ("frequency", "year-1"),
    "experiment": ("experiment of the emulator, or another model", ""),
    "model": ("model that is scored", ""),
    "pair": ("the two experiments that are subtracted", ""),
    "events": ("anomaly in El Nino or La Nina winters, or their difference", ""),
}


def on_ocean(maps: xr.Dataset) -> xr.Dataset:
    """Prefix the horizontal axes with `ocean_`, so that SST and Z500 can share a dataset.

    Parameters
    ----------
    maps
        Results on the SST's grid, which may be curvilinear.
    """
    axes = ("lat", "lon", *maps.lat.dims, *maps.lon.dims)
    return maps.rename({name: f"ocean_{name}" for name in axes})


def prefixed(result: xr.Dataset, prefix: str) -> xr.Dataset:
    """Prefix the variables that `of_one` lists, and leave the others as they are.

    Parameters
    ----------
    result
        The diagnostics of one record, or of several along `experiment`.
    prefix
        "observed" or "experiment". An underscore is added.
    """
    return result.rename({name: f"{prefix}_{name}" for name in result.data_vars if name in _OF_ONE})


def of_one_record(result: xr.Dataset) -> xr.Dataset:
    """Drop the variables that are only meaningful for an ensemble.

    Parameters
    ----------
    result
        The diagnostics of a record with one member.
    """
    endings = ("_spread", "_pooled_p_value", "_outside_members")
    return result.drop_vars([name for name in result if str(name).endswith(endings)])


def describe(result: xr.Dataset, variables: Descriptions) -> xr.Dataset:
    """Give every axis and variable its long name, units and flags, and drop global attributes.

    Parameters
    ----------
    result
        The diagnostics.
    variables
        The long name and units of each variable. It must list every data variable.
    """
    result = described(result.drop_attrs(deep=False), variables | _AXES)
    for name, variable in result.data_vars.items():
        if (side := str(name).endswith(SIDES)) or str(name).endswith("phase"):
            meanings = "below within above" if side else "la_nina neutral el_nino"
            values = np.array([-1, 0, 1], variable.dtype)
            variable.attrs |= {"flag_values": values, "flag_meanings": meanings}
    return result


def single_precision(result: xr.Dataset) -> xr.Dataset:
    """Convert maps to float32, which halves their size in the store.

    Parameters
    ----------
    result
        The diagnostics. Scalars and 1-D variables keep their precision.
    """
    maps = {n: v for n, v in result.data_vars.items() if v.dtype == float and v.ndim > 1}
    return result.assign({name: values.astype(np.float32) for name, values in maps.items()})
