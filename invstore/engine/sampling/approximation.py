"""A Gaussian law near the posterior, from which the chains start and by which they are whitened.

With f_k = scales_k·ξ_k, the likelihood is expanded at the mode as Laplace did. The log density of
each ξ_k, which may have a kink, is replaced by the parabola that fits it best under the Gaussian
law itself. Nothing here has to be exact: the chains correct it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.laws import Law, constants
from invstore.engine.sampling.likelihood import Likelihood
from invstore.errors import LimitError

_NODES = np.linspace(-4.5, 4.5, 36)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
# From values at the nodes to the coefficients of the weighted least-squares parabola.
_FIT = np.linalg.pinv(np.sqrt(_WEIGHTS)[:, None] * np.vander(_NODES, 3, True)) * np.sqrt(_WEIGHTS)
_LEAST_PRECISION = 1e-4
_ROUNDS = 200
_SETTLED = 0.02  # A squared step, in units of the posterior's sd.


class Parabolas(NamedTuple):
    """height + slope·(ξ − at) − precision·(ξ − at)²/2, for each coefficient."""

    at: Floats
    height: Floats
    slope: Floats
    precision: Floats

    def __call__(self, xi: Floats) -> Floats:
        return self.height + (xi - self.at) * (self.slope - self.precision * (xi - self.at) / 2)

    def gradient(self, xi: Floats) -> Floats:
        return self.slope - self.precision * (xi - self.at)


class Expanded(NamedTuple):
    """The log likelihood to second order, as a function of ξ and less its value at `at`."""

    at: Floats
    slope: Floats
    information: Floats

    def __call__(self, xi: Floats) -> Floats:
        return np.asarray(np.vecdot(xi - self.at, self.slope + self.gradient(xi)) / 2)

    def gradient(self, xi: Floats) -> Floats:
        return np.asarray(self.slope - (xi - self.at) @ self.information)


@dataclass(frozen=True, kw_only=True)
class Approximation:
    """ξ = root·(centre + z) for standard normal z, where the root is upper triangular.

    So zeroing centre + z past M gives the approximation under the prior with only M terms.
    """

    likelihood: Likelihood
    law: Law
    scales: Floats  # Zero for an idle term.
    gain: float  # The likelihood sees this multiple of f.
    expanded: Expanded
    parabolas: Parabolas
    root: Floats
    centre: Floats
    log_evidence: Floats  # For M = 1, …, K.

    @property
    def size(self) -> int:
        return self.scales.size

    @property
    def coefficients(self) -> Floats:
        """The mean of f."""
        return self.scales * self.mode()

    def mode(self, terms: int | None = None) -> Floats:
        """The mean of ξ under the prior with this many terms, or with all."""
        return np.asarray(self.root[:, :terms] @ self.centre[:terms])

    @cached_property
    def sd(self) -> Floats:
        return np.asarray(np.linalg.norm(self.root, axis=1))

    @cached_property
    def single(self) -> tuple[Floats, Floats, Parabolas]:
        """The root, the sds and the parabolas in single precision, free of slow tiny numbers."""
        root = np.where(np.abs(self.root) > 1e-9 * self.sd[:, None], self.root, 0)
        parabolas = Parabolas._make(column.astype(np.float32) for column in self.parabolas)
        return root.astype(np.float32), self.sd.astype(np.float32), parabolas


def approximate(
    likelihood: Likelihood,
    law: Law,
    scales: Floats,
    start: Floats,
    terms: int | None = None,
    gain: float = 1.0,
    is_cautious: bool = False,
) -> Approximation:
    """Newton's method from the first ξ in `start`. It is best for the prior with `terms` terms.

    Where a law's log density is straight and the data say little, a step may leap across zero and
    back for ever. A second, cautious try bends each parabola so that it cannot.
    """
    size, scales = scales.size, np.where(likelihood.idle, 0, scales)
    seen, free = gain * scales, np.arange(size) < (terms or size)
    xi, sd = np.append(start, np.zeros(size))[:size] * free, np.ones(size)
    parabolas, fitted, known = _parabolas(law, xi, sd), None, None
    for attempt in range(_ROUNDS):
        value, gradient = likelihood.evaluate((seen * xi)[None])
        latest = likelihood.information_near(seen * xi)
        # Under a Gaussian law, one factorisation serves for as long as the information does.
        if latest is not known or parabolas is not fitted:
            known, fitted, information = latest, parabolas, latest * np.outer(seen, seen)
            factor, root = _factors(information, fitted.precision)
        expanded = Expanded(xi, seen * gradient[0], information)
        step = (expanded.slope + fitted.gradient(xi)) @ root
        change = step[free] @ step[free]
        if not law.is_gaussian:
            # Ever more damped, since a skewed law makes the sds swing.
            growth = np.log(np.linalg.norm(root, axis=1) / sd) / (1 + attempt / 2)
            sd, change = sd * np.exp(growth), change + np.abs(growth).max() ** 2
        if change < _SETTLED:
            break
        xi = _climb(likelihood, fitted, seen, xi, root @ (step * free))
        if not law.is_gaussian:
            # The terms past M are fitted where they would be if they were let in.
            parabolas = _parabolas(law, np.where(free, xi, expanded.at + root @ step), sd)
            parabolas = _bent(parabolas) if is_cautious else parabolas
    else:
        if not (is_cautious or law.is_gaussian):
            return approximate(likelihood, law, scales, start, terms, gain, is_cautious=True)
        raise LimitError(
            f"the posterior's mode has not been found in {_ROUNDS} Newton steps; there may be "
            "none, as for a density whose sample has only a few distinct values"
        )

    centre = factor @ expanded.at + step
    peak = value[0] + fitted(expanded.at).sum() + step @ step / 2
    # What is lost by leaving terms out is summed from the end: the early terms are of size n.
    lost = (centre**2 / 2 + fitted(0 * xi))[:0:-1].cumsum()[::-1]
    volumes = np.log(math.sqrt(2 * math.pi) * root.diagonal()).cumsum()
    return Approximation(
        likelihood=likelihood,
        law=law,
        scales=scales,
        gain=gain,
        expanded=expanded,
        parabolas=fitted,
        root=root,
        centre=centre,
        log_evidence=peak - np.append(lost, 0) + volumes,
    )


def _factors(information: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """The upper Cholesky factor of the posterior's precision, and its inverse."""
    from scipy.linalg import lapack

    # The small addition keeps rounding from making a nearly singular matrix indefinite.
    diagonal = precision + 2e-16 * precision.size * information.diagonal()
    factor = np.linalg.cholesky(information + np.diag(diagonal), upper=True)
    return factor, lapack.dtrtri(factor)[0]


