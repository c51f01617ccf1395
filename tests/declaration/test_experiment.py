import json

import numpy as np
import pytest

from invstore import InputError
from invstore.declaration.experiment import parse

TOML = 'name = "é"\nprior = "gaussian"\nbeta = [1, 2]\nn = 1e3\nseeds = 4\n'
TEXT = {"name": "é", "prior": "gaussian", "beta": [1, 2], "n": 1000, "seeds": 4}


def gaussian(**parameters):
    return {"kind": "gaussian", **parameters}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"priors": 1}, r"priors is not a key .* Did you mean prior\?"),
        ({"operator": "voltera"}, r'operator cannot be "voltera"\. Did you mean volterra\?'),
        ({"prior": ["gaussian", gaussian(smothness=1)]}, r"prior\[1\]\.smothness .* smoothness\?"),
        ({"prior": gaussian(smoothness=[1, -1])}, r"prior\.smoothness must be .*, not -1"),
        ({"prior": gaussian(alpha=1)}, r"prior\.alpha is ambiguous"),
        (
            {"prior": [gaussian(label="a"), gaussian(label="a", scale=2)]},
            r'prior\[1\] .* "a". Give',
        ),
        ({"prior": ["gaussian", gaussian(scale=1)]}, r"prior\[1\] .* are the same: remove one"),
        ({"prior": gaussian(smoothness=[1, 2, 1])}, r'prior .*=1\)". They are the same'),
        ({"prior": gaussian(smoothness="bta")}, r'prior\.smoothness must be a number or "beta"'),
        ({"prior": {"kind": "gaussian_adaptive", "lower": 3, "upper": 2}}, "prior: lower must be"),
        ({"prior": {"kind": "series", "df": 4}}, r'prior\.df belongs .* "student", df = 4'),
        ({"smoothness": 2}, 'smoothness belongs inside prior, .* "gaussian", smoothness = 2'),
        ({"beta": []}, "beta is an empty list"),
        ({"beta": float("nan")}, "beta must be a finite number, not NaN"),
        ({"beta": True}, "beta must be a number, not true"),
        ({"level": 95}, "level must be less than 1, not 95"),
        ({"n": [1e6, 1000000]}, r"n\[1\] repeats the value 1000000"),
        ({"n": 100.5}, r"n must be a whole number, not 100\.5"),
        ({"n": {"from": 10, "to": 1, "points": 3}}, r"n\.from must be at most n\.to"),
        ({"n": {"from": 1, "to": 10}}, r"n\.points is required"),
        ({"seeds": 0}, "seeds must be at least 1, not 0"),
        ({"name": "../x"}, r'name cannot be "\.\./x"'),
        ({"seeds": 10**9}, "the grid has 2,000,000,000 cells"),
        (
            {"prior": gaussian(smoothness=range(1, 10**4 + 1), scale=range(1, 10**4 + 1))},
            "the grid has 200,000,000 configurations",
        ),
    ],
)
def test_an_error_names_the_key_and_the_cause(change, message):
    with pytest.raises(InputError, match=f"^declaration: {message}"):
        parse(TEXT | change)


def test_a_grid_at_both_limits_is_accepted():
    grid = {"beta": [i / 100 for i in range(1, 1001)], "n": range(1, 1001), "seeds": 1000}
    assert parse(TEXT | grid).seeds.size == 1000


def test_a_range_of_sizes_is_geometric_and_has_no_repeats():
    def sizes(first, last, points):
        return parse(TEXT | {"n": {"from": first, "to": last, "points": points}}).numbers["n"]

    assert sizes(1, 1e15, 16) == [10**power for power in range(16)]
    assert sizes(1, 4, 50) == [1, 2, 3, 4]


@pytest.mark.parametrize(("suffix", "text"), [("toml", TOML), ("json", json.dumps(TEXT, indent=1))])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_equals_its_dict_however_it_was_saved(tmp_path, suffix, text, encoding, newline):
    file = tmp_path / f"study.{suffix}"
    file.write_text(text, encoding, newline=newline)
    assert parse(file).text == TEXT


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", b"beta = 1\nn = 0,5", "is not valid TOML: .*line 2"),
        ("a.json", b'{"n": 1, "n": 2}', "is not valid JSON: the key n is given twice"),
        ("a.json", b"[]", "must hold one table"),
        ("a.toml", TOML.encode("utf-16"), "is not UTF-8"),
        ("a.toml", b"", "prior is required"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: {message}"):
        parse(tmp_path / name)


@pytest.mark.parametrize("values", [np.broadcast_to(1.0, (10**5, 10**5)), range(10**30)])
def test_an_array_past_the_limit_is_refused_before_it_is_read(study, values):
    with pytest.raises(InputError, match=r"truth.values has more than 10,000,000 entries"):
        parse(study | {"truth": {"kind": "coefficients", "values": values}})
