"""Assumptions 2.2, 2.4 and 2.5 and Lemmas 6.4 and 6.5: the basis and the operator's scale.

V_j is the span of the prior's first j − 1 functions, and δ(j, s) = j^(−s/d). Each inequality is
measured at its worst f, and at the order at which the proofs use it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import Tensor
from invstore.engine.memory import remembered
from invstore.engine.operators import DiagonalOperator, Operator
from invstore.engine.quadrature import rule_on
from invstore.theory.checks.finding import FLAT, Finding, bounded, slope
from invstore.theory.checks.sections import (
    Section,
    greatest_ratio,
    largest,
    measurable,
    section,
)


@remembered
def findings(operator: Operator, system: System, beta: float) -> tuple[Finding, ...]:
    factors = on_an_axis(operator, system)
    return (
        *_approximation(*factors, beta),
        *_smoothing(operator, beta),
        *_galerkin(*factors, beta),
    )


def on_an_axis(operator: Operator, system: System) -> tuple[Operator, System]:
    """A tensor product inherits its bounds from one axis, on which far more levels are in reach."""
    line = operator.on_a_line()
    return (line, system.axis) if line and isinstance(system, Tensor) else (operator, system)


def obliqueness(operator: Operator, system: System) -> float:
    """‖R_j A‖, which is also ‖I − R_j A‖, at the largest j."""
    operator, system = on_an_axis(operator, system)
    own = _section(operator, system)
    return largest(own.within(0)[1] @ _inverted(operator, own, own.terms))


def _sizes(operator: Operator) -> list[int]:
    """Numbers of terms. In several dimensions they span two doublings of the frequency."""
    if operator.dimension > 1:
        return [32, 64, 128, 256, 512]
    return [32, 64, 128, 256] if isinstance(operator, DiagonalOperator) else [16, 32, 64, 128]


def _section(operator: Operator, system: System) -> Section:
    terms = _sizes(operator)[-1]
    is_diagonal = isinstance(operator, DiagonalOperator) and system == operator.basis
    return section(operator.basis, system, (2 if is_diagonal else 4) * terms, terms)


def _bound(
    check: str, quantity: str, sizes: list[int], order: float, side: Callable[[int], float]
) -> Finding:
    """That side(j − 1) ≲ j^order."""
    return bounded(check, quantity, "j", [k + 1 for k in sizes], _ratios(sizes, order, side))


def _ratios(sizes: list[int], order: float, side: Callable[[int], float]) -> list[float]:
    return [side(terms) / (terms + 1) ** order for terms in sizes]


def _approximation(operator: Operator, system: System, beta: float) -> Iterator[Finding]:
    own, d, gamma = _section(operator, system), operator.dimension, operator.smoothing
    sizes, s = measurable(_sizes(operator), beta, d)
    jackson = _bound(
        "Jackson (6)", f"sup ‖f − P_j f‖ / δ(j, {s:g})‖f‖_{s:g}", sizes, -s / d, _missed(own, s, 0)
    )
    if jackson.holds is False and jackson.slope:
        reached = s - d * jackson.slope
        jackson = replace(jackson, note=f"V_j approximates at the order {reached:.2g}, not {s:g}")
    yield jackson

    t = gamma if 0 < gamma < math.inf else min(beta, 0.25)
    quantity = f"sup ‖g‖_{t:g} δ(j, {t:g}) / ‖g‖ on V_j"
    bernstein = _bound("Bernstein (7)", quantity, _sizes(operator), t / d, _steepest(own, t, 0))
    if t >= own.order():
        bernstein = replace(bernstein, note=f"the basis is in H_s only for s < {own.order():.3g}")
    aside = "" if gamma else "not needed, as γ = 0"
    yield bernstein if gamma else replace(bernstein, note=aside)

    sizes, both = measurable(_sizes(operator), beta + t, d)
    s, t = beta * both / (beta + t), t * both / (beta + t)
    quantity = f"sup ‖f − P_j f‖_−{t:.3g} / δ(j, {both:.3g})‖f‖_{s:.3g}"
    yield _bound("Lemma 6.4 (A1)", quantity, sizes, -both / d, _missed(own, s, -t))
    quantity = f"sup ‖g‖ δ(j, {t:.3g}) / ‖g‖_−{t:.3g} on V_j"
    sizes, _ = measurable(_sizes(operator), t, d)
    inverse = _bound("Lemma 6.4 (A2)", quantity, sizes, t / d, _steepest(own, 0, -t))
    yield replace(inverse, note=aside)


def _missed(own: Section, ball: float, norm: float) -> Callable[[int], float]:
    """The greatest error of the projection, in one order, over the unit ball of another."""

    def side(terms: int) -> float:
        modes, functions = own.within(0)
        q, r = np.linalg.qr(functions[:, :terms])
        return _error(own, np.linalg.solve(r, q.T @ modes), ball, norm)

    return side


def _error(own: Section, coefficients: Floats, ball: float, norm: float) -> float:
    """The same for any map, given by the coefficients that it gives to each φ_i."""
    modes, functions = own.within(norm)
    return largest((modes - functions[:, : len(coefficients)] @ coefficients) / own.scale(ball))


def _steepest(own: Section, high: float, low: float) -> Callable[[int], float]:
    if high >= own.order():
        return lambda _: math.inf
    return lambda k: greatest_ratio(own.within(high)[1][:, :k], own.within(low)[1][:, :k])


@remembered
def _images(operator: Operator, own: Section) -> tuple[Floats, Floats]:
    """Aφ_i and Ae_k, in orthonormal coordinates."""
    if isinstance(operator, DiagonalOperator):
        return own.weighted(operator.singular_values)
    x, weights = rule_on(operator.image_domain, own.modes)
    pairs = (own.frame, own.modes), (own.system, own.terms)
    both = np.hstack([operator.image(system, x, terms) for system, terms in pairs])
    reduced = np.asarray(np.linalg.qr(np.sqrt(weights)[:, None] * both, "r"))
    return reduced[:, : own.modes], reduced[:, own.modes :]


def _smoothing(operator: Operator, beta: float) -> Iterator[Finding]:
    sizes, d, gamma = _sizes(operator), operator.dimension, operator.smoothing
    if gamma == math.inf:
        infinite = Finding(check="Smoothing (8)", quantity="γ", measured=gamma, needs="γ < ∞")
        yield replace(infinite, holds=False, note="the singular values fall faster than any power")
        return
    own = _section(operator, operator.basis)
    plain, images = own.within(0)[1], _images(operator, own)[1]
    # Each column is scaled first, so that a high order is not lost to rounding.
    scaled, lift = images * own.scale(gamma)[: own.terms], own.scale(gamma)[: own.terms]
    rise = slope(sizes, [greatest_ratio((plain * lift)[:, :k], scaled[:, :k]) for k in sizes])
    yield Finding(
        check="Smoothing (8)",
        quantity="γ, from the least ‖Af‖/‖f‖ on the first φ_k",
        at=f"j = {sizes[-1] + 1}",
        measured=math.inf if rise is None else d * rise,
        needs=f"γ = {gamma:g}",
        holds=rise is not None and abs(rise - gamma / d) <= FLAT * max(1, gamma),
        note="" if rise is not None else "A is not injective",
    )
    quantity = f"sup/inf of ‖Af‖ / ‖f‖_−{gamma:g}"
    yield _bound("Smoothing (8)", quantity, sizes, 0, lambda k: _condition(scaled[:, :k]))
    s = beta + gamma
    if isinstance(operator, DiagonalOperator):
        lifted = scaled
    else:
        x, weights = rule_on(operator.image_domain, own.modes)
        values = weights[:, None] * operator.image(own.frame, x, own.terms)
        lifted = own.scale(s)[:, None] * operator.image_basis.correlate(x, values, own.modes)
        lifted /= own.scale(beta)[: own.terms]
    quantity = f"sup/inf of ‖Af‖_{s:g} / ‖f‖_{beta:g}"
    yield _bound("Smoothing (9)", quantity, sizes, 0, lambda k: _condition(lifted[: 4 * k, :k]))


def _condition(matrix: Floats) -> float:
    return largest(matrix) * greatest_ratio(np.eye(matrix.shape[1]), matrix)


@remembered
def _inverted(operator: Operator, own: Section, terms: int) -> Floats:
    """The coefficients of R_j Aφ_i."""
    modes, functions = _images(operator, own)
    lengths = np.linalg.norm(functions[:, :terms], axis=0) + 1e-300
    solved = np.linalg.pinv(functions[:, :terms] / lengths, rtol=1e-14) @ modes
    return np.asarray(solved / lengths[:, None])


def _galerkin(operator: Operator, system: System, beta: float) -> Iterator[Finding]:
    own, d, gamma = _section(operator, system), operator.dimension, operator.smoothing
    if gamma == math.inf or operator.cells:
        yield Finding(check="Lemma 6.5", quantity="‖R_j‖", note="needs (8)")
        return
    plain, images = own.within(0)[1], _images(operator, own)[1]
    sizes, _ = measurable(_sizes(operator), gamma, d)
    yield _bound(
        "Lemma 6.5 (A3)",
        f"‖R_j‖ δ(j, {gamma:g})",
        sizes,
        gamma / d,
        lambda k: greatest_ratio(plain[:, :k], images[:, :k]),
    )
    yield _bound(
        "Lemma 6.5 (A4)",
        "‖R_j A‖",
        sizes,
        0,
        lambda k: largest(plain[:, :k] @ _inverted(operator, own, k)),
    )
    sizes, s = measurable(sizes, beta, d)
    yield _bound(
        "Lemma 6.5 (A5)",
        f"sup ‖f^(j) − f‖ / δ(j, {s:g})‖f‖_{s:g}",
        sizes,
        -s / d,
        lambda k: _error(own, _inverted(operator, own, k), s, 0),
    )
