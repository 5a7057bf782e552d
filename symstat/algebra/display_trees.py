"""From a SymPy expression to the tree that a lecturer would write.

SymPy's `-k + n + s`, `sqrt(2) sqrt(pi) sqrt(v)` and `x/2 - mu/2` become `s + n - k`,
`sqrt(2 pi v)` and `(x - mu)/2`.
"""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from math import gcd, inf

import sympy
from sympy import Expr, Rational, S
from sympy.core.function import AppliedUndef

from symstat.algebra.functions import (
    FUNCTIONS_BY_NAME,
    Aggregate,
    DefiniteIntegral,
    DefiniteSum,
    EqualityIndicator,
    IntervalIndicator,
    Probit,
)
from symstat.algebra.inequalities import Inequality, get_endpoints
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import count_nodes, has_minus
from symstat.errors import CannotDerive
from symstat.syntax.build import (
    make_call,
    make_number,
    make_product,
    make_quotient,
    make_relation,
    make_sum,
)
from symstat.syntax.tree import (
    INFINITY,
    ONE,
    Apply,
    Call,
    Div,
    Group,
    IndexedReduction,
    Integral,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    get_symbol,
    make_variable,
    walk_tree,
)

_CONSTANTS = {S.Pi: Sym("pi"), S.Exp1: Sym("e"), S.Infinity: INFINITY, -S.Infinity: Neg(INFINITY)}
_FUNCTIONS = {function: name for name, function in FUNCTIONS_BY_NAME.items()}
# These follow a fraction, as in (n/2) log v, where the denominator holds nothing of their kind.
_TRAILING_FUNCTIONS = (sympy.log, sympy.exp, Aggregate)

Powers = list[tuple[Expr, Expr]]


def build_display_tree(expr: Expr, scope: Scope) -> Node:
    if (tree := scope.cache.get(key := ("tree", expr))) is None:
        tree = scope.cache[key] = _convert_expression(expr, scope)
    return tree


def build_ordered_sum(terms: Iterable[Expr], scope: Scope) -> Node:
    """Return the sum of `terms` in the given order, so that it is stable between lines."""
    return make_sum(build_display_tree(term, scope) for term in terms)


def build_exponential(exponent: Node) -> Node:
    """Return `e^{exponent}` if `exponent` is short, or else `exp{exponent}`."""
    parts = list(walk_tree(exponent))
    fractions = sum(isinstance(part, Div) for part in parts)
    stacked = any(isinstance(part, IndexedReduction | Call) for part in parts) or fractions > 1
    long = len(parts) > (7 if fractions else 9)
    return make_call("exp", exponent) if stacked or long else Pow(Sym("e"), exponent)


def build_inequality_tree(inequality: Inequality, scope: Scope) -> Relation:
    """Format `inequality` with no minus signs and the last symbol on the left: `k < n`."""
    terms = sympy.Add.make_args(inequality.difference)
    large = sympy.Add(*(term for term in terms if not has_minus(term)))
    small, weak = large - inequality.difference, "" if inequality.strict else "="
    if _get_symbol_rank(small, scope) > _get_symbol_rank(large, scope):
        return make_relation(
            build_display_tree(small, scope), "<" + weak, build_display_tree(large, scope)
        )
    return make_relation(
        build_display_tree(large, scope), ">" + weak, build_display_tree(small, scope)
    )


def build_domain_tree(variable: Node, domain: Domain, scope: Scope) -> Relation:
    """Return `domain` as a relation: `0 < theta <= 1`, `theta > 0` or `-inf < mu < inf`."""
    low, high = get_endpoints(domain)
    if domain.lower_bounds and not domain.upper_bounds:
        return make_relation(
            variable, ">=" if low.closed else ">", build_display_tree(low.value, scope)
        )
    ops = tuple("<=" if end.closed else "<" for end in (low, high))
    if domain.upper_bounds and not domain.lower_bounds:
        return make_relation(variable, ops[1], build_display_tree(high.value, scope))
    return Relation(
        (build_display_tree(low.value, scope), variable, build_display_tree(high.value, scope)), ops
    )


def _get_symbol_rank(expr: Expr, scope: Scope) -> tuple[int, int]:
    return scope.get_role(expr), max((scope.rank.get(s, -1) for s in expr.free_symbols), default=-1)


