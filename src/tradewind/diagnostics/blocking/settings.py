"""What counts as a block."""

from pydantic import Field

from tradewind.settings import Period, Settings, WindowLength


class BlockingSettings(Settings):
    """The definition of a block: how anomalies are computed, and how contours are tracked."""

    climatology: Period | None = None
    """The years of a fixed climatology. By default the climatology follows the slow change."""
    trend_years: WindowLength = 30
    """The slow change in a year is that of a line through this many of the nearest years."""
    window_days: int = Field(31, ge=1, le=181)
    """The centred window that smooths the climatology. An even length is increased by one day."""
    smoothing_days: int = Field(2, ge=1, le=31)
    """Each day's anomaly is the mean of this many days, ending with it."""
    percentile: float = Field(90, ge=50, lt=100)
    """A hemisphere's threshold is this percentile of its winter anomalies at 50 to 80 degrees."""
    threshold: float | None = Field(None, gt=0)
    """A fixed threshold in metres, used in place of the percentile."""
    overlap: float = Field(0.5, ge=0, le=1)
    """The smallest fraction of a contour that the day before or after must cover, unless none."""
    persistence: int = Field(5, ge=1)
    """The shortest event, in days."""
