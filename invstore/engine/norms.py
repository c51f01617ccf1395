"""The norms in which distances are measured.

A quadratic norm is the norm of the data in some other problem: white noise under L^s for the
Sobolev norm, and regression under the identity for the empirical one. So their gauges come from
the same code as likelihoods.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from invstore.engine.arrays import Floats, RankFunction, first
from invstore.engine.bases.basis import System
from invstore.engine.data import BetaLaw, Data, Sample
from invstore.engine.functions import RandomFunction
from invstore.engine.gauges import Gauge, Probe, continued
from invstore.engine.meshes.integral import Integral
from invstore.engine.meshes.ruler import MeshRuler
from invstore.engine.meshes.supremum import Supremum
from invstore.engine.observations import Points, Scattered, white_noise
from invstore.engine.operators.generator import Generator
from invstore.engine.part import Part, Role
from invstore.engine.quadrature import beta_rule
from invstore.engine.streams import DRAWS
from invstore.errors import InputError, LimitError

if TYPE_CHECKING:
    from invstore.engine.setting import Setting

UNIFORM = (1, 1)

_MOST_PEAKED = 128


class Norm(Part):
    """A distance between functions."""

    is_quadratic: ClassVar[bool] = True  # Whether it has a `gauge`.
    measures_densities: ClassVar[bool] = False  # If so, or if not quadratic, it has a `ruler`.

    def weights(self, data: Data) -> RankFunction | None:
        """Smooth w with ‖f‖² = Σ (w_k f_k)² in the operator's basis, if there are such."""
        return None

    def probe(self, data: Data) -> Probe | None:
        """The point with ‖f‖ = |f(x)|, if there is one."""
        return None

    @abstractmethod
    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        """The distance to the truth from a sum of the first terms of any basis."""

    def ruler(self, function: RandomFunction, data: Data, rng: np.random.Generator) -> MeshRuler:
        """The distances of the draws of any posterior, from their values on a mesh."""
        raise InputError(f"the norm {self.kind} cannot be read from the values of draws")


class L2(Norm):
    """‖f‖² = ∫ f² = Σ f_k²."""

    kind = "l2"
    measures_densities = True

    def ruler(self, function: RandomFunction, data: Data, rng: np.random.Generator) -> Integral:
        return Integral(function, data, rng, 2)

    def weights(self, data: Data) -> RankFunction:
        return np.ones_like

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        return _sobolev_gauge(data, basis, terms, 0)

    def unmet(self, setting: Setting) -> str | None:
        return _infinite_draws(setting, self.kind, lambda basis: basis.growth(0))


class Sobolev(Norm):
    """‖f‖² = Σ k^(2·order/d) f_k² in the operator's basis: the norm of the paper's H_s."""

    kind = "sobolev"

    order: float = Field(1.0, ge=-10, le=10, description="The order s, which may be negative.")

    def weights(self, data: Data) -> RankFunction:
        return Generator.of(data.operator, self.order).singular_values

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        # The peaks of a polynomial of degree k lie in modes up to k², and those must all be held.
        # They begin to count about a quarter of an order before they dominate.
        peaked = self.order > 0 and basis.growth(self.order + 0.25) > self.order + 0.25
        if peaked and terms > _MOST_PEAKED**basis.dimension:
            raise LimitError(
                f"more than {_MOST_PEAKED} polynomials matter, whose peaks at the ends the norm "
                f"sobolev of order {self.order:g} cannot measure; use another basis or a smaller n"
            )
        return _sobolev_gauge(data, basis, terms, self.order)

    def unmet(self, setting: Setting) -> str | None:
        name = f"sobolev of order {self.order:g}"
        if self.order >= setting.truth.sobolev(setting.beta):
            return f"the truth is infinite in the norm {name}, which needs beta > {self.order:g}"
        basis = setting.prior.system(setting.operator)
        if basis and self.order >= (most := basis.order_in(setting.operator.basis)):
            return (
                f"the prior's functions are infinite in the norm {name}: with their smoothness "
                f"and their boundary values they are in the operator's H_s only for s < {most:g}"
            )
        return _infinite_draws(setting, name, lambda basis: basis.growth(self.order))