def _convert_expression(expr: Expr, scope: Scope) -> Node:
    if expr.is_Rational:
        return make_number(Fraction(expr.p, expr.q))
    if expr.is_Symbol:
        return make_variable(expr.name)
    if expr in _CONSTANTS:
        return _CONSTANTS[expr]
    if expr.is_Add:
        return _convert_sum(expr, scope)
    if expr.is_Mul or expr.is_Pow:
        return _convert_product(expr, scope)
    if isinstance(expr, sympy.exp):
        return build_exponential(build_display_tree(expr.exp, scope))
    if isinstance(expr, Aggregate):
        limits = (ONE, build_display_tree(expr.size, scope)) if expr.op in ("sum", "prod") else ()
        return IndexedReduction(
            expr.op, build_display_tree(expr.body, scope), expr.index.name, *limits
        )
    args = [build_display_tree(arg, scope) for arg in expr.args]
    if isinstance(expr, DefiniteSum):
        return IndexedReduction("sum", args[0], expr.args[1].name, *args[2:])
    if isinstance(expr, DefiniteIntegral):
        return Integral(*args)
    if isinstance(expr, sympy.Tuple):
        return Group("()", tuple(args))
    if isinstance(expr, AppliedUndef):
        return Apply(Sym(expr.name), tuple(args))
    if isinstance(expr, EqualityIndicator):
        return make_call("indicator", make_relation(args[0], "=", args[1]))
    if isinstance(expr, IntervalIndicator):
        low, high = (
            () if end.is_infinite else (Bound(end, bool(closed)),)
            for end, closed in zip(expr.args[1:3], expr.args[3:], strict=True)
        )
        return make_call(
            "indicator", build_domain_tree(args[0], Domain(Role.DATA, low, high), scope)
        )
    if isinstance(expr, Probit) and expr.args[0].is_Rational and 10**12 % expr.args[0].q == 0:
        args = [Num(str(Decimal(expr.args[0].p) / expr.args[0].q))]
    if type(expr) not in _FUNCTIONS:
        raise CannotDerive(
            f"The derivation needs {type(expr).__name__}, which symstat cannot write."
        )
    return make_call(_FUNCTIONS[type(expr)], *args)


def _convert_sum(expr: Expr, scope: Scope) -> Node:
    """Order the terms of `expr`: positive before negative; constants before sizes, data and
    parameters; a number last, except the 1 of `1 + x_i` and `1 + e^t`. A longer polynomial in the
    parameters is ordered by increasing degree."""
    others = [term for term in expr.args if not term.is_Rational]
    one_leads = len(others) == 1 and (not others[0].is_Symbol or others[0] in scope.find_columns())
    by_degree = len(expr.args) > 2 and scope.has_parameter(expr) and any(map(has_minus, others))

    def get_degree(term: Expr) -> float:
        powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(term))
        varying = [(base, power) for base, power in powers if scope.has_parameter(base)]
        return sum(float(p) if b.is_Symbol and p.is_number else inf for b, p in varying)

    def get_sort_key(term: Expr) -> tuple[object, ...]:
        kind = (-1 if one_leads and term == 1 else 1) if term.is_Rational else 0
        ranks = sorted(scope.rank.get(symbol, -1) for symbol in term.free_symbols)
        return (
            by_degree and get_degree(term),
            kind,
            has_minus(term),
            scope.get_role(term),
            len(ranks),
            ranks,
        )

    terms = sorted(expr.args, key=get_sort_key)
    lead = next((term for term in terms if not has_minus(term)), terms[0])
    return build_ordered_sum([lead, *(term for term in terms if term != lead)], scope)


def _convert_product(expr: Expr, scope: Scope) -> Node:
    coefficient, powers = _split_coefficient(expr, scope)
    coefficient, powers = _combine_square_roots(coefficient, powers, scope)
    is_single_power = len(powers) == 1 and abs(coefficient) == 1 and not powers[0][1].is_Rational
    numerator, denominator = Powers(), Powers()
    for base, exponent in sorted(
        powers, key=lambda power: _get_factor_sort_key(power[0], power[1], scope)
    ):
        if not is_single_power and all(map(has_minus, sympy.Add.make_args(exponent))):
            denominator.append((base, -exponent))
        else:
            numerator.append((base, exponent))
    trailing = Powers()
    if not any(
        isinstance(base, sympy.Function) or base.has(*_TRAILING_FUNCTIONS)
        for base, _ in denominator
    ):
        trailing = [power for power in numerator if isinstance(power[0], _TRAILING_FUNCTIONS)]
        numerator = [power for power in numerator if power not in trailing]

    def build_product(integer: int, powers: Powers) -> Node:
        return make_product(
            [make_number(integer), *(build_power_tree(*power, scope) for power in powers)]
        )

    fraction = make_quotient(
        build_product(abs(coefficient.p), numerator), build_product(coefficient.q, denominator)
    )
    tree = make_product([fraction, build_product(1, trailing)])
    return Neg(tree) if coefficient < 0 else tree


