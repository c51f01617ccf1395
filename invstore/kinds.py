"""How a user's own class travels with its name."""

from typing import Any


class OwnKind(str):
    """The name package.module:Class. Stored or sent it is plain text; here it holds the class."""

    part: Any

    @classmethod
    def of(cls, name: str, own: type, version: int) -> OwnKind:
        """The user's class is left as it is: a subclass takes the name and the version."""
        kind = cls(name)
        members = {"kind": kind, "version": version, "__module__": own.__module__}
        kind.part = type(own.__name__, (own,), members)
        return kind

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)