class Empirical(Norm):
    """‖f‖² = Σ f(x_i)²/n, at the design points."""

    kind = "empirical"

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        sample = _sample(data)
        direct = sample.observe(Generator.of(data.operator), data.truth, data.beta, 1)
        growth = _growth_under(sample.law, basis) / basis.dimension
        return Gauge.of(direct.likelihood(basis, terms), growth, finite=data.n <= terms)

    def unmet(self, setting: Setting) -> str | None:
        return _without_design(setting, self.kind) or _discontinuous(setting, self.kind)


class Designed(Norm):
    """‖f‖² = ∫ f² dP, for the law P of the design: uniform for `grid`, arcsine for `gauss`."""

    kind = "design"

    def weights(self, data: Data) -> RankFunction | None:
        return np.ones_like if _sample(data).law == UNIFORM else None

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        law = _sample(data).law
        if law is None or law == UNIFORM:
            return (L2() if law else Empirical()).gauge(data, basis, terms)
        direct = Scattered(
            operator=Generator.of(data.operator),
            truth=data.truth,
            beta=data.beta,
            n=data.n,
            sigma=1,
            points=_quadrature(law, basis, terms),
        )
        return Gauge.of(
            direct.likelihood(basis, terms), _growth_under(law, basis) / basis.dimension
        )

    def unmet(self, setting: Setting) -> str | None:
        if reason := _without_design(setting, self.kind):
            return reason
        law = setting.design.law
        if law is None:
            return _discontinuous(setting, self.kind)
        # A truth that is not continuous may grow like x^holder towards an end.
        holder = setting.truth.holder(setting.beta, setting.operator.dimension)
        if 2 * holder + setting.operator.dimension * min(*law, 1) <= 0:
            return "the truth is infinite in the norm design, whose law crowds at the pole of f0"
        return _infinite_draws(setting, self.kind, lambda basis: _growth_under(law, basis))


class Point(Norm):
    """|f(at)|: the error and the coverage at one point."""

    kind = "point"

    at: float | Annotated[Sequence[float], Field(min_length=1)] = Field(
        0.5, description="The point. For d > 1 write [[x, y]]; by default each coordinate is ½."
    )

    def location(self, dimension: int) -> Floats:
        at = np.full(dimension, 0.5) if self.at == 0.5 else np.array(self.at, float).ravel()
        return at if at.size == 1 else at[None]

    def probe(self, data: Data) -> Probe:
        at = self.location(data.operator.dimension)
        return Probe(at, float(data.truth_values(at)[0]))

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        at = self.location(basis.dimension)
        values = basis.values(at, first(max(4096, 4 * terms)))
        return Gauge(
            rows=values[:, :terms],
            truth=data.truth_values(at),
            rest=0,
            tail=continued(values[0] ** 2, terms, basis.peak(at)[0] / basis.dimension),
            finite=True,
        )

    def unmet(self, setting: Setting) -> str | None:
        operator = setting.operator
        at = self.location(operator.dimension)
        if wrong := operator.domain.refuses(at):
            hint = "; write a point as at = [[x, y]]" if at.ndim == 1 < operator.dimension else ""
            return f"the norm point {wrong}{hint}"
        basis = setting.prior.system(operator)
        if basis and np.abs(basis.values(at, first(16))).max() < 1e-9:
            return f"every function of the prior's basis is zero at {self.at}"
        peaked = _infinite_draws(setting, f"point at {self.at}", lambda basis: basis.peak(at)[0])
        return peaked or _discontinuous(setting, self.kind)


class MeshNorm(Norm):
    """A norm that no quadratic form gives. It is read from draws, to 1%."""

    is_quadratic = False
    random_streams = DRAWS
    measures_densities = True

    def gauge(self, data: Data, basis: System, terms: int) -> Gauge:
        raise InputError(f"the norm {self.kind} is not quadratic")

    def unmet(self, setting: Setting) -> str | None:
        return _infinite_draws(setting, self.kind, lambda basis: basis.growth(0))


