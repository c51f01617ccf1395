"""Jumps of one coefficient at a time, for laws with heavy tails.

A weakly informed coefficient has the long tail of its law, or a mode at zero and another at its
datum. A Hamiltonian path reaches the first slowly and the second never.
"""

import math
from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.laws import Law, constants
from invstore.engine.sampling.approximation import Approximation

_WEAK = 100.0  # With more information on ξ than this, the likelihood allows neither.
_GRID = np.sinh(np.linspace(-20, 20, 2**16 + 1)) / 256


@cache
def is_log_concave(law: Law) -> bool:
    x = np.sinh(np.linspace(-7, 7, 141))
    with np.errstate(all="ignore"):
        slopes = np.diff(law.log_density(x)) / np.diff(x)
        return not (np.diff(slopes) > 1e-6 * np.abs(slopes[1:])).any()


def sweep(
    a: Approximation, active: Floats, z: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A proposal for each row of z, and how much it raises the excess if the expansion is exact.

    In random order, each coefficient is proposed from its law or from its own likelihood, which
    is expanded to make that cheap. The true likelihood must then accept or refuse the whole sweep.
    """
    from scipy.linalg import solve_triangular

    def excess(xi: Floats, z: Floats) -> Floats:
        return np.asarray(a.expanded(xi) + np.vecdot(active, a.law.log_density(xi) + z**2 / 2))

    is_weak = (a.expanded.information.diagonal() < _WEAK) & active.any(axis=0)
    weak = rng.permutation(np.flatnonzero(is_weak))
    start = (active * (a.centre + z)) @ a.root.T
    information, shape = a.expanded.information[np.ix_(weak, weak)], (weak.size, len(z))
    widths = information.diagonal().clip(min=1e-24)[:, None] ** -0.5
    share = 0.02 + 0.5 / (1 + widths)  # Of the proposals that come from the likelihood.
    by_law, drawn = rng.random(shape) > share, np.interp(rng.random(shape), _cdf(a.law), _GRID)
    steps = rng.standard_normal(shape) * widths
    thresholds = np.where(active.T[weak], rng.standard_exponential(shape), -np.inf)

    # The proposal's density over the posterior's is exp(to_law − log p) + exp(to_datum + u²/2).
    to_law = np.log(share) + constants(a.law)[0]
    to_datum = np.log((1 - share) * widths * math.sqrt(2 * math.pi))
    old, change = start.T[weak], np.zeros(shape)
    data, pulls = old + a.expanded.gradient(start).T[weak] * widths**2, information * widths**2
    old_by_law = to_law - a.law.log_density(old)
    for i, factor in enumerate(0.5 / widths[:, 0] ** 2):
        datum = data[i] - pulls[i] @ change
        new = np.where(by_law[i], drawn[i], datum + steps[i])
        before = np.logaddexp(old_by_law[i], to_datum[i] + factor * (old[i] - datum) ** 2)
        after = np.logaddexp(
            to_law[i] - a.law.log_density(new), to_datum[i] + factor * (new - datum) ** 2
        )
        np.subtract(new, old[i], out=change[i], where=after - before < thresholds[i])

    moves = np.zeros(z.shape)
    moves[:, weak] = change.T
    moved = z + solve_triangular(a.root, moves.T, check_finite=False).T
    return moved, excess(start + moves, moved) - excess(start, z)


@cache
def _cdf(law: Law) -> Floats:
    masses = np.exp(law.log_density((_GRID[1:] + _GRID[:-1]) / 2)) * np.diff(_GRID)
    return np.append(0, masses.cumsum() / masses.sum())
