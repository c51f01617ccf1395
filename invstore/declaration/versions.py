"""The versions that decide a cell's numbers."""

import hashlib
from pathlib import Path

import numpy as np
import scipy

from invstore import engine, version
from invstore.declaration.values import digest
from invstore.engine import setting


def source_digest(folder: Path) -> str:
    """The same for each checkout, whatever its line ends and however its system sorts paths."""
    files = sorted(file.relative_to(folder).parts for file in folder.rglob("*.py"))
    # Editors and macOS leave hidden files beside the real ones.
    shown = (parts for parts in files if not any(part.startswith(".") for part in parts))
    text = "".join(folder.joinpath(*parts).read_text("utf-8") for parts in shown)
    return hashlib.sha256(text.encode()).hexdigest()


# Read on import, since a worker's files may be replaced while it goes on with the old code.
_SOURCE = source_digest(Path(engine.__file__).parent)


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
