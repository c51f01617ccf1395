"""Numbers that are declared as formulas, such as "3*n**(-1/5)".

A formula can run no code: it holds only the syntax that is listed here, and simpleeval reads it.
It has no loops and its powers are those of floats, so its length bounds its cost.
"""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Collection
from typing import Any

from invstore.errors import InputError, suggestion

MAX_LENGTH = 200
VARIABLES = ("n", "beta", "d")  # Those of a configuration.

_CONSTANTS = {"pi": math.pi, "e": math.e}
_MATH = "sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh floor ceil"
_FUNCTIONS = {name: getattr(math, name) for name in _MATH.split()}
_FUNCTIONS |= {"abs": abs, "min": min, "max": max}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Formula:
    """Arithmetic, comparisons and the usual functions of some variables.

    Its errors are clauses that quote it, for the caller to put after the name of its key.
    """

    def __init__(self, text: str, variables: Collection[str]) -> None:
        from simpleeval import SimpleEval

        self.text, self._names = text.strip(), [*variables, *_CONSTANTS]
        self._tree = self._parsed()
        self._check(self._tree)
        self._evaluator = SimpleEval(_OPERATORS, _FUNCTIONS)

    def __call__(self, **values: float) -> float:
        """Its value, which is NaN where it has none."""
        self._evaluator.names = _CONSTANTS | values
        try:
            return float(self._evaluator.eval(self.text, self._tree))
        except ArithmeticError, ValueError:
            return math.nan
        except TypeError as error:
            raise InputError(f'"{self.text}" calls a function wrongly: {error}.') from None

    def _parsed(self) -> ast.expr:
        if not (0 < len(self.text) <= MAX_LENGTH and self.text.isprintable()):
            raise InputError(f"a formula is one line of 1 to {MAX_LENGTH} characters.")
        if foreign := [i for i, sign in enumerate(self.text) if sign in "#^" or not sign.isascii()]:
            sign = self.text[foreign[0]]
            raise self._fault(foreign[0], f"{sign} has no meaning." + " Write **." * (sign == "^"))
        try:
            with warnings.catch_warnings(action="error"):
                return ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            raise self._fault((error.offset or len(self.text) + 1) - 1, f"{error.msg}.") from None

    def _check(self, node: ast.expr) -> None:
        inner: list[ast.expr] = []
        match node:
            case ast.Constant(value) if type(value) in (int, float):
                pass
            case ast.Name(name):
                self._require(node, name, self._names, "a variable")
            case ast.Call(ast.Name(name), arguments, []):
                self._require(node, name, _FUNCTIONS, "a function")
                inner = arguments
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                inner = [operand]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                inner = [left, right]
            case ast.Compare(left, signs, others) if {*map(type, signs)} <= _OPERATORS.keys():
                inner = [left, *others]
            case _:
                piece = self.text[node.col_offset : node.end_col_offset]
                raise self._fault(node.col_offset, f"{piece} is not arithmetic.")
        for child in inner:
            self._check(child)

    def _require(self, node: ast.expr, name: str, known: Collection[str], what: str) -> None:
        if name not in known:
            raise self._fault(node.col_offset, f"{name} is not {what}. {suggestion(name, known)}")

    def _fault(self, index: int, problem: str) -> InputError:
        return InputError(f'at character {index + 1} of "{self.text}": {problem}')
