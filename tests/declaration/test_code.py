"""What changes the hash of a user's code, and what does not."""

import functools
import hashlib
import importlib
import json
import sys
import threading
from pathlib import Path
from textwrap import dedent

import pytest

from invstore import InputError
from invstore.declaration.code import Code, capture
from invstore.declaration.library import Library
from invstore.declaration.versions import source_digest

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# One notebook's function, as invstore 0.1 stored it under each Python.
RELEASED = json.loads(Path(__file__).with_name("released_functions.json").read_text())

FILES = {
    "lab/__init__.py": "",
    "lab/model.py": """
        import numpy
        from . import near
        def simulate():
            from far.away import factor
            return near.BASE * factor()
        class Prior:
            scale = near.BASE
    """,
    "lab/near.py": "BASE = 2",
    "lab/unused.py": "X = 1",
    "far/away.py": "def factor():\n    return 3",
}


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(text))

    for name, text in FILES.items():
        save(name, text)
    return save


@pytest.mark.parametrize(
    ("name", "text", "is_change"),
    [
        ("lab/near.py", "BASE = 2.0", True),
        ("lab/__init__.py", "import math", True),
        ("far/away.py", "def factor():\n    return 4", True),
        ("lab/near.py", '"""Words."""\n\n# More words.\nBASE = (\n  2\n)\r\n', False),
        ("far/away.py", 'def factor():\n  """Three."""\n  return 3  # three', False),
        ("lab/unused.py", "X = 2", False),
    ],
)
def test_only_code_that_is_imported_counts(save, tmp_path, name, text, is_change):
    def digests():
        return [capture(f"lab.model:{n}", [tmp_path]).digest for n in ("simulate", "Prior")]

    before = digests()
    save(name, text)
    assert [old != new for old, new in zip(before, digests(), strict=True)] == [is_change] * 2
    assert "lab" not in sys.modules


def test_a_version_changes_the_hash(save, tmp_path):
    assert len({capture("lab.model:simulate", [tmp_path], v).digest for v in (None, 1, 2)}) == 3


def test_a_module_has_the_hash_that_the_first_release_gave_it_under_python_3_11(save, tmp_path):
    assert capture("lab.model:simulate", [tmp_path]).digest == "36be5723562b48fc0d42653b3ff20f1f"


def test_what_runs_is_what_was_captured_and_imported_modules_stay(save, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    live = importlib.import_module("lab.model")
    try:
        save("lab/near.py", "BASE = 5")
        code = Code.decode(capture(live.simulate).encode())
        assert code.digest == capture("lab.model:simulate").digest
        for name in FILES:
            (tmp_path / name).unlink()
        library = Library([code])
        with library.active():
            assert library.load(code.digest)() == 15
        assert sys.modules["lab.model"] is live
        assert "far.away" not in sys.modules
    finally:
        for name in "lab", "lab.model", "lab.near":
            del sys.modules[name]


CELL = """
    import functools, numpy as np
    SCALE, UNUSED, WORDS, TABLE = 2, 0, {"a", "b", "c"}, np.arange(3)
    class Shape:
        power = 1
        @property
        def size(self): return 1
    @functools.cache
    def helper(x):
        return helper(x - 1) if x else SCALE * Shape().power
    def simulate(rng, *, shift=0):
        return [helper(i) + len(WORDS) + TABLE[i] for i in range(2)]
"""


def in_a_notebook(text):
    names = {"__name__": "__main__"}
    exec(dedent(text), names)
    return names["simulate"]


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("= 2, 0", "= 3, 0", True),
        ("arange(3)", "arange(4)", True),
        ("power = 1", "power = 2", True),
        ("return 1", "return 2", True),
        ("x - 1", "x - 2", True),
        ("shift=0", "shift=1", True),
        ("range(2)]", "range(1)]", True),
        ("= 2, 0", "= 2, 1", False),
        ('{"a", "b", "c"}', '{"c", "b", "a"}', False),
        ("shift=0):", 'shift=0):\n        """Words."""\n\n        # More words.', False),
    ],
)
def test_a_notebook_s_function_counts_with_all_that_it_reaches(old, new, is_change):
    before, after = (capture(in_a_notebook(text)) for text in (CELL, CELL.replace(old, new)))
    assert (before.digest != after.digest) == is_change


def test_a_notebook_s_cached_helper_travels():
    code = capture(in_a_notebook(CELL))
    assert Library([code]).load(code.digest)(None) == [5, 6]


@pytest.mark.parametrize("python", RELEASED)
def test_a_function_that_the_first_release_stored_runs_or_names_both_pythons(python):
    code = Code.decode(json.dumps(RELEASED[python]).encode())
    if python == PYTHON:
        assert Library([code]).load(code.digest)(None, "flat", 1, 7) == {"size": 7}
    else:
        with pytest.raises(InputError, match=f"by Python {python}, and cannot run under {PYTHON}"):
            Library([code]).load(code.digest)


def test_only_bytecode_ties_stored_code_to_its_python(save, tmp_path):
    targets = in_a_notebook(CELL), functools.partial(dedent, " a"), "lab.model:simulate"
    stored = [capture(target, [str(tmp_path)]).encode() for target in targets]
    assert [Code.decode(content).python for content in stored] == [PYTHON, None, None]


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")
@pytest.mark.parametrize("in_module", [True, False])
def test_what_is_imported_lazily_runs_and_counts(save, tmp_path, monkeypatch, in_module):
    text = """
        lazy import lab.near
        lazy from far.away import factor
        def simulate(): return lab.near.BASE * factor()
    """

    def forget():
        for name in "lab", "lab.near", "far", "far.away":
            sys.modules.pop(name, None)

    def captured():
        target = "top:simulate" if in_module else in_a_notebook(text)
        code = capture(target)
        assert capture(target).digest == code.digest
        forget()
        library = Library([code])
        with library.active():
            return code.digest, library.load(code.digest)()

    save("top.py", text)
    monkeypatch.syspath_prepend(tmp_path)
    results = [captured()]
    for name, edited in ("lab/near.py", "BASE = 10"), ("far/away.py", "factor = lambda: 4"):
        save(name, edited)
        results.append(captured())
    assert [value for _, value in results] == [6, 30, 40]
    assert len(dict(results)) == 3


def test_closures_and_partials_count_with_their_values():
    def scaled(factor):
        return lambda x: factor * x

    targets = scaled(1), scaled(1), scaled(2), *(functools.partial(scaled(1), x) for x in (1, 2))
    assert len({capture(target).digest for target in targets}) == 4


def test_what_cannot_travel_or_be_read_is_refused_with_the_cause(save, tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent to a worker.*lock"):
        capture(lambda: lock)
    with pytest.raises(InputError, match="there is no module labs"):
        capture("labs:simulate", [tmp_path])
    save("far/away.py", "def factor(:")
    with pytest.raises(InputError, match=r"away\.py cannot be read as Python.*line 1"):
        capture("lab.model:simulate", [tmp_path])


def test_the_engine_s_hash_is_the_same_in_any_checkout(tmp_path):
    (tmp_path / "a").mkdir()
    files = {"Z.py": b"1\r\n", "a/b.py": b"2\r\n", "a.py": b"3\n", "._a.py": b"\xff"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert source_digest(tmp_path) == hashlib.sha256(b"1\n2\n3\n").hexdigest()
