"""Runs in the peers' environment, and prints the seconds and the radius of one Gaussian cell.

The cell is Volterra's problem on 4,096 midpoints with 256 terms, at smoothness = β = 1. Each of
CUQIpy's routes makes 1,000 draws. The matrices that all cells share are not timed.
"""

import contextlib
import io
import json
import time

import cuqi
import numpy as np

N, DRAWS = 4096, 1000
k, x = np.arange(1, 257), (np.arange(N) + 0.5) / N
matrix = np.sqrt(2) * np.sin(np.pi * np.outer(x, k - 0.5)) / (np.pi * (k - 0.5))
truth, rng = k**-1.5, np.random.default_rng(0)
orthogonal, triangle = np.linalg.qr(matrix)


def problem(reduced):
    observed = matrix @ truth + rng.standard_normal(N)
    model = cuqi.model.LinearModel(triangle if reduced else matrix)
    f = cuqi.distribution.Gaussian(np.zeros(k.size), cov=np.diag(k**-3.0), name="f")
    y = cuqi.distribution.Gaussian(model @ f, cov=1.0, name="y")
    data = orthogonal.T @ observed if reduced else observed
    return cuqi.problem.BayesianProblem(y, f).set_data(y=data)


def directly(given):
    return given.sample_posterior(DRAWS).samples


def by_optimisation(given):
    return cuqi.sampler.LinearRTO(given.posterior).sample(DRAWS).get_samples().samples


def cell(route, reduced):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        draws = route(problem(reduced))
    radius = np.quantile(np.linalg.norm(draws.T - truth, axis=1), 0.95)
    return time.perf_counter() - start, radius


if __name__ == "__main__":
    routes = [(route, reduced) for route in (directly, by_optimisation) for reduced in (0, 1)]
    fastest = min(routes, key=lambda route: cell(*route)[0])
    seconds, radii = np.transpose([cell(*fastest) for _ in range(20)])
    print(json.dumps([np.median(seconds), radii.mean(), radii.std() / np.sqrt(radii.size)]))
