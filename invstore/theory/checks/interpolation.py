"""Assumption 2.7 and Lemmas 2.8 and 2.9: the design, and a space W that interpolates on it.

The paper needs one such space. The first that is tried suits the design, and the second is that
of the prior's basis, as in Example 2.11. On a product of points, one axis stands for all.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from invstore.engine.arrays import Floats, first
from invstore.engine.bases.basis import System
from invstore.engine.bases.polynomials import LEGENDRE
from invstore.engine.bases.tensor import power
from invstore.engine.designs import Design
from invstore.engine.domains import Cube
from invstore.engine.memory import remembered
from invstore.engine.operators import Operator
from invstore.theory.checks.finding import Finding, bounded
from invstore.theory.checks.sections import doublings, on_an_axis, section
from invstore.theory.devices import Interpolation, is_product

_MOST_POINTS = 1024
_HIGHEST = 4.5  # The order per dimension past which (11) is lost in rounding.


@remembered
def findings(operator: Operator, design: Design, prior: System, beta: float) -> tuple[Finding, ...]:
    if design.sizes(operator).least > _MOST_POINTS:
        note = f"measured for at most {_MOST_POINTS:,} points"
        return (Finding(check="Interpolation (10)", quantity="‖w‖ₙ²/‖w‖²", note=note),)
    d, order = operator.dimension, beta + operator.smoothing
    if design.sizes(operator).least == 1 and is_product(_points(operator, design, 2**d)):
        operator, prior = on_an_axis(operator, prior)
    spaces = {operator.image_basis: "the ψ_k"}
    if design.suits_polynomials and isinstance(operator.image_domain, Cube):
        spaces = {power(LEGENDRE, operator.dimension): "polynomials"}
    if prior != operator.basis:
        spaces.setdefault(prior, "the prior's basis")
    rows: list[Finding] = []
    for space, name in spaces.items():
        served = "not needed: the first W serves" if rows and all(r.holds for r in rows) else ""
        rows += [
            replace(
                row,
                quantity=f"{row.quantity}, W of {name}",
                note=row.note or (served if row.holds is False else ""),
            )
            for row in _in_space(operator, design, space, order, d)
        ]
    return tuple(rows)


def _points(operator: Operator, design: Design, n: int) -> Floats:
    n = design.sizes(operator).nearest(n)
    return design.sample(operator, n, np.random.default_rng(0)).points(operator)


def _in_space(
    operator: Operator, design: Design, space: System, order: float, d: int
) -> Iterator[Finding]:
    sizes = sorted({design.sizes(operator).nearest(n) for n in doublings(1)})
    found = [Interpolation(space, _points(operator, design, n)) for n in sizes]
    size = "n" if operator.dimension == d else "m"
    yield from _constants(found, size)
    yield _rate(found, operator.image_basis, min(order, _HIGHEST * operator.dimension), size, d)
    yield from _lemmas(found, size)


def _constants(found: list[Interpolation], size: str) -> Iterator[Finding]:
    sizes = [len(own.x) for own in found]
    lower, upper = zip(*(own.constants for own in found), strict=True)
    note = "positive, but I_n is nearly singular" if 0 < lower[-1] < 0.01 else ""
    least = bounded("Interpolation (10)", "inf ‖w‖ₙ²/‖w‖²", size, sizes, lower, below=True)
    yield replace(least, note=note if least.holds is not False else "")
    greatest = bounded("Interpolation (10)", "sup ‖w‖ₙ²/‖w‖²", size, sizes, upper)
    grows = greatest.slope and abs(greatest.slope - 1) < 0.1
    yield replace(greatest, note=f"grows as {upper[-1] / sizes[-1]:.2f} {size}" if grows else "")


def _rate(found: list[Interpolation], frame: System, s: float, size: str, d: int) -> Finding:
    sizes = [len(own.x) for own in found]
    terms = max(256, *(int(own.ranks.max()) for own in found))
    shared = section(frame, found[0].system, 4 * terms, terms)

    def error(own: Interpolation) -> float:
        if not own.exists:
            return math.inf
        fitted = own.embed(frame.values(own.x, first(shared.modes))).coefficients
        return shared.error(fitted, s)

    ratios = [error(own) * (len(own.x) + 1) ** (s / frame.dimension) for own in found]
    quantity = f"sup ‖I_n g − g‖ / δ(n, {s:.3g})‖g‖_{s:.3g}"
    finding = bounded("Interpolation (11)", quantity, size, sizes, ratios)
    if s <= d / 2:
        return replace(finding, holds=False, note="values at points need beta + gamma > d/2")
    return finding


def _lemmas(found: list[Interpolation], size: str) -> Iterator[Finding]:
    """The Gram matrix of the e_{i,n} is the covariance of ξ^(n), and (10) bounds its inverse."""
    sizes = [len(own.x) for own in found]
    ratios = [own.constants[1] / own.constants[0] if own.exists else math.inf for own in found]
    yield bounded("Lemma 2.8", "sup/inf of the variances of ξ^(n)", size, sizes, ratios)
    yield bounded("Lemma 2.9", "sup/inf of ‖g‖ₙ² / ‖I_n g‖²", size, sizes, ratios)
