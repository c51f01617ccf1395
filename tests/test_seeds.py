import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from invstore.seeds import Seeds, gaps, spans

seed_sets = st.sets(st.integers(0, 30), min_size=1).map(sorted)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def members(ranges):
    return [seed for start, stop in ranges for seed in range(start, stop)]


@quick
@given(seed_sets)
def test_spans_are_the_fewest_that_hold_the_seeds(seeds):
    found = spans(np.array(seeds))
    assert members(found) == seeds
    assert len(found) == sum(seed - 1 not in seeds for seed in seeds)


@quick
@given(seed_sets, st.integers(0, 30), st.integers(0, 30))
def test_gaps_are_a_set_difference(taken, start, stop):
    left = gaps((start, stop), spans(np.array(taken)))
    assert members(left) == [seed for seed in range(start, stop) if seed not in taken]


def test_a_count_of_seeds_is_never_expanded():
    assert Seeds(10**15)[-2:].tolist() == [10**15 - 2, 10**15 - 1]
