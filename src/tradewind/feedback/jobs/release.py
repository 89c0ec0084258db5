"""The job that gathers the study's results into the `feedback` release."""

import json
from collections.abc import Mapping
from typing import Self

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.engine.descriptions import describe, headline_numbers, missing_parts
from tradewind.engine.job import Inputs, JobRef, Read, ReleaseJob
from tradewind.errors import TradewindError
from tradewind.feedback.headline import headline
from tradewind.feedback.jobs.change import since_last_release
from tradewind.feedback.jobs.estimates import (
    FromSatellites,
    ProductMembers,
    Provisional,
    datasets_of,
    read_record,
)
from tradewind.feedback.jobs.sections import Sections
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.result import assemble
from tradewind.feedback.settings import FeedbackSettings
from tradewind.feedback.variables import DESCRIPTIONS
from tradewind.store.artifacts import Outputs


class FeedbackRelease(ReleaseJob):
    """Assembles the release, and records in `lacks` which optional parts are absent."""

    study = "feedback"
    version = 3
    settings: FeedbackSettings
    networks: JobRef
    """The job that stores the final networks."""
    results: tuple[JobRef, ...]
    """The jobs whose results it gathers."""
    scenario_models: tuple[str, ...] = ()
    """The models whose ssp245 runs trained the networks."""
    lacks: tuple[str, ...] = ()
    """The model runs that the search could not find."""
    mismatches: tuple[str, ...] = ()
    """The runs whose forcing is that of another version of their model."""

    def reads(self) -> list[Read]:
        # `since_last_release` recomputes the feedback on part of each product.
        method = self.settings.method
        names = dict.fromkeys(n for p in self.settings.products for n in datasets_of(p, method))
        return [read_record(name, method, part_years=True) for name in names]

    def dependencies(self) -> list[JobRef]:
        return [self.networks, *self.results]

    def without(self, stopped: Mapping[str, str]) -> Self:
        """Drop the satellite estimate and the product's members if their jobs were stopped."""
        lost = stopped.keys() & {FromSatellites.ref(), ProductMembers.ref()}
        return self.model_copy(update={"results": tuple(j for j in self.results if j not in lost)})

    def run(self, inputs: Inputs) -> Outputs:
        s, sections = self.settings, Sections(inputs, self.settings, list(self.lacks))
        trust = inputs.dataset(Trust.ref(), "trust")
        members = sections.optional(ProductMembers.ref(), "a product's members (`product_members`)")
        core = assemble(sections.estimates(), trust, members.get("feedback_by_member"))
        core = core.merge(sections.products(Provisional))
        satellite = sections.optional(FromSatellites.ref(), "the satellite estimate (`satellite`)")
        if satellite and satellite.satellite_feedback.isnull().all():
            sections.lacks.append(f"{s.window}-year satellite windows (`satellite.deep_c`)")
        parts = [
            *(trust, members, satellite, sections.without(), sections.periods(core)),
            *(sections.weakening(core), sections.sweep(), sections.simulations()),
            sections.spread(trust),
        ]
        previous = "none"
        try:
            parts.append(since_last_release(inputs, core, self.networks, s.method))
            previous = parts[-1].previous_release
        except TradewindError as reason:
            sections.lacks.append(f"the causes of its change ({reason})")
        # Model runs and satellites cover other years. `year` keeps only the products' windows.
        on_windows = [p.reindex(year=core.year) if "year" in p.dims else p for p in parts]
        result = xr.merge([core, *on_windows], join="outer", compat="equals")
        result = result.assign_coords(seed=np.arange(s.network.seeds))
        result = describe(windows.describe(result, s.window), DESCRIPTIONS, s)
        unseen_by = "networks" if s.leave_models_out else "ridge regression"
        result = result.assign_attrs(
            title="Global radiative feedback and its attribution",
            references="Van Loon et al., arXiv:2603.12515",
            headline=headline(result, s, self.scenario_models, self.mismatches),
            **headline_numbers(result.isel(year=-1), "feedback"),
            fine_tuned="yes" if "amip_model" in result.dims else "no",
            scenario_models=", ".join(self.scenario_models) or "none",
            forcing_mismatches=json.dumps(self.mismatches),
            networks=self.networks,
            unseen_models_by=unseen_by if "unseen_model" in result.dims else "nothing",
            previous_release=previous,
            **missing_parts(sections.lacks),
            seed=s.network.seed,
        )
        return {"result": result}
