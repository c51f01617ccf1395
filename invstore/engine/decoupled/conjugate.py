"""The posterior under a Gaussian prior on decoupled data.

Every squared distance is a sum over classes of quadratics in their noise. So the seeds enter
only through two matrix products, and nothing is drawn from the posterior.
"""

from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import Floats, RankFunction
from invstore.engine.balls.forms import LEADING, Form, Pooling
from invstore.engine.balls.inversion import quantile
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.decoupled.truncation import truncate
from invstore.engine.decoupled.update import Quadratic, update
from invstore.engine.functions import RandomFunction
from invstore.engine.noise import Noise
from invstore.engine.posterior import Inference, Posterior
from invstore.engine.sequences.aliasing import Unaliased
from invstore.engine.sequences.coefficients import Wave


class Conjugate(Inference):
    """Inference for independent N(0, prior(k)) coefficients."""

    def __init__(self, data: Decoupled, prior: RankFunction) -> None:
        head, bands = truncate(data, prior)
        j, _, counts, truth_counts = data.classes(head)
        posterior = update(data, prior, j, bands)
        self.width = head

        # The largest variances stay terms of their own in the quadratic form. The rest are pooled.
        largest = np.argsort(-posterior.variances[:head], axis=None, kind="stable")[:LEADING]
        leading = np.unravel_index(largest, posterior.variances.shape)
        self._leading_classes = leading[0]
        self._leading = Quadratic(*(c[leading][:, None] for c in posterior.miss))
        small = posterior.variances.copy()
        small[leading] = 0
        far = replace(data, aliasing=Unaliased()).classes(0, bands * data.aliasing.classes + 1)
        far_k = far.j.astype(float)
        far_variances = prior(far_k)
        pool = Pooling.up_to(max(small.max(), far_variances.max(initial=0)))
        shares, far_shares = pool.shares(small), pool.shares(far_variances)
        shares[:, leading[0], leading[1]] = 0

        variances = np.einsum("pca,ca,c->p", shares, small, counts)
        variances += far_shares @ (far.counts * far_variances)
        variances[0] += counts @ posterior.far_variance
        variances[0] += Wave(lambda k: np.sqrt(prior(k))).remainder(np.ones_like)
        kept = posterior.variances[leading]
        self._central = Form(
            np.concatenate([kept, pool.weights]),
            np.concatenate([kept, variances]),
            np.zeros((kept.size + variances.size, 1)),
        )
        self._balls: dict[float, Floats] = {}

        # A row for each pooled weight, and a last one for the prediction error.
        rows = []
        for miss, far_miss, prediction_miss in zip(
            posterior.miss, posterior.far_miss, posterior.prediction_miss, strict=True
        ):
            row = np.empty((variances.size + 1, j.size))
            np.einsum("pca,ca->pc", shares, miss, out=row[:-1])
            row[0] += far_miss
            row[-1] = prediction_miss
            rows.append(row)
        constant = rows[0] @ truth_counts + rows[2][:, head:] @ counts[head:]
        constant[:-1] += far_shares @ (far.truth_counts * data.truth(far_k) ** 2)
        constant[0] += data.truth.remainder(np.ones_like)
        if data.aliasing.open_ended:
            constant[-1] += data.truth.remainder(lambda k: data.singular_values(k) ** 2)
        self._sums = Quadratic(constant[:, None], rows[1][:, :head], rows[2][:, :head])

    def posterior(self, noise: Noise) -> Posterior:
        constant, linear, square = self._sums
        sums = constant + linear @ noise.values[:, : self.width].T
        sums += square @ noise.squares[:, : self.width].T
        constant, linear, square = self._leading
        z = noise.values.T[self._leading_classes]
        squares = np.concatenate([constant + z * (linear + z * square), sums[:-1]])
        return _Gaussian(self, replace(self._central, squares=squares), sums[-1])

    def ball_at_mean(self, level: float) -> Floats:
        """The squared credible radius, which is the same for every seed."""
        if level not in self._balls:
            self._balls[level] = quantile(self._central, level)
        return self._balls[level]


@dataclass
class _Gaussian(Posterior):
    inference: Conjugate
    distance: Form  # ‖f − f0‖²
    prediction_error: Floats

    def __post_init__(self) -> None:
        self.error = self.distance.squares.sum(axis=0)
        self.spread = np.full(self.error.shape, self.distance.variances.sum())

    def function(self) -> RandomFunction:
        raise NotImplementedError

    def ball_at_truth(self, level: float) -> Floats:
        return quantile(self.distance, level)

    def ball_at_mean(self, level: float) -> Floats:
        return np.broadcast_to(self.inference.ball_at_mean(level), self.error.shape)
