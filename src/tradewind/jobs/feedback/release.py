"""The `feedback` release."""

import numpy as np
import xarray as xr

from tradewind.climate import windows
from tradewind.errors import TradewindError
from tradewind.feedback.monitor import combine
from tradewind.feedback.settings import FeedbackSettings
from tradewind.jobs.descriptions import along, describe
from tradewind.jobs.job import Inputs, Publication
from tradewind.store.artifacts import Outputs

_UNITS = "W m-2 K-1"
VARIABLES = {
    "feedback": ("global radiative feedback, mean over networks and products", _UNITS),
    "feedback_by_product": ("feedback of each product, mean over networks", _UNITS),
    "feedback_by_seed": ("feedback of each product and network", _UNITS),
    "attribution": ("each cell's SHAP contribution; their plain sum is the feedback", _UNITS),
    "pattern": ("local warming for each kelvin of global warming", "1"),
    "product_count": ("products that have the window", "1"),
    "filled_fraction": ("share of the globe that was missing and set to no anomaly", "1"),
    "provisional_feedback": ("feedback over 12-month means ending in provisional_month", _UNITS),
    "provisional_month": ("the product's latest month", "1"),
    "model_feedback": ("each model's own feedback, from the fluxes of its first member", _UNITS),
    "test_r2": ("variance of the models' response explained, on years never seen", "1"),
    "test_r2_by_seed": ("the same for each network", "1"),
    "test_samples": ("number of those years", "1"),
    "best_epoch": ("epoch that gave each network its weights", "1"),
}


class Monitor(Publication):
    study = "feedback"
    settings: FeedbackSettings

    def after(self) -> list[str]:
        steps = ("attribute", "provisional")
        return [
            "feedback/train",
            *(f"feedback/{s}/{p}" for p in self.settings.products for s in steps),
        ]

    def run(self, inputs: Inputs) -> Outputs:
        def gather(step: str) -> xr.Dataset:
            products = self.settings.products
            return along("product", products, lambda p: inputs.dataset(f"{step}/{p}", "feedback"))

        each, provisional = gather("feedback/attribute"), gather("feedback/provisional")
        by_product = each.feedback_by_seed.mean("seed")
        result = xr.Dataset(
            {
                "feedback": combine(by_product),
                "feedback_by_product": by_product,
                "feedback_by_seed": each.feedback_by_seed,
                "attribution": combine(each.attribution),
                "pattern": combine(each.pattern).astype(np.float32),
                "product_count": by_product.count("product"),
                "filled_fraction": each.filled_fraction,
            }
        )
        error = abs(result.attribution.sum(["lat", "lon"]) - result.feedback).max(skipna=False)
        if not error < 1e-4:
            raise TradewindError(f"the attribution misses the feedback by {error:.2g} {_UNITS}.")
        skill = inputs.dataset("feedback/train", "skill")
        result = result.merge(provisional).merge(skill, join="left")
        result = result.assign_coords(seed=np.arange(self.settings.network.seeds))
        last = int(result.year[-1])
        return {
            "result": describe(windows.describe(result), VARIABLES, self.settings).assign_attrs(
                title="Global radiative feedback and its attribution",
                references="Van Loon et al., arXiv:2603.12515",
                headline=(
                    f"Radiative feedback in {last - 29}-{last}: {result.feedback[-1]:.2f} {_UNITS},"
                    f" from {int(result.product_count[-1])} product(s). The networks learnt from "
                    f"{len(self.settings.models)} model(s), are not fine-tuned, and explain "
                    f"{skill.test_r2:.0%} of the variance in model years that they never saw."
                ),
                fine_tuned="no",
                seed=self.settings.network.seed,
            )
        }
