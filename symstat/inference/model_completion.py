"""Completion of user-defined densities: normalising constants and parameter spaces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import sympy
from sympy import Expr, Mul, S, Symbol, Tuple, log

from symstat.algebra.display_trees import build_display_tree, build_domain_tree
from symstat.algebra.functions import AbsoluteValue
from symstat.algebra.inequalities import Inequality, drop_signed_factors
from symstat.algebra.integrals import IntegralResult
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Role, Scope
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import (
    compute_derivative,
    count_nodes,
    factor_expression,
    factor_if_shorter,
    is_defined,
    split_powers,
)
from symstat.algebra.sums import compute_sum
from symstat.distributions.distribution import Distribution, Piece
from symstat.distributions.family import parse_formula
from symstat.errors import CannotDerive, ModelError
from symstat.inference.bayes.jeffreys import compute_jeffreys_prior
from symstat.model.density_checks import find_density_error
from symstat.model.divisions import resolve_divisions
from symstat.model.model import Model
from symstat.model.reader import read_model
from symstat.probability.expectations import get_piece_limits, get_variable, integrate_density
from symstat.syntax.build import make_call, make_product, make_quotient
from symstat.syntax.tree import Pow, substitute_variables

ConditionRule = Callable[[Expr, Symbol, tuple[Expr, Expr], Scope], Iterator[Inequality]]


def complete_model(text: str, with_priors: bool) -> Model:
    """Parse `text` into a model in which every density integrates to 1."""
    return resolve_divisions(text, partial(_complete_explicit_model, with_priors=with_priors))


def _complete_explicit_model(text: str, with_priors: bool) -> Model:
    """Complete a model whose `text` has no ambiguous division."""
    model = _restrict_even_parameters(read_model(text, with_priors))
    for index in range(len(model.distributions)):
        distribution = model.distributions[index]
        if distribution.untruncated is not None:
            model = _normalize_density(model, index)
        elif (
            index >= len(model.samples)
            and distribution.inherits_support
            and not distribution.choices
        ):
            model = _inherit_prior_support(model, index)
        elif distribution.pieces:
            model = _complete_formula_density(model, index)
    return model


def _restrict_even_parameters(model: Model) -> Model:
    """Restrict to non-negative values each parameter in which `model` is even.

    An example is `(x/theta)^2`. A prior with an explicit support takes precedence.
    """
    scope, fixed = model.scope, (p for p in model.priors if not p.distribution.inherits_support)
    free = {p for p in model.parameters if not scope[p].lower_bounds + scope[p].upper_bounds}
    free = free.difference(*(prior.parameters for prior in fixed))
    if not free or model.probability_vector:
        return model
    distributions = [sample.distribution for sample in model.samples]
    ends = [
        model.to_sympy(end)
        for distribution in distributions
        for chain in distribution.support
        for end in chain.operands
    ]
    parts = Tuple(*(model.to_sympy(distribution.density) for distribution in distributions), *ends)
    conditions = [
        Inequality(symbol, not is_defined(parts[0].xreplace({symbol: S.Zero})))
        for symbol in sorted(free, key=str)
        if parts.has(symbol) and parts.xreplace({symbol: -symbol}) == parts
    ]
    return model.revise_model(0, None, conditions) if conditions else model


def _inherit_prior_support(model: Model, index: int) -> Model:
    """Give the prior at `index` its parameter's range, and normalise it if it is proper."""
    distribution, scope = model.distributions[index], model.scope
    ranges = tuple(
        build_domain_tree(v, scope[model.to_sympy(v)], scope) for v in distribution.variables
    )
    pieces = distribution.pieces
    if distribution.node.name == "jeffreys":
        pieces = (
            Piece(build_display_tree(compute_jeffreys_prior(model).kernel, scope), ranges[0]),
        )
    distribution = replace(distribution, support=ranges)
    if len(pieces) == 1:
        distribution = _replace_pieces(distribution, [replace(pieces[0], range=ranges[0])])
    model = model.revise_model(index, distribution)
    integral = integrate_density(distribution, model) if pieces and len(ranges) == 1 else None
    if integral is None or not all(condition.is_proved(scope) for condition in integral.conditions):
        return model
    return _normalize_density(model, index)


