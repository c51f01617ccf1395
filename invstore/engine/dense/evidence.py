"""The evidence for Gaussian priors in any basis, and the mixtures that it weighs."""

from functools import cache

import numpy as np

from invstore.engine.arrays import Floats, from_the_tail
from invstore.engine.dense.conjugate import DenseConjugate
from invstore.engine.dense.problem import Path, Problem
from invstore.engine.hierarchy import Truncated
from invstore.engine.mixtures.family import Family
from invstore.engine.mixtures.lattice import Survey, find_lattice
from invstore.engine.noise import Noise


def continuous_family(path: Path, pilot: Noise, balls: bool) -> Family:
    """The pilot's seeds show how far the noise can move the evidence."""
    problem, prior = path.problem, path.prior

    def survey(thetas: Floats) -> Survey:
        values, spreads = path.weigh(thetas, pilot)
        expected, tails = values.mean(axis=1), [prior.given(t).tail(problem.terms) for t in thetas]
        # Doubled, as the variance of so few seeds may fall short.
        loadings = (values - expected[:, None]) * np.sqrt(2 / values.shape[1])
        return Survey(expected, loadings, spreads + tails)

    member = cache(lambda theta: DenseConjugate(problem, prior.given(theta), path.factors(theta)))
    thetas, _, spreads = find_lattice(prior, survey, member if balls else None)
    return Family(
        prior=prior,
        thetas=thetas,
        spreads=spreads,
        log_evidence=lambda noise: path.weigh(thetas, noise)[0],
        member=member,
        width=problem.width,
        member_width=problem.width,
    )


def truncated_family(problem: Problem, prior: Truncated) -> Family:
    """One triangle serves every number of terms."""
    triangle = problem.triangle(prior)

    def log_evidence(noise: Noise) -> Floats:
        explained = triangle.rotated(problem.standardised(noise))[0][1:] ** 2
        # Accumulated from the tail: the head is of size n.
        return np.asarray(-from_the_tail(explained) / 2 - triangle.costs[:, None])

    return Family(
        prior=prior,
        thetas=problem.ranks,
        spreads=triangle.spreads,
        log_evidence=log_evidence,
        member=cache(lambda m: DenseConjugate(problem, prior.given(m), triangle.factors(int(m)))),
        width=problem.width,
        member_width=problem.width,
    )
