"""Long lists of numbers, kept once by content and mentioned everywhere else by their hash."""

import hashlib
import io
from collections.abc import Callable, MutableMapping
from typing import Any

import numpy as np

# A longer list is packed. The first limit enters identities, so it is part of the format.
IN_A_SETTING, IN_A_TEXT = 16, 1000
_KEY = "#array"


def pack(value: Any, limit: int, into: MutableMapping[str, bytes]) -> Any:
    """The value with a mention in place of each long array, whose bytes go into the mapping."""
    if isinstance(value, dict):
        return {key: pack(entry, limit, into) for key, entry in value.items()}
    if not isinstance(value, list):
        return value
    try:
        array = np.array(value)
    except ValueError:  # Its rows differ in length.
        array = np.array(None)
    if array.dtype.kind not in "if":
        return [pack(entry, limit, into) for entry in value]
    if array.size <= limit and not np.isnan(array).any():  # JSON has no NaN.
        return value
    file = io.BytesIO()
    np.lib.format.write_array(file, array := array.astype(array.dtype.newbyteorder("<")))
    digest = hashlib.sha256(f"{array.dtype.kind}{array.shape}".encode() + array.tobytes())
    key = digest.hexdigest()[:32]
    into[key] = file.getvalue()
    return {_KEY: key, "shape": list(array.shape)}


def unpack(value: Any, array: Callable[[str], list[Any]]) -> Any:
    """The value with the array of each hash in place of its mention."""
    if key := mention(value):
        return array(key)
    if isinstance(value, dict):
        return {name: unpack(entry, array) for name, entry in value.items()}
    if isinstance(value, list) and not {dict, list}.isdisjoint(map(type, value)):
        return [unpack(entry, array) for entry in value]
    return value


def mention(value: Any) -> str | None:
    """The hash of the array that this value stands for, if it does."""
    return value.get(_KEY) if isinstance(value, dict) else None


def decode(content: bytes) -> list[Any]:
    return list(np.load(io.BytesIO(content), allow_pickle=False).tolist())


def is_array(content: bytes) -> bool:
    return content.startswith(np.lib.format.MAGIC_PREFIX)
