"""Which of a model's years train the network, stop it, and score it."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

TRAINING, VALIDATION, TEST = 0, 1, 2


def split(members: int, years: np.ndarray) -> np.ndarray:
    """The role of each (member, year).

    Whole members are held out, in the paper's proportion of 14 to 3 to 3. Of only two members the
    second both stops the training, in every third decade of the record, and scores it, in its
    other years.
    """
    roles = np.full((members, years.size), TRAINING, "int8")
    if members == 2:
        roles[1] = np.where((years - years[0]) // 10 % 3 == 2, VALIDATION, TEST)
    else:
        held = max(1, round(members * 3 / 20))
        roles[-2 * held : -held], roles[-held:] = VALIDATION, TEST
    return roles


def split_years(years: np.ndarray, block: int, seed: int) -> np.ndarray:
    """The role of each year, drawn for whole blocks in the paper's proportion of 70 to 35 to 40."""
    blocks = (years - years[0]) // block
    count = blocks[-1] + 1
    place = (np.random.default_rng(seed).permutation(count) + 0.5) / count
    return np.digitize(place, (70 / 145, 105 / 145)).astype("int8")[blocks]


def part(samples: Iterable[xr.Dataset], role: int) -> tuple[np.ndarray, np.ndarray]:
    """The maps and responses that have this role, of all the models' `samples`."""
    chosen = [(s, s.role.values == role) for s in samples]
    maps, responses = (
        np.concatenate([s[name].values[used] for s, used in chosen], dtype=np.float32)
        for name in ("maps", "response")
    )
    return maps, responses


def learning_parts(
    samples: Iterable[xr.Dataset],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Maps and responses to train on, then maps and responses to stop on."""
    samples = list(samples)
    return *part(samples, TRAINING), *part(samples, VALIDATION)


def training_range(samples: Iterable[xr.Dataset]) -> xr.DataArray:
    """The lowest and highest global temperature of the training years."""
    learnt = np.concatenate([s.temperature.values[s.role.values == TRAINING] for s in samples])
    return xr.DataArray([learnt.min(), learnt.max()], dims="end")
