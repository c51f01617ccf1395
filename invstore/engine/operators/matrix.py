"""The user's own discretised operator."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from invstore.engine.arrays import Floats, first
from invstore.engine.bases.basis import System
from invstore.engine.domains import cell_of
from invstore.engine.memory import remembered
from invstore.engine.operators.operator import Operator
from invstore.engine.part import Signed
from invstore.engine.quadrature import mesh
from invstore.engine.sequences.coefficients import Coefficients

Row = Annotated[list[Signed], Field(min_length=1)]


class Matrix(Operator):
    """With m rows and p columns: Af = Σ_j M_ij f_j on the i-th of m equal cells of [0, 1].

    Here f_j is the mean of f on the j-th of p equal cells.
    """

    kind = "matrix"
    file_holds = "values"
    caveat: ClassVar[str] = (
        "Assumption 2.4 fails: a matrix has a finite rank, so it is not injective"
    )

    values: list[Row] = Field(min_length=1, description="The rows of M.")

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        width = len(self.values[0])
        for index, row in enumerate(self.values):
            if len(row) != width:
                raise ValueError(f"values[{index}] has {len(row)} entries, and values[0] {width}")
        if not any(any(row) for row in self.values):
            raise ValueError("values are all zero, so the data would say nothing about f")
        return self

    @property
    def cells(self) -> int:
        return len(self.values)

    @property
    def smoothing(self) -> float:
        """Measured, as the slope of ‖Aφ_k‖ over the ranks that the cells resolve."""
        k = first(min(256, max(4, len(self.values[0]) // 8)))
        lengths = np.linalg.norm(_images(self, self.basis, k.size + 1), axis=0)[1:] + 1e-100
        return round(float(np.clip(-np.polyfit(np.log(k), np.log(lengths), 1)[0], 0, 20)), 2)

    def image(self, system: System, x: Floats, terms: int) -> Floats:
        return np.asarray(_images(self, system, terms)[cell_of(x, self.cells)])

    def series(self, f: Coefficients, x: Floats, tolerance: float) -> Floats:
        # ∫₀ˣ √2 cos((k − 1)πt) dt = √2 sin((k − 1)πx)/((k − 1)π), summed over the whole series.
        edges = _edges(self)
        waves = sum(f.transform(lambda k: 1 / (k - 1), parity, edges) for parity in (0, 1))
        sines = np.sqrt(2) / np.pi * (waves * np.exp(-1j * np.pi * edges)).imag
        return _applied(self, f(first(1)) * edges + sines)[cell_of(x, self.cells)]


def _edges(operator: Matrix) -> Floats:
    return np.linspace(0, 1, len(operator.values[0]) + 1)


def _applied(operator: Matrix, antiderivatives: Floats) -> Floats:
    matrix = _array(operator)
    return np.asarray(matrix @ np.diff(antiderivatives, axis=0) * matrix.shape[1])


@remembered
def _array(operator: Matrix) -> Floats:
    return np.array(operator.values, float)


@remembered
def _images(operator: Matrix, system: System, terms: int) -> Floats:
    k = first(terms)
    rule = mesh(system.detail * terms)
    integrals = rule.integrate(lambda t: system.values(t, k), _edges(operator), terms)
    return _applied(operator, integrals)
