"""The paper's assumptions, measured for each setting of an experiment."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from threadpoolctl import threadpool_limits

from invstore.declaration.experiment import Experiment
from invstore.declaration.grid import expand
from invstore.engine.setting import Setting
from invstore.errors import InputError
from invstore.theory.checks import Finding, check

COLUMNS = [field.name for field in fields(Finding)]
MOST_SETTINGS = 1000

type Table = list[dict[str, Any]]


def tables(experiment: Experiment) -> Iterator[tuple[dict[str, Any], Table]]:
    """The labels and the findings of each distinct setting, as they become known."""
    if experiment.has_own_model:
        raise InputError(f"{experiment.name} runs your own model, of which the paper says nothing.")
    layout, records, *_ = expand(experiment)
    places = {record.identity: i for i, record in reversed(list(enumerate(records)))}
    if len(places) > MOST_SETTINGS:
        raise InputError(
            f"{experiment.name} has {len(places):,} settings, and each takes a second or so to "
            f"check. The limit is {MOST_SETTINGS:,}: check a part of it."
        )
    for place in sorted(places.values()):
        labels = layout.labels(place * layout.shape[-1])
        del labels["n"]
        with threadpool_limits(1):
            findings = [vars(own) for own in check(Setting.from_plain(records[place].plain))]
        yield labels, findings
