"""Measures whether the paper's assumptions hold in a setting."""

from collections.abc import Iterator

from invstore.engine.setting import Setting
from invstore.theory.checks import approximation, contraction, interpolation, priors, smoothing
from invstore.theory.checks.finding import Finding
from invstore.theory.checks.spaces import spanning
from invstore.theory.predictions import predict
from invstore.theory.rate import Target

__all__ = ["Finding", "check"]


def check(setting: Setting) -> Iterator[Finding]:
    if reason := setting.unmet():
        yield Finding(check="Setting", quantity="applicable", holds=False, note=reason)
        return
    operator = setting.operator
    system = spanning(setting.prior, operator)
    beta = min(setting.beta, setting.truth.sobolev(setting.beta))
    yield from approximation.findings(operator, system, beta)
    yield from smoothing.findings(operator, system, beta)
    if setting.model.has_design:
        yield from interpolation.findings(operator, setting.design, system or operator.basis, beta)
    yield from priors.findings(setting)
    yield from contraction.findings(setting)
    rate = predict(setting, Target.RADIUS)
    yield Finding(
        check="Prediction",
        quantity="exponent of the radius",
        measured=rate.predicted,
        needs="a theorem",
        holds=rate.predicted is not None,
        note=rate.source,
    )
