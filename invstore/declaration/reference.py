"""The manual's reference of parts, from their own declarations. Run this module to print it."""

import inspect
import json
from collections.abc import Iterator
from typing import Any

from invstore.declaration.variants import TIE, tied
from invstore.engine.part import Part, nested
from invstore.engine.posterior import LONG_NAMES
from invstore.engine.setting import KINDS, inner_roles

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_INTRODUCTION = """# Reference

Every kind of part, with its parameters. [Declaring](declaring.md) shows how to write them.
`make schema` makes this page from the parts' classes."""


def reference() -> str:
    sections = [_INTRODUCTION]
    for name, role in (KINDS | inner_roles()).items():
        sections.append(f"## `{name}`" + ("" if name in KINDS else ", inside a prior"))
        sections += (text for part in role.values() for text in _part(part))
    variables = (f"| `{name}` | {text.capitalize()} |" for name, text in LONG_NAMES.items())
    sections += ["## Variables", "\n".join(["| Name | Meaning |", "|---|---|", *variables])]
    return "\n\n".join(sections)


def _part(part: type[Part]) -> Iterator[str]:
    yield f"### `{part.kind}`"
    yield inspect.cleandoc(part.__doc__ or "")
    fields = part.model_json_schema()["properties"]
    rows = [_parameter(part, name, field) for name, field in fields.items()]
    if part.file_holds:
        rows.append(f"| `file` | | a path | A .npy file that holds `{part.file_holds}`. |")
    if rows:
        yield "\n".join(["| Parameter | Default | Values | Meaning |", "|---|---|---|---|", *rows])


def _parameter(part: type[Part], name: str, schema: dict[str, Any]) -> str:
    field = part.model_fields[name]
    if name in nested(part):
        default, values = f"`{field.default.kind}`", f"a [`{name}`](#{name}-inside-a-prior)"
    else:
        default = "required" if field.is_required() else _shown(field.default)
        values = " or ".join(
            dict.fromkeys([*_values(schema), *[_shown(TIE)] * (name in tied(part))])
        )
    meaning = str(field.description).replace("|", "\\|")
    return f"| `{name}` | {default} | {values} | {meaning} |"


def _values(schema: dict[str, Any]) -> Iterator[str]:
    for option in schema.get("anyOf", [schema]):
        if "enum" in option or "const" in option:
            yield ", ".join(map(_shown, option.get("enum", [option.get("const")])))
        elif option["type"] != "null":
            bounds = [
                f"{sign} {_shown(option[key])}" for key, sign in _BOUNDS.items() if key in option
            ]
            yield ", ".join([option["type"], *bounds])


def _shown(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:.8g}"
    return "" if value is None else f"`{json.dumps(value)}`"


if __name__ == "__main__":
    print(reference())
