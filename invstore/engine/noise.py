"""Standard normal noise, keyed so that any cell can be drawn again on its own."""

import copy
import hashlib
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ints


class Noise:
    """Z_1, …, Z_width for each seed, a row a seed.

    Each (key, seed) has a stream of its own, so Z_j depends on neither the width nor the other
    seeds.
    """

    def __init__(self, key: str, seeds: Ints, width: int) -> None:
        self.key, self.seeds = key, seeds
        self.values: Floats = np.empty((seeds.size, width))
        # The hash is the generator's whole state: a SeedSequence costs as much as 900 normals.
        digests = [_digest(key, seed) for seed in seeds.tolist()]
        words = np.frombuffer(b"".join(digests), "<u8").reshape(-1, 4).tolist()
        bits = np.random.SFC64(0)
        state, draw = bits.state, np.random.Generator(bits).standard_normal
        for row, state["state"]["state"] in zip(self.values, words, strict=True):
            bits.state = state
            draw(out=row)

    @cached_property
    def squares(self) -> Floats:
        return np.square(self.values)

    @classmethod
    def silence(cls, width: int) -> Noise:
        """One seed whose noise is zero."""
        return cls("", np.arange(1), 0).holding(np.zeros((1, width)))

    def holding(self, values: Floats) -> Noise:
        """The same seeds with other values, such as their noise in other coordinates."""
        other = copy.copy(self)
        vars(other).pop("squares", None)
        other.values = values
        return other

    def of(self, rows: Ints, width: int | None = None) -> Noise:
        """Some of the seeds."""
        other = self.holding(self.values[rows, :width])
        other.seeds = self.seeds[rows]
        return other


def stream(key: str, seed: int, purpose: str) -> np.random.Generator:
    """Randomness of one seed that is independent of its noise, such as its design's."""
    return np.random.default_rng(int.from_bytes(_digest(f"{key}/{purpose}", seed)))


def _digest(key: str, seed: int) -> bytes:
    return hashlib.blake2s(f"{key}/{seed}".encode()).digest()
