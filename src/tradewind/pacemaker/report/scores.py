"""The portrait plot of a `pacemaker` release."""

import xarray as xr

from tradewind.diagnostics.scorecard import plots
from tradewind.diagnostics.scorecard.table import scored
from tradewind.diagnostics.teleconnection.variables import Subject
from tradewind.pacemaker.report.reading import title_of
from tradewind.plotting.builder import FigureBuilder, MissingInputError

_SUFFIX = "mean_bias"


def portrait(result: xr.Dataset) -> FigureBuilder:
    """Draw each experiment's scores in each field, against the range of a perfect model.

    Parameters
    ----------
    result
        A `pacemaker` release. If it has no such ranges, `MissingInputError` is raised.
    """
    prefixes = [str(name).removesuffix(_SUFFIX) for name in result if str(name).endswith(_SUFFIX)]
    if not prefixes:
        raise MissingInputError(
            "the ranges of a perfect model, which the next `tradewind run` adds"
        )
    result = result.assign(pattern_correlation=result.experiment_pattern_correlation)
    wanted = [
        name + end for name in scored(result) for end in ("", "_perfect_lower", "_perfect_upper")
    ]
    rows = []
    for prefix in sorted(prefixes):
        field = {"": Subject.recorded_in(result).field, "sst_": "SST"}.get(prefix, prefix[:-1])
        part = xr.Dataset({name: ("model", result[prefix + name].values) for name in wanted})
        part["model"] = [f"{field}: {title_of(str(name))}" for name in result.experiment.values]
        rows.append(part.dropna("model", subset=[_SUFFIX]))
    builder = plots.portrait(xr.concat(rows, "model").assign_attrs(result.attrs))
    builder.explain("Biases are in the units of their field, and trends in those per decade.")
    return builder