def _replace_pieces(distribution: Distribution, pieces: Sequence[Piece]) -> Distribution:
    density = pieces[0].formula
    if len(pieces) > 1:
        density = make_product(
            Pow(piece.formula, make_call("indicator", piece.range)) for piece in pieces
        )
    return replace(distribution, density=density, pieces=tuple(pieces))


def _complete_formula_density(model: Model, index: int) -> Model:
    distribution = model.distributions[index]
    x = get_variable(distribution, model)
    if distribution.form == "cdf":
        pieces = []
        for piece in distribution.pieces:
            cdf = model.to_sympy(piece.formula)
            derivative = (
                cdf - cdf.xreplace({x: x - 1})
                if distribution.discrete
                else compute_derivative(cdf, x)
            )
            derivative = factor_if_shorter(split_powers(derivative, model.scope), model.scope)
            pieces.append(replace(piece, formula=build_display_tree(derivative, model.scope)))
        model = model.revise_model(index, _replace_pieces(distribution, pieces))
    model = _narrow_parameter_space(model, index, _find_necessary_conditions)
    if distribution.form == "propto":
        model = _normalize_density(model, index)
    first = find_density_error(model.distributions[index], model)
    if first is None:
        return model
    for candidate in _generate_narrowed_models(model, index):
        if find_density_error(candidate.distributions[index], candidate) is None:
            return candidate
    raise first


def _generate_narrowed_models(model: Model, index: int) -> Iterator[Model]:
    """Yield `model` with narrower parameter spaces, for an invalid density at `index`."""
    yield (signed := _narrow_parameter_space(model, index, _find_factor_conditions))
    integral = integrate_density(signed.distributions[index], signed)
    if integral is not None:
        yield signed.revise_model(index, None, integral.conditions)
    yield _narrow_parameter_space(signed, index, _find_base_conditions)
    symbols = set().union(
        *(model.to_sympy(p.formula).free_symbols for p in model.distributions[index].pieces)
    )
    scope = signed.scope
    free = [
        s
        for s in symbols
        if scope[s].role != Role.DATA and not scope[s].lower_bounds + scope[s].upper_bounds
    ]
    if free:
        yield signed.revise_model(
            index, None, [Inequality(symbol) for symbol in sorted(free, key=str)]
        )


def _narrow_parameter_space(model: Model, index: int, rule: ConditionRule) -> Model:
    for _ in range(2):  # one bound can determine the sign of another factor
        distribution = model.distributions[index]
        conditions = [
            condition
            for piece in distribution.pieces
            for condition in rule(
                model.to_sympy(piece.formula),
                get_variable(distribution, model),
                get_piece_limits(piece, distribution, model),
                model.scope,
            )
            if not condition.is_proved(model.scope)
        ]
        if not conditions:
            break
        is_closed = distribution.discrete  # a probability may be 0
        model = model.revise_model(
            index,
            None,
            [
                condition._replace(strict=condition.strict and not is_closed)
                for condition in conditions
            ],
        )
    return model


def _find_positivity_conditions(
    expr: Expr, x: Symbol, ends: tuple[Expr, Expr], scope: Scope
) -> Iterator[Inequality]:
    """Yield the conditions for `expr`, constant or linear in `x`, to be positive on `ends`."""
    if not expr.has(x):
        yield drop_signed_factors(Inequality(expr), scope)
    elif (
        expr.is_Mul
        and len(unsigned := [f for f in expr.args if compute_weak_sign(f, scope) <= 0]) == 1
    ):
        yield from _find_positivity_conditions(unsigned[0], x, ends, scope)
    elif not expr.has(AbsoluteValue) and not (derivative := compute_derivative(expr, x)).has(x):
        for end, side in zip(ends, (-1, 1), strict=True):
            yield Inequality(
                side * derivative if end in INFINITIES else expr.xreplace({x: end}), False
            )


