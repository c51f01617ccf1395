"""`invstore.fit`: from a user's own data to a posterior."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import scipy.linalg  # noqa: F401 - loads its BLAS, so that the limit on threads reaches it.
from threadpoolctl import threadpool_limits

from invstore.declaration.finder import Finder
from invstore.declaration.own_parts import OwnParts
from invstore.declaration.values import plain, shown, word
from invstore.declaration.variants import TIE, expand, read_entry
from invstore.engine.part import Part
from invstore.engine.setting import KINDS
from invstore.errors import InputError
from invstore.inference import counts, regression
from invstore.inference.columns import Spelling, numbers, outcomes
from invstore.inference.posterior import Posterior, checked_level
from invstore.inference.request import Request
from invstore.inference.samples import gather

# For each model, how y is read and how the data are fitted.
_METHODS = {
    "regression": (numbers, regression.fit),
    "density": (None, counts.fit_density),
    "binary": (outcomes, counts.fit_binary),
}


def fit(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    model: Any = "regression",
    operator: Any = "identity",
    prior: Any = None,
    sigma: Any = None,
    domain: Any = None,
    offset: float | None = None,
    per: str | None = None,
    level: float = 0.95,
    date_format: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Posterior:
    """The posterior of f, given y = offset + Af(x) + noise, a sample x, or binary outcomes y.

    What is given is taken literally. What is left out follows the data, so that a change of
    units changes nothing else.

    Args:
        x: Numbers or dates, with a row for each point in several dimensions. A `Series` or a
            `DataArray` alone is y, with its labels as x.
        y: The measurements, or the outcomes of `binary`. A density has none.
        data: A file, `DataFrame`, `Dataset` or dict, whose columns x, y and sigma then name.
        model, operator, prior: A kind or a dict, as in a declaration. The default prior adapts.
        sigma: The sd of the noise, for all points or for each. By default it is unknown.
        domain: (low, high), or that for each axis. By default the range of x, if its ends do
            not matter to the operator.
        offset: By default it is unknown for `volterra`, and otherwise zero.
        per: The unit in which dates count, from "second" to "year".
        level: The posterior mass in a band or a ball.
        date_format, decimal, encoding: How the text is written, where that is ambiguous.
    """
    spelling = Spelling(decimal=decimal, date_format=date_format)
    kind, level = _part("model", model), checked_level(level)
    if kind.kind not in _METHODS:
        raise InputError(f"{kind.kind} has no real data. Choose from {', '.join(_METHODS)}.")
    if offset is not None and not (isinstance(offset, Real) and math.isfinite(offset)):
        raise InputError(f"offset must be a finite number, not {offset!r}.")
    read, method = _METHODS[kind.kind]
    sample = gather(x, y, sigma, data=data, read=read, spelling=spelling, encoding=encoding)
    if per is not None and all(axis.dtype.kind == "f" for axis in sample.x):
        raise InputError(f"per applies to dates and durations, but {sample.x[0].name} has numbers.")
    request = Request(
        model=kind,
        operator=_part("operator", operator, dim=len(sample.x)),
        prior=None if prior is None else _part("prior", prior),
        has_basis=_sets(prior, "basis"),
        has_scale=_sets(prior, "scale"),
        domain=domain,
        offset=offset,
        per=per,
        level=level,
        spelling=spelling,
    )
    # On many small matrices, and beside other work, more threads are up to ten times slower.
    with threadpool_limits(1):
        return method(sample, request)


def _sets(prior: Any, parameter: str) -> bool:
    if isinstance(prior, Part):
        return parameter in prior.model_fields_set
    return isinstance(prior, Mapping) and parameter in map(word, prior)


def _part(role: str, given: Any, **implied: Any) -> Any:
    """One part from a kind or a dict. It takes the implied parameters that it has and lacks."""
    given = OwnParts(Finder()).loaded({role: given})[role]
    entry = read_entry(KINDS[role], plain(given, role), role)
    if entry.size > 1:
        raise InputError(f"a fit has one {role}, but {shown(plain(given))} has a list of values.")
    own = {name: [value] for name, value in implied.items() if name in entry.part.model_fields}
    [variant] = expand(role, [entry._replace(choices=own | entry.choices)])
    for name, value in variant.parameters.items():
        if value in (TIE, "optimal"):
            raise InputError(f"{role}.{name} cannot be {shown(value)}: real data have no beta.")
    return KINDS[role].build({"kind": variant.part.kind, **variant.parameters})
