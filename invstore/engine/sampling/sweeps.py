"""Jumps of one coefficient at a time, for laws with heavy tails.

A weakly informed coefficient may then have a long tail, or a mode at zero and another at its
datum. A Hamiltonian path reaches neither.
"""

from functools import cache

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.laws import Law
from invstore.engine.sampling.approximation import Approximation

_WEAK = 10.0  # With more information on ξ than this, the likelihood allows neither.


@cache
def is_log_concave(law: Law) -> bool:
    x = np.sinh(np.linspace(-7, 7, 141))
    with np.errstate(all="ignore"):
        slopes = np.diff(law.log_density(x)) / np.diff(x)
        return not (np.diff(slopes) > 1e-6 * np.abs(slopes[1:])).any()


def sweep(a: Approximation, active: Floats, z: Floats, rng: np.random.Generator) -> Floats:
    """A Metropolis–Hastings move of each row of z.

    The coefficients are updated in random order under the expanded likelihood, which is cheap.
    The true likelihood then accepts or refuses the whole sweep.
    """
    from scipy.linalg import solve_triangular

    information = a.expanded.information
    weak = rng.permutation(np.flatnonzero(information.diagonal() < _WEAK))
    start = (active * (a.centre + z)) @ a.root.T
    xi, slope = start.T.copy(), a.expanded.gradient(start).T.copy()
    shape = weak.size, len(z)
    widths = information.diagonal()[weak].clip(min=1e-12) ** -0.5
    wide, near = rng.standard_cauchy(shape), rng.standard_normal(shape) * widths[:, None]
    by_datum, thresholds = rng.random(shape) < 0.3, -rng.standard_exponential(shape)
    for i, k in enumerate(weak.tolist()):
        h, width = information[k, k], widths[i]
        datum = xi[k] + slope[k] * width**2
        both = np.stack([xi[k], np.where(by_datum[i], datum + near[i], wide[i])])
        normal = np.exp(-(((both - datum) / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
        ratios = a.law.log_density(both) - np.log(0.3 * normal + 0.7 / np.pi / (1 + both**2))
        change = both[1] - both[0]
        gain = ratios[1] - ratios[0] + change * (slope[k] - h * change / 2)
        change *= active[:, k] * (gain > thresholds[i])
        xi[k] += change
        slope[weak] -= np.outer(information[weak, k], change)

    before, after = (a.likelihood.evaluate(x * a.scales)[0] - a.expanded(x) for x in (start, xi.T))
    accepted = after - before > -rng.standard_exponential(len(z))
    return np.asarray(z + accepted[:, None] * solve_triangular(a.root, xi - start.T).T)
