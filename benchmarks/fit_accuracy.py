"""`fit` with its defaults, against scikit-learn's Gaussian process on the same data."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.integrate import cumulative_trapezoid
from threadpoolctl import threadpool_limits

import invstore
from benchmarks.measuring import Figure, peer_python

TRUTHS = {
    "line": lambda x: 1 + 2 * x,
    "sine": lambda x: np.sin(2 * np.pi * x + 0.5),
    "bump": lambda x: np.exp(-((x - 0.5) ** 2) / 0.005),
    "chirp": lambda x: np.sin(8 * np.pi * x**2),
}
NOISE = {"identity": 0.1, "volterra": 0.01}
AT = (np.arange(100) + 0.5) / 100
OUTER = (AT < 0.05) | (AT > 0.95)


def simulate(truth: str, operator: str, sets: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Uniform x and noisy y, with a row for each data set."""
    rng, fine = np.random.default_rng(0), np.linspace(0, 1, 100_001)
    x, signal = rng.random((sets, n)), TRUTHS[truth](fine)
    if operator == "volterra":
        signal = cumulative_trapezoid(signal, fine, initial=0)
    return x, np.interp(x, fine, signal) + NOISE[operator] * rng.standard_normal(x.shape)


def peer(x: np.ndarray, y: np.ndarray, operator: str) -> tuple[np.ndarray, float]:
    """Its estimates at AT, and the seconds that they took."""
    script = Path(__file__).with_name("gaussian_process.py")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "arrays.npz")
        np.savez(path, x=x, y=y, at=AT, derivative=operator == "volterra")
        subprocess.run(
            [peer_python("scikit-learn", "scikit-learn"), "-P", script, path], check=True
        )
        with np.load(path) as found:
            return found["means"], float(found["seconds"])


def accuracy(truth: str, operator: str) -> Iterator[Figure]:
    x, y = simulate(truth, operator, 200, 200)
    bands = [invstore.fit(*data, operator=operator).predict(AT) for data in zip(x, y, strict=True)]
    mean, lower, upper = (np.array([b[name] for b in bands]) for name in ("mean", "lower", "upper"))
    f = TRUTHS[truth](AT)
    covered = 100 * ((lower <= f) & (f <= upper))
    ratio = np.sqrt(np.mean((mean - f) ** 2) / np.mean((peer(x, y, operator)[0] - f) ** 2))
    yield Figure(f"{truth} by {operator}: points in the 95% band", covered.mean(), "%", at_least=93)
    yield Figure("in the outer twentieths", covered[:, OUTER].mean(), "%", at_least=90)
    yield Figure("its RMSE over scikit-learn's", ratio, at_most=1.25)


def measure() -> Iterator[Figure]:
    with threadpool_limits(1):
        cases = [list(accuracy(truth, operator)) for operator in NOISE for truth in TRUTHS]
    yield from (figure for case in cases for figure in case)
    mean = np.exp(np.mean([np.log(case[-1].measured) for case in cases]))
    yield Figure("the geometric mean of the eight ratios", mean, at_most=1)
