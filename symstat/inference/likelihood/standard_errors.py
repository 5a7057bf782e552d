"""Short formulas for standard errors, and for functions of the estimates."""

from collections.abc import Sequence

from sympy import Expr, sqrt

from symstat.algebra.scope import Scope
from symstat.algebra.simplify import count_nodes, factor_expression, factor_if_shorter, split_powers

MAX_DISPLAY_SIZE = 40  # in nodes


def is_displayable(expr: Expr) -> bool:
    """Return whether `expr` has fewer than `MAX_DISPLAY_SIZE` nodes."""
    return count_nodes(expr) < MAX_DISPLAY_SIZE


def simplify_plug_in(expr: Expr, scope: Scope) -> Expr:
    """Return the plug-in estimate `expr` factored, unless it is too large to factor quickly."""
    return factor_if_shorter(expr, scope) if count_nodes(expr) < 4 * MAX_DISPLAY_SIZE else expr


def list_standard_error_forms(variances: Sequence[Expr], scope: Scope) -> list[Expr]:
    """Return the root of the first of the equal `variances`, and of each other that is short."""
    forms = [sqrt(variances[0])]
    if count_nodes(variances[-1]) < 10 * MAX_DISPLAY_SIZE:
        roots = (sqrt(factor_expression(variance, scope)) for variance in variances[1:])
        forms += (
            min(split_powers(root, scope), root, key=count_nodes)
            for root in roots
            if is_displayable(root)
        )
    return forms
