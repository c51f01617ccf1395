import json
import math

import numpy as np
import pytest

from benchmarks import known_rates
from invstore import parts
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.theory.limits.sequences import Logarithm


def stored(**keys):
    """What declaring stores, by variable, for each setting that applies."""
    study = {"name": "a", "model": "white_noise", "beta": 1, "n": [10**4, 10**6], "seeds": 2}
    records = expand(parse(study | keys)).settings
    texts = (record.predictions["theory"] for record in records if not record.unmet)
    return [{names.split()[0]: own for names, own in json.loads(text).items()} for text in texts]


def gaussian(smoothness, **more):
    return {"kind": "gaussian", "smoothness": smoothness, **more}


@pytest.mark.parametrize("seed", range(1000, 1020))
def test_a_known_rate_is_found(seed):
    known = known_rates.setting(seed)
    exponent, margin, log_power, _ = stored(**known.keys)[0]["radius"]["limit"]
    assert exponent == pytest.approx(known.exponent, abs=1e-4)
    assert log_power == pytest.approx(known.log_power, abs=0.02)
    assert margin < 0.004


@pytest.mark.parametrize("truth", ["power", "oscillating", "lacunary"])
@pytest.mark.parametrize("operator", ["volterra", "heat"])
def test_the_exact_risk_is_the_plain_sum(operator, truth):
    k = np.arange(1.0, 2**17 + 2)
    kappa = 1 / (np.pi * (k - 0.5)) if operator == "volterra" else np.exp(-0.02 * (np.pi * k) ** 2)
    f0 = {
        "power": k**-2,
        "oscillating": k**-2 * np.sin(k),
        "lacunary": np.isin(k - 1, 2 ** np.arange(18)) * (k - 1).clip(1) ** -1.5,
    }[truth]
    variances = 9 * k**-4
    odds = 1e12 / 0.25 * kappa**2 * variances
    squares = (f0**2 + variances * odds) / (1 + odds) ** 2
    expected = {
        "error": squares.sum(),
        "spread": np.sum(variances / (1 + odds)),
        "prediction_error": kappa**2 @ squares,
    }
    keys = {"operator": operator, "truth": truth, "beta": 1.5, "sigma": 0.5, "n": [10**12]}
    (found,) = stored(prior=gaussian(1.5, scale=3), **keys)
    for name, square in expected.items():
        assert found[name]["exact"][str(10**12)] == pytest.approx(square**0.5, rel=0.01)


def test_the_error_under_heat_counts_at_the_peaks_of_its_variance():
    """At a peak one term has r = 1 and the variance λ/4, where its rank is about √(log n)."""
    (found,) = stored(operator="heat", prior=gaussian(1), beta=2)
    assert found["error"]["base"] == "log n"
    assert found["error"]["limit"][0] == pytest.approx(0.75, abs=1e-4)


class Analytic(parts.Expansion):
    """Its length is n^power, as for a rescaled squared-exponential kernel."""

    power: float = 0.0

    def hierarchy(self, data):
        length = data.n**self.power
        return parts.Fixed(
            basis=self.system(data.operator),
            operator=data.operator,
            scales=lambda k: self.scale * np.exp(-k / length) / math.sqrt(length),
        )


def test_an_analytic_prior_is_logarithmic_unless_its_length_grows():
    """It informs about length·log n terms, and f0 has k^(−2β) of its square past the k-th."""
    fixed, rescaled = stored(prior=[Analytic(), Analytic(power=0.1)], beta=2)
    assert fixed["radius"]["base"] == "log n"
    assert fixed["radius"]["limit"][0] == pytest.approx(2, abs=1e-4)
    assert rescaled["radius"]["limit"][::2] == pytest.approx([0.2, -2], abs=0.02)


class Entire(parts.Truth):
    def coefficients(self, beta, dimension):
        return parts.Wave(lambda k: np.exp(-k))


def test_a_rate_between_the_powers_of_n_and_of_log_n_has_the_limit_zero():
    """About √(log n) terms are informed, and f0 is of the order exp(−k) past the k-th."""
    (found,) = stored(operator="heat", prior=Analytic(), truth=Entire())
    assert "base" not in found["radius"]
    assert found["radius"]["limit"][:3] == pytest.approx([0, 0, math.nan], abs=1e-4, nan_ok=True)


