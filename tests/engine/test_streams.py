"""A change that NumPy makes to a random stream is a change of numerics."""

import hashlib

import numpy as np
import pytest

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine import streams
from tests.engine.cells import compute

LAPLACE = {"kind": "series", "coefficients": "laplace", "terms": 3}
SETTINGS = {
    "exact": {},
    "uniform": {"design": "random"},
    "skewed": {"design": {"kind": "random", "a": 2}},
    "mesh": {"norm": "l1"},
    "chain": {"prior": LAPLACE, "design": "gauss"},
    "binary": {"model": "binary", "prior": LAPLACE},
    "histogram": {"model": "density", "prior": "histogram"},
}
METHODS = [name for name in dir(np.random.Generator) if name[0] != "_" and name != "bit_generator"]


def hashes(keys):
    experiment = parse({"prior": "gaussian", "beta": 1, "n": 10, "seeds": 1} | keys)
    return experiment.fingerprint, [s.identity for s in expand(experiment).settings]


@pytest.fixture
def another_numpy(monkeypatch):
    """Makes `default_rng` give a generator that calls `before` ahead of each method."""

    def install(before):
        def wrapped(name):
            def method(self, *args, **options):
                before(name, self.bit_generator)
                plain = np.random.Generator(self.bit_generator)
                return getattr(plain, name)(*args, **options)

            return method

        other = type("Other", (np.random.Generator,), {name: wrapped(name) for name in METHODS})
        monkeypatch.setattr(np.random, "default_rng", lambda seed: other(np.random.PCG64(seed)))
        streams._fingerprint.cache_clear()

    yield install
    streams._fingerprint.cache_clear()


def skipping(method):
    return lambda name, bits: name == method and bits.advance(1)


def test_settings_with_gaussian_noise_keep_the_hashes_of_the_first_release(monkeypatch):
    monkeypatch.setattr("invstore.theory.predictions.VERSION", 1)
    fingerprint, identities = hashes(
        {
            "model": ["regression", "white_noise"],
            "design": ["grid", "random", {"kind": "random", "a": 2}],
            "norm": ["l2", "sup"],
            "prior": ["gaussian", {"kind": "series", "coefficients": "laplace"}],
        }
    )
    assert fingerprint == "65beca9e5a35cad19ef80ebcf892ca12"
    joined = hashlib.sha256("".join(identities).encode()).hexdigest()
    assert joined.startswith("a55b9c74c8c105e8b1c00f6524846612")


def test_the_probes_tell_the_counts_of_numpy_2_2_from_todays():
    then = {"stream.binomial": "178b9eab6b4b", "stream.multinomial": "ac4f37b00cab"}
    now = streams.changed(["binomial", "multinomial"])
    assert all(now[name] != then[name] for name in then)


@pytest.mark.parametrize(
    ("method", "users"),
    [
        ("binomial", {"binary", "histogram"}),
        ("beta", {"skewed"}),
        ("standard_gamma", {"histogram"}),
        ("standard_normal", {"mesh", "chain", "binary", "histogram"}),
        ("poisson", set()),
    ],
)
def test_a_changed_stream_changes_the_hashes_of_its_users_alone(method, users, another_numpy):
    old = {name: hashes(keys) for name, keys in SETTINGS.items()}
    another_numpy(skipping(method))
    new = {name: hashes(keys) for name, keys in SETTINGS.items()}
    for place in (0, 1):
        assert {name for name in old if old[name][place] != new[name][place]} == users


@pytest.mark.parametrize("name", SETTINGS)
def test_every_method_that_a_cell_calls_is_in_its_identity(name, another_numpy):
    old, called = hashes(SETTINGS[name])[1], set()
    another_numpy(lambda method, _: called.add(method))
    compute(n=30, seeds=1, **SETTINGS[name])
    for method in sorted(called):
        another_numpy(skipping(method))
        assert hashes(SETTINGS[name])[1] != old, method
