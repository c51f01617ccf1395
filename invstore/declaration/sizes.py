"""Fits the declared sample sizes to those that the designs can have."""

import itertools
from collections.abc import Iterable, Mapping

from invstore.declaration.variants import Variant
from invstore.engine.designs import Sizes
from invstore.engine.setting import KINDS
from invstore.errors import InputError


def admitted(sizes: list[int], is_range: bool, parts: Mapping[str, list[Variant]]) -> list[int]:
    """A range is rounded. A listed size is refused if no setting of the grid can have it."""
    roles = "model", "design", "operator"
    built = [[KINDS[role].build(variant.table) for variant in parts[role]] for role in roles]
    rules = {model.sizes(design, operator) for model, design, operator in itertools.product(*built)}
    if is_range:
        # Squares serve one dimension too, so a grid of both needs no other sizes.
        strictest = [a for a in rules if not any(b != a and b.refines(a) for b in rules)]
        if not any(rule.least == rule.most or sizes[-1] <= rule.most for rule in rules):
            raise InputError(f"n.to {_complaint(sizes[-1], rules)}.")
        return sorted({rule.nearest(n) for rule in strictest for n in sizes})
    for n in sizes:
        if all(rule.nearest(n) != n for rule in rules):
            raise InputError(f"n {_complaint(n, rules)}.")
    return sizes


def unmet_sizes(rule: Sizes, sizes: list[int]) -> dict[int, str]:
    """Why a setting with this rule cannot have some of the grid's sizes."""
    return {n: f"n {_complaint(n, [rule])}" for n in sizes if rule.nearest(n) != n}


def _complaint(n: int, rules: Iterable[Sizes]) -> str:
    rule = min(rules, key=lambda rule: (abs(rule.nearest(n) - n), rule))
    nearest = " or ".join(map(str, rule.around(n)))
    if rule.least == rule.most:
        return f"cannot be {n}: the design lists its points, so use their number, {nearest}"
    if n > rule.most:
        return f"cannot be {n}: this design holds each point in memory, so use at most {nearest}"
    return f"cannot be {n}: the design has m^{rule.power} points, so use {nearest}"
