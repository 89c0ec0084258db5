"""The largest inputs that Tradewind accepts. docs/limits.md lists them.

Each is well above real use, and is checked before the time or memory would be spent.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tradewind.errors import TradewindError

if TYPE_CHECKING:
    from pydantic import AfterValidator

STORED = object()
"""The validation context of settings that a result was stored with, which no limit may refuse."""


@dataclass(frozen=True)
class Limit:
    """An upper bound, with the name that its error message gives it."""

    name: str
    most: int

    def check(self, amount: int, subject: str, remedy: str) -> None:
        """Raise `TradewindError` if an amount is over the limit.

        Parameters
        ----------
        amount
            What was found.
        subject, remedy
            The start and the end of the message.
        """
        if amount > self.most:
            raise TradewindError(
                f"{subject} is over the limit on {self.name}, {self.most:,}. {remedy}"
            )

    @property
    def validator(self) -> "AfterValidator":
        """The same check for a setting: on its value if it is a number, or else on its length."""
        from pydantic import AfterValidator, ValidationInfo  # most commands on files need neither

        def check(value: int | tuple, info: ValidationInfo) -> int | tuple:
            amount = abs(value) if isinstance(value, int) else len(value)
            if amount > self.most and info.context is not STORED:
                raise ValueError(f"is over the limit on {self.name}, {self.most}")
            return value

        return AfterValidator(check)


CELLS = Limit("cells of a map", 30_000_000)
STEP_VALUES = Limit("values of one time step", 150_000_000)
AXIS = Limit("the length of an axis", 10_000_000)

MEMBERS = Limit("members", 1_000)
LEARNERS = Limit("learners", 1_000)
SEEDS = Limit("seeds", 100)
SAMPLES = Limit("samples", 100_000)
LAYERS = Limit("layers", 16)
WIDTH = Limit("the width of a layer", 1_024)
YEARS = Limit("years", 99_999)

YAML_BYTES = Limit("bytes of a configuration", 1_000_000)
YAML_VALUES = Limit("values of a configuration", 20_000)
YAML_DEPTH = Limit("nesting in a configuration", 32)
