"""A likelihood, as the sampler sees it."""

from abc import ABC, abstractmethod
from typing import ClassVar

from invstore.engine.arrays import Flags, Floats


class Likelihood(ABC):
    """A smooth function of the first K coefficients f."""

    is_quadratic: ClassVar[bool] = False  # Whether the log likelihood is.
    # A change of the function by less than this root mean square leaves the information as it is.
    reach: ClassVar[float] = 0.005
    _expansion: tuple[Floats, Floats] | None = None

    @abstractmethod
    def evaluate(self, f: Floats) -> tuple[Floats, Floats]:
        """The log likelihood of each row of f, and its gradient."""

    @abstractmethod
    def information(self, f: Floats) -> Floats:
        """Minus the Hessian at one f, or a positive semi-definite matrix that is close to it."""

    def information_near(self, f: Floats) -> Floats:
        """The last information that was computed, for as long as it serves."""
        if self._expansion:
            at, known = self._expansion
            change = f.size * (f - at) @ known @ (f - at)
            if self.is_quadratic or change < self.reach**2 * known.trace():
                return known
        self._expansion = f, self.information(f)
        return self._expansion[1]

    def gain(self, variance: float) -> float:
        """The factor on f by which later terms act, if they add this variance to each f(x)."""
        return 1.0

    @property
    def idle(self) -> Flags | bool:
        """The terms that change neither the data nor what is estimated."""
        return False

    def coarser(self) -> Likelihood | None:
        """A version with half as many nodes, if there is one."""
        return None

    def rounded(self) -> Likelihood | None:
        """A version in single precision, if there is one."""
        return None
