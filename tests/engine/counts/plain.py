"""The priors and the likelihoods of both models, written from their definitions alone."""

import numpy as np
from scipy import special, stats

MESH = (np.arange(200) + 0.5) / 200
LINKS = {"logistic": special.expit, "probit": special.ndtr}


def cosines(x, terms):
    return np.where(np.arange(terms), np.sqrt(2) * np.cos(np.pi * np.outer(x, np.arange(terms))), 1)


def series_draws(prior, count, rng, terms=48):
    """Coefficients as (draw, term), and the hyperparameter."""
    k, kind = np.arange(1, terms + 1), prior["kind"]
    if kind == "series":
        hyper = rng.geometric(1 - np.exp(-prior.get("penalty", 1)), count)
        laws = {"gaussian": rng.normal, "laplace": rng.laplace, "student": stats.t(3).rvs}
        law = prior.get("coefficients", "gaussian")
        xi = laws[law](size=(count, terms), **{"random_state": rng} if law == "student" else {})
        return xi * (k <= hyper[:, None]) * prior.get("scale", 1), hyper
    xi, smoothness, hyper = rng.normal(size=(count, terms)), prior.get("smoothness"), np.ones(count)
    if kind == "gaussian_mixture":
        hyper = rng.gamma(prior["shape"], 1 / prior["rate"], count) ** -0.5
        xi *= hyper[:, None]
    if kind == "gaussian_adaptive":
        law = stats.truncexpon(prior["upper"] - prior["lower"], prior["lower"])
        hyper = law.rvs(count, random_state=rng)
        smoothness = hyper[:, None]
    return xi * k ** (-0.5 - smoothness), hyper


def density_draws(prior, x, count, n, rng):
    """Densities at x as (draw, point), and the hyperparameter."""
    if prior["kind"] not in ("histogram", "kernel_mixture"):
        f, hyper = series_draws(prior, count, rng)
        normaliser = np.exp(f @ cosines(MESH, f.shape[1]).T).mean(axis=1, keepdims=True)
        return np.exp(f @ cosines(x, f.shape[1]).T) / normaliser, hyper
    sizes = 2 ** np.arange(8)
    if prior["kind"] == "kernel_mixture":
        powers = 2 ** (np.arange(60) / 4)
        sizes = np.unique(np.round(powers[powers <= 4 * np.sqrt(n)])).astype(int)
    chances = np.exp(-prior["penalty"] * sizes)
    hyper, values = rng.choice(sizes, count, p=chances / chances.sum()), np.empty((count, x.size))
    for m in np.unique(hyper):
        centres = (np.arange(m) + 0.5) / m
        if prior["kind"] == "histogram":
            shapes = m * (np.minimum(x * m // 1, m - 1) == np.arange(m)[:, None])
        else:
            images = [2 * turn + side * centres for turn in range(-3, 4) for side in (-1, 1)]
            shapes = stats.norm.pdf(x, np.array(images)[:, :, None], 0.8 / m).sum(axis=0)
        values[hyper == m] = rng.dirichlet(np.ones(m), np.sum(hyper == m)) @ shapes
    return values, hyper


def quantile(values, weights, level):
    order = np.argsort(values)
    return values[order][np.searchsorted(weights[order].cumsum(), level)]
