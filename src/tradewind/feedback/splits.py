"""Which of a model's years train the network, stop it, and score it."""

import numpy as np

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


def r_squared(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The share of variance explained, along the last axis."""
    return 1 - ((predicted - truth) ** 2).mean(axis=-1) / truth.var()
