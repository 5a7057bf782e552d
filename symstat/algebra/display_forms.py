"""Simplification of means, variances and generating functions to their textbook forms."""

from sympy import Add, Expr, Mul, Rational, S, Symbol, beta, exp, expand_mul, gamma, log

from symstat.algebra.functions import AbsoluteValue, Digamma, Trigamma
from symstat.algebra.rational import compute_coefficients, compute_factorization, find_atoms
from symstat.algebra.scope import Scope
from symstat.algebra.signs import compute_weak_sign, is_nonnegative
from symstat.algebra.simplify import (
    compute_log_terms,
    count_nodes,
    expand_terms,
    factor_expression,
    factor_if_shorter,
    factor_with_signs,
    has_minus,
    reduce_gamma_arguments,
    split_powers,
)

MAX_EXPRESSION_SIZE = 600  # an expression beyond this size is left as it is


def simplify_for_display(expr: Expr, scope: Scope) -> Expr:
    """Return the shortest of several equivalent forms of `expr`."""
    if expr.is_Atom or count_nodes(expr) > MAX_EXPRESSION_SIZE:
        return expr
    expr = evaluate_special_values(split_powers(expr, scope), scope)
    if expr.has(gamma, beta):
        reduced = evaluate_special_values(reduce_gamma_arguments(expr), scope)
        forms = [expr, factor_if_shorter(reduced, scope), factor_expression(reduced, scope)]
        expr = min(forms, key=lambda form: (form.has(gamma, beta), count_nodes(form)))
    termwise = Add(*(combine_powers(term, scope) for term in Add.make_args(expr)))
    forms = [
        combine_powers(collect_subexpressions(factor_expression(termwise, scope), scope), scope),
        termwise,
    ]
    if termwise.has(log):
        expanded = termwise.replace(log, lambda inside: Add(*compute_log_terms(inside, scope)))
        forms.append(collect_subexpressions(factor_expression(expanded, scope), scope))
    return _absorb_minus_sign(min(forms, key=count_nodes), scope)


def _absorb_minus_sign(product: Expr, scope: Scope) -> Expr:
    """Rewrite a `product` of the form `-(a - b)/c` as `(b - a)/c`."""
    for factor in Mul.make_args(product) if has_minus(product) else ():
        base, power = factor.as_base_exp()
        is_odd = base.is_Add and power.is_Integer and power % 2
        if is_odd and any(map(has_minus, base.args)) and not compute_weak_sign(base, scope):
            return Mul(-product / factor, (-base) ** power)
    return product


def evaluate_special_values(expr: Expr, scope: Scope) -> Expr:
    """Evaluate `Gamma(3)`, `psi'(1)`, `log e^z`, and `|s z|` for positive s, in `expr`."""
    if expr.is_Atom:
        return expr
    args = [evaluate_special_values(arg, scope) for arg in expr.args]
    if isinstance(expr, gamma | beta | Digamma | Trigamma):
        args = list(map(expand_mul, args))
    first = args[0]
    if isinstance(expr, log) and isinstance(first, exp):
        return first.exp
    if isinstance(expr, AbsoluteValue):
        factors = Mul.make_args(first)
        outside = Mul(
            *(compute_weak_sign(f, scope) * f for f in factors if compute_weak_sign(f, scope))
        )
        inside = Mul(*(f for f in factors if not compute_weak_sign(f, scope)))
        return outside * (AbsoluteValue(inside) if inside != 1 else 1)
    if isinstance(expr, gamma | beta):
        is_small = all(arg.is_Rational and 0 < arg < 12 for arg in args)
        if is_small and isinstance(expr, beta):
            return gamma(first) * gamma(args[1]) / gamma(first + args[1])
        return expr.func(*args, evaluate=is_small)
    if isinstance(expr, Digamma) and first.is_Integer and 0 < first < 12:
        return Digamma(S.One) + Add(*(Rational(1, k) for k in range(1, first)))
    if isinstance(expr, Trigamma) and first.is_Integer and 0 < first < 12:
        return S.Pi**2 / 6 - Add(*(Rational(1, k * k) for k in range(1, first)))
    return expr if tuple(args) == expr.args else expr.func(*args)


