"""What makes two settings the same."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from invstore.declaration.experiment import DEFAULTS
from invstore.declaration.values import digest
from invstore.engine import setting
from invstore.engine.part import Part
from invstore.engine.setting import KINDS


def identify(plain: Mapping[str, Any]) -> tuple[str, str]:
    """Hashes of a setting with and without the versions of its numerics.

    Whatever has its default value, or version 1, is left out. So a release that adds a key or a
    parameter changes no hash.
    """
    canonical, versions = dict(plain), {"engine": setting.VERSION}
    for role, kinds in KINDS.items():
        part = kinds[plain[role]["kind"]]
        defaults = _defaults(part)
        table = {k: v for k, v in plain[role].items() if k not in defaults or v != defaults[k]}
        canonical[role] = table if len(table) > 1 else part.kind
        versions[role] = part.version
    family = digest({key: value for key, value in canonical.items() if value != DEFAULTS.get(key)})
    return digest([family, {name: v for name, v in versions.items() if v != 1}]), family


@cache
def _defaults(part: type[Part]) -> dict[str, Any]:
    return {name: field.default for name, field in part.model_fields.items()}
