"""The intermediate forms of an expectation's integrals, and the rule that evaluates them."""

from collections.abc import Sequence
from itertools import combinations

from sympy import Expr, Pow, beta, exp, expand, expand_mul, gamma

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.integrals import decompose_kernel
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import factor_expression, has_minus, split_factors
from symstat.probability.expectations import IntegralTerm, RandomVariable
from symstat.syntax.build import make_call, make_product, make_sum
from symstat.syntax.tree import Call, Div, Node, map_children, walk_tree


def classify_rule(terms: Sequence[IntegralTerm]) -> str:
    """Return the id of the rule that evaluated all of `terms`, or "" if there is no single rule.

    The rules `gamma` and `normal` are refined by the form of the kernel.
    """
    rules = {term.result.rule if term.result else "" for term in terms}
    rule = rules.pop() if len(rules) == 1 else ""
    kernels = (decompose_kernel(term.kernel, term.x) for term in terms)
    if rule == "normal" and not all(k is not None and not k.powers for k in kernels):
        return "normal_moments"
    if rule == "gamma":  # `x^p exp(-b x^k)` is itself a gamma kernel only for k = 1
        powers = {part.as_base_exp()[1] for k in kernels if k for part in k.exponent}
        if not powers <= {1}:
            return "inverse_gamma" if powers == {-1} else "gamma_substitution"
    return rule


def split_sign(coefficient: Expr) -> tuple[int, Expr]:
    """Return the sign with which `coefficient` is displayed, and `coefficient` without it."""
    return (-1, -coefficient) if has_minus(coefficient) else (1, coefficient)


def split_coefficients(terms: Sequence[Expr], variable: RandomVariable) -> list[tuple[Expr, Expr]]:
    """Return each of `terms` as a constant coefficient and a function of `variable`."""
    return [split_factors(term, set(variable.variables)) for term in terms]


def combine_binomial_powers(
    function: Expr, density: Expr, term: IntegralTerm
) -> IntegralTerm | None:
    """Return `term` with `(p e^t)^x` for `e^(t x) p^x`, or None if `function` is not `e^(t x)`."""
    x = term.x
    power = next((factor for factor in density.args if factor.is_Pow and factor.exp == x), None)
    if power is None or not isinstance(function, exp) or (function.exp / x).has(x):
        return None
    return term._replace(kernel=density / power * Pow(power.base * exp(function.exp / x), x))


def complete_square(term: IntegralTerm, scope: Scope) -> IntegralTerm | None:
    """Return `term` with the square completed, or None if its kernel is not `exp(a x^2 + b x)`."""
    kernel, x = decompose_kernel(term.kernel, term.x), term.x
    if not kernel or kernel.powers or set(kernel.exponent) != {x, x**2}:
        return None
    a, b = kernel.exponent[x**2], kernel.exponent[x]
    maximum = exp(factor_expression(kernel.constant_exponent - b**2 / (4 * a), scope))
    square = exp(a * (x + factor_expression(b / (2 * a), scope)) ** 2)
    return term._replace(constant=term.constant * kernel.constant * maximum, kernel=square)


def simplify_integral_value(value: Expr, scope: Scope) -> Expr:
    """Simplify `value`, but keep gamma and beta functions, whose arguments identify the kernel."""
    if not value.has(gamma, beta):
        return simplify_for_display(value, scope)
    return value.replace(
        lambda part: isinstance(part, gamma | beta),
        lambda part: part.func(*map(expand_mul, part.args), evaluate=False),
    )


def expand_beta_functions(node: Node) -> Node:
    """Return `node` with each `B(a, b)` written in gamma functions."""
    match node:
        case Div(numerator, Call("B", (a, b))):
            return Div(
                make_product([numerator, make_call("Gamma", make_sum([a, b]))]),
                make_product([make_call("Gamma", a), make_call("Gamma", b)]),
            )
        case Call("B", (a, b)):
            return Div(
                make_product([make_call("Gamma", a), make_call("Gamma", b)]),
                make_call("Gamma", make_sum([a, b])),
            )
    return map_children(node, expand_beta_functions)


def list_gamma_arguments(tree: Node) -> list[Node]:
    return [n.args[0] for n in walk_tree(tree) if isinstance(n, Call) and n.name == "Gamma"]


def has_integer_shift(arguments: Sequence[Expr]) -> bool:
    """Return whether two `arguments` differ by a non-zero integer, as in Γ(a + 1)/Γ(a)."""
    differences = (expand(first - second) for first, second in combinations(arguments, 2))
    return any(difference.is_Integer and difference != 0 for difference in differences)
