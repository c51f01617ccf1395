"""The random numbers of a cell of a user's own model."""

import ctypes
import random
from typing import Any

import numpy as np
from numpy.random import MT19937


class Generators:
    """Seeding costs more than many a cell, so what several methods share of it is done once."""

    def __init__(self) -> None:
        self._cell: tuple[int, object] | None = None
        self._sequence = np.random.SeedSequence(0)
        self._seeded: object = None  # NumPy's global state, as it was last seeded.

    def of(self, seed: int, n: object) -> np.random.Generator:
        """By n and the seed alone, so that methods are compared on the same data.

        The global generators are seeded too, for a function that draws from those.
        """
        spawn_key = (n,) if type(n) is int and n >= 0 else ()
        is_shared = self._cell == (seed, spawn_key) and not self._sequence.n_children_spawned
        if not is_shared:
            self._cell = seed, spawn_key
            self._sequence = np.random.SeedSequence(seed, spawn_key=spawn_key)
            self._words = self._sequence.generate_state(4)
        if not (is_shared and self._seeded == _global_state()):
            np.random.seed(self._words[:2])  # noqa: NPY002
            self._seeded = _global_state()
        random.seed(self._words.tobytes())
        return np.random.Generator(np.random.PCG64(self._sequence))


def _global_state() -> object:
    """The start of it, which any draw after seeding changes. Asking for `state` costs more."""
    bits: Any = np.random.get_bit_generator()
    return ctypes.string_at(bits.ctypes.state_address, 16) if type(bits) is MT19937 else object()
