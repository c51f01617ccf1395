"""The contract that every operator, basis, truth, law and prior keeps. Run it on your own:

    from invstore.testing import verify

    def test_my_operator():
        verify(MyOperator(), definition=lambda f, x: scipy.integrate.quad(f, 0, x)[0])

Each clause compares a part with quadrature or with a direct sum, and a broken one raises an
AssertionError that says which, and by how much.
"""

import math
from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from invstore.engine.arrays import Floats, Ranks, first
from invstore.engine.bases.basis import Basis, System
from invstore.engine.bases.named import Fourier, Legendre
from invstore.engine.domains import Cube, Domain
from invstore.engine.hierarchy import Continuous, Fixed, Truncated
from invstore.engine.laws import Law, constants
from invstore.engine.observations import white_noise
from invstore.engine.operators import Convolution, DiagonalOperator, Identity, Operator, Volterra
from invstore.engine.part import Part
from invstore.engine.priors.prior import Expansion
from invstore.engine.quadrature import rule_on
from invstore.engine.sequences.coefficients import ZERO, Spikes
from invstore.engine.sequences.sums import rule
from invstore.engine.truths import Truth
from invstore.errors import LimitError

__all__ = ["verify"]

# Af(x) at one point, for a function f of one point: a number, or an array of d coordinates.
type Definition = Callable[[Callable[[Any], float], Any], float]

BOUND = (Operator, Basis, Truth, Law, Expansion)  # The parts that have a contract.
_TERMS = 8
_THETA = "value and log_density take an array of θ, and scales(θ, k) one number θ"


def verify(
    part: Part, definition: Definition | None = None, *, operator: Operator | None = None
) -> None:
    """Raises an AssertionError unless this part keeps its contract.

    For an operator, `definition(f, x)` computes Af(x) independently, as by quadrature.
    A prior is tried under `operator`.
    """
    if isinstance(part, Expansion):
        _prior(part, operator or Identity())
    else:
        _verify(part)
    if definition is not None:
        if not isinstance(part, Operator):
            raise TypeError(f"only an operator has a definition, and {part!r} is none")
        _matches(part, definition)


@singledispatch
def _verify(part: object) -> None:
    raise TypeError(f"give an instance of an operator, basis, truth, law or prior, not {part!r}")


@_verify.register
def _operator(operator: Operator) -> None:
    _orthonormal(operator.basis, operator.domain, "the φ_k")
    _orthonormal(operator.image_basis, operator.image_domain, "the ψ_k")
    x, weights = _quadrature(operator.image_domain)
    images = operator.image(operator.basis, x, _TERMS)
    if images.shape != (len(x), _TERMS):
        raise AssertionError(f"image must have a row for each point, not the shape {images.shape}")
    if not weights @ np.sum(images**2, axis=1) > 0:
        raise AssertionError("the images of the first φ_k are zero or not numbers")
    x, c = _probes(operator.image_domain), 1 / first(_TERMS)
    try:
        summed = operator.series(Spikes(first(_TERMS), c), x, 1e-7)
    except LimitError:
        # This f is smooth, so it is the operator that cannot be integrated.
        raise AssertionError(
            "Af does not settle as the rule is refined; if the kernel jumps at t = x, "
            "derive the operator from KernelOperator"
        ) from None
    _close(summed, operator.image(operator.basis, x, _TERMS) @ c, 1e-5, "series agrees with image")


