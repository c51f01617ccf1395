"""An operator less a constant, which is how a free offset leaves the problem.

With a flat prior on c in y = c + Af + noise, the likelihood of f is that of
y − ȳ = (Af − mean Af) + noise.
"""

from pydantic import InstanceOf

from invstore.engine.arrays import Floats, chunks
from invstore.engine.bases.basis import System
from invstore.engine.memory import remembered
from invstore.engine.observations import Points
from invstore.engine.operators import Operator
from invstore.engine.sequences.coefficients import Coefficients


class Anchored(Operator):
    """gain × (Af less its weighted mean over some points)."""

    kind = "anchored"

    inner: InstanceOf[Operator]
    anchor: InstanceOf[Points]
    gain: float

    @property
    def basis(self) -> System:
        return self.inner.basis

    @property
    def smoothing(self) -> float:
        return self.inner.smoothing

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        return self.gain * (self.inner.image(system, x, terms) - _level(self, system, terms))

    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        level = self.anchor.roots**2 @ self.inner.series(f, self.anchor.x, tolerance)
        return self.gain * (self.inner.series(f, x, tolerance) - float(level))


@remembered
def _level(operator: Anchored, system: System, terms: int) -> Floats:
    x, weights = operator.anchor.x, operator.anchor.roots**2
    level: Floats = 0 * weights[:1]
    for part in chunks(len(x), terms):
        level = level + weights[part] @ operator.inner.image(system, x[part], terms)
    return level
