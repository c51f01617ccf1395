"""A user's data as a study's inference reads them, with no truth and no free offset."""

import math
from dataclasses import dataclass, replace

import numpy as np
from pydantic import InstanceOf

from invstore.engine.arrays import Floats, chunks, first
from invstore.engine.bases.basis import System
from invstore.engine.data import Data, Linear
from invstore.engine.fitting.task import Task, probes
from invstore.engine.gauges import Gauge
from invstore.engine.memory import remembered
from invstore.engine.norms import Norm
from invstore.engine.observations import Points, Scattered
from invstore.engine.operators import Operator
from invstore.engine.sequences.coefficients import ZERO, Coefficients
from invstore.engine.sequences.sums import tail_sum


@dataclass(frozen=True, kw_only=True)
class Measured(Scattered):
    terms: int  # So many make all the signal that the data show. What they leave is noise.

    def likelihood(self, basis: System, terms: int) -> Linear:
        linear = super().likelihood(basis, terms)
        return linear if terms < self.terms else replace(linear, rest=0)


def measured(task: Task, operator: Operator, sigma: float) -> Measured:
    data, total = task.data, task.data.weights.sum()
    points = Points(data.x, data.weights / total)
    return Measured(
        operator=Centred(inner=operator, points=points) if task.offset else operator,
        truth=ZERO,
        beta=math.nan,
        n=data.n,
        points=points,
        sigma=sigma * math.sqrt(data.n / total),
        y=data.y,
        terms=task.terms,
    )


class Centred(Operator):
    """Af less its weighted mean over some points, which is how a free offset leaves the problem.

    With a flat prior on c in y = c + Af + noise, the likelihood of f is that of
    y − ȳ = (Af − mean Af) + noise.
    """

    kind = "centred"

    inner: InstanceOf[Operator]
    points: InstanceOf[Points]

    @property
    def basis(self) -> System:
        return self.inner.basis

    @property
    def smoothing(self) -> float:
        return self.inner.smoothing

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        return np.asarray(self.inner.image(system, x, terms) - _level(self, system, terms))

    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        level = self.points.roots**2 @ self.inner.series(f, self.points.x, tolerance)
        return self.inner.series(f, x, tolerance) - float(level)


@remembered
def _level(operator: Centred, system: System, terms: int) -> Floats:
    x, weights = operator.points.x, operator.points.roots**2
    parts = chunks(len(x), terms)
    return np.asarray(sum(weights[i] @ operator.inner.image(system, x[i], terms) for i in parts))


class Probes(Norm):
    """The root mean square at a few points, which costs little however many terms there are."""

    kind = "probes"

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        x = probes(data.operator, 32)
        return Gauge(
            rows=basis.values(x, first(terms)) / np.sqrt(len(x)),
            truth=np.zeros(len(x)),
            rest=0,
            tail=lambda variances: tail_sum(variances, terms + 1),
            finite=True,
        )
