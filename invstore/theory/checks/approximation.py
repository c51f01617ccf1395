"""Assumption 2.2 and Lemma 6.4: the prior's basis in the operator's scale.

V_j is the span of the prior's first j − 1 functions, and δ(j, s) = j^(−s/d). Each inequality is
measured at its worst f, and at the order at which the proofs use it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from invstore.engine.bases.basis import System
from invstore.engine.memory import remembered
from invstore.engine.operators import Operator
from invstore.theory.checks.finding import Finding, of_order
from invstore.theory.checks.sections import (
    Section,
    doublings,
    greatest_ratio,
    measurable,
    on_an_axis,
    section_of,
)
from invstore.theory.checks.spaces import UNKNOWN


@remembered
def findings(operator: Operator, system: System | None, beta: float) -> tuple[Finding, ...]:
    if system is None:
        checks = "Jackson (6)", "Bernstein (7)", "Lemma 6.4"
        return tuple(Finding(check=check, quantity="V_j", note=UNKNOWN) for check in checks)
    return tuple(_inequalities(*on_an_axis(operator, system), beta))


def _inequalities(operator: Operator, system: System, beta: float) -> Iterator[Finding]:
    own, d, gamma = section_of(operator, system), operator.dimension, operator.smoothing
    sizes, s = measurable(beta, d)
    quantity = f"sup ‖f − P_j f‖ / δ(j, {s:g})‖f‖_{s:g}"
    jackson = of_order("Jackson (6)", quantity, sizes, -s / d, _missed(own, s, 0))
    if jackson.holds is False and jackson.slope:
        reached = s - d * jackson.slope
        jackson = replace(jackson, note=f"V_j approximates at the order {reached:.2g}, not {s:g}")
    yield jackson

    t = gamma if 0 < gamma < math.inf else min(beta, 0.25)
    aside = "" if gamma else "not needed, as γ = 0"
    rough = f"the basis is in H_s only for s < {own.order():.3g}" if t >= own.order() else ""
    quantity = f"sup ‖g‖_{t:g} δ(j, {t:g}) / ‖g‖ on V_j"
    bernstein = of_order("Bernstein (7)", quantity, doublings(d), t / d, _steepest(own, t, 0))
    yield replace(bernstein, note=aside or rough)

    sizes, both = measurable(beta + t, d)
    s, t = beta * both / (beta + t), t * both / (beta + t)
    quantity = f"sup ‖f − P_j f‖_−{t:.3g} / δ(j, {both:.3g})‖f‖_{s:.3g}"
    yield of_order("Lemma 6.4 (A1)", quantity, sizes, -both / d, _missed(own, s, -t))

    sizes, _ = measurable(t, d)
    quantity = f"sup ‖g‖ δ(j, {t:.3g}) / ‖g‖_−{t:.3g} on V_j"
    inverse = of_order("Lemma 6.4 (A2)", quantity, sizes, t / d, _steepest(own, 0, -t))
    yield replace(inverse, note=aside or inverse.note)


def _missed(own: Section, ball: float, norm: float) -> Callable[[int], float]:
    """The worst error of the projection onto so many terms."""

    def side(terms: int) -> float:
        modes, functions = own.within(0)
        q, r = np.linalg.qr(functions[:, :terms])
        return own.error(np.linalg.solve(r, q.T @ modes), ball, norm)

    return side


def _steepest(own: Section, high: float, low: float) -> Callable[[int], float]:
    """The greatest ‖g‖_high/‖g‖_low on so many terms."""
    if high >= own.order():
        return lambda _: math.inf
    return lambda k: greatest_ratio(own.within(high)[1][:, :k], own.within(low)[1][:, :k])
