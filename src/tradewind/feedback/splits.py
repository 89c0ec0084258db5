"""The split of model years into training, validation and test sets."""

from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr

UNUSED, TRAINING, VALIDATION, TEST = -1, 0, 1, 2
"""The values of a sample's `role`."""


def split(members: int, years: np.ndarray) -> np.ndarray:
    """Return the role of each (member, year) of a model's historical runs.

    Entire members are held out, in the proportion of Van Loon et al.: 14 for training, 3 for
    validation and 3 for testing. Of two or three members only the last is held out, so that no
    less than half train. It is used for validation in every third decade of the record, and for
    testing in its other years.

    Parameters
    ----------
    members
        The number of members, at least 2. The last ones are held out.
    years
        The years of the runs.
    """
    roles = np.full((members, years.size), TRAINING, "int8")
    if members <= 3:
        roles[-1] = np.where((years - years[0]) // 10 % 3 == 2, VALIDATION, TEST)
    else:
        held_out = max(1, round(members * 3 / 20))
        roles[-2 * held_out : -held_out], roles[-held_out:] = VALIDATION, TEST
    return roles


def split_years(years: np.ndarray, block: int, seed: int) -> np.ndarray:
    """Return a random role for each year of a single run, assigned in blocks.

    The proportion is that of Van Loon et al.: 70 for training, 35 for validation and 40 for
    testing.

    Parameters
    ----------
    years
        Consecutive years.
    block
        How many consecutive years share a role. Blocks limit leakage between correlated years.
    seed
        The random seed of the assignment.
    """
    blocks = (years - years[0]) // block
    count = blocks[-1] + 1
    # Each block gets a random rank, scaled to (0, 1), so the proportions hold for any seed.
    position = (np.random.default_rng(seed).permutation(count) + 0.5) / count
    return np.digitize(position, (70 / 145, 105 / 145)).astype("int8")[blocks]


def part(samples: Iterable[xr.Dataset], role: int) -> tuple[np.ndarray, np.ndarray]:
    """Gather the samples of all models that have one role.

    Parameters
    ----------
    samples
        Each model's `maps`, `response` and `role`, along (member, year).
    role
        `TRAINING`, `VALIDATION` or `TEST`.

    Returns
    -------
    tuple
        The maps (sample, lat, lon) in K and the responses (sample,) in W m-2, as float32.
    """
    chosen = [(s, s.role.values == role) for s in samples]
    maps, responses = (
        np.concatenate([s[name].values[used] for s, used in chosen], dtype=np.float32)
        for name in ("maps", "response")
    )
    return maps, responses


def training_arrays(
    samples: Iterable[xr.Dataset],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the training maps and responses, followed by the validation maps and responses.

    Parameters
    ----------
    samples
        Each model's `maps`, `response` and `role`, along (member, year).
    """
    samples = list(samples)
    return *part(samples, TRAINING), *part(samples, VALIDATION)


def rehearsed(
    scenario: Mapping[str, xr.Dataset], amip: Iterable[xr.Dataset]
) -> dict[str, xr.Dataset]:
    """Choose the scenario years that fine-tuning repeats, so that the networks do not forget them.

    They are spread evenly over the runs and their years. No role gets more of them than it has
    amip-piForcing years, which they would otherwise outweigh.

    Parameters
    ----------
    scenario
        Each model's scenario samples, with their `role` (member, year).
    amip
        The amip-piForcing samples.

    Returns
    -------
    dict
        `scenario`, with the role `UNUSED` for the years that were not chosen.
    """
    tuning = np.concatenate([runs.role.values.ravel() for runs in amip])
    chosen = {}
    for model, runs in scenario.items():
        roles = np.full(runs.role.size, UNUSED, "int8")
        for role in (TRAINING, VALIDATION):
            years = np.flatnonzero(runs.role.values == role)
            count = min(years.size, max(1, (tuning == role).sum() // len(scenario)))
            roles[years[np.linspace(0, years.size - 1, count).round().astype(int)]] = role
        chosen[model] = runs.assign(role=runs.role.copy(data=roles.reshape(runs.role.shape)))
    return chosen
