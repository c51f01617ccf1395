"""Notices when NumPy changes the numbers that a seed gives, which any of its releases may do."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from invstore.engine.noise import Noise, stream

# By the names of a generator's methods: what draws from a posterior use, and what a chain does.
DRAWS = ("choice", "normal", "random", "standard_normal")
CHAIN = (*DRAWS, "integers", "permutation", "standard_exponential", "uniform")

# Enough to reach the rare branches of rejection methods. A few would miss the change that
# NumPy 2.5 made to the binomial, which shows only after thousands.
_SIZE = 2**13

# Draws from each of the algorithms between which a method chooses.
_PROBES: dict[str, Callable[[np.random.Generator], list[Any]]] = {
    "noise": lambda _: [Noise("probe", np.arange(2), _SIZE).values],
    "random": lambda rng: [rng.random(16)],
    "uniform": lambda rng: [rng.uniform(0.9, 1.1, 16)],
    "integers": lambda rng: [rng.integers(2**62, size=16)],
    "permutation": lambda rng: [rng.permutation(100)],
    "choice": lambda rng: [
        rng.choice(3, 100, p=[0.2, 0.3, 0.5]),
        rng.choice(1000, 100),
        *(rng.choice(count, 500, replace=False) for count in (1000, 20_000)),
    ],
    "normal": lambda rng: [rng.normal(1, 2, _SIZE)],
    "standard_normal": lambda rng: [
        rng.standard_normal(_SIZE),
        rng.standard_normal(_SIZE, np.float32),
    ],
    "standard_exponential": lambda rng: [rng.standard_exponential(_SIZE)],
    "standard_gamma": lambda rng: [rng.standard_gamma([0.01, 0.5, 1, 2, 1e4], (_SIZE, 5))],
    "beta": lambda rng: [rng.beta([0.1, 0.5, 0.5, 2], [0.1, 1, 2, 100], (_SIZE, 4))],
    "binomial": lambda rng: [
        rng.binomial(n, p, _SIZE)
        for n, p in [(1, 0.3), (20, 0.8), (400, 0.2), (1000, 0.9), (10**9, 0.5), (10**15, 1e-14)]
    ],
    "multinomial": lambda rng: [
        rng.multinomial(n, np.full(_SIZE, 1 / _SIZE)) for n in (10**3, 4 * 10**5, 10**6, 10**9)
    ],
}

# What the probes gave in invstore 0.1. It has no entry for the binomial and the multinomial,
# since it stored cells both before and after NumPy 2.5 changed them.
_RELEASED = {
    "noise": "4c3e72a5805a",
    "random": "893cbca441fb",
    "uniform": "51e44e1f2a6d",
    "integers": "effce33bb7f3",
    "permutation": "abffb394340c",
    "choice": "b30d1232ff11",
    "normal": "889e1f3f2ceb",
    "standard_normal": "86b692cc4190",
    "standard_exponential": "01e8dc67d1e8",
    "standard_gamma": "7c4b05260f7f",
    "beta": "3db95e84d63e",
}


def changed(streams: Iterable[str]) -> dict[str, str]:
    """The fingerprints of those streams whose numbers are not the ones of the first release."""
    found = {name: _fingerprint(name) for name in streams}
    return {f"stream.{name}": own for name, own in found.items() if own != _RELEASED.get(name)}


@cache
def _fingerprint(name: str) -> str:
    draws = np.concatenate(_PROBES[name](stream("probe", 0, name)), axis=None, dtype=float)
    # Rounded, since the last digits of a logarithm depend on the platform.
    return hashlib.sha256(draws.round(3).astype("<f8").tobytes()).hexdigest()[:12]
