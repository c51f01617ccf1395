"""The designs that have the rates of white noise, though Assumption 2.7 does not cover them."""

from invstore.engine.domains import Cube
from invstore.engine.norms import UNIFORM
from invstore.engine.setting import Setting
from invstore.theory.norms import Loss


def is_regular(setting: Setting, loss: Loss) -> bool:
    """Whether n points tell as much about the few terms that matter as white noise does.

    Points do whose density is bounded above and below, which among the Beta laws is the uniform
    one. Gauss nodes do for polynomials, except at the ends, where they tell more.
    """
    design, operator = setting.design, setting.operator
    if design.law == UNIFORM:
        return True
    basis = setting.prior.system(operator)
    is_polynomial = basis is not None and basis.crowds and isinstance(operator.image_domain, Cube)
    return design.suits_polynomials and is_polynomial and not (loss.pointwise and loss.gain)