@_verify.register
def _diagonal(operator: DiagonalOperator) -> None:
    _operator(operator)
    kappa = operator.singular_values(1.0 * first(2**14))
    if not (kappa[0] > 0 and kappa[-1] >= 0 and (np.diff(kappa) <= 1e-12 * kappa[1:]).all()):
        raise AssertionError("the singular values must be positive and must not increase")
    start = max(operator.stepped_ranks, 32)
    by_rule = rule(start + 1, kappa.size + 1).total(operator.singular_values)
    tolerance = 5e-3 if operator.stepped_ranks else 1e-4
    total = float(by_rule + kappa[:start].sum())
    _close(total, float(kappa.sum()), tolerance, "the singular values are smooth")
    if operator.smoothing < math.inf:
        far = operator.singular_values(np.array([2.0**20, 2.0**30]))
        order = operator.dimension * math.log2(far[0] / far[1]) / 10
        if not abs(order - operator.smoothing) < 0.05:
            raise AssertionError(
                f"smoothing is {operator.smoothing:g}, but the κ_k have the order {order:.3g}"
            )


def _matches(operator: Operator, definition: Definition) -> None:
    """The operator's own functions, and others that fit neither its ends nor its modes."""
    others = [Fourier(), Legendre()] if isinstance(operator.domain, Cube) else []
    x = _probes(operator.image_domain)[:3]
    for system in (operator.basis, *(basis.on(operator) for basis in others)):
        c = (-1.0) ** first(_TERMS) / first(_TERMS)

        def f(point: Any, system: System = system, c: Floats = c) -> float:
            return float(system.values(np.array([point], float), first(c.size))[0] @ c)

        expected = np.array([definition(f, point) for point in x])
        found = operator.image(system, x, _TERMS) @ c
        _close(found, expected, 1e-3, f"A agrees with its definition on {system}")


@_verify.register
def _basis(basis: Basis) -> None:
    for operator in (Identity(), Volterra(), Convolution(), Convolution(dim=2)):
        system = basis.on(operator)
        _orthonormal(system, operator.domain, "the e_k")
        x, weights = _quadrature(operator.domain)
        values = weights[:, None] * system.values(x, first(_TERMS))
        expected = operator.basis.values(x, first(2 * _TERMS)).T @ values
        found = operator.basis.expand(system, 2 * _TERMS, _TERMS)
        _close(found, expected, 1e-3, f"their coefficients in {operator.basis} are right")
    x, weights = _quadrature(Cube())
    bump = np.sqrt(weights) * np.sin(np.pi * x**2) ** 2
    span = np.sqrt(weights)[:, None] * basis.on(Identity()).values(x, first(128))
    fitted = span @ np.linalg.lstsq(span, bump)[0]
    if not np.linalg.norm(fitted - bump) < 0.05 * np.linalg.norm(bump):
        raise AssertionError("128 terms do not approximate a smooth bump: the basis is incomplete")


def _orthonormal(system: System, domain: Domain, name: str) -> None:
    x, weights = _quadrature(domain)
    values, gram = system.values(x, first(_TERMS)), system.gram(_TERMS)
    if values.shape != (len(x), _TERMS):
        raise AssertionError(f"{name} must have a row for each point, not the shape {values.shape}")
    expected = np.eye(_TERMS) if gram is None else gram
    _close(values.T * weights @ values, expected, 1e-3, f"{name} are orthonormal")
    x, some = _probes(domain), np.array([7, 2])
    values = system.values(x, first(_TERMS))
    _close(system.values(x, some), values[:, some - 1], 1e-12, f"{name} depend on the rank alone")
    _close(system.combine(x, np.ones(_TERMS)), values.sum(axis=1), 1e-9, f"{name} are summed right")


@_verify.register
def _truth(truth: Truth) -> None:
    for beta, dimension in ((1.0, 1), (2.5, 1), (2.0, 2)):
        f, k = truth.coefficients(beta, dimension), first(2**16)

        def taper(k: Ranks) -> Floats:
            return np.asarray(np.exp(-k / 2048))

        direct = taper(k) * f(k)
        _close(f.energy(taper), direct @ direct, 1e-4, "its sum of squares is right")
        x, basis = _probes(Cube()), Identity().basis
        summed = basis.series(x, f, taper, 1e-9)
        _close(summed, basis.values(x, k) @ direct, 1e-4, "its values are right")
        near, far = (f.energy(np.ones_like, after) for after in (2**10, 2**20))
        order = dimension * math.log2(near / far) / 20 if far > 0 else math.inf
        if not order > truth.sobolev(beta) - 0.1 and order < math.inf:
            raise AssertionError(f"at beta = {beta:g} its coefficients have the order {order:.3g}")


