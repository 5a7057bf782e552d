"""Trying an expression at a few points, before a long attempt to prove what is false."""

from contextlib import suppress

from sympy import Expr, Function

from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.functions import Aggregate
from symstat.algebra.scope import Scope
from symstat.errors import CannotDerive
from symstat.model.model import build_range
from symstat.numeric.arithmetic import EVALUATION_ERRORS, get_multiprecision
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.sampling import Sampler, Space

POINT_COUNT = 10


def has_negative_sample(expr: Expr, scope: Scope) -> bool:
    """Whether it is negative at some point within the bounds. False proves nothing."""
    if expr.has(Aggregate) or not expr.has(Function):  # the sign of a ratio is soon decided
        return False
    with suppress(CannotDerive, *EVALUATION_ERRORS):
        sampler = Sampler(Space(tuple(build_range(scope, symbol) for symbol in scope.domains)))
        evaluator = Evaluator(Definitions(), get_multiprecision())
        function = evaluator.compile_tree(build_display_tree(expr, scope))
        for numbers in filter(None, map(sampler.sample_point, range(POINT_COUNT))):
            with suppress(*EVALUATION_ERRORS):
                if function(evaluator.make_point(numbers)) < -1e-20:
                    return True
    return False
