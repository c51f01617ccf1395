"""The variables of a cube and their further dimensions, from the forms that its cells have.

Any forms have an arrangement, so that whatever was stored opens. It depends on the cube's own cells
alone, and not on their order or their segments.
"""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from invstore.seeds import Ints
from invstore.storage.axes import Axes, Axis, Labels, Stack

# Fractional labels are data, such as a random design, if there are more of them than both of these.
_MOST_LABELS = 1000
_MOST_LABELS_PER_ENTRY = 32

_log = logging.getLogger("invstore")

type Key = tuple[str, bool]  # An axis's name, and whether it is aligned by its labels.


class Dimension:
    """Holds every label that some cell has along it, or else the positions from 0."""

    def __init__(self, name: str, axes: Iterable[Axis], is_labelled: bool) -> None:
        self.name, self._is_labelled = name, is_labelled
        if is_labelled:
            distinct = {axis.labels or () for axis in axes}
            self._is_text = any(isinstance(labels[0], str) for labels in distinct)
            ordered = sorted(map(self._alike, distinct), key=lambda own: (-len(own), own))
            union = list(dict.fromkeys(itertools.chain(*ordered)))
            if len(distinct) > 1 and not self._is_text:
                union.sort()
            self._place = {label: place for place, label in enumerate(union)}
            self.labels: NDArray[Any] = np.array(union, object if self._is_text else None)
        else:
            self.labels = np.arange(max(axis.length for axis in axes))

    def places(self, axis: Axis) -> Ints:
        if not (self._is_labelled and axis.labels):
            return np.arange(axis.length)
        return np.array([self._place[label] for label in self._alike(axis.labels)])

    def _alike(self, labels: Labels) -> Labels:
        return tuple(map(str, labels)) if self._is_text else labels


class Variable(NamedTuple):
    source: str  # Its name in the segments.
    long_name: str
    dimensions: Mapping[str, Dimension]  # After the seed, by the names of the cells' axes.
    forms: frozenset[Axes]
    is_labels: bool = False  # It holds the source's labels along its one dimension.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(dimension.labels.size for dimension in self.dimensions.values())

    @property
    def padding(self) -> float:
        """A cell's size in the cube, over that of the largest that was returned."""
        return math.prod(self.shape) / max(math.prod(a.length for a in f) for f in self.forms)

    def fill(
        self, target: NDArray[Any], window: Sequence[range], stacks: Iterable[tuple[int, Stack]]
    ) -> None:
        """Copies each stack from its cell on. The target holds a window on the dimensions."""
        moves: dict[Axes, tuple[Any, Any]] = {}
        for cell, stack in stacks:
            if stack.axes in self.forms:
                axes, values = self._oriented(stack)
                if axes not in moves:
                    moves[axes] = self._move(axes, window)
                source, into = moves[axes]
                target[cell : cell + len(values), *into] = values[:, *source]

    def _move(self, axes: Axes, window: Sequence[range]) -> tuple[Any, Any]:
        """The index of the entries that lie in the window, and that of their places in it."""
        source, into = [], []
        for axis, part in zip(axes, window, strict=True):
            places = self.dimensions[axis.name].places(axis) - part.start
            source.append(np.flatnonzero((places >= 0) & (places < len(part))))
            into.append(places[source[-1]])
        return _index(source), _index(into)

    def _oriented(self, stack: Stack) -> Stack:
        """What it takes from the stack, with the axes in the order of its dimensions."""
        order = [[axis.name for axis in stack.axes].index(name) for name in self.dimensions]
        axes = tuple(stack.axes[i] for i in order)
        if self.is_labels:
            return Stack(axes, np.tile(np.array(axes[0].labels), (len(stack.values), 1)))
        return Stack(axes, stack.values.transpose(0, *(i + 1 for i in order)))


