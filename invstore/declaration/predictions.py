"""What is known of a setting before it is run, as it is stored. So analysis needs no engine."""

import json
from dataclasses import replace
from typing import Any

from invstore.engine.setting import Setting
from invstore.theory import coverage
from invstore.theory.limits import Limit, Limits
from invstore.theory.predictions import predict
from invstore.theory.rate import Rate, Target

_DEFAULTS = vars(Rate(source=""))


def limits_for(sizes: list[int]) -> Limits:
    """The exact risk is held against the cells at three of the larger half of the sizes."""
    return Limits(sorted({sizes[len(sizes) * share // 4] for share in (2, 3)} | {sizes[-1]}))


def stored(setting: Setting, variables: tuple[str, ...], limits: Limits) -> dict[str, Any]:
    """By the names of their coordinates."""
    computed = limits(setting)
    targets = (t for t in Target if t is not Target.RISK or t.value[0] in variables)
    rates = {target: predict(setting, target) for target in targets}
    theory: dict[str, Any] = {}
    for target, rate in rates.items():
        limit = computed.get(target) if target.value[0] in variables else None
        theory[" ".join(target.value)] = fields = _fields(rate, limit)
        if limit:
            fields["exact"] = dict(zip(limits.sizes, map(_short, limit.exact), strict=True))
    if (covered := coverage.limit(setting)) is not None:
        theory["covered"] = {"coverage": covered}
    radius, text = rates[Target.RADIUS], json.dumps(theory, separators=(",", ":"))
    return {"predicted": radius.predicted, "minimax": radius.minimax, "theory": text}


def _fields(rate: Rate, limit: Limit | None) -> dict[str, Any]:
    """The limit is given in the base of the prediction."""
    if limit and limit.base != rate.base and rate.predicted is None:
        rate = replace(rate, base=limit.base, minimax=None)
    fields = {name: value for name, value in vars(rate).items() if value != _DEFAULTS[name]}
    if limit and (order := limit.in_base(rate.base)):
        exponent, margin, log_power, log_margin = order
        # The digits that are left out differ from one machine to the next.
        fields["limit"] = [
            round(exponent, 6) + 0.0,
            round(margin, 6),
            round(log_power, 3) + 0.0,
            round(log_margin, 3),
        ]
    return fields


def _short(value: float) -> float:
    return float(f"{value:.4g}")
