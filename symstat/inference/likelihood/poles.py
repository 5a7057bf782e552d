"""Likelihoods that are unbounded because a pole of the density can move onto an observation."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sympy import Expr, Pow, Rational, S, Symbol, log

from symstat.algebra.asymptotics import Approach, Context, find_leading_term, find_limit
from symstat.algebra.functions import AbsoluteValue
from symstat.algebra.inequalities import Inequality, assume_inequality, get_endpoints
from symstat.algebra.monotone import MonotoneFunction, match_monotone
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Bound, Domain, Role
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import compute_derivative, split_powers
from symstat.distributions.formulas import get_limits
from symstat.inference.likelihood.profile import iterate_constraints
from symstat.model.model import Model, Sample

_TRIAL_VALUES = tuple(map(Rational, ("1/2", "1", "2", "1/4", "0")))
DISTANCE, _GAP = Symbol("?distance"), Symbol("?gap")
_LOG_POWERS = (2, 1, -1, -2)  # of -log(DISTANCE), as paths for a parameter


class DensityPole(NamedTuple):
    """With some parameters `fixed`, the density of `sample` is infinite at `location`, which
    `parameter` can move onto the smallest observation (`side` 1) or the largest (`side` -1)."""

    sample: Sample
    location: Expr
    side: int
    parameter: Symbol
    fixed_values: dict[Symbol, Expr]
    order: Expr  # of growth, in `DISTANCE` from the pole
    is_two_sided: bool  # whether a pole at the other end may meet an observation first
    bounds: tuple[Expr, ...]  # values that the observation must not pass, for the pole to reach it
    # A parameter and its value in `DISTANCE`, if the pole appears only along that path. The other
    # factors then tend to 0, but more slowly than any power of `DISTANCE`.
    path: tuple[Symbol, Expr] | None = None


def find_poles(model: Model, context: Context) -> Iterator[DensityPole]:
    """Yield each pole that moves with a parameter on which no other sample's support depends."""
    for sample in model.samples:
        distribution = sample.distribution
        if distribution.discrete or distribution.censoring or len(distribution.pieces) > 1:
            continue
        finder = _PoleFinder(model, sample, context)
        others = (s.distribution.support for s in model.samples if s is not sample)
        ends = [
            model.to_sympy(end)
            for constraint_chains in others
            for chain in constraint_chains
            for end in chain.operands
        ]
        for pole in finder.generate_poles():
            if not any(end.has(pole.parameter, *pole.fixed_values) for end in ends):
                yield pole