class Creeping(parts.Expansion):
    def hierarchy(self, data):
        smoothness = 1 + 1 / math.log(math.log(data.n + 20))
        return parts.Fixed(
            basis=self.system(data.operator),
            operator=data.operator,
            scales=lambda k: self.scale * k ** (-0.5 - smoothness),
        )


def test_the_interval_allows_for_a_smoothness_that_settles_slowly():
    exponent, margin, *_ = stored(prior=Creeping())[0]["radius"]["limit"]
    assert 0.01 < 1 / 3 - exponent < margin


def test_no_theorem_is_claimed_for_singular_values_with_a_logarithm():
    (found,) = stored(operator=known_rates.Logarithmic(), prior=gaussian(1))
    assert "predicted" not in found["radius"]


class Counted(Analytic):
    def hierarchy(self, data):
        assert data.n < 1e16
        return super().hierarchy(data)


class OddOnly(parts.Truth):
    def coefficients(self, beta, dimension):
        return parts.Wave(lambda k: k % 2 * k ** (-beta - 0.5))


@pytest.mark.parametrize(
    "keys",
    [
        {"prior": "series"},
        {"prior": "gaussian_mixture"},
        {"prior": {"kind": "series", "terms": 5, "coefficients": "laplace"}},
        {"prior": gaussian(1, basis="legendre")},
        {"prior": gaussian(1), "norm": "point"},
        {"prior": gaussian(1), "model": "regression", "design": {"kind": "random", "a": 2}},
        {"prior": gaussian(1, scale_exponent=1.5), "model": "regression"},
        {"prior": Counted()},
        {"prior": gaussian(1), "truth": OddOnly()},
    ],
)
def test_no_limit_is_computed_where_the_exact_risk_is_out_of_reach(keys):
    assert "limit" not in stored(**keys)[0]["error"]


@pytest.mark.parametrize(
    ("sequence", "exact"),
    [
        (lambda k: 3 * k**-40, lambda k: math.log(3) - 40 * math.log(k)),
        (lambda k: (1 + k * k) ** -0.25, lambda k: -0.5 * math.log(k)),
        (lambda k: np.exp(-((k - 1) ** 2) / 50) / k, lambda k: -(k - 1) * (k - 1) / 50),
        (lambda k: 1 / np.cosh(k), lambda k: -k),
        (lambda k: 1.0 * (k <= 1000), lambda k: -math.inf),
    ],
)
def test_a_sequence_goes_on_where_a_float_cannot_hold_it(sequence, exact):
    with np.errstate(all="ignore"):
        for k in 1e12, 1e150, 1e200:
            assert Logarithm(sequence)(np.array([k]))[0] == pytest.approx(exact(k), rel=1e-6)


def test_every_prediction_holds_against_the_computed_limit():
    """The two share no code: one counts powers, and the other sums the risk."""
    priors = [gaussian([0.75, 2], scale_exponent=[-0.35, 0, 0.1]), {"kind": "galerkin"}]
    settings = stored(
        operator=["volterra", "heat", {"kind": "convolution", "gamma": 0.5, "dim": 2}],
        truth=["power", "lacunary", {"kind": "coefficients", "values": [1, 0, 2]}],
        norm=["l2", {"kind": "sobolev", "order": -1.5}],
        prior=priors,
        beta=[0.5, 4.5],
    )
    rates = [own for setting in settings for own in setting.values() if "claim" in own]
    judged = [own for own in rates if "limit" in own]
    assert len(judged) > 800
    for own in judged:
        exponent, margin, log_power, log_margin = own["limit"]
        gap, log_gap = own["predicted"] - exponent, log_power - own.get("log_power", 0)
        if own["claim"].startswith("exact"):
            assert abs(gap) <= margin + 1e-4, own
            assert own.get("base") or abs(log_gap) <= log_margin + 0.02, own
        assert gap <= margin + 1e-4, own
