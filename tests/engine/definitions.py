"""Each operator's defining integral, by quadrature, for a function f of one point."""

import itertools
import math

import numpy as np
from scipy.integrate import quad
from scipy.special import k0

MATRIX = np.random.default_rng(0).normal(size=(7, 5))


def integral(f, a, b, **options):
    return quad(f, a, b, epsabs=1e-8, epsrel=1e-6, limit=200, **options)[0]


def identity(f, x):
    return f(x)


def volterra(f, x):
    return integral(f, 0, x)


def poisson(f, x):
    return integral(lambda t: min(x, t) * (1 - max(x, t)) * f(t), 0, 1, points=[x])


def heat(f, x, time=0.02):
    """By the method of images."""
    images = 2 * np.arange(-3, 4)

    def kernel(t):
        bell = np.exp(-((x - t + images) ** 2) / (4 * time))
        mirrored = np.exp(-((x + t + images) ** 2) / (4 * time))
        return np.sum(bell - mirrored) / math.sqrt(4 * math.pi * time)

    return integral(lambda t: kernel(t) * f(t), 0, 1)


def convolution(f, x):
    """For γ = 1 the kernel is K₀(|t|)/π, made periodic."""
    shifts = np.arange(-25, 26)
    return integral(lambda t: k0(abs(x - t + shifts)).sum() / math.pi * f(t), 0, 1, points=[x])


def convolution_in_the_plane(f, x):
    """For γ = 2 the kernel is K₀(|t|)/2π. In polar coordinates on the four triangles about x."""
    nodes, weights = np.polynomial.legendre.leggauss(14)
    nodes, weights = (1 + nodes) / 2, weights / 2
    shifts = np.stack(np.meshgrid(*[np.arange(-16, 17)] * 2), -1).reshape(-1, 2)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) - x
    total = 0
    for a, b in itertools.pairwise(corners):
        area = abs(a[0] * b[1] - a[1] * b[0])
        for s, across in zip(nodes, weights, strict=True):
            for r, along in zip(nodes, weights, strict=True):
                t = r**2 * (a + s * (b - a))
                kernel = k0(np.hypot(*(t + shifts).T)).sum() / (2 * math.pi)
                total += across * along * 2 * r**3 * area * kernel * f(x + t)
    return total


def abel(f, x):
    return 2 * integral(lambda r: f(r) * r / math.sqrt(r + x), x, 1, weight="alg", wvar=(-0.5, 0))


def radon(f, chord):
    s, theta = chord
    normal = np.array([math.cos(theta), math.sin(theta)])
    along = math.sqrt(1 - s * s) * np.array([-normal[1], normal[0]])
    return integral(lambda t: f(s * normal + t * along), -1, 1) / 2


def matrix(f, x):
    rows, columns = MATRIX.shape
    means = [columns * integral(f, j / columns, (j + 1) / columns) for j in range(columns)]
    return MATRIX[int(x * rows)] @ means
