import pytest

from invstore import InputError
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand

STUDY = {"name": "study", "prior": "gaussian", "beta": [1, 2], "n": [1, 100], "seeds": 2}


def echo(rng, outside):
    return {"length": len(outside)}


@pytest.mark.parametrize(
    ("outside", "message"),
    [
        (0, "outside must be greater than 0, not 0"),
        ([1, True], r"outside\[1\] must be a number, not true"),
        (float("inf"), "outside must be a finite number"),
        (["1/n", 2, "1/n"], r'outside\[2\] repeats the value "1/n"'),
        ([1, "1/m"], r'outside\[1\]: at character 3 of "1/m"'),
        ("log(n)", r'"log\(n\)" is 0 at n = 1, beta = 1, d = 1, and a radius must be positive'),
        ("1/(2 - beta)", "has no value at n = 1, beta = 2"),
        ("1e307*n", "is inf at n = 100"),
    ],
)
def test_a_radius_must_be_positive_and_finite_all_over_the_grid(outside, message):
    with pytest.raises(InputError, match=message):
        parse(STUDY | {"outside": outside})


def test_without_the_key_nothing_mentions_it():
    layout, [record, _], *_ = expand(parse(STUDY))
    names = {*layout.coordinates, *layout.variables, *record.plain, *record.parameters}
    assert names.isdisjoint({"outside", "mass_outside"})


def test_numbers_alone_make_a_sorted_numeric_dimension():
    layout, records, *_ = expand(parse(STUDY | {"outside": [2, 0.5]}))
    assert layout.dimensions == ("outside", "prior", "beta", "n")
    assert layout.coordinates["outside"].values == [0.5, 2]
    assert len({record.identity for record in records}) == 4


def test_an_own_model_gets_the_key_as_it_was_written():
    [record] = expand(parse({"model": echo, "outside": "not ^ a formula", "seeds": 1})).settings
    assert record.plain["arguments"] == {"outside": "not ^ a formula"}


def test_a_formula_is_stored_found_and_replayed_as_the_number_that_it_gives(store):
    store.run(STUDY | {"n": 100, "beta": 1, "outside": ["3*n**(-1/2)", 0.3]}, workers=1)
    mass = store.open("study").mass_outside.sel(seed=1).squeeze()
    assert mass.outside.values.tolist() == ["0.3", "3*n**(-1/2)"]
    assert 0 < float(mass[0]) == pytest.approx(float(mass[1]))
    for outside in (0.3, "3*n**(-1/2)"):
        assert store.query(outside=outside).mass_outside.size == 2
        replayed = store.replay("study", outside=outside, seed=1)
        assert replayed.summary()["mass_outside"] == replayed.mass_outside(0.3) == mass[0]
