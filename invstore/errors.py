"""Every error that invstore raises on purpose."""

import difflib
import re
from collections.abc import Iterable


class InvstoreError(Exception):
    """The base of all errors in this module."""


class InputError(InvstoreError, ValueError):
    """A declaration, an argument or a file cannot be used as given."""


class NotFoundError(InvstoreError):
    """The store has no such experiment or revision."""


class DamageError(InvstoreError):
    """Something that was stored is missing or corrupt."""

    advice = "To see what is lost: invstore verify"

    def __init__(self, file: object, problem: str) -> None:
        super().__init__(file, problem)
        self.file, self.problem = str(file), problem

    def __str__(self) -> str:
        return f"{self.file} {self.problem}. {self.advice}"


class CorruptCatalogError(DamageError):
    """The catalog is damaged in a way that no repair can mend."""

    advice = "Restore it from a backup. The published cubes open without it."


class OutageError(InvstoreError):
    """A server or a disk is away, and may come back."""


class LockedError(OutageError):
    """Another process holds the catalog's lock."""


class NotApplicable(InvstoreError):
    """Raised by a model of a user's own, to say that its arguments have no meaning together."""


class ReturnError(InvstoreError):
    """A model of a user's own has returned what cannot be stored."""


class LimitError(InvstoreError):
    """A cell cannot be computed to the stated accuracy within the engine's limits."""


def suggestion(given: object, choices: Iterable[str]) -> str:
    """The sentence that ends a message about an unknown word: the nearest choice, or else all."""
    known = list(choices)
    nearest = difflib.get_close_matches(str(given), known, n=1)
    if nearest:
        return f"Did you mean {nearest[0]}?"
    return f"Choose from {', '.join(known)}." if known else "There are none."


def masked(address: str) -> str:
    """An address as messages show it: without the password, wherever that stands."""
    address = re.sub(r"(:/+[^:/@]*):.*@", r"\1:***@", address, flags=re.DOTALL)
    return re.sub(r"(?i)([?&\s]\w*(?:password|secret|token|sig)\w*\s*=\s*)[^&]*", r"\1***", address)
