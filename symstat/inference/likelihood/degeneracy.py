"""Models with no estimate: parameters that are not identified, and likelihoods with no bound."""

from collections.abc import Iterator, Set
from itertools import permutations
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol

from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.monotone import match_monotone
from symstat.algebra.scope import Role, Scope
from symstat.algebra.simplify import has_minus, split_factors, split_powers
from symstat.distributions.distribution import Distribution
from symstat.distributions.formulas import get_limits
from symstat.model.model import Model, Sample
from symstat.syntax.build import make_dotted_product, make_product
from symstat.syntax.tree import Node


class Confounding(NamedTuple):
    """The densities hold these parameters only through fewer combinations of them."""

    parameters: list[Symbol]
    combinations: list[Expr]


def find_confounding(model: Model) -> Confounding | None:
    """A smooth map from p dimensions to fewer cannot be one to one."""
    data, unknown = set(model.scope.find_by_role(Role.DATA)), set(model.parameters)
    trees = (tree for sample in model.samples for tree in _list_arguments(sample.distribution))
    linear_combinations = [
        c for tree in trees for c in _find_combinations(model.to_sympy(tree), data, unknown)
    ]
    linear_combinations = [
        c for c in dict.fromkeys(linear_combinations) if c.free_symbols & unknown
    ]
    for combination in linear_combinations:
        group, parameters = [combination], combination.free_symbols & unknown
        while more := [
            c for c in linear_combinations if c not in group and c.free_symbols & parameters
        ]:
            group += more
            parameters = parameters.union(*(c.free_symbols & unknown for c in more))
        if len(group) < len(parameters) and not any(model.scope[p].integer for p in parameters):
            return Confounding([p for p in model.parameters if p in parameters], group)
    return None


def _list_arguments(distribution: Distribution) -> list[Node]:
    variable = distribution.variables[0]
    if distribution.family is not None:
        return [a for a in distribution.arguments.values() if a != variable]
    bounds = [end for end, _ in get_limits(distribution.support[0], variable)]
    return (
        [*distribution.probabilities]
        if distribution.trials or distribution.choices
        else [distribution.density, *bounds]
    )


def _find_combinations(expr: Expr, data: Set[Expr], unknown: Set[Expr]) -> Iterator[Expr]:
    """The largest parts that hold no data, without constants added or multiplied."""
    if expr.free_symbols.isdisjoint(data):
        while (
            (expr.is_Add or expr.is_Mul)
            and any(not a.has(*unknown) for a in expr.args)
            and expr.has(*unknown)
        ):
            expr = expr.func(*(arg for arg in expr.args if arg.has(*unknown)))
        yield -expr if all(map(has_minus, Add.make_args(expr))) else expr
        return
    args = [arg for arg in expr.args if arg.has(*data)]
    rest = [arg for arg in expr.args if arg not in args]
    for part in args + ([expr.func(*rest)] if expr.is_Add or expr.is_Mul else rest):
        yield from _find_combinations(part, data, unknown)


class MixtureSingularity(NamedTuple):
    """One component of a mixture can be centred on an observation and made as narrow as we like,
    while another keeps the rest of the sample likely."""

    sample: Sample
    center: Symbol
    location: Expr  # the value of `centre` that puts the peak on the observation
    scale: Symbol
    scale_limit: Expr  # that `spread` tends to: 0, or infinity for a precision
    peak_density: Expr  # the weighted density of the narrow component at its centre
    other_density: Expr  # the weighted density of the other


def find_mixture_singularity(model: Model) -> MixtureSingularity | None:
    """Return a way to make the likelihood of a mixture unbounded, if there is one."""
    sample, *others = model.samples
    if others or sample.index is None or sample.distribution.discrete:
        return None
    x, scope = sample.variables[0], model.scope
    for (weight, narrow), (other_weight, other) in permutations(sample.distribution.components, 2):
        density = model.to_sympy(make_product([weight, narrow.density]))
        wide = model.to_sympy(make_dotted_product([other_weight, other.density]))
        component_parameters = [
            p for p in model.parameters if density.has(p) and not model.to_sympy(weight).has(p)
        ]
        for centre, spread in permutations(component_parameters, 2):
            if wide.has(spread) or scope[centre].lower_bounds + scope[centre].upper_bounds:
                continue
            for location in generate_centers(density, x, centre):
                peak = split_powers(density.xreplace({centre: location}), scope)
                if (end := _find_singular_endpoint(peak, spread, scope)) is not None:
                    return MixtureSingularity(sample, centre, location, spread, end, peak, wide)
    return None


def generate_centers(density: Expr, x: Symbol, centre: Symbol) -> Iterator[Expr]:
    """Yield each value of `centre` that cancels a residual, such as `log x - centre`."""
    for residual in sorted(density.atoms(Add), key=str):
        multiple = residual.coeff(centre)
        rest = residual - multiple * centre
        if multiple.is_Rational and multiple != 0 and rest.has(x) and not rest.has(centre):
            yield -rest / multiple


def _find_singular_endpoint(peak: Expr, spread: Symbol, scope: Scope) -> Expr | None:
    """Return the end of the range of `spread` at which `peak` is infinite."""
    function = match_monotone(split_factors(peak, {spread})[1], spread, scope)
    low, high = (bound.value for bound in get_endpoints(scope[spread]))
    candidates = [end for end in (low, high) if end in (S.Zero, S.Infinity)]
    return next(
        (e for e in candidates if function and function.compute_image(e) is S.Infinity), None
    )
