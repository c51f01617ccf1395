"""Assumptions 2.4 and 2.5 and Lemma 6.5: how the operator smooths, and how R_j inverts it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats
from invstore.engine.bases.basis import System
from invstore.engine.memory import remembered
from invstore.engine.operators import Operator
from invstore.theory.checks.finding import FLAT, Finding, of_order, slope
from invstore.theory.checks.sections import (
    Section,
    doublings,
    greatest_ratio,
    largest,
    measurable,
    on_an_axis,
    section_of,
)
from invstore.theory.checks.spaces import UNKNOWN

_HIGHEST = 4  # The order per dimension past which (9) is lost in rounding.


@remembered
def findings(operator: Operator, system: System | None, beta: float) -> tuple[Finding, ...]:
    if system is None:
        unknown = Finding(check="Lemma 6.5", quantity="‖R_j‖", note=UNKNOWN)
        return (*_assumptions(operator, beta), unknown)
    return (*_assumptions(operator, beta), *_galerkin(*on_an_axis(operator, system), beta))


def fails(operator: Operator) -> bool:
    """Whether (8) fails. It is measured only where it is in doubt."""
    if not operator.caveat:
        return operator.smoothing == math.inf
    return not all(row.holds for row in _assumptions(operator, 0) if "(8)" in row.check)


def obliqueness(operator: Operator, system: System, terms: int | None = None) -> float:
    """‖R_j A‖, which is also ‖I − R_j A‖, by default at the largest j."""
    operator, system = on_an_axis(operator, system)
    own = section_of(operator, system)
    terms = terms or own.terms
    return largest(own.within(0)[1][:, :terms] @ _inverted(operator, own, terms))


def _assumptions(operator: Operator, beta: float) -> Iterator[Finding]:
    d, gamma = operator.dimension, operator.smoothing
    if gamma == math.inf:
        infinite = Finding(check="Smoothing (8)", quantity="γ", measured=gamma, needs="γ < ∞")
        yield replace(infinite, holds=False, note="the singular values fall faster than any power")
        return
    own, sizes = section_of(operator, operator.basis), doublings(d)
    # Each column is scaled first, so that a high order is not lost to rounding.
    lift, images = own.scale(gamma)[: own.terms], own.images(operator)[1]
    plain, scaled = own.within(0)[1] * lift, images * lift
    rise = slope(sizes, [greatest_ratio(plain[:, :k], scaled[:, :k]) for k in sizes])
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
    yield of_order("Smoothing (8)", quantity, sizes, 0, lambda k: _condition(scaled[:, :k]))

    s = min(beta, _HIGHEST * d)
    lifted = own.scale(s + gamma)[:, None] * images[: own.modes] / own.scale(s)[: own.terms]
    quantity = f"sup/inf of ‖Af‖_{s + gamma:g} / ‖f‖_{s:g}"
    yield of_order("Smoothing (9)", quantity, sizes, 0, lambda k: _condition(lifted[: 2 * k, :k]))


def _condition(matrix: Floats) -> float:
    return largest(matrix) * greatest_ratio(np.eye(matrix.shape[1]), matrix)


def _galerkin(operator: Operator, system: System, beta: float) -> Iterator[Finding]:
    if operator.smoothing == math.inf or operator.cells:
        yield Finding(check="Lemma 6.5", quantity="‖R_j‖", note="needs (8)")
        return
    own, d, gamma = section_of(operator, system), operator.dimension, operator.smoothing
    plain, images = own.within(0)[1], own.images(operator)[1]
    sizes, _ = measurable(gamma, d)
    yield of_order(
        "Lemma 6.5 (A3)",
        f"‖R_j‖ δ(j, {gamma:g})",
        sizes,
        gamma / d,
        lambda k: greatest_ratio(plain[:, :k], images[:, :k]),
    )
    yield of_order(
        "Lemma 6.5 (A4)", "‖R_j A‖", sizes, 0, lambda k: obliqueness(operator, system, k)
    )
    sizes, highest = measurable(max(beta, gamma), d)
    s = min(beta, highest)
    yield of_order(
        "Lemma 6.5 (A5)",
        f"sup ‖f^(j) − f‖ / δ(j, {s:g})‖f‖_{s:g}",
        sizes,
        -s / d,
        lambda k: own.error(_inverted(operator, own, k), s),
    )


@remembered
def _inverted(operator: Operator, own: Section, terms: int) -> Floats:
    """The coefficients of R_j Aφ_i."""
    modes, functions = own.images(operator)
    lengths = np.linalg.norm(functions[:, :terms], axis=0) + 1e-300
    solved = np.linalg.pinv(functions[:, :terms] / lengths, rtol=1e-14) @ modes
    return np.asarray(solved / lengths[:, None])
