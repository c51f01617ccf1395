"""The coordinates that label an experiment's cube."""

from invstore.declaration.experiment import Experiment
from invstore.declaration.records import Coordinate, Layout, SettingRecord
from invstore.declaration.variants import Variant, flattened
from invstore.engine.posterior import LONG_NAMES


def layout_of(experiment: Experiment, records: list[SettingRecord]) -> Layout:
    coordinates: dict[str, Coordinate] = {}
    for key in experiment.keys:
        along: tuple[str, ...] = (key,) if key in experiment.dimensions else ()
        if key in experiment.parts:
            coordinates |= _part_coordinates(
                key, along, experiment.parts[key], experiment.numbers.get("beta", [])
            )
        else:
            numbers = experiment.numbers[key]
            whole = key not in ("beta", "sigma", "level") and {*map(type, numbers)} == {int}
            as_type = str if str in map(type, numbers) else int if whole else float
            coordinates[key] = Coordinate(along, [as_type(v) for v in numbers])
    for name in records[0].predictions:
        values = [record.predictions[name] for record in records]
        coordinates[name] = Coordinate(experiment.dimensions[:-1], values)
    variables = {name for record in records for name in record.variables}
    return Layout(
        dimensions=experiment.dimensions,
        coordinates=coordinates,
        seeds=experiment.seeds,
        variables={name: text for name, text in LONG_NAMES.items() if name in variables},
    )


def _part_coordinates(
    role: str, along: tuple[str, ...], variants: list[Variant], betas: list[float]
) -> dict[str, Coordinate]:
    coordinates = {
        role: Coordinate(along, [variant.label for variant in variants]),
        f"{role}_kind": Coordinate(along, [variant.part.kind for variant in variants]),
    }
    for name in dict.fromkeys(
        name for variant in variants for name in flattened(variant.parameters)
    ):
        tied = any(name in variant.ties for variant in variants)
        tables = (v.at(beta).parameters for v in variants for beta in (betas if tied else [1]))
        given = [flattened(table).get(name) for table in tables]
        if not any(isinstance(value, list | dict) for value in given):
            # A coordinate has one type, so numbers become text beside a word such as "optimal".
            as_type = str if any(isinstance(value, str) for value in given) else float
            values = [None if value is None else as_type(value) for value in given]
            coordinates[f"{role}_{name}"] = Coordinate((*along, "beta") if tied else along, values)
    return coordinates
