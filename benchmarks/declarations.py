"""Random valid declarations over all parts, with parameters that no test or study uses."""

from typing import Any

import numpy as np

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.errors import InputError


def declaration(index: int) -> dict[str, Any]:
    """The first draw of this index's stream that has a meaning. It has a small and a large n."""
    rng = np.random.default_rng([2027, index])
    model = _Draw(rng).one(
        "regression", "regression", "regression", "white_noise", "white_noise", "density", "binary"
    )
    while True:
        study = _Draw(rng).study(model) | {"name": f"random-{index}", "seeds": 1}
        try:
            if not expand(parse(study)).settings[0].unmet:
                return study
        except InputError:
            continue


class _Draw:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def one(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def number(self, low: float, high: float) -> float:
        """Log-uniform, to three digits."""
        return float(f"{low * (high / low) ** self.rng.random():.3g}")

    def study(self, model: str) -> dict[str, Any]:
        study = {"model": model, "prior": self.prior(), "truth": self.truth(), "norm": self.norm()}
        study |= {"beta": self.number(0.8, 3.5), "level": self.one(0.8, 0.9, 0.975)}
        if model in ("regression", "white_noise"):
            study |= {"operator": self.operator(), "sigma": self.number(0.1, 3)}
        if model in ("regression", "binary"):
            study["design"] = self.design()
        if model == "binary":
            study["model"] = {"kind": model, "link": self.one("logistic", "probit")}
        on_points = study.get("design", "grid") != "grid"
        large = self.number(3e3, 3e4) if on_points else self.number(1e5, 1e8)
        study["n"] = {"from": round(self.number(20, 400)), "to": round(large), "points": 2}
        return study

    def operator(self) -> Any:
        blur = np.abs(np.subtract.outer(*2 * [np.linspace(0, 1, self.one(23, 61))]))
        return self.one(
            {"kind": "identity", "dim": self.one(1, 1, 2, 3)},
            "volterra",
            "poisson",
            {"kind": "heat", "time": self.number(0.001, 0.05)},
            {"kind": "convolution", "gamma": self.number(0.3, 3), "dim": self.one(1, 1, 2, 3)},
            "abel",
            "radon",
            {"kind": "matrix", "values": (np.exp(-7 * blur) / len(blur)).round(6).tolist()},
        )

    def design(self) -> Any:
        return self.one(
            "grid",
            "grid",
            "gauss",
            {"kind": "random", "a": self.number(0.7, 3), "b": self.number(0.7, 3)},
            {"kind": "points", "x": self.rng.random(self.one(57, 1900)).round(4).tolist()},
        )

    def truth(self) -> Any:
        kind = self.one("power", "oscillating", "lacunary", "coefficients")
        if kind == "coefficients":
            return {"kind": kind, "values": (self.rng.normal(size=9) / 3).round(3).tolist()}
        return {"kind": kind, "amplitude": self.number(0.3, 3)}

    def norm(self) -> Any:
        sobolev = {"kind": "sobolev", "order": self.one(-1, 1) * self.number(0.1, 0.9)}
        point = {"kind": "point", "at": self.number(0.05, 0.95)}
        return self.one("l2", "l2", "sup", sobolev, "empirical", "design", point, "l1", "hellinger")

    def basis(self) -> Any:
        wavelet = {"kind": "wavelet", "name": self.one("haar", "db3", "db6")}
        jacobi = {"kind": "jacobi", "a": self.number(0.1, 1), "b": -self.number(0.1, 0.4)}
        return self.one(
            *3 * ["eigen"], "fourier", "cosine", wavelet, "legendre", "chebyshev", jacobi
        )

    def prior(self) -> Any:
        expansion = {"basis": self.basis(), "scale": self.number(0.3, 3)}
        smooth = expansion | {"smoothness": self.number(0.8, 3)}
        method = {"method": self.one("hierarchical", "empirical")}
        power = {"kind": "exponential_power", "q": self.number(0.8, 3)}
        law = self.one("gaussian", "laplace", power, {"kind": "student", "df": self.number(3, 9)})
        series = {"coefficients": law, "terms": self.one("random", "random", "optimal", 11)}
        return self.one(
            {"kind": "gaussian", **smooth},
            {"kind": "gaussian_mixture", "shape": self.number(1, 3), **smooth, **method},
            {"kind": "gaussian_adaptive", "lower": self.number(0.2, 0.9), **expansion, **method},
            {"kind": "series", "penalty": self.number(0.5, 2), **expansion, **series},
            {"kind": "galerkin", "basis": self.basis()},
            {"kind": "histogram", "bins": self.one("random", "optimal", 13)},
            {"kind": "kernel_mixture", "concentration": self.number(0.5, 3)},
        )
