"""Linear data and a norm on the first K terms, and their decompositions under a prior.

With prior sds D and matrix·D/ε = U S Vᵀ, the coordinates Vᵀ D⁻¹ f are independent under the
posterior, just as in the eigenbasis. A factor on all the sds changes only S, so priors that
differ by one share all matrices.
"""

from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.data import Linear
from invstore.engine.gauges import Gauge
from invstore.engine.hierarchy import Fixed
from invstore.engine.noise import Noise
from invstore.errors import LimitError

_MOST_ENTRIES = 2**28  # In all the matrices of a mixture.


class Spectrum:
    """The decomposition, padded with zeros to one singular value for each term of the prior."""

    def __init__(self, linear: Linear, gauge: Gauge, sds: Floats) -> None:
        matrix = linear.matrix[:, : sds.size] * (sds / linear.noise_sd)
        left, values, right = _decomposed(matrix)
        more = (0, sds.size - values.size)
        self.left, self.values = np.pad(left, ((0, 0), more)), np.pad(values, more)
        self.right, self._rows = (right * sds).T, gauge.rows[:, : sds.size]  # D V

    @cached_property
    def seen(self) -> Floats:
        """What the norm sees of each column of D V."""
        return np.asarray(self._rows @ self.right)


def _decomposed(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """U, S and a square Vᵀ. In the operator's own basis the matrix is often diagonal already."""
    (height, width), diagonal = matrix.shape, matrix.diagonal()
    if height < width or np.count_nonzero(matrix) > np.count_nonzero(diagonal):
        return np.linalg.svd(matrix, full_matrices=width > height)
    return np.eye(height, width) * np.copysign(1, diagonal), np.abs(diagonal), np.eye(width)


class Problem:
    """What all priors on these terms share. Its noise is in the coordinates of `linear`."""

    def __init__(self, linear: Linear, gauge: Gauge) -> None:
        self.linear, self.gauge = linear, gauge
        self.width, self.terms = linear.matrix.shape
        self._spectra: dict[bytes, Spectrum] = {}

    def spectrum(self, prior: Fixed) -> tuple[Spectrum, float]:
        """The decomposition under the prior's sds divided by the first, and that first sd."""
        key, sds = self._shape(prior)
        if key not in self._spectra:
            self._spectra[key] = Spectrum(self.linear, self.gauge, sds / sds[0])
        return self._spectra[key], float(sds[0])

    def keep(self, priors: list[Fixed]) -> None:
        """Forgets all other decompositions, and refuses these priors if they would not fit."""
        keys = {self._shape(prior)[0] for prior in priors}
        self._spectra = {key: value for key, value in self._spectra.items() if key in keys}
        # Seeds give weight to a few dozen of the priors at most, and only those get matrices.
        if (3 * len(keys) + min(len(priors), 48)) * self.width * self.terms > _MOST_ENTRIES:
            raise LimitError(
                f"at least {self.terms:,} terms matter for each of {len(priors)} values of the "
                "hyperparameter, which would not fit in memory outside the operator's own basis, "
                "grid and norms; use a smoother prior or a smaller n"
            )

    def standardised(self, noise: Noise) -> Floats:
        """The data over the noise's sd, as (coordinate, seed)."""
        return np.asarray(self.linear.signal[:, None] / self.linear.noise_sd + noise.values.T)

    def _shape(self, prior: Fixed) -> tuple[bytes, Floats]:
        sds = np.trim_zeros(prior.scales(np.arange(1.0, self.terms + 1)), "b")
        return np.round(np.log(sds / sds[0] + 1e-300), 8).tobytes(), sds
