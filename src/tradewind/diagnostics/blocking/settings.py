"""What counts as a block."""

from pydantic import Field

from tradewind.settings import Period, Settings, WindowLength


class BlockingSettings(Settings):
    """The definition of a block: how anomalies are computed, and how contours are tracked."""

    climatology: Period | None = None
    """The first and last year of a fixed climatology; the pacemaker paper's is `[1980, 2009]`. By
    default the climatology follows the slow change of the climate."""
    trend_years: WindowLength = 30
    """The number of nearest years to which the climatology's slow change is fitted."""
    window_days: int = Field(31, ge=1, le=181)
    """The length of the centred window that smooths the climatology, in days. An even length is
    increased by one day."""
    smoothing_days: int = Field(2, ge=1, le=31)
    """Each day's anomaly is the mean of this many days, ending with it."""
    percentile: float = Field(90, ge=50, lt=100)
    """A hemisphere's threshold is this percentile of its winter anomalies at 50 to 80 degrees."""
    threshold: float | None = Field(None, gt=0)
    """The smallest anomaly of a blocked cell in m, for both hemispheres. It takes the place of
    `percentile`."""
    overlap: float = Field(0.5, ge=0, le=1)
    """A contour is deleted if the contours of the day before, or of the day after, cover some of
    its area but less than this fraction."""
    persistence: int = Field(5, ge=1)
    """The shortest event, in days."""
