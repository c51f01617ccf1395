"""Dense inference on as many terms as matter."""

from collections.abc import Callable

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.data import Data, Linear
from invstore.engine.dense.conjugate import DenseConjugate
from invstore.engine.dense.evidence import continuous_family, truncated_family
from invstore.engine.dense.problem import Path, Problem
from invstore.engine.hierarchy import Continuous, Fixed, Hierarchy, Truncated
from invstore.engine.mixtures import mixture
from invstore.engine.mixtures.empirical import Empirical
from invstore.engine.mixtures.hierarchical import Hierarchical
from invstore.engine.noise import Noise
from invstore.engine.norms import Norm
from invstore.engine.posterior import Estimate, Inference, Posterior
from invstore.errors import LimitError

MAX_TERMS = 4096
TOLERANCE = 1e-3  # On what the terms that are left out would change in a squared distance.
_PILOTS = np.arange(8)

_Exact = DenseConjugate | Empirical | Hierarchical


class Projected(Inference):
    """Inference in the coordinates of `linear`, on the noise that it projects."""

    def __init__(self, linear: Linear, inner: Inference) -> None:
        self.linear, self.inner, self.width = linear, inner, linear.width
        self.terms = linear.matrix.shape[1]
        self.batch = min(inner.batch, 2**19 // self.terms)

    def posterior(self, noise: Noise) -> Estimate:
        return self.inner.posterior(noise.holding(self.linear.project(noise)))


def dense(prior: Hierarchy, data: Data, norm: Norm) -> Projected:
    """Inference under Gaussian coefficients with the prior's scales.

    The terms double until, on a few pilot seeds, what the last half of them changes leaves
    little for the rest to change, if the changes go on falling geometrically.
    """
    if isinstance(prior, Truncated) and prior.terms:
        linear = data.likelihood(prior.basis, within_limit(prior.terms))
        problem = Problem(linear, norm.gauge(data, prior.basis, prior.terms))
        return Projected(linear, _conjugate(problem, prior.given(prior.terms)))
    terms, most, gauge, change = 16, _most_terms(prior), norm.gauge(data, prior.basis, 16), 0.0
    while True:
        terms, half_gauge = within_limit(2 * terms, most), gauge
        linear, gauge = data.likelihood(prior.basis, terms), norm.gauge(data, prior.basis, terms)
        if _is_hopeless(prior, data, linear, most):
            within_limit(most + 1, most)
        # A hyperparameter would follow signal in later terms, which no comparison here can see.
        if not isinstance(prior, Fixed) and linear.hides and terms < min(most, data.n):
            continue
        pilot = Noise("pilot", _PILOTS, linear.signal.size)
        half = linear.leading(terms // 2)
        coarse, fine = (
            _on_terms(prior, Problem(*given), pilot)
            for given in ((half, half_gauge), (linear, gauge))
        )
        before, after = (inference(False).posterior(pilot) for inference in (coarse, fine))
        earlier, change = change, _change(before, after, terms)
        fall = np.clip(change / earlier, 1 / 8, 3 / 4) if earlier else 1 / 2
        if change * fall / (1 - fall) <= TOLERANCE:
            return Projected(linear, fine(True))


def _most_terms(prior: Hierarchy) -> int:
    """Seeds give weight to dozens of a hyperparameter's values, each with matrices of its own."""
    if isinstance(prior, Continuous):
        return MAX_TERMS // (2 if prior.is_scale else 4)
    return MAX_TERMS


def within_limit(terms: int, most: int = MAX_TERMS) -> int:
    if terms > most:
        raise LimitError(
            f"more than {most:,} terms matter, which is the limit for this prior outside the "
            "operator's own basis, grid and norms; use a smoother prior or a smaller n"
        )
    return terms


def _is_hopeless(prior: Hierarchy, data: Data, linear: Linear, most: int) -> bool:
    """Whether, by the orders of the problem, the data would still inform the last term allowed."""
    terms, operator = linear.matrix.shape[1], data.operator
    if terms < 128 or data.n < most or operator.cells:
        return False
    shrinkage = (terms / most) ** (2 / operator.dimension)
    if isinstance(prior, Fixed):
        seen = np.sum(linear.matrix[:, terms // 2 :] ** 2, axis=0).min()
        signal = seen * prior.variances(np.array([1.0 * most]))[0]
    else:
        signal = linear.rest * shrinkage**data.beta / most / 10
    return bool(signal * shrinkage**operator.smoothing > linear.noise_sd**2 / 4)


def _on_terms(prior: Hierarchy, problem: Problem, pilot: Noise) -> Callable[[bool], _Exact]:
    """From whether it must serve balls, and not only means and variances, to the inference."""
    inference: _Exact
    match prior:
        case Continuous():
            path = Path(problem, prior)
            return lambda balls: mixture(continuous_family(path, pilot, balls))
        case Truncated():
            inference = mixture(truncated_family(problem, prior))
        case Fixed():
            inference = _conjugate(problem, prior)
    return lambda balls: inference


def _conjugate(problem: Problem, prior: Fixed) -> DenseConjugate:
    return DenseConjugate(problem, prior, problem.factors(prior))


def _change(coarse: Posterior, fine: Posterior, terms: int) -> float:
    def moved(a: Floats, b: Floats) -> float:
        return float(np.abs(a - b).mean() / (b.mean() + np.finfo(float).tiny))

    return max(
        moved(coarse.error, fine.error),
        moved(coarse.prediction_error, fine.prediction_error),
        # Its tail is extrapolated, and from few terms two such guesses may agree by chance.
        moved(coarse.spread, fine.spread) * max(1, 512 / terms),
        *map(moved, coarse.extras().values(), fine.extras().values(), strict=True),
    )
