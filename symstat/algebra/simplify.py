"""Rewriting of expressions into conventional forms."""

from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from itertools import product

from sympy import (
    Add,
    Derivative,
    Expr,
    Function,
    Mul,
    Pow,
    S,
    Symbol,
    beta,
    binomial,
    exp,
    expand,
    factorial,
    gamma,
    log,
)

from symstat.algebra.functions import NONSMOOTH_FUNCTIONS, Aggregate, Digamma, SampleSum
from symstat.algebra.rational import Factorization, compute_factorization
from symstat.algebra.scope import Role, Scope
from symstat.algebra.signs import compute_weak_sign, is_nonnegative
from symstat.errors import CannotDerive

_ROLE_PRIORITIES: dict[int, int] = {
    Role.DATA: 4,
    Role.PARAMETER: 3,
    Role.SIZE: 2,
    Role.KNOWN: 1,
    0: 0,
}


def count_nodes(expr: Expr) -> int:
    """Return the size of `expr`, as a measure of its printed length."""
    if expr.is_Atom:
        return 2 if expr.is_Rational and expr.q != 1 else 1
    parts = [count_nodes(arg) for arg in expr.args if not (expr.is_Mul and arg is S.NegativeOne)]
    return sum(parts) + (len(parts) > 1 or not expr.is_Mul)


def has_minus(term: Expr) -> bool:
    number = term.as_coeff_Mul()[0]
    return bool(number.p < 0 if number.is_Rational else number.is_extended_negative)


def split_factors(term: Expr, symbols: AbstractSet[Expr]) -> tuple[Expr, Expr]:
    """Split `term` into the factors free of `symbols` and the factors that contain them."""
    free, dependent = list[Expr](), list[Expr]()
    for factor in Mul.make_args(term):
        (free if symbols.isdisjoint(factor.free_symbols) else dependent).append(factor)
    return Mul(*free), Mul(*dependent)


def collect_terms(terms: Iterable[Expr], symbols: AbstractSet[Expr]) -> dict[Expr, Expr]:
    """Return the coefficient in `terms` of each function of `symbols`, in order of appearance."""
    groups: dict[Expr, list[Expr]] = {}
    for term in terms:
        coefficient, part = split_factors(term, symbols)
        groups.setdefault(part, []).append(coefficient)
    sums = {part: Add(*coefficients) for part, coefficients in groups.items()}
    return {part: coefficient for part, coefficient in sums.items() if coefficient != 0}


def factor_with_signs(expr: Expr, scope: Scope) -> Factorization:
    """Factor `expr` with conventional signs: `1 - theta` if that is positive, else `x - mu`."""
    number, powers = compute_factorization(expr)
    signed_powers = []
    for base, power in powers:
        if base.is_Add and (compute_weak_sign(base, scope) or _get_leading_sign(base, scope)) < 0:
            base, number = -base, number * (-1) ** (power % 2)
        signed_powers.append((base, power))
    return Factorization(number, tuple(signed_powers))


def _get_leading_sign(polynomial: Expr, scope: Scope) -> int:
    def get_priority(term: Expr) -> tuple[int, int]:
        roles = [_ROLE_PRIORITIES[scope.get_role(symbol)] for symbol in term.free_symbols]
        return max(roles, default=0), -len(roles)

    return -1 if has_minus(max(polynomial.args, key=get_priority)) else 1


def factor_expression(expr: Expr, scope: Scope) -> Expr:
    """Return `expr` as one cancelled and factored fraction."""
    return expr if expr.is_Atom else factor_with_signs(expr, scope).to_expression()


def factor_if_shorter(expr: Expr, scope: Scope) -> Expr:
    """Return the factored form of `expr` if it has fewer nodes, or else `expr`."""
    try:
        return min(expr, factor_expression(expr, scope), key=count_nodes)
    except CannotDerive:  # too large to multiply out
        return expr


def factor_unless_longer(expr: Expr, scope: Scope) -> Expr:
    """Factor `expr` unless that adds nodes, so that the sign of a term precedes it."""
    return min(factor_expression(expr, scope), expr, key=count_nodes)


def restore_brackets(expr: Expr, original: Expr) -> Expr:
    """Restore in `expr` the bracketed sums of `original` that factoring expanded."""
    brackets = [part.base for part in original.atoms(Pow) if part.base.is_Add]
    for bracket in sorted(brackets, key=count_nodes, reverse=True):
        number, powers = compute_factorization(bracket)
        if (
            len(powers) == 1
            and powers[0][1] == 1
            and count_nodes(bracket) < count_nodes(powers[0][0])
        ):
            expr = expr.xreplace({powers[0][0]: bracket / number, -powers[0][0]: -bracket / number})
    return expr