def _find_necessary_conditions(
    density: Expr, x: Symbol, ends: tuple[Expr, Expr], scope: Scope
) -> Iterator[Inequality]:
    """Yield the necessary conditions for `density` to be real and non-negative."""
    for part in sorted(density.atoms(log, sympy.Pow), key=str):
        if isinstance(part, log) or not part.exp.is_Integer:
            yield from _find_positivity_conditions(part.args[0], x, ends, scope)
    unsigned = [f for f in _list_odd_power_bases(density, scope) if not compute_weak_sign(f, scope)]
    if len(unsigned) == 1:
        sign = Mul(
            *(
                compute_weak_sign(f, scope)
                for f in _list_odd_power_bases(density, scope)
                if f != unsigned[0]
            )
        )
        yield from _find_positivity_conditions(sign * unsigned[0], x, ends, scope)


def _find_factor_conditions(
    density: Expr, x: Symbol, ends: tuple[Expr, Expr], scope: Scope
) -> Iterator[Inequality]:
    """Yield positivity conditions for each factor of `density`, as in `theta (theta + 1)`."""
    for factor in _list_odd_power_bases(density, scope):
        if not compute_weak_sign(factor, scope):
            yield from _find_positivity_conditions(factor, x, ends, scope)


def _find_base_conditions(
    density: Expr, x: Symbol, ends: tuple[Expr, Expr], scope: Scope
) -> Iterator[Inequality]:
    """Yield positivity conditions on the bases in `density`: `theta > -1` for `(theta + 1)^2`."""
    for base, _ in (factor.as_base_exp() for factor in Mul.make_args(density)):
        if not base.has(x) and not compute_weak_sign(base, scope):
            yield drop_signed_factors(Inequality(base), scope)


def _list_odd_power_bases(density: Expr, scope: Scope) -> list[Expr]:
    """Return the bases that can change the sign of `density`. A real `x^a` is positive."""
    powers = (factor.as_base_exp() for factor in Mul.make_args(density))
    return [base for base, power in powers if power.is_Integer and power % 2]


def _normalize_density(model: Model, index: int) -> Model:
    """Divide the kernel or truncated density at `index` by its total mass."""
    distribution = model.distributions[index]
    integral = _compute_truncation_mass(distribution, model) or integrate_density(
        distribution, model
    )
    if integral is None:
        message = "symstat finds no closed form for the constant of this density."
        raise CannotDerive(message, distribution.node.span, "Write it with its constant and '='.")
    if any(condition.is_refuted(model.scope) for condition in integral.conditions):
        message = "This has no finite total, so no constant makes it a density."
        raise ModelError(message, distribution.node.span)
    model = model.revise_model(index, None, integral.conditions)
    scope = model.scope
    if not all(condition.is_proved(scope) for condition in integral.conditions):
        raise CannotDerive(
            "symstat cannot tell for which parameters this has a finite total.",
            distribution.node.span,
        )
    mass = split_powers(integral.value, scope)
    mass = min(
        factor_expression(mass, scope),
        mass,
        key=lambda form: count_nodes(form) + (4 if form.is_Add else 0),
    )
    if distribution.untruncated is not None:
        changed = replace(
            distribution,
            density=make_quotient(distribution.density, build_display_tree(mass, scope)),
            is_display_form=False,
        )
    else:
        pieces = [
            replace(p, formula=build_display_tree(model.to_sympy(p.formula) / mass, scope))
            for p in distribution.pieces
        ]
        changed = _replace_pieces(distribution, pieces)
    return model.revise_model(index, replace(changed, normalizer=build_display_tree(mass, scope)))


def _compute_truncation_mass(distribution: Distribution, model: Model) -> IntegralResult | None:
    """Return the mass of the truncated range, from the survival function or its complement."""
    untruncated = distribution.untruncated
    if untruncated is None or untruncated.family is None:
        return None
    x, density = get_variable(untruncated, model), model.to_sympy(untruncated.density)
    (low, high), (first, last) = (
        get_piece_limits(Piece(untruncated.density, d.support[0]), d, model)
        for d in (distribution, untruncated)
    )
    if untruncated.family.survival is not None:
        survival = model.to_sympy(
            substitute_variables(parse_formula(untruncated.family.survival), untruncated.arguments)
        )
        above = S.One if low == first else survival.xreplace({x: low - int(untruncated.discrete)})
        return IntegralResult(above - (S.Zero if high == last else survival.xreplace({x: high})))
    if untruncated.discrete and high == last and (low - first).is_Integer:
        dropped = compute_sum(density, x, first, low - 1, model.scope)
        return dropped and IntegralResult(1 - dropped.value)
    return None
