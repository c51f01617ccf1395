"""The bases that a declaration can name."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.bases import trigonometric
from invstore.engine.bases.basis import Basis, System
from invstore.engine.bases.polynomials import Polynomials
from invstore.engine.bases.tensor import power
from invstore.engine.bases.wavelets import Daubechies
from invstore.engine.domains import Cube

if TYPE_CHECKING:
    from invstore.engine.operators import Operator
    from invstore.engine.setting import Setting

Exponent = Annotated[float, Field(ge=-0.9, le=2)]
WaveletName = Literal["haar", "db1", "db2", "db3", "db4", "db5", "db6", "db7", "db8", "db9", "db10"]


class Separable(Basis):
    """A basis of the interval, and its tensor products on the square and the cube."""

    @abstractmethod
    def axis(self) -> System:
        """The functions on [0, 1]."""

    def on(self, operator: Operator) -> System:
        return power(self.axis(), operator.dimension)

    def unmet(self, setting: Setting) -> str | None:
        if isinstance(setting.operator.domain, Cube):
            return None
        return (
            f"{self.kind} is a basis of the interval, the square or the cube, but under "
            f"{setting.operator.kind} f lives on {setting.operator.domain}; use the basis eigen"
        )


class Explicit(Separable):
    """A basis that is given by the formula for its functions."""

    @abstractmethod
    def values(self, x: Floats, k: Ranks) -> Floats:
        """e_k(x) on [0, 1], with a row for each x."""

    def axis(self) -> System:
        return _Formula(self)


@dataclass(frozen=True)
class _Formula(System):
    basis: Explicit

    def values(self, x: Floats, k: Ranks) -> Floats:
        return self.basis.values(x, k)


class Fourier(Separable):
    """1, √2 cos 2πx, √2 sin 2πx, √2 cos 4πx, …"""

    kind = "fourier"

    def axis(self) -> System:
        return trigonometric.Fourier()


class Cosine(Separable):
    """1, then √2 cos((k−1)πx)."""

    kind = "cosine"

    def axis(self) -> System:
        return trigonometric.Cosine()


class Wavelet(Separable):
    """1, then periodic Daubechies wavelets, level by level and from left to right."""

    kind = "wavelet"

    name: WaveletName = Field("db4", description="dbN has N vanishing moments; haar is db1.")

    def axis(self) -> System:
        return Daubechies(1 if self.name == "haar" else int(self.name[2:]))


class Jacobi(Separable):
    """Polynomials of degree k − 1, orthonormal under the density ∝ (1 − x)^a x^b."""

    kind = "jacobi"

    a: Exponent = Field(0.0, description="The power of 1 − x in the weight.")
    b: Exponent = Field(0.0, description="The power of x in the weight.")

    def axis(self) -> System:
        return Polynomials(self.a, self.b)


class Legendre(Separable):
    """√(2k − 1) P_{k−1}(2x − 1): `jacobi` with a = b = 0."""

    kind = "legendre"

    def axis(self) -> System:
        return Polynomials(0, 0)


class Chebyshev(Separable):
    """1, then √2 T_{k−1}(2x − 1): `jacobi` with a = b = −½."""

    kind = "chebyshev"

    def axis(self) -> System:
        return Polynomials(-0.5, -0.5)