def _parabolas(law: Law, mean: Floats, sd: Floats) -> Parabolas:
    values = law.log_density(mean + sd * _NODES[:, None]) - constants(law)[0]
    height, slope, bend = _FIT @ values
    precision = np.maximum(-2 * bend / sd**2, _LEAST_PRECISION / (1 + mean**2))
    return Parabolas(mean, height + bend + precision * sd**2 / 2, slope / sd, precision)


def _bent(parabolas: Parabolas) -> Parabolas:
    """Each with its peak no farther off than zero, as in iteratively reweighted least squares."""
    least = np.abs(parabolas.slope) / np.hypot(parabolas.at, 1)
    return parabolas._replace(precision=np.maximum(parabolas.precision, least))


def _climb(
    likelihood: Likelihood, parabolas: Parabolas, scales: Floats, xi: Floats, step: Floats
) -> Floats:
    """The best of a whole Newton step and its fractions."""
    trials = xi + np.outer(0.5 ** np.array([0, 0.5, 1, 2, 3, 5, 8, 12]), step)
    with np.errstate(all="ignore"):
        heights = likelihood.evaluate(trials * scales)[0] + parabolas(trials).sum(axis=1)
    return np.asarray(trials[np.nan_to_num(heights, nan=-np.inf).argmax()])