@_verify.register
def _law(law: Law) -> None:
    from scipy.integrate import quad

    def moment(power: int) -> float:
        def integrand(x: float) -> float:
            return float(x**power * np.exp(law.log_density(np.array([x]))[0]))

        return quad(integrand, -np.inf, 0)[0] + quad(integrand, 0, np.inf)[0]

    far = law.log_density(np.array([-1e6, 1e6, -1e9, 1e9]))
    if not (np.isneginf(far[2:]) | (far[2:] < far[:2] - 3.1 * math.log(1e3))).all():
        raise AssertionError("the law must have a finite variance")
    mass, mean, square = (moment(power) for power in range(3))
    if not abs(mean) <= 1e-6 * math.sqrt(mass * square):
        raise AssertionError(f"the law must have the mean zero, not {mean / mass:.3g}")
    log_mass, variance = constants(law)
    found = np.array([math.exp(log_mass) / mass, variance * mass / square])
    _close(found, np.ones(2), 1e-4, "its density is smooth away from 0")


def _prior(prior: Expansion, operator: Operator) -> None:
    data, k = white_noise(operator, ZERO, 1, 100, 1), 1.0 * first(_TERMS)
    doubled = prior.model_copy(update={"scale": 2 * prior.scale})
    for one, other in zip(*(_members(p.hierarchy(data)) for p in (prior, doubled)), strict=True):
        sds = np.asarray(one.scales(k))
        if sds.shape != k.shape or not np.isfinite(sds).all():
            raise AssertionError(f"scales must give a finite number for each k, not {sds!r:.60}")
        _close(other.scales(k), 2 * sds, 1e-9, "its scales are proportional to self.scale")
        near, far = (rule(start, 2 * start).total(one.variances) for start in (2**40, 2**50))
        if far and not far < near * (1 - 1e-3):
            raise AssertionError("its variances must have a finite sum: use scales below k^(−½)")


def _members(hierarchy: object) -> list[Fixed]:
    """The prior given a few values of its hyperparameter."""
    match hierarchy:
        case Fixed():
            return [hierarchy]
        case Truncated():
            return [hierarchy.given(_TERMS)]
        case Continuous():
            thetas = np.linspace(*hierarchy.span, 7)[1:-1]
            try:
                shapes = {np.shape(f(thetas)) for f in (hierarchy.value, hierarchy.log_density)}
                members = [hierarchy.given(theta) for theta in thetas.tolist()]
                members[0].scales(np.ones(2))
            except (TypeError, IndexError, ValueError) as error:
                raise AssertionError(f"{_THETA}, but: {error}") from error
            if shapes != {thetas.shape}:
                raise AssertionError(_THETA)
            return members
    raise AssertionError(f"hierarchy must give Fixed, Continuous or Truncated, not {hierarchy!r}")


def _quadrature(domain: Domain) -> tuple[Floats, Floats]:
    return rule_on(domain, {1: 1024, 2: 128**2, 3: 8**3 - 1}[domain.dimension])


def _probes(domain: Domain) -> Floats:
    u = np.random.default_rng(1).uniform(0.05, 0.95, (5, domain.dimension))
    return domain.place(u[:, 0] if domain.dimension == 1 else u)


def _close(found: Floats | float, expected: Floats | float, tolerance: float, claim: str) -> None:
    miss = float(np.max(np.abs(np.subtract(found, expected))))
    size = float(np.max(np.abs(expected)))
    if not miss <= tolerance * size:
        raise AssertionError(f"it is not true that {claim}: off by {miss:.3g} in {size:.3g}")
