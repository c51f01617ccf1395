"""Stored code as text to read. Nothing is imported, run or unpickled."""

import re
from collections.abc import Iterator, Mapping

from invstore.declaration import arrays
from invstore.declaration.code import Code

# Another's code must not be able to hide a line from the terminal that shows it.
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def listing(attachments: Mapping[str, bytes]) -> str:
    """The code among a revision's attachments, each piece once and under a comment."""
    code = [Code.decode(own) for own in attachments.values() if not arrays.is_array(own)]
    ordered = sorted(code, key=lambda own: (own.name, own.digest))
    pieces = dict.fromkeys(piece.rstrip() for own in ordered for piece in _pieces(own))
    text = "\n\n\n".join(pieces) or "# All its parts are built in, so no code is stored."
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text) + "\n"


def _pieces(code: Code) -> Iterator[str]:
    if code.pickled:
        absent = "# It was stored without its text, which only its notebook or script has."
        yield f"# {code.name}, from a notebook or a script\n{code.text or absent}"
    first = code.name.partition(":")[0]
    for name in sorted(code.modules, key=lambda name: (name != first, name)):
        module = code.modules[name]
        if module.source is None:
            yield f"# The module {name} is installed or compiled, so its text is not stored."
        elif module.source:
            yield f"# The module {name}, from {module.path}\n{module.source}"
