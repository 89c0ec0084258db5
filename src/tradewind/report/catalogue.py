"""Each study's figures, numbered as in its paper."""

from collections.abc import Callable

import xarray as xr

from tradewind.report.enso import physics, projection, sensitivity, skill
from tradewind.report.feedback import attribution, series
from tradewind.report.pacemaker import blocking, heights, ocean
from tradewind.report.sheet import Sheet

Drawing = Callable[[xr.Dataset], Sheet]

FIGURES: dict[str, dict[str, Drawing]] = {
    "enso": {
        "The networks' skill on models and on observations": skill.on_observations,
        "Where the mean state matters": sensitivity.critical_regions,
        "Skill and the models' ENSO physics": physics.fidelity,
        "Models as the truth": skill.model_as_truth,
        "The projection": projection.projection,
    },
    "pacemaker": {
        "The emulator's mean state and ENSO": ocean.mean_state,
        "The composite of Z500": heights.composites,
        "What the coupled ocean adds": heights.coupling,
        "Internal variability of the composite": heights.ranges,
        "Two SST climatologies": ocean.climatologies,
        "Blocking frequency": blocking.frequency,
        "Size and intensity of blocks": blocking.character,
    },
    "feedback": {
        "The feedback through time": series.through_time,
        "Where the feedback and its change arise": attribution.attribution,
        "The feedback's components in an ensemble": series.components,
    },
}