def _split_coefficient(expr: Expr, scope: Scope) -> tuple[Rational, Powers]:
    """Split `expr` into a coefficient and powers, extracting each sum's content and sign."""
    coefficient, rest = expr.as_coeff_Mul(rational=True)
    factors = sympy.Mul.make_args(rest)
    in_fraction = coefficient.q != 1 or any(f.is_Pow and has_minus(f.exp) for f in factors)
    merged, exponents = dict[Expr, Expr](), []
    for factor in factors:
        base, exponent = factor.args if factor.is_Pow else (factor, S.One)
        if isinstance(factor, sympy.exp):
            exponents.append(factor.exp)
            continue
        if base.is_Add and exponent.is_Integer:
            content, primitive = base.primitive()
            if in_fraction or content.q == 1:
                coefficient, base = coefficient * content**exponent, primitive
            minuses = [has_minus(term) for term in base.args]
            if all(minuses) or (any(minuses) and compute_weak_sign(base, scope) < 0):
                coefficient, base = coefficient * (-1) ** (exponent % 2), -base
        merged[base] = merged[base] + exponent if base in merged else exponent
    powers = [(base, exponent) for base, exponent in merged.items() if exponent != 0]
    for index, (base, exponent) in enumerate(powers):
        has_mixed_signs = base.is_Add and exponent == 1 and any(map(has_minus, base.args))
        if (
            coefficient < 0
            and has_mixed_signs
            and not compute_weak_sign(base, scope)
            and _should_negate(base, scope)
        ):
            coefficient, powers[index] = -coefficient, (-base, exponent)
    if exponents:
        powers.append((sympy.exp(sympy.Add(*exponents), evaluate=False), S.One))
    return coefficient, powers


def _should_negate(bracket: Expr, scope: Scope) -> bool:
    """Return whether to negate `bracket` so that the data come first: `-(b x - y)` as `y - b x`."""
    if not scope.has_parameter(bracket):
        return True
    return all(has_minus(term) != scope.has_parameter(term) for term in bracket.args)


def _combine_square_roots(
    coefficient: Rational, powers: Powers, scope: Scope
) -> tuple[Rational, Powers]:
    """Merge the square roots in `powers` into one, and adjust `coefficient` to match."""
    roots = [(base, exponent) for base, exponent in powers if abs(exponent) is S.Half]
    if not roots:
        return coefficient, powers
    radicand = sympy.Mul(*(base ** (2 * exponent) for base, exponent in roots))
    shared = gcd(radicand.as_coeff_Mul(rational=True)[0].p, coefficient.q)
    radicand, coefficient = radicand / shared**2, coefficient * shared
    numerator, denominator = sympy.fraction(radicand)
    if (
        numerator == 1 and denominator.has(S.Pi) and coefficient.q <= 100
    ):  # 1/sqrt(8 pi), as it was written
        denominator, coefficient = denominator * coefficient.q**2, coefficient * coefficient.q
    root = (denominator, -S.Half) if numerator == 1 else (radicand, S.Half)
    return coefficient, [power for power in powers if power not in roots] + [root]


def _get_factor_sort_key(base: Expr, exponent: Expr, scope: Scope) -> tuple[object, ...]:
    """Return a key for `base^exponent` that sorts factors in this order: `2 pi n a k (n - k) theta
    (1 - theta) x_i sqrt(v) Gamma(a) e^t log x sum x_i`."""
    role, rank = _get_symbol_rank(base, scope)
    if isinstance(base, Aggregate | DefiniteIntegral):
        kind = 9
    elif isinstance(base, sympy.binomial):
        kind = -1
    elif isinstance(base, sympy.Function):
        kind = 8 if isinstance(base, sympy.log) else 7 if isinstance(base, sympy.exp) else 6
    elif abs(exponent) is S.Half:
        kind = 5
    elif base.is_Atom:
        is_count = role == Role.DATA and scope[base].integer and scope[base].index is None
        kind = {0: 0, Role.SIZE: 0, Role.KNOWN: 1, Role.PARAMETER: 3}.get(
            role, 1 if is_count else 4
        )
    else:
        kind = 4 if role == Role.PARAMETER or base.free_symbols & scope.find_columns() else 2
    # A bracket goes before data, as in (a + 1) T, so that it is not read as an argument.
    is_late = base.is_Atom == (kind == 4 and exponent == 1)
    return kind, is_late, role, count_nodes(base), rank


def build_power_tree(base: Expr, exponent: Expr, scope: Scope) -> Node:
    tree = build_display_tree(base, scope)
    if base.is_Symbol and isinstance(tree, Pow) and (2 * exponent).is_Integer:
        tree, exponent = get_symbol(tree), 2 * exponent
    if exponent is S.Half:
        return make_call("sqrt", tree)
    return tree if exponent == 1 else Pow(tree, build_display_tree(exponent, scope))
