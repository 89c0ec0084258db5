"""Why the feedback moved from one release to the next."""

import xarray as xr

CAUSES = ("network-or-settings", "revisions", "new-months")


def causes(
    published: xr.DataArray, recomputed: xr.DataArray, revised: xr.DataArray, now: xr.DataArray
) -> xr.DataArray:
    """Three steps along `cause`, which add up to `now` less `published`.

    Parameters
    ----------
    published
        The value in the release before.
    recomputed
        Today's networks and settings on the records of that release.
    revised
        The same on today's records, cut to the months of that release.
    """
    steps = [recomputed - published, revised - recomputed, now - revised]
    return xr.concat(steps, xr.DataArray(list(CAUSES), dims="cause"))
