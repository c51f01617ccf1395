"""Logarithms of sequences, at ranks where the sequences themselves are too small for a float."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, Ranks

LAST_RANK = 1e300

_TINY = 1e-290  # Smaller numbers may have lost digits.
_ABRUPT = 1e40  # A sequence that ends so far above that is cut off, and has not underflowed.
_OCTAVES = 2.0 ** np.arange(997)


class Logarithm:
    """log |s(k)|. Once s underflows, it goes on as it last did: as k^(−p), or as exp(−a·k^b)."""

    def __init__(self, sequence: RankFunction) -> None:
        self._sequence = sequence

    def __call__(self, k: Ranks) -> Floats:
        logs = np.log(self._sizes(k))
        if self._continuation and (lost := k > self._continuation[0]).any():
            logs[lost] = self._continuation[1](k[lost])
        return logs

    @cached_property
    def is_smooth(self) -> bool:
        """Whether even and odd ranks agree. Past 2⁵³ every float is even."""
        even, odd = self._sizes(2.0**40 + np.arange(2)).tolist()
        return math.isclose(even, odd, rel_tol=1e-3)

    def _sizes(self, k: Ranks) -> Floats:
        return np.abs(self._sequence(k.ravel()), dtype=float).reshape(k.shape)

    def _overflows(self, k: Ranks) -> bool:
        """As (1 + k²)^(−¼) does, which then gives 0."""
        try:
            with np.errstate(over="raise"):
                self._sizes(k)
        except FloatingPointError:
            return True
        return False

    @cached_property
    def _continuation(self) -> tuple[float, RankFunction] | None:
        """The last rank that a float can hold, and the law from there on."""
        sizes = self._sizes(_OCTAVES)
        # A large factor may hide that the rest has underflowed.
        tiny = _TINY * sizes[0].clip(1, 1e200)
        if sizes[-1] >= tiny or not (sizes >= tiny).any():
            return None
        k = _OCTAVES[sizes >= tiny][-1] * np.linspace(1, 2, 65)
        sizes = self._sizes(k)
        end = k[last := np.flatnonzero(sizes >= tiny)[-1]]
        if sizes[last] > _ABRUPT * tiny and not self._overflows(k[last:]):
            return None
        k = end * np.linspace(0.25, 1, 13)
        k = 2 * np.floor(k / 2) if end > 32 else k
        return end, _law(k, np.log(self._sizes(k)))


def _law(k: Floats, logs: Floats) -> Callable[[Ranks], Floats]:
    """Through these points, of which the last is the farthest."""
    early, *_, late = slopes = np.diff(logs) / np.diff(np.log(k))
    if not late / early > 1.05:
        return lambda later: logs[-1] + slopes.mean() * np.log(later / k[-1])

    def terms(ranks: Ranks, b: float) -> Floats:
        # The second term allows for a shift, as in exp(−(k − ½)²).
        t = ranks / k[-1]
        return np.stack([t**b, t ** (b - 1), np.log(t), np.ones(t.shape)], axis=-1)

    b = np.log(late / early) / np.log(k[-2:].mean() / k[:2].mean())
    for _ in range(8):  # Gauss and Newton's method.
        own = terms(k, b)
        factors = np.linalg.lstsq(own, logs)[0]
        slope = factors[0] * own[:, 0] * own[:, 2]
        b += np.linalg.lstsq(np.column_stack([own, slope]), logs)[0][-1].clip(-b / 8, b / 8)
    b = round(b, 4)  # Two sequences with one b must keep their ratio.
    factors = np.linalg.lstsq(terms(k, b), logs)[0]
    factors[abs(factors) < 1e-6] = 0
    return lambda later: np.fmax(terms(later, b) @ factors, -np.inf)
