import math
import subprocess
import sys

import pytest

from invstore import InputError
from invstore.engine.formulas import Formula


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" 3*n**(-1/5) ", 0.003),
        ("log10(n) + sqrt(4)*cos(pi) - log(e)", 12),
        ("min(n, 2, 7) + (1 < 2 < n) + (n == 1) + 7 % 4 + 7//2", 9),
        ("-" * 198 + "1", 1),
        ("9**9**9**9", math.nan),
        ("(-n)**0.5", math.nan),
        ("1/(n - n)", math.nan),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_formula_has_the_value_of_its_arithmetic(text, value):
    assert Formula(text, ["n"])(n=10**15) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2*bta", r'character 3 of "2\*bta": bta is not a variable\. Did you mean beta\?'),
        ("1 + sqr(n)", r"character 5 .* sqr is not a function\. Did you mean sqrt\?"),
        ("n^2", r"character 2 .* Write \*\*"),
        ("2*β", "character 3 .* β has no meaning"),
        ("n # 2", "character 3"),
        ("2*(n", r"character 3 .* '\(' was never closed"),
        ("n +", "character 4 .* invalid syntax"),
        ("3n", "character 1 .* invalid"),
        ("1if n else 2", "character 1"),
        ("1 + n.real", r"character 5 .* n\.real is not arithmetic"),
        ("2*'n'", "character 3 .* 'n' is not arithmetic"),
        ("1 << n", "1 << n is not arithmetic"),
        ("max(n, key=abs)", "is not arithmetic"),
        ("log", "log is not a variable"),
        ("sqrt(n, 2)", "calls a function wrongly"),
        ("", "1 to 200 characters"),
        ("n+" * 100 + "n", "1 to 200 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_points_into_the_formula(text, message):
    with pytest.raises(InputError, match=message):
        Formula(text, ["n", "beta"])(n=1, beta=1)


def test_the_evaluator_is_not_imported_before_a_formula_is_met():
    code = "import sys, invstore.engine.formulas; sys.exit('simpleeval' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
