"""The evidence for Gaussian priors in any basis, and the mixtures that it weighs."""

from functools import cache, partial

import numpy as np

from invstore.engine.arrays import Floats, from_the_tail
from invstore.engine.dense.conjugate import DenseConjugate
from invstore.engine.dense.problem import Problem
from invstore.engine.hierarchy import Continuous, Fixed, Truncated
from invstore.engine.mixtures.family import Family
from invstore.engine.mixtures.lattice import Survey, find_lattice
from invstore.engine.noise import Noise


def continuous_family(problem: Problem, prior: Continuous, pilot: Noise, balls: bool) -> Family:
    """The pilot's seeds show how far the noise can move the evidence."""

    def survey(thetas: Floats) -> Survey:
        evidence = _Evidence(problem, [prior.given(theta) for theta in thetas])
        values = evidence(pilot)
        expected = values.mean(axis=1)
        # Doubled, as the variance of so few seeds may fall short.
        loadings = (values - expected[:, None]) * np.sqrt(2 / values.shape[1])
        return Survey(expected, loadings, np.array(evidence.spreads))

    member = cache(lambda theta: DenseConjugate(problem, prior.given(theta)))
    thetas, _, spreads = find_lattice(prior, survey, member if balls else None)
    return Family(
        prior=prior,
        thetas=thetas,
        spreads=spreads,
        log_evidence=_Evidence(problem, [prior.given(theta) for theta in thetas]),
        member=member,
        width=problem.width,
        member_width=problem.width,
    )


def truncated_family(problem: Problem, prior: Truncated) -> Family:
    """One triangular factor gives the evidence of every number of terms."""
    terms = np.arange(1.0, problem.terms + 1)
    matrix = problem.linear.matrix * (prior.scales(terms) / problem.linear.noise_sd)
    orthogonal, triangle = np.linalg.qr(np.vstack([matrix, np.eye(terms.size)]))
    costs = np.log(np.abs(triangle.diagonal())).cumsum()
    # The lower block of the orthogonal factor is the inverse of the triangle.
    spreads = np.cumsum(prior.scales(terms) ** 2 @ orthogonal[problem.width :] ** 2)
    return Family(
        prior=prior,
        thetas=terms,
        spreads=spreads,
        log_evidence=partial(_nested, problem, orthogonal[: problem.width].T.copy(), costs),
        member=cache(lambda m: DenseConjugate(problem, prior.given(m))),
        width=problem.width,
        member_width=problem.width,
    )


def _nested(problem: Problem, directions: Floats, costs: Floats, noise: Noise) -> Floats:
    explained = np.square(directions[1:] @ problem.standardised(noise))
    # Accumulated from the tail: the head is of size n.
    return np.asarray(-from_the_tail(explained) / 2 - costs[:, None])


class _Evidence:
    """−½ Σ (z²/(1 + S²) + log(1 + S²)) for each prior, with z the data along the columns of U."""

    def __init__(self, problem: Problem, priors: list[Fixed]) -> None:
        self.problem = problem
        # Priors that differ by a factor share their U, and so one product with the data.
        self.groups: list[tuple[Floats, list[Floats]]] = []
        self.spreads = []
        problem.keep(priors)
        for prior in priors:
            spectrum, factor = problem.spectrum(prior)
            if not self.groups or self.groups[-1][0] is not spectrum.left:
                self.groups.append((spectrum.left, []))
                lengths = np.sum(spectrum.right**2, axis=0)
            ratios = (factor * spectrum.values) ** 2
            self.groups[-1][1].append(ratios)
            self.spreads.append(
                factor**2 * lengths @ (1 / (1 + ratios)) + prior.tail(problem.terms)
            )

    def __call__(self, noise: Noise) -> Floats:
        data, rows = self.problem.standardised(noise), []
        for left, group in self.groups:
            along, ratios = left.T @ data, np.array(group)
            across = np.sum((data - left @ along) ** 2, axis=0) * (left.shape[1] < len(left))
            costs = np.log1p(ratios).sum(axis=1, keepdims=True)
            rows.append(-((1 / (1 + ratios)) @ along**2 + across + costs) / 2)
        return np.vstack(rows)