def combine_powers(product: Expr, scope: Scope) -> Expr:
    """Combine equal powers in `product`: `q^n (1 + p e^t/q)^n` as `(q + p e^t)^n`, and `b^a (b -
    t)^-a` as `(b/(b - t))^a`."""
    powers, exponents = dict[Expr, Expr](), list[Expr]()
    for factor in Mul.make_args(product):
        base, power = factor.as_base_exp()
        if base is S.Exp1:
            exponents.append(power)
            continue
        parts = [(base, S.One)]
        if not power.is_Rational and not base.is_Atom:
            number, factors = factor_with_signs(base, scope)
            if number > 0 and all(is_nonnegative(factor_base, scope) for factor_base, _ in factors):
                parts = [(number, S.One)]
                parts += [
                    (collect_subexpressions(factor_base, scope) ** k).as_base_exp()
                    for factor_base, k in factors
                ]
        for factor_base, count in parts:
            powers[factor_base] = powers.get(factor_base, S.Zero) + count * power
    exponent = Add(*exponents, powers.pop(S.Exp1, S.Zero))
    powers = {base: expand_mul(power) for base, power in powers.items() if base != 1}
    groups, others = dict[Expr, Expr](), list[Expr]()
    for base, power in powers.items():
        if power.is_Rational or not is_nonnegative(base, scope):
            others.append(base**power)
            continue
        sign = -1 if power.could_extract_minus_sign() else 1
        groups[sign * power] = groups.get(sign * power, S.One) * base**sign
    combined = Mul(*others, *(base**power for power, base in groups.items()))
    rest = min(combined, Mul(*(base**power for base, power in powers.items())), key=count_nodes)
    if exponent != 0:
        forms = (
            collect_subexpressions(factor_expression(exponent, scope), scope),
            Add(*expand_terms(exponent)),
            exponent,
        )
        rest *= exp(
            min(forms, key=lambda form: count_nodes(form) + (not form.as_coeff_Mul()[0].is_Integer))
        )
    return min(rest, product, key=lambda form: count_nodes(form) - (form is rest))


def collect_subexpressions(expr: Expr, scope: Scope) -> Expr:
    """Collect each long sum in `expr` by the symbol that gives the fewest nodes: `S + n x^2 - 2 n x
    m + n m^2` as `S + n (x - m)^2`."""
    if expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational):
        args = tuple(collect_subexpressions(arg, scope) for arg in expr.args)
        return expr if args == expr.args else expr.func(*args)
    if not expr.is_Add or not 2 < len(expr.args) < 40:
        return expr
    if any(power < 0 for _, power in compute_factorization(expr).powers):
        return expr
    forms = []
    for atom in (atom for atom in find_atoms(expr) if isinstance(atom, Symbol | exp)):
        terms = compute_coefficients(expr, atom)
        forms.append(
            Add(*(factor_expression(term, scope) * atom**k for k, term in enumerate(terms)))
        )
    return min([*forms, expr], key=lambda form: count_nodes(form) + (form == expr))


def combine_logs(expr: Expr, scope: Scope) -> Expr:
    """Rewrite `c log a - c log b` in `expr` as `c log(a/b)`."""
    log_arguments, others = dict[Expr, Expr](), list[Expr]()
    for term in expand_terms(expr) if expr.has(log) else [expr]:
        logs = [factor for factor in Mul.make_args(term) if isinstance(factor, log)]
        if len(logs) != 1:
            others.append(term)
            continue
        sign = -1 if has_minus(term) else 1
        multiple = sign * term / logs[0]
        log_arguments[multiple] = log_arguments.get(multiple, S.One) * logs[0].args[0] ** sign
    joined = Add(
        *others, *(c * log(factor_if_shorter(inside, scope)) for c, inside in log_arguments.items())
    )
    return min(joined, expr, key=lambda form: form.count(log))
