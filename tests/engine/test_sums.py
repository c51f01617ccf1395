import numpy as np
import pytest
from scipy import special

from invstore.engine.sequences.sums import progression_sum, rule, tail_sum


@pytest.mark.parametrize("power", [1.002, 1.2, 3, 10, 17])
@pytest.mark.parametrize("start", [1, 2, 33, 1000, 10**9])
def test_the_tail_of_a_power_is_the_hurwitz_zeta_function(power, start):
    expected = special.zeta(power, start)
    assert tail_sum(lambda k: k**-power, start) == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize("seed", range(20))
def test_a_rule_sums_a_squared_wave_with_a_parity_and_an_odd_last_term(seed):
    rng = np.random.default_rng(seed)
    start, power = int(rng.integers(1, 300)), rng.uniform(0.5, 12)
    stop = start + int(10 ** rng.uniform(0, 5))

    def summand(k):
        return np.sin(k) ** 2 * k**-power * (2 + k % 2) * (1 + (k == stop - 1))

    expected = summand(np.arange(start, stop, dtype=float)).sum()
    assert rule(start, stop, 1.0).total(summand) == pytest.approx(expected, rel=2e-4, abs=0)


@pytest.mark.parametrize("angle", [0.0, 0.001, 2.0, np.pi])
def test_a_progression_sums_to_its_terms(angle):
    m = np.arange(10**6)
    expected = np.sum((3 + 14.0 * m) ** -2.5 * np.exp(1j * angle * m))
    got = progression_sum(lambda k: k**-2.5, np.array([3]), 14, angle, 1e-12)
    assert got[0] == pytest.approx(expected, rel=1e-6)
