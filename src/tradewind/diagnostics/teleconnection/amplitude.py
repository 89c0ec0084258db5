"""How much stronger a model's composite is than the observed one."""

import numpy as np
from scipy.special import stdtrit

from tradewind.diagnostics.teleconnection.winters import Sampled


def amplitude_ratio(model: Sampled, observed: Sampled, areas: np.ndarray) -> tuple[float, ...]:
    r"""Return the ratio of two composites' root mean squares, with its 5-95% interval.

    Weather noise inflates the mean square of a composite of few winters, so a plain ratio would
    make a perfect ensemble look too weak. Each mean square therefore leaves out the product of a
    winter with itself.

    Parameters
    ----------
    model, observed
        Records on the same grid. If both are forced, they must have the same winters.
    areas
        The weight of each cell, in the shape of the grid. A cell of zero weight may be missing.

    Returns
    -------
    ratio
        Model over observed. It is NaN if the observed composite is no larger than its noise.
    lower
        NaN, like `upper`, if a phase has fewer than three events.
    upper
        Infinite if the observed response cannot be distinguished from zero.

    Notes
    -----
    With :math:`w` the El Nino winters, :math:`c` the La Nina winters, angle brackets for the
    area-weighted mean of a product and a bar for the mean over pairs, the mean square is

    .. math::

        \overline{\langle w_i, w_j \rangle}_{i \ne j}
        + \overline{\langle c_i, c_j \rangle}_{i \ne j} - 2 \overline{\langle w_i, c_j \rangle}

    The interval is Fieller's, with standard errors from a jackknife over winters.

    References
    ----------
    Fieller (1954), J. Roy. Stat. Soc. B 16, 175-185.

    Examples
    --------
    >>> from tradewind.diagnostics.teleconnection.winters import Winters
    >>> phase = xr.DataArray([1, -1, -1, 1, 1, -1], {"winter": np.arange(2000, 2006)})
    >>> events = xr.Dataset({"phase": phase, "index": 1.0 * phase})
    >>> maps = phase * xr.DataArray([[10.0, 20], [30, 40]], {"lat": [40, 50], "lon": [0, 10]})
    >>> model, observed = Winters.of(1.5 * maps, events), Winters.of(maps, events)
    >>> round(float(amplitude_ratio(model, observed, np.ones((2, 2)))[0]), 3)
    1.5
    """
    (ours, our_errors), (theirs, their_errors) = (mean_square(w, areas) for w in (model, observed))
    ratio = np.sqrt(max(ours, 0) / theirs) if theirs > 0 else np.nan
    # Forced records share their winters, so the errors of their mean squares covary.
    paired = our_errors @ their_errors if model.forced and observed.forced else 0
    t2 = stdtrit(min(our_errors.size, their_errors.size) - 2, 0.95) ** 2
    # The squared ratios x that are not rejected have a x^2 - 2 b x + c <= 0.
    a = theirs**2 - t2 * their_errors @ their_errors
    b = ours * theirs - t2 * paired
    c = ours**2 - t2 * our_errors @ our_errors
    if np.isnan(a + b + c):
        return ratio, np.nan, np.nan
    root = np.sqrt(max(b**2 - a * c, 0))
    # This form of the smaller root stays valid when a is zero or negative.
    lower = c / (b + root) if c > 0 and b + root > 0 else 0
    upper = max(b + root, 0) / a if a > 0 and theirs > 0 else np.inf
    # For a copy of the observations the roots coincide, and rounding may swap them.
    return ratio, np.sqrt(min(lower, upper)), np.sqrt(upper)


def describe_ratio(ratio: float, lower: float, upper: float) -> str:
    """Return the words that follow "the amplitude ratio", such as "is 1.20 (90%: 0.90 to 1.60)".

    Parameters
    ----------
    ratio, lower, upper
        The result of `amplitude_ratio`, which may hold NaN or infinity.
    """
    if np.isnan(ratio):
        return "is unknown, as the observed composite is no larger than its noise"
    if np.isnan(lower):
        return f"is {ratio:.2f} (too few events for an interval)"
    span = f"{lower:.2f} to {upper:.2f}" if np.isfinite(upper) else f"{lower:.2f} or more"
    return f"is {ratio:.2f} (90%: {span})"


def mean_square(winters: Sampled, areas: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the composite's unbiased mean square, and each sample's term of its standard error.

    Parameters
    ----------
    winters
        The record.
    areas
        The weight of each cell, in the shape of the grid.
    """
    used = areas > 0
    scale = np.sqrt(areas[used] / areas.sum())
    warm, cold = (winters.independent(sign).values[:, used] * scale for sign in (1, -1))
    across = warm @ cold.T
    power, errors = -2 * across.mean(), []
    for cases, with_others in ((warm, across.mean(1)), (cold, across.mean(0))):
        n, products = len(cases), cases @ cases.T
        sums = products.sum(1) - products.diagonal()
        power += sums.sum() / (n * (n - 1))
        if n < 3:
            errors.append(np.full(n, np.nan))
            continue
        # The mean square without each sample, up to a constant that the next line removes.
        without_each = 2 * with_others / (n - 1) - 2 * sums / ((n - 1) * (n - 2))
        errors.append((without_each - without_each.mean()) * np.sqrt((n - 1) / n))
    return float(power), np.concatenate(errors)
