"""Likelihoods that are unbounded as a scale and a tail index tend to 0 together (Student's t)."""

from itertools import permutations
from typing import NamedTuple

from sympy import Add, Expr, Pow, S, Symbol, log

from symstat.algebra.asymptotics import Approach, Context, find_limit
from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.scope import Bound, Domain, Role
from symstat.algebra.simplify import split_factors
from symstat.inference.likelihood.degeneracy import generate_centers
from symstat.model.model import Model
from symstat.probability.expectations import build_interior_scope
from symstat.probability.log_densities import expand_log_density

_RESIDUAL = Symbol("?residual")


class ScaleCollapse(NamedTuple):
    """With `center` fitting one observation exactly, that factor grows as a power of 1/`scale`.

    Every other factor decays as a power of `scale` whose exponent tends to 0 with `tail_index`.
    """

    center: Symbol
    scale: Symbol
    tail_index: Symbol


def find_scale_collapse(model: Model) -> ScaleCollapse | None:
    """Return the parameters along which the likelihood of `model` is unbounded in this way."""
    sample, *others = model.samples
    distribution = sample.distribution
    if others or distribution.discrete or distribution.censoring or len(model.parameters) < 3:
        return None
    density = model.to_sympy(distribution.density)
    positive = [
        parameter
        for parameter in model.parameters
        if get_endpoints(model.scope[parameter])[0].value == 0
        and not model.scope[parameter].integer
    ]
    centers = [p for p in model.parameters if not model.scope[p].lower_bounds]
    for scale, tail_index in permutations(positive, 2):
        if not any(p.base.has(scale) and p.exp.has(tail_index) for p in density.atoms(Pow)):
            continue
        terms = expand_log_density(distribution.density, model.scope)
        for center in (p for p in centers if not model.scope[p].upper_bounds):
            collapse = ScaleCollapse(center, scale, tail_index)
            for location in generate_centers(density, sample.variables[0], center):
                if _is_unbounded(terms, collapse, location, model):
                    return collapse
    return None


def _is_unbounded(terms: list[Expr], collapse: ScaleCollapse, location: Expr, model: Model) -> bool:
    """Compare the exponents of the scale in the density at `location` and on each side of it."""
    center, scale, tail_index = collapse
    domain = Domain(Role.PARAMETER, (Bound(S.Zero, False),))
    context = Context(build_interior_scope(model.scope).declare_symbol(_RESIDUAL, domain))
    log_density = Add(*(term for term in terms if split_factors(term, {scale})[1] != 1))

    def find_exponent(residual: Expr) -> Expr:
        expr = log_density.xreplace({center: location + residual}) / log(scale)
        for variable in (scale, tail_index):
            limit = find_limit(expr, Approach(variable, S.Zero), context)
            expr = S.Infinity if limit is None else limit.value
            if expr.is_infinite:
                break
        return expr

    is_pole = context.get_signs(peak := find_exponent(S.Zero)) == {-1} and peak.is_finite
    return bool(is_pole) and find_exponent(_RESIDUAL) == find_exponent(-_RESIDUAL) == 0
