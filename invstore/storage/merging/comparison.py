"""Where two sides disagree: in the numbers of a cell, or in the files that their code read."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from invstore.seeds import Ints, ranges
from invstore.storage import segments
from invstore.storage.axes import Stack
from invstore.storage.merging.holdings import Holdings, Side, Stretches
from invstore.storage.stretches import Row

_RELATIVE = 1e-6
# Of a variable's largest value nearby: one that is zero but for rounding has no digit in common.
_NEGLIGIBLE = 1e-12


def disagreements(held: tuple[Holdings, Holdings], sides: tuple[Side, Side]) -> dict[str, str]:
    """The reason for each setting that differs, and for each key of a user's code that does."""
    one, other = sides
    found = dict(_of_files(one, other))
    for setting, reason in (*_of_meaning(one, other), *_of_numbers(held, sides)):
        for own in setting, *one.codes[setting], *other.codes[setting]:
            found.setdefault(own, reason)
    return found


def _of_files(one: Side, other: Side) -> Iterator[tuple[str, str]]:
    """A side has several digests of a file if a run has found that the change did no harm."""
    for code in one.usage.keys() & other.usage.keys():
        first, second = (_digests(side.usage[code]) for side in (one, other))
        for path in sorted(first.keys() & second.keys(), reverse=True):
            if first[path] - second[path] and second[path] - first[path]:
                yield code, f"its code read another {path}"


def _digests(usages: list[dict[str, Any]]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for usage in usages:
        for path, digest in usage["files"].items():
            if digest:
                found[path].add(digest)
    return found


def _of_meaning(one: Side, other: Side) -> Iterator[tuple[str, str]]:
    for failures, extents in (one.failures, other.extents), (other.failures, one.extents):
        for setting, failure, *_ in _overlaps(failures, extents):
            if failure["is_unmet"]:
                yield setting, "a cell is not applicable in only one of the stores"


def _of_numbers(
    held: tuple[Holdings, Holdings], sides: tuple[Side, Side]
) -> Iterator[tuple[str, str]]:
    """Reads each pair of segments once. Cells of one run are the same cells, and are not read."""
    pairs = defaultdict(list)
    for setting, a, b, start, stop in _overlaps(sides[0].extents, sides[1].extents):
        if held[0].runs[a["run_id"]].token != held[1].runs[b["run_id"]].token:
            rows = (extent["row"] + start - extent["start"] for extent in (a, b))
            pairs[a["segment_id"], b["segment_id"]].append((setting, stop - start, *rows))
    unsteady = defaultdict[str, set[str]](set)
    for side in sides:
        for code, usages in side.usage.items():
            unsteady[code].update(name for usage in usages for name in usage["unsteady"])
    for ids, stretches in pairs.items():
        settings, lengths, *starts = map(np.array, zip(*stretches, strict=True))
        both = [own.segments[key] for own, key in zip(held, ids, strict=True)]
        readers = [segments.Reader(own.files, s) for own, s in zip(held, both, strict=True)]
        # A later release may store more variables, which is no disagreement.
        for name in (name for name in both[0].variables if name in both[1].variables):
            for setting in set(settings[_differing(name, readers, starts, lengths)].tolist()):
                codes = sides[0].codes[setting] | sides[1].codes[setting]
                if not any(name in unsteady[code] for code in codes):
                    yield setting, f"the same cell has another {name}"


def _differing(
    name: str, readers: list[segments.Reader], starts: list[Ints], lengths: Ints
) -> NDArray[np.bool_]:
    """For each stretch of rows, whether the variable differs anywhere in it."""
    values, arrays = [], []
    has_arrays = any(name in reader.arrays.variables for reader in readers)
    for reader, own in zip(readers, starts, strict=True):
        found, places = reader.read([name], own, own + lengths)
        values.append(found[0, ranges(places, lengths)])
        arrays.append(reader.arrays.stacks(name, own, own + lengths) if has_arrays else [])
    differing = _apart(values[0], values[1], lengths)
    for i, pair in enumerate(zip(*arrays, strict=True)):
        a, b = (np.concatenate([stack.values.ravel() for stack in own]) for own in pair)
        differing[i] |= _forms(pair[0]) != _forms(pair[1]) or bool(
            a.size and _apart(a, b, np.array([a.size]))[0]
        )
    return differing


def _forms(stacks: list[Stack]) -> list[tuple[object, int]]:
    """The axes of the cells, less labels that are numbers and so may differ by rounding."""

    def form(stack: Stack) -> object:
        return [
            axis if axis.labels and isinstance(axis.labels[0], str) else axis[:2]
            for axis in stack.axes
        ]

    return [(key, sum(len(s.values) for s in alike)) for key, alike in groupby(stacks, form)]


def _apart(a: NDArray[np.float64], b: NDArray[np.float64], lengths: Ints) -> NDArray[np.bool_]:
    """For each of the stretches of these lengths, whether more than rounding parts the numbers."""
    edges = lengths.cumsum() - lengths
    size = np.nan_to_num(np.maximum(abs(a), abs(b)), posinf=0)
    floor = np.repeat(_NEGLIGIBLE * np.maximum.reduceat(size, edges), lengths)
    with np.errstate(all="ignore"):
        agree = (a == b) | (abs(a - b) <= _RELATIVE * size + floor) | (np.isnan(a) & np.isnan(b))
    return np.logical_or.reduceat(~agree, edges)


def _overlaps(one: Stretches, other: Stretches) -> Iterator[tuple[str, Row, Row, int, int]]:
    """Each setting with two rows that share seeds, and those seeds."""
    for key, first in one.items():
        second, i, j = other.get(key, []), 0, 0
        while i < len(first) and j < len(second):
            a, b = first[i], second[j]
            start, stop = max(a["start"], b["start"]), min(a["stop"], b["stop"])
            if start < stop:
                yield key[0], a, b, start, stop
            i, j = i + (a["stop"] == stop), j + (b["stop"] == stop)
