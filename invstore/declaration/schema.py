"""The JSON Schema of a declaration, derived from the parts. Run this module to print it."""

import json
from typing import Any

from invstore.declaration.axes import adapter
from invstore.declaration.experiment import DEFAULTS, REQUIRED
from invstore.declaration.precision import Precision
from invstore.declaration.records import AXES
from invstore.declaration.variants import TIE, is_array, tied
from invstore.engine.formulas import MAX_LENGTH
from invstore.engine.part import Part, Role, nested
from invstore.engine.setting import KINDS, inner_roles

type Schema = dict[str, Any]

_FORMULA = {"type": "string", "maxLength": MAX_LENGTH, "description": "A formula in n, beta and d."}


def json_schema() -> Schema:
    size, count = adapter("n").json_schema(), adapter("count").json_schema()
    properties: Schema = {"name": {"type": "string"}, "description": {"type": "string"}}
    definitions = {name: _role(role) for name, role in inner_roles().items()}
    for key in AXES:
        definitions[key] = _role(KINDS[key]) if key in KINDS else adapter(key).json_schema()
        properties[key] = _one_or_more({"$ref": f"#/$defs/{key}"})
        if key in DEFAULTS:
            properties[key]["default"] = DEFAULTS[key]
    definitions["outside"] = {"anyOf": [definitions["outside"], _FORMULA]}
    steps = {"from": size, "to": size, "points": count}
    properties["n"]["anyOf"].append(_table(steps, list(steps)))
    precision = Precision.model_json_schema() | {"additionalProperties": False}
    properties["seeds"] = {"anyOf": [count, _list(adapter("seeds").json_schema()), precision]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "An invstore declaration",
        **_table(properties, list(REQUIRED)),
        "$defs": definitions,
    }


def _role(role: Role) -> Schema:
    own = {"type": "string", "pattern": ":", "description": "Your own, as package.module:Class."}
    own_table = {"type": "object", "required": ["kind"], "properties": {"kind": own}}
    return {"anyOf": [{"enum": list(role)}, *map(_part, role.values()), own, own_table]}


def _part(part: type[Part]) -> Schema:
    own = part.model_json_schema()
    properties: Schema = {"kind": {"const": part.kind}, "label": {"type": "string"}}
    for name, field in own["properties"].items():
        notes = {key: field[key] for key in ("description", "default") if key in field}
        value = {key: v for key, v in field.items() if key not in (*notes, "title", "tie")}
        if name in nested(part):
            notes["default"] = part.model_fields[name].default.kind
            value = {"$ref": f"#/$defs/{name}"}
        if name in tied(part):
            value = {"anyOf": [value, {"const": TIE}]}
        properties[name] = notes | (value if is_array(part, name) else _one_or_more(value))
    required = ["kind", *own.get("required", [])]
    if part.file_holds:
        required.remove(part.file_holds)
        text = f"A .npy file that holds {part.file_holds}, relative to the declaration."
        properties["file"] = {"description": text, **_one_or_more({"type": "string"})}
    return {"description": own["description"], **_table(properties, required)}


def _table(properties: Schema, required: list[str]) -> Schema:
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"required": required, "properties": properties}


def _list(item: Schema) -> Schema:
    return {"type": "array", "minItems": 1, "items": item}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, _list(item)]}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