class Sup(MeshNorm):
    """‖f‖ = sup |f(x)|, read from draws."""

    kind = "sup"

    def ruler(self, function: RandomFunction, data: Data, rng: np.random.Generator) -> Supremum:
        return Supremum(function, data, rng)

    def unmet(self, setting: Setting) -> str | None:
        corners = setting.operator.domain.lattice(np.array([0.0, 1.0]))
        peaked = _infinite_draws(setting, self.kind, lambda basis: float(basis.peak(corners).max()))
        return peaked or _discontinuous(setting, self.kind)


class L1(MeshNorm):
    """‖f‖ = ∫ |f|, read from draws."""

    kind = "l1"

    def ruler(self, function: RandomFunction, data: Data, rng: np.random.Generator) -> Integral:
        return Integral(function, data, rng, 1)


class Hellinger(MeshNorm):
    """The distance between densities whose square is ∫ (√p − √q)², read from draws."""

    kind = "hellinger"

    def ruler(self, function: RandomFunction, data: Data, rng: np.random.Generator) -> Integral:
        return Integral(function, data, rng, 2, np.sqrt)

    def unmet(self, setting: Setting) -> str | None:
        if setting.model.estimates_density:
            return super().unmet(setting)
        return f"hellinger is a distance between densities, and {setting.model.kind} has none"


def _sobolev_gauge(data: Data, basis: System, terms: int, order: float) -> Gauge:
    direct = white_noise(Generator.of(data.operator, order), data.truth, data.beta, 1, 1)
    return Gauge.of(direct.likelihood(basis, terms), basis.growth(order) / basis.dimension)


def _quadrature(law: BetaLaw, basis: System, terms: int) -> Points:
    highest = int(basis.frequency(first(terms)).max()) + 1
    return Points(*beta_rule(*law, basis.detail * highest, basis.dimension))


def _sample(data: Data) -> Sample:
    if data.sample is None:
        raise InputError("this norm needs design points, and these data have none")
    return data.sample


def _without_design(setting: Setting, name: str) -> str | None:
    if not setting.model.has_design:
        return f"the norm {name} needs design points, and the model {setting.model.kind} has none"
    if setting.operator.image_domain != setting.operator.domain:
        return (
            f"the norm {name} looks at f at the design points, but under {setting.operator.kind} "
            f"those are {setting.operator.image_domain}, and f lives on {setting.operator.domain}"
        )
    return None


def _discontinuous(setting: Setting, name: str) -> str | None:
    d = setting.operator.dimension
    if round(setting.truth.holder(setting.beta, d), 12) > 0:
        return None
    return (
        f"the norm {name} evaluates f0 at points, which needs beta > {d / 2:g} for the truth "
        f"{setting.truth.kind}; here beta = {setting.beta:g}"
    )


def _growth_under(law: BetaLaw | None, basis: System) -> float:
    """The growth of ‖e_k‖ under a law that may crowd at an end, where e_k may peak."""
    ends = np.full((2, basis.dimension), 0.5)
    ends[:, 0] = 0, 1
    peaks = basis.peak(ends if basis.dimension > 1 else ends[:, 0])
    return float(np.max(peaks - (law or UNIFORM), initial=0))


def _infinite_draws(setting: Setting, name: str, growth: Callable[[System], float]) -> str | None:
    basis = setting.prior.system(setting.operator)
    needed = growth(basis) if basis else -np.inf
    if setting.prior.regularity > needed:
        return None
    return (
        f"the prior's draws are infinite in the norm {name}, which needs a smoothness above "
        f"{needed:g}; theirs is {setting.prior.regularity:g}"
    )


NORMS = Role(Norm, [L2, Sobolev, Empirical, Designed, Point, Sup, L1, Hellinger])