class _PoleFinder:
    def __init__(self, model: Model, sample: Sample, context: Context) -> None:
        self.model, self.sample, self.observation = model, sample, sample.variables[0]
        distribution, scope = sample.distribution, context.scope
        self.density = model.to_sympy(distribution.density)
        ends = get_limits(distribution.support[0], distribution.variables[0])
        self.endpoints = {1: model.to_sympy(ends[0][0]), -1: model.to_sympy(ends[1][0])}
        for parameter in model.parameters:
            scope = scope.declare_symbol(parameter, scope[parameter].to_interior())
        if not any(end.is_infinite for end in self.endpoints.values()):
            scope = assume_inequality(scope, Inequality(self.endpoints[-1] - self.endpoints[1]))
        for symbol in (_GAP, DISTANCE):
            scope = scope.declare_symbol(symbol, Domain(Role.PARAMETER, (Bound(S.Zero, False),)))
        self.context = Context(scope, context.data)
        powers = (p.base for p in self.density.atoms(Pow) if not (p.exp.is_Integer and p.exp > 0))
        inner = (part.args[0] for part in self.density.atoms(log, AbsoluteValue))
        self.bases = sorted(
            {base for base in (*powers, *inner) if base.has(self.observation)}, key=str
        )

    def generate_poles(self) -> Iterator[DensityPole]:
        moving = {side: end for side, end in self.endpoints.items() if self._is_movable(end)}
        for side, end in moving.items():
            if any(is_zero(base.xreplace({self.observation: end})) for base in self.bases):
                yield from self._generate_poles_at(end, side, self.endpoints[-side])
                yield from self._generate_path_poles(end, side, self.endpoints[-side])
        if not any(end.has(*self.model.parameters) for end in self.endpoints.values()):
            for root in filter(self._is_movable, self._generate_linear_roots()):
                yield from self._generate_poles_at(root, 1, S.Infinity)

    def _is_movable(self, location: Expr) -> bool:
        scope = self.model.scope
        return scope.has_parameter(location) and not location.has(*scope.find_columns())

    def _generate_linear_roots(self) -> Iterator[Expr]:
        for base in self.bases:
            inner = base.as_base_exp()[0]
            if inner.is_polynomial(self.observation) and not (
                derivative := compute_derivative(inner, self.observation)
            ).has(self.observation):
                yield -inner.xreplace({self.observation: S.Zero}) / derivative

    def _generate_poles_at(
        self, location: Expr, side: int, opposite: Expr
    ) -> Iterator[DensityPole]:
        scope = self.context.scope
        for fixed in self._generate_fixed_values(location, opposite):
            if (order := self._find_order(location, side, fixed)) is None:
                continue
            for parameter in (p for p in self.model.parameters if not scope[p].integer):
                if not location.has(parameter) or not (
                    function := match_monotone(location, parameter, scope)
                ):
                    continue
                direction = 1 if function.is_increasing else -1
                drift = (
                    compute_derivative(opposite, parameter) if opposite.has(parameter) else S.Zero
                )
                is_two_sided = drift != 0 and compute_weak_sign(drift, scope) != direction
                if is_two_sided and self._find_order(opposite, -side, fixed) is None:
                    continue
                bounds = self._find_location_bounds(function, parameter, side, opposite)
                yield DensityPole(
                    self.sample, location, side, parameter, fixed, order, is_two_sided, bounds
                )
            return

    def _generate_path_poles(
        self, location: Expr, side: int, opposite: Expr
    ) -> Iterator[DensityPole]:
        """Yield poles that need a second parameter to vary, as in the threshold log-normal."""
        scope = self.context.scope
        if len(self.model.samples) > 1:
            return
        for path in self._generate_paths(location, opposite):
            density = self.density.xreplace(dict([path]))
            at_pole, elsewhere = (
                density.xreplace({self.observation: location + side * distance})
                for distance in (DISTANCE, _GAP + DISTANCE)
            )
            exponent = self._find_exponent(at_pole)
            if exponent is None or exponent >= 0 or self._find_exponent(elsewhere) != 0:
                continue
            for parameter in self.model.parameters:
                if not location.has(parameter) or opposite.has(parameter):
                    continue
                function = match_monotone(location, parameter, scope)
                if function and not scope[parameter].integer:
                    bounds = self._find_location_bounds(function, parameter, side, opposite)
                    order = DISTANCE**exponent
                    yield DensityPole(
                        self.sample, location, side, parameter, {}, order, False, bounds, path
                    )
            return

    def _generate_paths(self, *ends: Expr) -> Iterator[tuple[Symbol, Expr]]:
        """Yield a parameter absent from `ends`, with a path to 0 or infinity inside its range."""
        constraints = list(iterate_constraints(self.model.parameters, self.model.scope))
        for parameter, power in product(self.model.parameters, _LOG_POWERS):
            domain = self.model.scope[parameter]
            gaps = [gap for gap, _ in constraints if gap.has(parameter)]
            is_coupled = any(gap.has(*set(self.model.parameters) - {parameter}) for gap in gaps)
            if domain.integer or is_coupled or any(end.has(parameter) for end in ends):
                continue
            low, high = (bound.value for bound in get_endpoints(domain))
            if (high is S.Infinity) if power > 0 else (low == 0):
                yield parameter, log(1 / DISTANCE) ** power

    def _find_exponent(self, density: Expr) -> Rational | None:
        """Return the limit of log(`density`)/log(DISTANCE) at 0, if it is a rational number."""
        approach = Approach(DISTANCE, S.Zero)
        limit = find_limit(log(density) / log(DISTANCE), approach, self.context)
        return limit.value if limit is not None and limit.value.is_Rational else None

    def _generate_fixed_values(self, *ends: Expr) -> Iterator[dict[Symbol, Expr]]:
        """Yield no values, and then admissible ones for the parameters in exponents."""
        yield {}
        exponents = [part.exp for part in self.density.atoms(Pow)]
        names = [p for p in self.model.parameters if any(e.has(p) for e in exponents)]
        names = [p for p in names if not any(end.has(p) for end in ends)]
        for values in product(_TRIAL_VALUES, repeat=len(names)) if 0 < len(names) < 3 else ():
            fixed = dict(zip(names, values, strict=True))
            is_whole = all(
                v.is_Integer or not self.model.scope[p].integer for p, v in fixed.items()
            )
            if is_whole and all(
                limit._replace(difference=limit.difference.xreplace(fixed)).is_proved(
                    self.model.scope
                )
                for limit in iterate_constraints(names, self.model.scope)
            ):
                yield fixed

    def _find_order(self, location: Expr, side: int, fixed: dict[Symbol, Expr]) -> Expr | None:
        """Return the order of growth of the density at `location`; None unless it is infinite."""
        density = self.density.xreplace(fixed).xreplace(
            {self.observation: location + side * DISTANCE}
        )
        density, approach = split_powers(density, self.context.scope), Approach(DISTANCE, S.Zero)
        limit = find_limit(density, approach, self.context)
        if limit is None or limit.value is not S.Infinity:
            return None
        leading = find_leading_term(density, approach, self.context)
        return leading and leading[1].replace(
            lambda part: part.is_Pow and part.base == 1 / DISTANCE, lambda p: DISTANCE**-p.exp
        )

    def _find_location_bounds(
        self, function: MonotoneFunction, parameter: Symbol, side: int, opposite: Expr
    ) -> tuple[Expr, ...]:
        """Return the locations at which the pole stops short of the `opposite` end."""
        domain, is_rising = self.model.scope[parameter], function.is_increasing == (side > 0)
        values = [
            bound.value for bound in (domain.upper_bounds if is_rising else domain.lower_bounds)
        ]
        stops = []
        for value in values or [S.Infinity if is_rising else S.NegativeInfinity]:
            stop, other = function.compute_image(value), opposite.xreplace({parameter: value})
            is_past = (
                not other.is_infinite
                and not stop.is_infinite
                and (Inequality(side * (stop - other), strict=False).is_proved(self.context.scope))
            )
            if stop != side * S.Infinity and not is_past:
                stops.append(stop)
        return tuple(stops)
