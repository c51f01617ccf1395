"""Finds the classes of a user's own that a declaration names as the kinds of parts."""

from collections.abc import Mapping, Sequence
from typing import Any

from invstore.declaration.code import Code
from invstore.declaration.finder import Finder
from invstore.declaration.library import Library
from invstore.declaration.values import word
from invstore.declaration.variants import Variant
from invstore.engine.part import Part, Role, nested
from invstore.engine.setting import KINDS
from invstore.errors import InputError
from invstore.kinds import OwnKind


class OwnParts:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._libraries: dict[str, Library] = {}

    @property
    def code(self) -> tuple[Code, ...]:
        """All that was found so far."""
        return tuple(code for library in self._libraries.values() for code in library.code.values())

    def loaded(self, content: Mapping[str, Any]) -> Any:
        """The declaration with an `OwnKind` for each class, name of one or instance."""
        return self._table(content, KINDS, "")

    def _table(self, table: Mapping[str, Any], roles: Mapping[str, Role], where: str) -> Any:
        names = {key: word(str(key)) for key in table}
        return {
            key: self._part(table[key], roles[name], where + name) if name in roles else table[key]
            for key, name in names.items()
        }

    def _part(self, given: Any, role: Role, where: str) -> Any:
        if isinstance(given, list | tuple):
            return [self._part(entry, role, f"{where}[{i}]") for i, entry in enumerate(given)]
        if isinstance(given, Part):
            fields = {name: v for name, v in given if name in given.model_fields_set}
            given = {"kind": type(given), **fields}
        table = dict(given) if isinstance(given, Mapping) else {"kind": given}
        kind = table.get("kind")
        if isinstance(kind, type) and kind in role.values():
            part, table["kind"] = kind, next(name for name in role if role[name] is kind)
        elif isinstance(kind, type) or (isinstance(kind, str) and ":" in kind):
            code, table["kind"] = self._load(table, role, where)
            table |= {"code": code.address} if code.is_pinned else {}
            part = role[table["kind"]]
        elif isinstance(kind, str) and word(kind) in role:
            part = role[word(kind)]
        else:
            return given
        table = self._table(table, nested(part), f"{where}.")
        return table if isinstance(given, Mapping) or len(table) > 1 else table["kind"]

    def _load(self, table: Mapping[str, Any], role: Role, where: str) -> tuple[Code, OwnKind]:
        try:
            code = self._finder.find(table["kind"], table.get("code"))
            library = self._libraries.setdefault(code.name, Library([code]))
            if code.digest not in library.code:
                raise InputError(f"another class is named {code.name} too.")
            own = library.load(code.digest)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{where} cannot be loaded: {cause}") from None
        if not (isinstance(own, type) and issubclass(own, role.base)):
            noun = role.base.__name__.lower()
            raise InputError(f"{where}: {code.name} is no {noun}. Derive it from invstore.parts.")
        if missing := sorted(own.__abstractmethods__):
            raise InputError(f"{where}: {code.name} must define {' and '.join(missing)}.")
        if taken := sorted({"code", "label"} & own.model_fields.keys()):
            raise InputError(f"{where}: {code.name} cannot have a parameter named {taken[0]}.")
        kind = library.kind(code.name)
        try:
            kind.part.model_rebuild()
        except NameError as error:
            raise InputError(
                f"{where}: a parameter of {code.name} has the type {error.name}, which is needed "
                "to check its values. Import it outside of TYPE_CHECKING."
            ) from None
        return code, kind


def hold_to_contract(parts: Mapping[str, Sequence[Variant]], origin: object) -> None:
    """Refuses an own part that breaks its contract, as the engine would compute wrong numbers."""
    from invstore.testing import BOUND, verify

    tables = (
        (key, role, variant.at(1).table) for key, role in KINDS.items() for variant in parts[key]
    )
    seen: dict[Part, str] = {}
    for key, role, table in tables:
        inner = [(f"{key}.{k}", r, table[k]) for k, r in nested(role[table["kind"]]).items()]
        for where, own_role, own in [(key, role, table), *inner]:
            if isinstance(own["kind"], OwnKind) and issubclass(own_role[own["kind"]], BOUND):
                seen[own_role.build(own)] = where
    operator = KINDS["operator"].build(parts["operator"][0].at(1).table) if seen else None
    for part, where in seen.items():
        try:
            verify(part, operator=operator)
        except Exception as error:
            cause = error if type(error) is AssertionError else f"{type(error).__name__}: {error}"
            message = f"{origin}: {where} {part.kind} breaks its contract: {cause}."
            raise InputError(message) from error
