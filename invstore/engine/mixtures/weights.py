"""Which values of a hyperparameter count, before the noise is seen and after."""

import numpy as np

from invstore.engine.arrays import Flags, Floats, Ints
from invstore.engine.balls.distance import NEGLIGIBLE


def is_plausible(deficit: Floats, sd: Floats) -> Flags:
    """Whether any seed may give weight to a value that trails the best by this in expectation."""
    return np.asarray(deficit <= 16 + 5 * sd)


def prominence(spreads: Floats, best: Ints | int) -> Floats:
    """The log of how much more a value counts in the spread than its probability says."""
    logs = np.log(spreads + np.finfo(float).tiny)
    return np.asarray(np.maximum(np.subtract.outer(logs, logs[best]), 0))


def probabilities(log_weights: Floats, spreads: Floats) -> Floats:
    """Normalises each column, less the values that count neither in a ball nor in the spread."""
    best = log_weights.argmax(axis=0)
    relative = log_weights - log_weights.max(axis=0)
    counts = relative + prominence(spreads, best) > np.log(NEGLIGIBLE)
    weights = np.exp(relative.clip(min=-700)) * counts
    return np.asarray(weights / weights.sum(axis=0))
