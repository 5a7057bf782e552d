"""The behaviour of a formula at an end of a range or at a pole: limits, and convergence.

Each function takes a `Context`, which decides signs from the bounds of a `Scope` and, if it has
them, from the user's numbers (`inference.asymptotic_data.build_context`). What cannot be proved
is reported as undecided, and never estimated.
"""

from symstat.algebra.asymptotics.context import Context, NumericRoot
from symstat.algebra.asymptotics.convergence import (
    Convergence,
    combine_convergence,
    decide_convergence,
)
from symstat.algebra.asymptotics.limits import Approach, Limit, find_leading_term, find_limit
from symstat.algebra.asymptotics.singularities import SingularPoints, find_singular_points

__all__ = [
    "Approach",
    "Context",
    "Convergence",
    "Limit",
    "NumericRoot",
    "SingularPoints",
    "combine_convergence",
    "decide_convergence",
    "find_leading_term",
    "find_limit",
    "find_singular_points",
]