def regroup_terms(terms: Sequence[Expr], scope: Scope) -> list[Expr]:
    """Expand `terms` and collect them by logarithms and sums, if the result has fewer nodes."""
    groups: dict[Expr, Expr] = {}
    for piece in (piece for term in terms for piece in expand_terms(term)):
        part = Mul(*(f for f in Mul.make_args(piece) if f.has(Function, Aggregate)))
        groups[part] = groups.get(part, S.Zero) + piece / part
    rest = groups.pop(S.One, S.Zero)
    regrouped = [
        factor_if_shorter(coefficient, scope) * part for part, coefficient in groups.items()
    ]
    regrouped = [term for term in (*regrouped, *Add.make_args(rest)) if term != 0]
    return min(list(terms), regrouped, key=lambda terms: sum(map(count_nodes, terms)))


def expand_terms(term: Expr) -> Sequence[Expr]:
    """Return the terms of `term` with products distributed over sums, at the top level only."""
    if term.is_Add:
        return [piece for inner in term.args for piece in expand_terms(inner)]
    if not (term.is_Mul and any(factor.is_Add for factor in term.args)):
        return [term]
    return [Mul(*choice) for choice in product(*map(expand_terms, term.args))]


def compute_derivative(expr: Expr, symbol: Symbol) -> Expr:
    """Return `expr.diff(symbol)`, without the assumption queries that dominate its cost."""
    if not expr.has(symbol):
        return S.Zero
    if expr.is_Symbol:
        return S.One
    if expr.is_Add:
        return Add(*(compute_derivative(term, symbol) for term in expr.args))
    if expr.is_Mul:
        args = expr.args
        derivatives = ((k, compute_derivative(factor, symbol)) for k, factor in enumerate(args))
        return Add(
            *(
                Mul(*args[:k], derivative, *args[k + 1 :])
                for k, derivative in derivatives
                if derivative != 0
            )
        )
    if expr.is_Pow and not expr.exp.has(symbol):
        return Mul(expr.exp, expr.base ** (expr.exp - 1), compute_derivative(expr.base, symbol))
    if isinstance(expr, SampleSum):
        return build_sample_sum(compute_derivative(expr.body, symbol), expr)
    if powers := to_gamma_powers(expr):
        derivatives = (p * Digamma(arg) * compute_derivative(arg, symbol) for arg, p in powers)
        return expr * Add(*derivatives)
    if expr.is_Pow:
        return expr * compute_derivative(expr.exp * log(expr.base), symbol)
    if isinstance(expr, Function) and not isinstance(expr, NONSMOOTH_FUNCTIONS):
        dependent_args = [(k, arg) for k, arg in enumerate(expr.args, 1) if arg.has(symbol)]
        derivative = Add(
            *(expr.fdiff(k) * compute_derivative(arg, symbol) for k, arg in dependent_args)
        )
        if not derivative.has(Derivative):
            return derivative
    raise CannotDerive(f"symstat cannot differentiate this likelihood in {symbol.name}.")


def build_sample_sum(body: Expr, like: Aggregate) -> Expr:
    """Return the sum of `body` over the index of `like`, with index-free factors outside."""
    end = f"_{like.index.name}"
    outer, inner = split_factors(body, {s for s in body.free_symbols if s.name.endswith(end)})
    if outer.has(exp):  # the e^a of e^(a + b x_i) stays with the rest of it
        outer, inner = split_factors(body, inner.free_symbols)
    return outer * (like.size if inner == 1 else SampleSum(inner, like.index, like.size))


def to_gamma_powers(expr: Expr) -> list[tuple[Expr, int]]:
    """Return a factorial, binomial or beta `expr` as (argument, power) pairs of gamma functions."""
    match expr, expr.args:
        case gamma(), (a,):
            return [(a, 1)]
        case factorial(), (x,):
            return [(x + 1, 1)]
        case beta(), (a, b):
            return [(a, 1), (b, 1), (a + b, -1)]
        case binomial(), (m, x):
            return [(m + 1, 1), (x + 1, -1), (m - x + 1, -1)]
    return []


