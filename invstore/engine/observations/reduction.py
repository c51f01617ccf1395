"""Reduces a tall matrix X to X = QR, in memory that does not grow with its height."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from invstore.engine.arrays import Floats, chunks

KEPT = 2**24  # Entries. A larger matrix is made again, block by block, each time it is read.
_BLOCK = 2**22
_CONDITION = 1e4  # Up to this, Cholesky's Q is orthogonal to eight digits.


class Tall(ABC):
    """A matrix that can make any run of its rows."""

    height: int
    width: int
    _whole: Floats | None = None

    @abstractmethod
    def rows(self, part: slice) -> Floats: ...

    def kept(self) -> Tall:
        """Itself, with all its rows made once."""
        self._whole = self.rows(slice(None))
        return self

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        if self._whole is not None:
            yield slice(0, self.height), self._whole
        else:
            for part in chunks(self.height, self.width, max(_BLOCK, 4 * self.width**2)):
                yield part, self.rows(part)

    def gram(self) -> Floats:
        return np.asarray(sum(block.T @ block for _, block in self.blocks()))

    def combine(self, c: Floats) -> Floats:
        return np.concatenate([block @ c for _, block in self.blocks()])

    def correlate(self, y: Floats) -> Floats:
        return np.asarray(sum(block.T @ y[part] for part, block in self.blocks()))


class Reduction(ABC):
    matrix: Floats  # R: upper triangular, with no more rows than columns.

    @abstractmethod
    def coordinates(self, y: Floats) -> Floats:
        """Qᵀy, for a vector or for each column."""

    @abstractmethod
    def split(self, y: Floats) -> tuple[Floats, float]:
        """Qᵀy, and the squared length of the rest of y, summed from the rest itself."""

    @abstractmethod
    def seen(self, view: Callable[[slice, Floats], Floats]) -> Floats:
        """VQ, for the linear map V whose share from a run of rows this function gives."""


def reduce(tall: Tall) -> Reduction:
    """By Cholesky's method where that is accurate, and by reflections elsewhere."""
    from scipy.linalg import lapack

    if tall.height >= tall.width:
        gram = tall.gram()
        factor, failed = lapack.dpotrf(np.asarray(gram, np.float64))
        if not failed:
            inverse = lapack.dtrtri(factor)[0]
            scaled = np.sqrt(gram.diagonal())[:, None] * inverse
            if np.abs(scaled).max() < _CONDITION and np.linalg.norm(scaled) < _CONDITION:
                return _Cholesky(tall, factor, inverse)
    return _Householder(tall)


class _Cholesky(Reduction):
    def __init__(self, tall: Tall, matrix: Floats, inverse: Floats) -> None:
        self._tall, self.matrix, self._inverse = tall, matrix, inverse

    def coordinates(self, y: Floats) -> Floats:
        return np.asarray(self._inverse.T @ self._tall.correlate(y))

    def split(self, y: Floats) -> tuple[Floats, float]:
        c = self._inverse @ self.coordinates(y)
        residual = y - self._tall.combine(c)
        correction = self.coordinates(residual)
        rest = float(residual @ residual - correction @ correction)
        return self.matrix @ c + correction, max(rest, 0)

    def seen(self, view: Callable[[slice, Floats], Floats]) -> Floats:
        total = sum(view(*block) for block in self._tall.blocks())
        return np.asarray(np.matmul(total, self._inverse))


class _Householder(Reduction):
    """Each block is reduced together with the R of those before it."""

    def __init__(self, tall: Tall) -> None:
        self._tall = tall
        steps = self._sweep()
        self._kept = list(steps) if tall.height * tall.width <= 2 * KEPT else None
        for _ in steps:
            pass

    def _sweep(self) -> Iterator[tuple[slice, Floats]]:
        matrix: Floats = np.empty((0, self._tall.width))
        for part, block in self._tall.blocks():
            q, matrix = np.linalg.qr(np.concatenate([matrix, block]))
            yield part, q
        self.matrix = matrix

    def _steps(self) -> Iterator[tuple[slice, Floats]]:
        return iter(self._kept) if self._kept else self._sweep()

    def coordinates(self, y: Floats) -> Floats:
        found = y[:0]
        for part, q in self._steps():
            found = q.T @ np.concatenate([found, y[part]])
        return found

    def split(self, y: Floats) -> tuple[Floats, float]:
        found, rest = y[:0], 0.0
        for part, q in self._steps():
            stacked = np.concatenate([found, y[part]])
            found = q.T @ stacked
            rest += float(np.sum((stacked - q @ found) ** 2))
        return found, rest

    def seen(self, view: Callable[[slice, Floats], Floats]) -> Floats:
        total = None
        for part, q in self._steps():
            above = len(q) - (part.stop - part.start)
            own = view(part, q[above:])
            total = own if total is None else own + total @ q[:above]
        return np.asarray(total)
