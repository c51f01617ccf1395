"""The exact risk of a linear method on a diagonal problem, in logarithms.

The data are Y_k = κ_k f_k + εZ_k with ε² = σ²/n, and the prior variances are λ_k. With the
odds r = κ²λ/ε², the squared bias is Σ f0²/(1 + r)², the variance of the posterior mean is
Σ λr/(1 + r)², and the squared spread is Σ λ/(1 + r). Least squares on M terms has λ = ∞ up to M.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invstore.engine.arrays import Floats, Ranks
from invstore.engine.sequences.coefficients import Coefficients, Spikes, Wave
from invstore.engine.sequences.sums import END
from invstore.theory.limits.methods import LinearMethod
from invstore.theory.limits.sequences import LAST_RANK, Logarithm

_HEAD = 64  # So many ranks are summed one by one.
# Distances in log k. The terms change fastest near 1 and near the rank at which r = 1.
_FROM_HEAD = 0.4 * (1.1 ** np.arange(1, 73) - 1)
_FROM_BALANCE = 1e-3 * 1.15 ** np.arange(97)
_CLOSE = np.geomspace(1e-14, 8e-4, 90)  # For terms that fall exponentially in k.


class SquaredTruth:
    """log f0², with the ranks at which it counts."""

    def __init__(self, coefficients: Coefficients) -> None:
        self.spikes: Floats | None = None
        self.is_endless = False  # Whether the last spike stands for infinitely many.
        match coefficients:
            case Spikes(ranks=ranks, values=values):
                # Of a long list, the ranks within a thousandth of each other count as one.
                k = ranks.astype(float)
                self.is_endless = bool(k[-1] >= END)
                starts = np.unique((1e3 * np.log(k)).round(), return_index=True)[1]
                self.spikes, self._logs = k[starts], np.logaddexp.reduceat(_squared(values), starts)
            case Wave() if (envelope := Logarithm(coefficients.envelope)).is_smooth:
                self._envelope, self._oscillates = envelope, bool(coefficients.frequency)
                self._mean = np.log(0.5 if self._oscillates else coefficients.phase.real**2)
                self._logs = _squared(coefficients(np.arange(1.0, _HEAD + 1)))
            case _:
                raise ValueError("the truth is not smooth in k")

    def at(self, k: Ranks) -> Floats:
        """Past the head, a wave counts with its mean square."""
        if self.spikes is not None:
            return self._logs
        logs = 2 * self._envelope(k) + self._mean
        if self._oscillates:
            logs[k <= _HEAD] = self._logs[k[k <= _HEAD].astype(int) - 1]
        return logs


@dataclass(frozen=True, eq=False)
class Risk:
    """At several sizes n, given by `log_n`. Each sum is one in the norm and one for Af."""

    method: LinearMethod
    order: float  # The norm is Σ (k^order f_k)².
    log_n: Floats
    balance: Floats  # The last rank with r ≥ 1, at each size.
    is_severe: bool

    @cached_property
    def noise(self) -> Floats:
        """The logs of the variance and of the squared spread, as (which, f or Af, size)."""
        terms, counts = self._terms, self._rule[1]
        # λ/(1 + r) is λ where r is small, and λ/r = ε²/κ² where it is large.
        least = np.minimum(terms.variances, -terms.precisions)
        spread = least - terms.softening + terms.weights + counts
        return _total(np.stack([spread + np.minimum(terms.odds, 0) - terms.softening, spread]))

    def bias(self, truth: SquaredTruth) -> Floats:
        """The log of the squared bias, as (f or Af, size)."""
        if truth.spikes is None:
            k, counts = self._rule
            return _total(truth.at(k) + counts + self._terms.damping)
        k = np.tile(truth.spikes, (self.log_n.size, 1))
        return _log_sum(truth.at(k) + _Terms(self, k).damping)

    @cached_property
    def _terms(self) -> _Terms:
        return _Terms(self, self._rule[0])

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        """Ranks for each size, and the log of how many each stands for: trapezoids in log k.

        They move with the balance, so the rule's error is the same at each size and spoils no
        slope. The last two stand for one unit of log k each, and tell how the tail goes on.
        """
        balance = self.balance[:, None]
        offsets = np.concatenate([_CLOSE, _FROM_BALANCE]) if self.is_severe else _FROM_BALANCE
        middle = np.maximum(np.sqrt(balance), _HEAD)
        head = np.concatenate([np.arange(1.0, _HEAD + 1), _HEAD * np.exp(_FROM_HEAD)])
        near = balance, balance + 1, balance * np.exp(-offsets), (balance + 1) * np.exp(offsets)
        k = np.hstack([np.minimum(head, middle), np.hstack(near).clip(middle, LAST_RANK)])
        k = np.sort(k.round())
        k[:, -1] = LAST_RANK
        gaps, spans = np.diff(k), np.log1p(np.diff(k) / k[:, :-1])
        counts = np.zeros(k.shape)
        counts[:, 0] = 0.5
        for ends in np.s_[:, :-1], np.s_[:, 1:]:
            counts[ends] += np.where(gaps == 1, 1, k[ends] * spans) / 2
        tail = np.tile([LAST_RANK / math.e, LAST_RANK], (len(k), 1))
        return np.hstack([k, tail]), np.log(np.hstack([counts, tail]))


class _Terms:
    """Logarithms at some ranks, with a row for each size."""

    def __init__(self, risk: Risk, k: Ranks) -> None:
        kappa = risk.method.log_singular_values(k)
        self.weights = 2 * np.stack([risk.order * np.log(k), kappa])
        self.variances = 2 * risk.method.log_scales(k, risk.log_n)
        self.precisions = risk.method.log_precision(kappa, risk.log_n)
        self.odds = np.fmax(self.precisions + self.variances, -np.inf)
        self.softening = np.log1p(np.exp(-np.abs(self.odds)))  # (1 + r)/max(r, 1).
        self.damping = self.weights - 2 * (np.maximum(self.odds, 0) + self.softening)


def _squared(values: Floats) -> Floats:
    return 2 * np.log(np.abs(values))


def _total(logs: Floats) -> Floats:
    """Over the rule's ranks, and the power of k that follows them."""
    before, last = logs[..., -2], logs[..., -1]
    beyond = np.where(last > -np.inf, last - np.log(before - last), -np.inf)
    return np.logaddexp(_log_sum(logs[..., :-2]), beyond)


def _log_sum(logs: Floats) -> Floats:
    largest = logs.max(axis=-1)
    # The exponential is slow where it underflows.
    shares = np.exp(np.fmax(logs - largest[..., None], -100))
    return np.asarray(largest + np.log(shares.sum(axis=-1)))
