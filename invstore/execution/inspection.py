"""Judges what a user's code does in a run, before its cells are committed."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from invstore.errors import InputError
from invstore.execution.blocks import MALFORMED, Block, Report
from invstore.execution.usage import Usage
from invstore.storage.outcomes import Failure, Result, Warned

# Repeated cells may take this share of a run's time, or at least so many seconds.
_SHARE, _SECONDS = 0.005, 0.2
_HOLD_SECONDS = 10  # Commits wait this long at most for the first repeated cell.
_REMEMBERED, _TELLING = 10_000, 8  # Values of a variable that does not repeat.
_WRITTEN = 100  # The most files that a record names as made by the cells.

_log = logging.getLogger("invstore")


class RefusedError(InputError):
    """The cells that have come back, and are not yet committed, cannot be trusted."""


class Inspector:
    """By default it only notes the usage. With `unaudited` models, it has cells repeated."""

    def __init__(
        self,
        unaudited: Collection[str] | None = None,
        unsteady: Collection[str] = (),
        has_result: bool = False,
    ) -> None:
        self.usage, self.unsteady = Usage({}, set(), {}), set(unsteady)
        self._is_auditing, self._unaudited = unaudited is not None, set(unaudited or ())
        self._hold_until = time.monotonic() + _HOLD_SECONDS if unaudited else 0
        self._audited, self._audits_out = set[int](), 0
        self._repeating = self._computing = 0.0
        self._cell_seconds = math.inf  # In the latest block.
        self._malformed, self._has_result = 0, has_result
        self._reason, self.warned = "", 0
        self._has_passed = False
        self._coarse = set[str]()
        self._seeds: dict[str, dict[float, int]] = defaultdict(dict)

    @property
    def is_holding(self) -> bool:
        return time.monotonic() < self._hold_until

    def record(self) -> dict[str, Any]:
        """As the catalog keeps it."""
        files, scratch, libraries = self.usage
        inputs = {path: content for path, content in files.items() if path not in scratch}
        written = sorted(scratch) if len(scratch) <= _WRITTEN else None
        return {
            "files": inputs,
            "libraries": dict(libraries),
            "unsteady": sorted(self.unsteady),
            "written": written,
            "audited": self._has_passed,
        }

    def prepared(self, block: Block) -> Block:
        """With its audit, if its model has had none, or if there is time for its configurations."""
        if not self._is_auditing:
            return block
        models = {own.setting["model"]["code"] for own in block.configurations}
        is_new = any(own.id not in self._audited for own in block.configurations)
        allowed = max(_SECONDS, _SHARE * self._computing)
        has_time = not self._audits_out and self._repeating + self._cell_seconds < allowed
        if not (models & self._unaudited or (is_new and has_time)):
            return block
        self._audits_out += 1
        self._unaudited -= models
        self._audited |= {own.id for own in block.configurations}
        return block._replace(is_audited=True)

    def examine(self, report: Report) -> None:
        try:
            self._examine(report)
        except RefusedError:
            self._has_passed = False  # So the next run looks again.
            raise

    def _examine(self, report: Report) -> None:
        results = [outcome for outcome in report.outcomes if isinstance(outcome, Result)]
        self._has_result |= bool(results)
        self.warned += sum(own.seeds.size for own in report.outcomes if isinstance(own, Warned))
        self._computing += sum(result.seconds for result in results)
        if results:
            self._cell_seconds = min(result.seconds / result.seeds.size for result in results)
        if report.usage:
            self._note(report.usage)
        if found := report.findings:
            self._repeating += found.seconds
            self._hold_until, self._audits_out = 0, max(0, self._audits_out - 1)
            if found.refusal:
                raise RefusedError(f"the model is refused: {found.refusal}.")
            self.name_unsteady(found.unsteady)
            self._has_passed |= bool(found.configurations)
        for name in self.unsteady:
            self._refuse_echoes(name, results)
        if report.malformed:
            self._malformed += report.malformed
            failures = (own for own in report.outcomes if isinstance(own, Failure))
            self._reason = next(own.reason for own in failures if "ReturnError" in own.traceback)
        if self._malformed >= MALFORMED:
            self.conclude()

    def conclude(self) -> None:
        if self._malformed and not self._has_result:
            raise RefusedError(f"the run has stopped, since {self._reason.rstrip('.')}.")

    def name_unsteady(self, names: set[str]) -> None:
        if new := sorted(names - self.unsteady):
            _log.warning(
                "%s: not the same when a cell is computed again, as befits a timing. Anything else "
                "should draw from rng. It is left out when stored cells are checked.",
                ", ".join(new),
            )
        self.unsteady |= names

    def _note(self, usage: Usage) -> None:
        files, scratch, libraries = self.usage
        scratch |= usage.scratch
        libraries |= usage.libraries
        for path, content in usage.files.items():
            if path not in scratch and (
                files.get(path, content) != content or content.endswith("+")
            ):
                raise RefusedError(f"{path} has changed during the run. Run it again.")
            files[path] = content

    def _refuse_echoes(self, name: str, results: list[Result]) -> None:
        """A coarse timing recurs by chance, but it does so within a block too."""
        seen = self._seeds[name]
        if name in self._coarse or len(seen) > _REMEMBERED:
            return
        own = [r for r in results if name in r.values and np.ndim(r.values[name]) == 1]
        pairs = [
            p for r in own for p in zip(r.values[name].tolist(), r.seeds.tolist(), strict=True)
        ]
        if len({value for value, _ in pairs}) < len(set(pairs)):
            self._coarse.add(name)
            return
        echoes = sum(seen.get(value, seed) != seed for value, seed in pairs)
        if echoes >= max(_TELLING, min(len(seen), len(pairs)) / 2):
            raise RefusedError(
                f"the model is refused: different seeds give the same {name}, which so comes "
                "from a generator that starts again in every worker. Draw from rng."
            )
        self._coarse |= {name} if 0 < echoes < _TELLING else set()
        seen.update(pairs)
