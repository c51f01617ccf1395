"""Predicted orders against the risk of a Gaussian prior, summed in logarithms at enormous n."""

import numpy as np
import pytest

from invstore.theory.predictions import predict
from invstore.theory.rate import Target
from tests.engine.cells import setting

HEAD = np.log(np.arange(1, 501))
TAIL = np.log(500.5) + np.arange(0.1, 400, 0.2)  # Midpoints in log k.
LOG_K, LOG_COUNT = np.append(HEAD, TAIL), np.append(0 * HEAD, TAIL + np.log(0.2))


def log_risks(log_n, log_k, log_weight, log_kappa, a, s, beta):
    """The logs of the root mean square error and of the spread, for the truth `power`."""
    prior = 2 * s * log_n[:, None] - (1 + 2 * a) * log_k
    ratio = log_n[:, None] + 2 * log_kappa + prior
    shrunk = np.logaddexp(0, ratio)
    error = np.logaddexp(-(1 + 2 * beta) * log_k, prior + ratio) - 2 * shrunk
    return [np.logaddexp.reduce(log_weight + own, axis=1) / 2 for own in (error, prior - shrunk)]


def rate(target, a, s, **keys):
    prior = {"kind": "gaussian", "smoothness": a, "scale_exponent": s}
    return predict(setting(model="white_noise", prior=prior, **keys), target)


@pytest.mark.parametrize(
    ("a", "s", "beta", "order"),
    [
        (2, 0, 1, 0),
        (1, 0.2, 1, 0.5),
        (0.5, -0.35, 6, 0),  # The bias saturates,
        (0.5, -0.35, 4, 0),  # or only just does.
        (1, 0, 2, -1),
        (1, 0, 2, -1.5),  # Every octave adds as much noise,
        (1, 0, 2, -3),  # or the first few terms hold it all.
    ],
)
def test_both_powers_of_an_exact_claim_are_those_of_the_risk(a, s, beta, order):
    log_n = np.log([1e100, 1e200, 1e300])
    risks = log_risks(log_n, LOG_K, LOG_COUNT + 2 * order * LOG_K, -LOG_K, a, s, beta)
    terms = np.stack([np.ones(3), -log_n, np.log(log_n)], axis=1)
    norm = {"kind": "sobolev", "order": order}
    for target, risk in zip((Target.ERROR, Target.SPREAD), risks, strict=True):
        found = rate(target, a, s, operator="volterra", beta=beta, norm=norm)
        _, exponent, log_power = np.linalg.solve(terms, risk)
        assert found.claim.startswith("exact")
        assert found.predicted == pytest.approx(exponent, abs=1e-4)
        assert found.log_power == pytest.approx(log_power, abs=0.02)


@pytest.mark.parametrize(
    ("a", "s", "beta", "error_is_exact"),
    [(1, 0, 2, False), (1, 0, 1.2, True), (3, 0, 1, True), (1, -0.2, 2, True), (1, 0.1, 2, False)],
)
def test_under_heat_the_peaks_of_the_risk_have_the_predicted_order(a, s, beta, error_is_exact):
    log_k, log_count = LOG_K[:560], LOG_COUNT[:560]
    log_kappa = -0.02 * np.pi**2 * np.exp(2 * log_k)
    misses = []
    for terms in (100, 400):
        # From the n that informs so many terms to the one that informs one more.
        log_n = 0.04 * np.pi**2 * np.linspace(terms, terms + 1, 120) ** 2 / (1 + 2 * s)
        own = log_risks(log_n, log_k, log_count, log_kappa, a, s, beta)
        direct = log_risks(log_n, log_k, log_count + 2 * log_kappa, log_kappa, a, s, beta)
        risks = {Target.ERROR: own[0], Target.SPREAD: own[1], Target.PREDICTION: direct[0]}
        for target, risk in risks.items():
            found = rate(target, a, s, operator="heat", beta=beta)
            base = log_n if found.base == "n" else np.log(log_n)
            misses.append(np.max(risk + found.predicted * base - found.log_power * np.log(log_n)))
    # log n is 16 times as large, so a power of it that is off by ¼ would show as 0.69.
    assert misses[3:] == pytest.approx(misses[:3], abs=0.15)
    claim = rate(Target.ERROR, a, s, operator="heat", beta=beta).claim
    assert claim.startswith("exact") == error_is_exact