def arrange(
    long_names: Mapping[str, str], found: Mapping[str, set[Axes]], reserved: Iterable[str]
) -> dict[str, Variable]:
    """The variables by their names in the cube, which are none of the reserved ones."""
    taken = {*reserved}
    clashing = taken & long_names.keys()
    taken |= long_names.keys()
    names = {
        name: _free(name, "_result", taken) if name in clashing else name for name in long_names
    }
    # An empty array is as good as a missing one.
    forms = {k: [f for f in found.get(k, ()) if all(a.length for a in f)] for k in long_names}
    key, scattered = _keys(axis for own in forms.values() for form in own for axis in form)
    members = defaultdict[Key, list[Axis]](list)
    for axis, own in key.items():
        members[own].append(axis)
    dimensions = {
        own: Dimension(_free(own[0], "_dim", taken), members[own], own[1])
        for own in sorted(members, key=lambda own: (not own[1], own))
    }
    variables: dict[str, Variable] = {}
    for source, long_name in long_names.items():
        for count, alike in enumerate(_alike(forms[source], key), 1):
            name = names[source] if count == 1 else _free(f"{source}_{count}", "_", taken)
            first = min(alike, key=lambda form: [axis.name for axis in form])
            along = {axis.name: dimensions[key[axis]] for axis in first}
            variables[name] = Variable(source, long_name, along, frozenset(alike))
            if count > 1:
                _warn(names[source], name, variables)
            for x in sorted(scattered & along.keys()):
                labelled = (f for f in alike if any(a.name == x and a.labels for a in f))
                variables[_free(f"{name}_{x}", "_", taken)] = Variable(
                    source, f"{x} of {long_name}", {x: along[x]}, frozenset(labelled), True
                )
    return variables


def _index(places: list[Ints]) -> tuple[Any, ...]:
    """Slices if they will do, since NumPy copies those much faster."""
    if all(own.size and (np.diff(own) == 1).all() for own in places):
        return tuple(slice(own[0], own[-1] + 1) for own in places)
    return np.ix_(*places)


def _keys(axes: Iterable[Axis]) -> tuple[dict[Axis, Key], set[str]]:
    """The dimension of each axis, and the names of those whose labels are too many to align."""
    distinct, labels = set(axes), defaultdict[str, list[Labels]](list)
    for axis in distinct:
        if axis.labels:
            labels[axis.name].append(axis.labels)
    scattered = {name for name, own in labels.items() if _are_scattered(own)}
    aligned = {
        name
        for name, own in labels.items()
        if name not in scattered and any(one != tuple(range(len(one))) for one in own)
    }
    return {a: (a.name, bool(a.labels) and a.name in aligned) for a in distinct}, scattered


def _are_scattered(labels: list[Labels]) -> bool:
    most = max(_MOST_LABELS, _MOST_LABELS_PER_ENTRY * max(map(len, labels)))
    kinds = {type(own[0]) for own in labels}
    return float in kinds and str not in kinds and len(set().union(*labels)) > most


def _alike(forms: list[Axes], key: Mapping[Axis, Key]) -> list[list[Axes]]:
    """The forms that have the same dimensions. Those with most dimensions and labels come first."""
    groups = defaultdict[tuple[Key, ...], list[Axes]](list)
    for form in forms or [()]:
        groups[tuple(sorted(key[axis] for axis in form))].append(form)
    order = sorted(groups, key=lambda keys: (-len(keys), -sum(own[1] for own in keys), keys))
    return [groups[keys] for keys in order]


def _free(name: str, suffix: str, taken: set[str]) -> str:
    """Takes the name, with as many suffixes as make it new."""
    while name in taken:
        name += suffix
    taken.add(name)
    return name


def _warn(first: str, other: str, variables: Mapping[str, Variable]) -> None:
    def described(name: str) -> str:
        along = ", ".join(own.name for own in variables[name].dimensions.values())
        return f"an array over {along}" if along else "one number"

    _log.warning(
        "%s is %s in some cells, and %s in others. Those are in %s. To have one variable, return "
        "the same dimensions from every cell.",
        *(first, described(first), described(other), other),
    )
