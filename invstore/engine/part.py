"""The base of operators, priors, truths and the other parts of a configuration."""

from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field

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

    def unmet(self, setting: "Setting") -> str | None:
        """Why this part has no meaning in the setting, or None if it has one."""
        return None
