"""The posterior under a Gaussian prior on decoupled data.

Every squared distance is a sum over classes of quadratics in their noise. So the seeds enter
only through two matrix products, and nothing is drawn from the posterior.
"""

from dataclasses import dataclass, replace

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.balls.forms import LEADING, Form, Pooling
from invstore.engine.decoupled.data import Decoupled
from invstore.engine.decoupled.piece import ClassPiece
from invstore.engine.decoupled.truncation import Truncation, truncate
from invstore.engine.decoupled.update import Affine, Quadratic, update
from invstore.engine.exact import Component, Normal
from invstore.engine.hierarchy import Fixed
from invstore.engine.noise import Noise
from invstore.engine.pieces import Expanded, certain
from invstore.engine.sequences.aliasing import Unaliased
from invstore.engine.sequences.coefficients import Wave


class Conjugate(Component):
    def __init__(self, data: Decoupled, fixed: Fixed, truncation: Truncation | None = None) -> None:
        prior = data.variances(fixed)
        head, bands = truncation or truncate(data, prior)
        j, _, counts, truth_counts = data.classes(head)
        posterior = update(data, prior, j, bands)
        self.data, self.prior, self.width, self.balls = data, fixed, head, {}
        self.member_miss = Affine(*(part[:head] for part in posterior.member_miss))
        self.image_miss = Affine(*(part[:head] for part in posterior.image_miss))

        # The largest variances stay terms of their own in the quadratic form. The rest are pooled.
        largest = np.argsort(-posterior.variances[:head], axis=None, kind="stable")[:LEADING]
        leading = np.unravel_index(largest, posterior.variances.shape)
        self._leading_classes, self._largest = leading[0], largest
        self._leading = Quadratic(*(c[leading][:, None] for c in posterior.miss))
        small = posterior.variances.copy()
        small[leading] = 0
        far = replace(data, aliasing=Unaliased()).classes(0, bands * data.aliasing.classes + 1)
        far_k = far.j.astype(float)
        far_variances = prior(far_k)
        pool = Pooling.up_to(float(max(small.max(), far_variances.max(initial=0))))
        shares, far_shares = pool.shares(small), pool.shares(far_variances)
        shares[:, leading[0], leading[1]] = 0

        variances = np.einsum("pca,ca,c->p", shares, small, counts)
        variances += far_shares @ (far.counts * far_variances)
        variances[0] += counts @ posterior.far_variance
        variances[0] += Wave(lambda k: np.sqrt(prior(k))).remainder(np.ones_like)
        kept = posterior.variances[leading]
        self.central = Form(
            np.concatenate([kept, pool.weights]),
            np.concatenate([kept, variances]),
            np.zeros((kept.size + variances.size, 1)),
        )
        self._axes, self._shares = posterior.axes[:head], shares[:, :head].reshape(len(shares), -1)

        # A row for each pooled weight, and a last one for the prediction error.
        rows = []
        squares = posterior.miss, posterior.far_miss, Quadratic.squared(*posterior.image_miss)
        for miss, far_miss, prediction_miss in zip(*squares, strict=True):
            row = np.empty((variances.size + 1, j.size))
            np.einsum("pca,ca->pc", shares, miss, out=row[:-1])
            row[0] += far_miss
            row[-1] = prediction_miss
            rows.append(row)
        constant = rows[0] @ truth_counts + rows[2][:, head:] @ counts[head:]
        constant[:-1] += far_shares @ (far.truth_counts * data.truth(far_k) ** 2)
        constant[0] += data.truth.remainder(np.ones_like)
        constant[-1] += data.unobserved()
        self._sums = Quadratic(constant[:, None], rows[1][:, :head], rows[2][:, :head])

    def posterior(self, noise: Noise) -> _Normal:
        sums = self._sums.summed(noise)
        constant, linear, square = self._leading
        z = noise.values.T[self._leading_classes]
        squares = np.concatenate([constant + z * (linear + z * square), sums[:-1]])
        return _Normal(self, noise, replace(self.central, squares=squares), sums[-1])

    def around(self, offsets: Floats) -> Form:
        classes, members, _ = self._axes.shape
        if members > 1:
            offsets = self._axes.transpose(0, 2, 1) @ offsets.reshape(classes, members, -1)
        squares = np.square(offsets.reshape(classes * members, -1))
        squares = np.concatenate([squares[self._largest], self._shares @ squares])
        return replace(self.central, squares=squares)


@dataclass
class _Normal(Normal):
    inference: Conjugate
    noise: Noise
    distance: Form
    prediction_error: Floats

    def __post_init__(self) -> None:
        self.error = self.distance.squares.sum(axis=0)
        self.spread = np.full(self.error.shape, self.distance.variances.sum())

    def to_truth(self) -> Form:
        return self.distance

    def misses(self) -> tuple[Floats, Floats]:
        z = self.noise.values[:, : self.inference.width]
        members, images = self.inference.member_miss, self.inference.image_miss
        miss = members.offset + members.slope * z[:, :, None]
        return miss.reshape(len(z), -1).T, (images.offset + images.slope * z).T

    def function(self) -> Expanded:
        member = self.inference
        piece = ClassPiece(member.data, member.prior, self.noise.values[0, : member.width])
        return Expanded(member.prior, [piece], certain(piece.log_evidence))
