"""What an experiment may be called."""

import re

from invstore.declaration.values import shown
from invstore.errors import InputError

LONGEST = 60
NAME = rf"[^\W_][\w.-]{{0,{LONGEST - 1}}}"


def require_valid(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(NAME, name)):
        raise InputError(
            f"name cannot be {shown(name)}. Use up to {LONGEST} letters, digits, dots, "
            "hyphens and underscores, starting with a letter or a digit."
        )
