"""Regression on the grid, by brute force in observation space, from the definitions alone."""

from dataclasses import dataclass

import numpy as np

from invstore.engine.noise import Noise
from tests.engine.cells import setting

TERMS, EXPLICIT = 20_000, 256
ROOT_2 = np.sqrt(2)


def system(operator, x, k):
    """φ_k(x), ψ_k(x) and κ_k."""
    angle = np.pi * x[:, None]
    sine = ROOT_2 * np.sin(angle * k)
    if operator == "volterra":
        half = k - 0.5
        return ROOT_2 * np.cos(angle * half), ROOT_2 * np.sin(angle * half), 1 / (np.pi * half)
    if operator == "poisson":
        return sine, sine, (np.pi * k) ** -2
    if operator == "heat":
        return sine, sine, np.exp(-0.02 * (np.pi * k) ** 2)
    if operator == "identity":
        cosine = np.where(k == 1, 1, ROOT_2 * np.cos(angle * (k - 1)))
        return cosine, cosine, np.ones(k.size)
    turns = 2 * angle * (k // 2)
    waves = np.where(k == 1, 1, ROOT_2 * np.where(k % 2, np.sin(turns), np.cos(turns)))
    return waves, waves, (1 + (2 * np.pi * (k // 2)) ** 2) ** -0.5


def true_coefficients(truth, beta, k):
    if truth == "lacunary":
        j = np.log2(np.maximum(k - 1, 0.3))
        return np.where(j % 1 == 0, 2 ** (-j * beta), 0)
    return k ** (-beta - 0.5) * (np.sin(k) if truth == "oscillating" else 1)


@dataclass
class Normal:
    log_evidence: float
    mean: np.ndarray
    variances: np.ndarray  # The diagonal of the covariance.
    covariance: np.ndarray  # Of the first EXPLICIT terms.


class Regression:
    def __init__(self, *, n, seed, operator="volterra", truth="power", beta=1.5, sigma=1):
        self.keys = {"operator": operator, "truth": truth, "beta": beta, "sigma": sigma}
        self.k, self.sigma = np.arange(1.0, TERMS + 1), sigma
        x = (np.arange(1, n + 1) - 0.5 * (operator != "convolution")) / n
        _, images, singular_values = system(operator, x, self.k)
        self.matrix = images * singular_values
        self.truth = true_coefficients(truth, beta, self.k)
        # Noise coordinate j lies along ψ_j at the points.
        directions = images[:, :n] / np.linalg.norm(images[:, :n], axis=0)
        noise = Noise(f"{setting(**self.keys).noise_key}/{n}", np.array([seed]), n).values[0]
        self.y = self.matrix @ self.truth + sigma * directions @ noise

    def normal(self, variances):
        cross = self.matrix * variances
        gram = cross @ self.matrix.T + self.sigma**2 * np.eye(self.y.size)
        inverse = np.linalg.inv(gram)
        gain = inverse @ cross
        return Normal(
            -(self.y @ inverse @ self.y + np.linalg.slogdet(gram)[1]) / 2,
            self.y @ gain,
            variances - np.einsum("ik,ik->k", gain, cross),
            np.diag(variances[:EXPLICIT]) - cross[:, :EXPLICIT].T @ gain[:, :EXPLICIT],
        )

    def moments(self, normals, weights):
        """The metrics of a mixture that need no quantile, and its mean."""
        mean = sum(w * normal.mean for w, normal in zip(weights, normals, strict=True))
        spreads = [normal.variances.sum() + np.sum((normal.mean - mean) ** 2) for normal in normals]
        metrics = {
            "error": np.linalg.norm(mean - self.truth),
            "spread": np.sqrt(weights @ spreads),
            "prediction_error": np.sqrt(np.mean((self.matrix @ (mean - self.truth)) ** 2)),
        }
        return metrics, mean

    def distances(self, normals, weights, centres, draws=200_000):
        """From posterior draws to each centre. Directions of tiny variance add their mean."""
        rng, distances = np.random.default_rng(0), []
        for normal, count in zip(normals, rng.multinomial(draws, weights), strict=True):
            if count:
                variances, axes = (a[..., -24:] for a in np.linalg.eigh(normal.covariance))
                offsets = normal.mean - np.array(centres)
                shifts = rng.standard_normal((count, 24)) * np.sqrt(variances.clip(min=0))
                constant = np.sum(offsets**2, axis=1) + normal.variances.sum() - variances.sum()
                cross = 2 * shifts @ (offsets[:, :EXPLICIT] @ axes).T
                distances.append(constant + cross + np.sum(shifts**2, axis=1, keepdims=True))
        return np.sqrt(np.vstack(distances)).T


def normalised(log_weights):
    weights = np.exp(log_weights - np.max(log_weights))
    return weights / weights.sum()
