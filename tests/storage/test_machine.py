"""Any order of declaring, running, crashing, collecting and querying, against sets of cells."""

import itertools
import tempfile
from contextlib import suppress
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from invstore import Store
from invstore.execution import driver
from invstore.storage import commits, compaction, staging

NAMES = st.sampled_from("ab")
SEEDS = st.integers(1, 5) | st.sets(st.integers(0, 7), min_size=1).map(sorted)


def some(*values):
    return st.sets(st.sampled_from(values), min_size=1).map(sorted)


def value(beta, n, seed):
    return 1000 * beta + n + seed / 10


class Known:
    batch = 100

    def prepare(self, setting, n):
        return lambda seeds: {"radius": value(setting["beta"], n, seeds)}


class Crash(BaseException):
    pass


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store, self.reader = Store(self.folder.name), None
        self.revisions, self.done = {}, set()  # For each name, the cells of each revision.
        self.patches = [
            mock.patch("invstore.runs.prospect.Engine", Known),
            mock.patch("invstore.storage.publishing.publish"),
            mock.patch.object(driver, "COMMIT_SECONDS", 0),
            mock.patch.object(compaction, "FAN_IN", 3),
        ]
        for patch in self.patches:
            patch.start()

    def teardown(self):
        for patch in self.patches:
            patch.stop()
        self.folder.cleanup()

    def pick(self, index):
        return sorted(self.revisions)[index % len(self.revisions)]

    @initialize(beta=some(1, 2), n=some(10, 20, 30), seeds=SEEDS)
    def begin(self, beta, n, seeds):
        self.declare("a", beta, n, seeds)

    @rule(name=NAMES, beta=some(1, 2), n=some(10, 20, 30), seeds=SEEDS)
    def declare(self, name, beta, n, seeds):
        self.store.declare(
            {"name": name, "prior": "gaussian", "beta": beta, "n": n, "seeds": seeds}
        )
        listed = range(seeds) if isinstance(seeds, int) else seeds
        self.revisions.setdefault(name, []).append(set(itertools.product(beta, n, listed)))

    @precondition(lambda self: self.revisions)
    @rule(index=st.integers(0, 1))
    def run(self, index):
        wanted = self.revisions[self.pick(index)][-1]
        done = self.store.run(self.pick(index), workers=1)
        assert (done.computed, done.reused) == (len(wanted - self.done), len(wanted & self.done))
        self.done |= wanted

    @precondition(lambda self: self.revisions)
    @rule(index=st.integers(0, 1), survive=st.integers(0, 2))
    def crash(self, index, survive):
        """Inside a transaction, after that many commits, and with no chance to clean up."""
        adopt, calls, name = commits.Run._adopt, itertools.count(), self.pick(index)

        def doomed(*arguments):
            count = adopt(*arguments)
            if next(calls) >= survive:
                raise Crash
            return count

        with (
            mock.patch.object(commits.Run, "_adopt", doomed),
            mock.patch.object(staging, "discard"),
            suppress(Crash),
        ):
            self.store.run(name, workers=1)
        wanted, stored = self.revisions[name][-1], cells(self.store.open(name), 1)
        assert wanted & self.done <= stored <= wanted
        assert len(stored - self.done) == (0 if wanted <= self.done else self.last_computed())
        self.done |= stored

    def last_computed(self):
        return self.store.runs()["computed"].iloc[-1]

    @precondition(lambda self: self.revisions)
    @rule(index=st.integers(0, 1))
    def remove(self, index):
        self.store.remove(self.pick(index))
        del self.revisions[self.pick(index)]
        self.reader = None

    @rule(grace=st.sampled_from([0, 7]))
    def gc(self, grace):
        self.store.gc(grace)
        if not grace:
            kept = {cell[:2] for own in self.revisions.values() for grid in own for cell in grid}
            self.done = {cell for cell in self.done if cell[:2] in kept}
        assert self.store.verify() == []

    @rule(low=st.sampled_from([10, 15, 30]), beta=some(1, 2))
    def query(self, low, beta):
        found = self.store.query(n=slice(low, None), beta=beta)
        newest = {cell for own in self.revisions.values() for cell in own[-1]}
        ever = {cell for own in self.revisions.values() for grid in own for cell in grid}

        def chosen(among):
            return {cell for cell in among if cell[0] in beta and cell[1] >= low}

        assert chosen(ever & self.done) <= cells(found, 1) <= chosen(self.done)
        assert chosen(newest - self.done) <= cells(found, 0) <= chosen(ever - self.done)
        self.reader = found

    @invariant()
    def an_old_reader_and_a_new_one_see_the_right_values(self):
        for found in self.reader, self.store.query():
            if found is not None and found.sizes["configuration"]:
                expected = value(found.beta, found.n, found.seed).where(found.status == 1)
                np.testing.assert_allclose(found.radius, expected)


def cells(cube, status):
    frame = cube.status.to_dataframe().reset_index()
    chosen = frame.loc[frame["status"] == status, ["beta", "n", "seed"]]
    return set(chosen.itertuples(index=False, name=None))


TestMachine = Machine.TestCase
TestMachine.settings = settings(
    max_examples=10,
    stateful_step_count=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
