"""The base of operators, priors, truths and the other parts of a configuration."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from invstore.kinds import OwnKind

if TYPE_CHECKING:
    from invstore.engine.setting import Setting

# The bounds keep fourth powers of products of these numbers inside the range of a float.
Scale = Annotated[float, Field(ge=1e-12, le=1e12)]
Signed = Annotated[float, Field(ge=-1e12, le=1e12)]
Order = Annotated[float, Field(ge=1e-3, le=100)]


class Part(BaseModel):
    """A kind and its parameters. Validation and the JSON Schema derive from the fields."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True
    )

    kind: ClassVar[str]
    # Raised whenever a change to the part changes a stored number.
    version: ClassVar[int] = 1
    # The array that a declaration may give as `file`, the path of a .npy file.
    file_holds: ClassVar[str | None] = None
    # Those of NumPy's streams that its cells may draw from, by their names in streams.py.
    random_streams: ClassVar[tuple[str, ...]] = ()

    def __hash__(self) -> int:
        """A list counts by its length, so that a part with a large array is a quick key."""
        values = vars(self).values()
        return hash((type(self), *(len(v) if isinstance(v, list) else v for v in values)))

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        # Pydantic keeps the variables of the function that defines a class. They would go along
        # with a user's class to every worker.
        cls.__pydantic_parent_namespace__ = None

    @classmethod
    def streams_at(cls, parameters: Mapping[str, Any]) -> tuple[str, ...]:
        """For a part whose `random_streams` depend on its parameters."""
        return cls.random_streams

    def unmet(self, setting: Setting) -> str | None:
        """Why this part has no meaning in the setting, or None if it has one."""
        return None


class Role(dict[str, type[Part]]):
    """The kinds of one part. In a field's annotation, it says that the field holds such a part."""

    def __init__(self, base: type[Part], parts: Iterable[type[Part]]) -> None:
        super().__init__((part.kind, part) for part in parts)
        self.base = base

    def __missing__(self, kind: str) -> type[Part]:
        if not isinstance(kind, OwnKind):
            raise KeyError(kind)
        part: type[Part] = kind.part
        return part

    def build(self, table: Mapping[str, Any]) -> Any:
        """The part with this kind and these parameters, of which some are tables in turn."""
        parameters = dict(table)
        part = self[parameters.pop("kind")]
        inner = {name: role.build(table[name]) for name, role in nested(part).items()}
        return part(**parameters | inner)


@cache
def nested(part: type[Part]) -> dict[str, Role]:
    """The parameters that are parts themselves, such as a prior's basis."""
    fields = part.model_fields.items()
    return {name: note for name, f in fields for note in f.metadata if isinstance(note, Role)}
