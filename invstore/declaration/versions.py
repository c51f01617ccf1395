"""The versions that decide a cell's numbers."""

import hashlib
from pathlib import Path

import numpy as np
import scipy

from invstore import engine, version
from invstore.declaration.values import digest
from invstore.engine import setting


def _source() -> str:
    files = sorted(Path(engine.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


# Read on import, since a worker's files may be replaced while it goes on with the old code.
_SOURCE = _source()


def versions() -> dict[str, str]:
    """`numerics` tells apart two checkouts of one version whose engines differ."""
    parts = {
        f"{key}.{k}": p.version for key, role in setting.KINDS.items() for k, p in role.items()
    }
    return {
        "invstore": version.__version__,
        "numerics": digest([setting.VERSION, parts, _SOURCE])[:12],
        "numpy": np.__version__,
        "scipy": scipy.__version__,
    }
