"""The sets on which f and Af live, each with its probability measure."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from invstore.engine.arrays import Floats, Ints


class Domain(ABC):
    """Points are an array of numbers in one dimension, and of rows in several."""

    dimension: int

    @property
    def coordinates(self) -> tuple[str, ...]:
        """Their names."""
        return ("x",) if self.dimension == 1 else ("x₁", "x₂", "x₃")[: self.dimension]

    @abstractmethod
    def place(self, u: Floats) -> Floats:
        """Carries points of the unit cube here, and the uniform law to this domain's measure."""

    @abstractmethod
    def holds(self, x: Floats) -> NDArray[np.bool_]:
        """Whether each point belongs."""

    def lattice(self, axis: Floats) -> Floats:
        """The points that the product of this subset of [0, 1] with itself is carried to."""
        if self.dimension == 1:
            return self.place(axis)
        axes = np.meshgrid(*[axis] * self.dimension, indexing="ij")
        return self.place(np.stack(axes, axis=-1).reshape(-1, self.dimension))

    def refuses(self, x: Floats) -> str | None:
        """What is wrong with these points, if anything."""
        given = 1 if x.ndim == 1 else x.shape[1]
        if given != self.dimension:
            return f"has points of dimension {given}, but they must lie in {self}"
        outside = x[~self.holds(x)]
        return f"has the point {outside[0].tolist()}, outside {self}" if outside.size else None


@dataclass(frozen=True)
class Cube(Domain):
    dimension: int = 1

    def __str__(self) -> str:
        return "[0, 1]" + ("", "²", "³")[self.dimension - 1]

    def place(self, u: Floats) -> Floats:
        return u

    def holds(self, x: Floats) -> NDArray[np.bool_]:
        return np.asarray(((x >= 0) & (x <= 1)).reshape(len(x), -1).all(axis=1))


@dataclass(frozen=True)
class Disc(Domain):
    """Points (x, y) of the unit disc."""

    dimension = 2

    def __str__(self) -> str:
        return "the unit disc"

    def place(self, u: Floats) -> Floats:
        angle = 2 * np.pi * u[:, 1]
        return np.asarray(np.sqrt(u[:, :1]) * np.stack([np.cos(angle), np.sin(angle)], axis=1))

    def holds(self, x: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.hypot(*x.T) <= 1 + 1e-12)


@dataclass(frozen=True)
class Chords(Domain):
    """Chords (s, θ) of the unit disc, x cos θ + y sin θ = s, under the measure √(1 − s²) ds dθ."""

    dimension = 2
    coordinates = ("s", "θ")

    def __str__(self) -> str:
        return "the chords (s, θ) with −1 < s < 1"

    def place(self, u: Floats) -> Floats:
        # With s = ∓cos(t/2), the mass beyond s is (t − sin t)/2π: Kepler's equation.
        mass = 2 * np.pi * np.minimum(u[:, 0], 1 - u[:, 0]).clip(min=1e-15)
        t = np.cbrt(6 * mass)
        for _ in range(5):
            t -= (t - np.sin(t) - mass) / (2 * np.sin(t / 2) ** 2)
        return np.stack([np.copysign(np.cos(t / 2), u[:, 0] - 0.5), np.pi * u[:, 1]], axis=1)

    def holds(self, x: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.abs(x[:, 0]) < 1)


def cell_of(x: Floats, cells: int) -> Ints:
    """Which of so many equal cells of [0, 1] holds each point."""
    return np.asarray((x * cells).astype(np.int64).clip(0, cells - 1))