def split_powers(expr: Expr, scope: Scope) -> Expr:
    """Rewrite `(x/b)^k` in `expr` as `x^k b^-k`, and `sqrt(b^2)` as `b`, where signs allow."""
    if expr.is_Atom:
        return expr
    args = tuple(split_powers(arg, scope) for arg in expr.args)
    expr = expr if args == expr.args else expr.func(*args)
    if not expr.is_Pow or expr.exp.is_Integer or expr.base.is_Atom:
        return expr
    factors = [factor.as_base_exp() for factor in Mul.make_args(expr.base)]
    if not all(is_nonnegative(base, scope) for base, _ in factors):
        return expr
    return Mul(*(base ** (power * expr.exp) for base, power in factors))


def compute_log_terms(expr: Expr, scope: Scope) -> list[Expr]:
    """Return the terms of the logarithm of `expr`, which must be positive.

    A product is split only where its factors are known not to be negative: the logarithm
    of `(x - mu)^2` is not twice that of `x - mu`.
    """
    if expr is S.One:
        return []
    if isinstance(expr, exp):
        return list(Add.make_args(split_powers(expr.exp, scope)))
    if expr.is_Pow and is_nonnegative(expr.base, scope):
        return [expr.exp * term for term in compute_log_terms(expr.base, scope)]
    if expr.is_Pow and not (expr.exp.is_Integer and expr.exp % 2 == 0):
        return [expr.exp * log(expr.base)]
    factors = Mul.make_args(expr)
    if expr.is_Add and scope.has_parameter(expr):
        number, powers = factor_with_signs(expr, scope)
        # Neither 1 + (x - m)^2 nor a mixture gains by being multiplied out.
        grows = (
            sum(count_nodes(base) for base, _ in powers if not isinstance(base, exp))
            > count_nodes(expr) + 3
        )
        if not grows and sum(term.has(exp) for term in expr.args) < 2:
            factors = (number, *(base**power for base, power in powers))
    factors = [factor for factor in factors if factor is not S.One]
    if len(factors) == 1 and factors[0].is_Add:
        return [_make_log(factors[0])]
    unknown_sign_factors = [factor for factor in factors if not is_nonnegative(factor, scope)]
    if factors == [expr] or len(unknown_sign_factors) > 1:
        return [_make_log(expr)]
    return [term for factor in factors for term in compute_log_terms(factor, scope)]


def _make_log(expr: Expr) -> Expr:
    """Return `log(expr)`, skipping SymPy's slow evaluation for a symbol or a symbolic sum."""
    is_plain = expr.is_Symbol or (expr.is_Add and not expr.is_number)
    return log(expr, evaluate=not is_plain)


def expand_logs(term: Expr, scope: Scope) -> list[Expr]:
    """Expand a `term` of the form `c log(a/b)` into `c log a` and `-c log b`."""
    for factor in Mul.make_args(term):
        if isinstance(factor, log):
            return [term / factor * part for part in compute_log_terms(factor.args[0], scope)]
    return [term]


def simplify_gammas(expr: Expr, scope: Scope) -> Expr:
    """Apply Gamma(a + 1) = a Gamma(a) to `expr` if the result has fewer nodes."""
    if count_nodes(expr) > 400:
        return expr
    return min(expr, factor_if_shorter(reduce_gamma_arguments(expr), scope), key=count_nodes)


def reduce_gamma_arguments(expr: Expr) -> Expr:
    """Rewrite each gamma function in `expr` by the lowest one at a small integer offset."""
    gamma_forms = {
        f: Mul(*(gamma(a, evaluate=False) ** p for a, p in to_gamma_powers(f)))
        for f in expr.atoms(beta)
    }
    reduced, groups = expr.xreplace(gamma_forms), dict[Expr, list[tuple[Expr, Expr]]]()
    for part in reduced.atoms(gamma):
        number, rest = part.args[0].as_coeff_Add()
        groups.setdefault(rest + number % 1, []).append((number, part))
    for group in groups.values():
        least, base = min(group, key=lambda pair: pair[0])
        rising = {
            f: base * Mul(*(base.args[0] + j for j in range(k - least)))
            for k, f in group
            if k - least < 5
        }
        reduced = reduced.xreplace(rising)
    return reduced


def expand_products(expr: Expr) -> Expr:
    return expand(expr, power_base=False, log=False, basic=False, deep=True)


def split_exponentials(product: Expr) -> Expr:
    factors = (
        Mul(*map(exp, Add.make_args(expand_products(f.exp))))
        if isinstance(f, exp) and not f.exp.has(exp)
        else f
        for f in Mul.make_args(product)
    )
    return Mul(*factors)


def is_defined(expr: Expr) -> bool:
    return not expr.has(S.ComplexInfinity, S.NaN)
