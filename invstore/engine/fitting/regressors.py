"""The functions whose coefficients a fit estimates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, RankFunction, first
from invstore.engine.bases.basis import System
from invstore.engine.fitting.wide import Padded, Wide
from invstore.engine.functions import View
from invstore.engine.operators import Operator

_SAME = 1e-10  # Points this close differ by rounding.


@dataclass(frozen=True)
class Regressors:
    """Any offset, then the first terms of a system, and then a spike at each of some points.

    All later terms are so fine that they act as white noise. Where the data see f itself, they see
    that noise at their own points, and the spikes stand for it there.
    """

    operator: Operator
    system: System
    terms: int
    offset: bool
    spikes: Floats | None = None

    @property
    def width(self) -> int:
        return self.offset + self.terms + (0 if self.spikes is None else len(self.spikes))

    @property
    def half_waves(self) -> float:
        """How many the finest image has on the interval, if they are all waves, and else 0."""
        is_wave = self.operator.nature.unbounded and isinstance(self.system, Wide | Padded)
        return self.terms / 2 if is_wave and self.operator.dimension == 1 else 0

    def __call__(self, view: View) -> Floats:
        """Their values, with a row for each point."""
        if view.image:
            blocks = [self.operator.image(self.system, view.x, self.terms)]
        else:
            blocks = [self.system.values(view.x, first(self.terms))]
        if self.offset:
            blocks.insert(0, np.full((len(view.x), 1), float(view.image)))
        if self.spikes is not None:
            blocks.append(1.0 * (self._spike(view.x)[:, None] == np.arange(len(self.spikes))))
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]

    def scales(self, sds: RankFunction) -> Floats:
        """Those of the terms and of the spikes, under a prior with these sds."""
        spikes = (
            np.empty(0) if self.spikes is None else self._at_spikes(lambda k: sds(k) ** 2) ** 0.5
        )
        return np.append(sds(1.0 * first(self.terms)), spikes)

    def roughness(self, view: View) -> Callable[[RankFunction], Floats]:
        """From the prior's sds to the variance of the white noise at each point."""
        if view.image and self.operator.smoothing:
            return lambda sds: np.zeros(len(view.x))
        tails, free = self._tails(view.x), self.spikes is None or self._spike(view.x) < 0
        return lambda sds: free * tails(lambda k: sds(k) ** 2)

    @cached_property
    def _at_spikes(self) -> Callable[[RankFunction], Floats]:
        assert self.spikes is not None
        return self._tails(self.spikes)

    def _tails(self, x: Floats) -> Callable[[RankFunction], Floats]:
        tails = self.system.tails(x, self.terms)
        if self.system.crowds:
            return tails
        # The mean square of a wave is 1 in the interior, but 0 or 2 at an end.
        values = self.system.values(x, first(self.terms)[self.terms // 2 :])
        squares = np.vecdot(values, values) / values.shape[1]
        return lambda variances: squares * tails(variances)

    def _spike(self, x: Floats) -> Floats:
        """The place of the spike at each point, or −1."""
        from scipy.spatial import KDTree

        assert self.spikes is not None
        spikes, x = (points.reshape(len(points), -1) for points in (self.spikes, x))
        distance, nearest = KDTree(spikes).query(x)
        return np.where(distance < _SAME, nearest, -1)
