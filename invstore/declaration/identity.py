"""What makes two settings the same."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from invstore.declaration.experiment import DEFAULTS
from invstore.declaration.values import digest
from invstore.engine import setting, streams
from invstore.engine.part import Part, Role, nested
from invstore.engine.setting import KINDS


def identify(plain: Mapping[str, Any]) -> tuple[str, str]:
    """Hashes of a setting with and without the versions of its numerics.

    Whatever has its default value, or version 1, is left out. So a release that adds a key or a
    parameter changes no hash. A random stream enters only once NumPy has changed it.
    """
    versions: dict[str, int | str] = {"engine": setting.VERSION}
    parts = {key: _canonical(role, plain[key], key, versions) for key, role in KINDS.items()}
    canonical = {**plain, **parts}
    family = digest({key: value for key, value in canonical.items() if value != DEFAULTS.get(key)})
    return digest([family, {name: v for name, v in versions.items() if v != 1}]), family


def identify_own(plain: Mapping[str, Any]) -> tuple[str, str]:
    """Hashes of a setting of a user's own model, with and without its code."""
    family = digest([plain["model"]["kind"], plain["arguments"]])
    return digest([family, plain["model"]["code"]]), family


def current_identity(plain: Mapping[str, Any]) -> str:
    """The identity that this release gives to a stored setting."""
    return (identify_own if "arguments" in plain else identify)(plain)[0]


def _canonical(
    role: Role, table: Mapping[str, Any], name: str, versions: dict[str, int | str]
) -> Any:
    """A part less its defaults, or its kind if no more is left. Its versions are noted."""
    part = role[table["kind"]]
    versions[name] = part.version
    versions |= streams.changed(part.streams_at(table))
    inner = {k: _canonical(r, table[k], f"{name}_{k}", versions) for k, r in nested(part).items()}
    defaults = _defaults(part)
    rest = {k: v for k, v in {**table, **inner}.items() if k not in defaults or v != defaults[k]}
    return rest if len(rest) > 1 else table["kind"]


@cache
def _defaults(part: type[Part]) -> dict[str, Any]:
    defaults = {name: field.default for name, field in part.model_fields.items()}
    return defaults | {name: defaults[name].kind for name in nested(part)}
