import json
from pathlib import Path

import numpy as np
import pytest

import invstore
from invstore import parts
from invstore.engine.laws import Laplace

CASES = json.loads((Path(__file__).parents[1] / "reference" / "fits.json").read_text())
ROWS = [(case, row) for case in CASES for row in case["posteriors"]]
X, Y, AT = (np.array(CASES[0][key]) for key in ("x", "y", "at"))


@pytest.mark.parametrize(("case", "row"), ROWS)
def test_a_fit_matches_the_reference(case, row):
    given = {key: case[key] for key in ("x", "y", "operator", "sigma")}
    posterior = invstore.fit(**given, prior=row["prior"], domain=(0, 1), offset=0)
    band, expected = posterior.predict(case["at"]), dict(row["expected"])
    tolerance = 0.03 if row["prior"].get("coefficients") == "laplace" else 0.001
    mean, sd = expected.pop("mean"), expected.pop("sd")
    assert (band["mean"].values - mean) / sd == pytest.approx(0, abs=tolerance)
    assert band["sd"].values == pytest.approx(sd, rel=tolerance)
    for name, value in expected.items():
        assert posterior.summary()[name] == pytest.approx(value, rel=tolerance)


def volterra(x, terms):
    """The φ_k and their integrals."""
    frequencies = np.pi * (np.arange(terms) + 0.5)
    angles = np.outer(x, frequencies)
    return np.sqrt(2) * np.cos(angles), np.sqrt(2) * np.sin(angles) / frequencies


@pytest.mark.parametrize("image", [False, True])
def test_noise_and_offset_are_integrated_out_as_in_observation_space(image):
    prior = {"kind": "gaussian", "smoothness": 1.5, "scale": 0.2, "basis": "eigen"}
    given = {"operator": "volterra", "prior": prior, "domain": (0, 10)}
    posterior = invstore.fit(10 * X, Y + 5, **given)

    wide = 100  # The sd of an offset that is as good as flat.
    sds = 0.2 * np.arange(1.0, 2001) ** -2
    seen = np.c_[10 * volterra(X, 2000)[1] * sds, np.full(X.size, wide)]
    asked = np.c_[volterra(AT, 2000)[image] * sds * 10**image, np.full(AT.size, wide * image)]
    sigmas, rows = np.geomspace(0.008, 0.06, 60), []
    for sigma in sigmas:
        covariance = seen @ seen.T + sigma**2 * np.eye(X.size)
        gain = np.linalg.solve(covariance, seen @ asked.T).T
        log = -(Y + 5) @ np.linalg.solve(covariance, Y + 5) / 2
        log -= np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
        variance = ((asked - gain @ seen) ** 2).sum(1) + sigma**2 * (gain**2).sum(1)
        rows.append((log, gain @ (Y + 5), variance))
    logs, means, variances = map(np.array, zip(*rows, strict=True))
    weights = np.exp(logs - np.logaddexp.reduce(logs))
    sd = np.sqrt(weights @ (variances + (means - weights @ means) ** 2))

    band = posterior.predict(10 * AT, image=image)
    assert (band["mean"].values - weights @ means) / sd == pytest.approx(0, abs=2e-3)
    assert band["sd"].values == pytest.approx(sd, rel=2e-3)
    assert posterior.sample(5000, 10 * AT, image=image).values.std(0) == pytest.approx(sd, rel=0.05)
    assert posterior.summary()["posterior_sigma"] == pytest.approx(weights @ sigmas, rel=1e-3)
    evidence = np.logaddexp.reduce(logs) + np.log(np.log(sigmas[1] / sigmas[0]) * wide * 2.5066)
    assert posterior.hyperparameters["log_evidence"] == pytest.approx(evidence, abs=0.02)


def test_an_unknown_noise_level_under_laplace_coefficients_matches_quadrature():
    x, y = X[::4], Y[::4]
    prior = {
        "kind": "series",
        "coefficients": "laplace",
        "terms": 2,
        "scale": 0.15,
        "basis": "eigen",
    }
    posterior = invstore.fit(x, y, operator="volterra", prior=prior, domain=(0, 1), offset=0)

    axis = np.linspace(0, 1.3, 400)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    squares = ((grid @ volterra(x, 2)[1].T - y) ** 2).sum(axis=1)
    weights = squares ** (-x.size / 2) * np.exp(-np.abs(grid).sum(axis=1) / 0.15)
    weights, values = weights / weights.sum(), grid @ volterra(AT, 2)[0].T
    sd = np.sqrt(weights @ (values - weights @ values) ** 2)

    band = posterior.predict(AT)
    assert (band["mean"].values - weights @ values) / sd == pytest.approx(0, abs=0.1)
    assert band["sd"].values == pytest.approx(sd, rel=0.1)


def test_a_scale_that_is_not_given_suits_even_a_very_smooth_prior():
    x = np.linspace(0, 1, 100)
    y = 1e4 + 300 * np.sin(9 * x) + 10 * np.random.default_rng(0).standard_normal(100)
    band = invstore.fit(x, y, prior={"kind": "gaussian", "smoothness": 4}).predict(x)
    assert np.abs(band["mean"] - 1e4 - 300 * np.sin(9 * x)).max() < 20


def test_a_wavelet_basis_takes_any_number_of_rows():
    x = np.linspace(0, 1, 133)
    y = np.sin(2 * np.pi * x) + 0.1 * np.random.default_rng(0).standard_normal(133)
    band = invstore.fit(x, y, prior={"kind": "series", "basis": "wavelet"}, sigma=0.1).predict(x)
    assert np.sqrt(np.mean((band["mean"] - np.sin(2 * np.pi * x)) ** 2)) < 0.06


class Besov(parts.Expansion):
    decay: float

    def hierarchy(self, data):
        return parts.Fixed(
            basis=self.system(data.operator),
            operator=data.operator,
            law=Laplace(),
            scales=lambda k: self.scale * k**-self.decay,
        )


def test_an_own_prior_keeps_its_law():
    """Only the constant matters. Its mean is that of N(4, ¼), less the variance over the scale."""
    prior = {"kind": Besov, "decay": 8, "scale": 0.4, "basis": "cosine"}
    posterior = invstore.fit([0.1, 0.4, 0.6, 0.9], [4] * 4, prior=prior, sigma=1, domain=(0, 1))
    assert posterior.predict([0.5])["mean"].item() == pytest.approx(4 - 0.25 / 0.4, abs=0.02)


def test_laplace_coefficients_that_the_data_cannot_tell_apart_still_have_a_posterior():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=200)
    band = invstore.fit(x, np.sin(6 * x) + rng.normal(0, 0.2, 200), prior=Besov(decay=2)).predict()
    assert (abs(band["mean"] - np.sin(6 * band.x)) < 4 * band["sd"]).all()
