"""One answer for a model of numbers, set up as a comparison of resolved formulas."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from symstat.checker.answers.comparison import Comparison, Component, Outcome, Report, build_slack
from symstat.checker.answers.components import pair_entries, pair_laws
from symstat.checker.answers.domain import Domain
from symstat.checker.answers.evaluation import Evaluators
from symstat.checker.answers.maximisers import Likelihood, solve_equation
from symstat.checker.answers.resolution import Resolver, UnresolvedName, get_key, list_keys
from symstat.checker.answers.sampling import draw_simple_points
from symstat.derivation.number_nodes import to_literal
from symstat.derivation.results import Derivation, Quantity
from symstat.model.model import Model
from symstat.numeric.arithmetic import Number
from symstat.numeric.sampling import Numbers, Space
from symstat.syntax.build import decorate_variable
from symstat.syntax.tree import (
    INFINITY,
    Deriv,
    DistributionNode,
    IndexedReduction,
    Integral,
    LimitNode,
    Node,
    Num,
    Relation,
    make_variable,
    walk_tree,
)

APPROXIMATE_TOLERANCE = 1e-6  # where a side comes from quadrature, a root or an optimiser
APPROXIMATE_DIGITS = 30
APPROXIMATE_POINT_COUNT = 8
ESTIMATING_TASKS = ("mle", "mom", "empirical_bayes")


@dataclass(frozen=True)
class Problem:
    """Whether `actual` equals `expected`, the derived result under `key`."""

    model: Model
    derivation: Derivation
    key: str
    expected: Node
    actual: Node
    definitions: Mapping[Node, Node]
    fixed: Numbers = field(default_factory=dict)
    rounded_digits: int | None = None  # the fewest digits of a decimal that may have been rounded
    is_numerical: bool = False  # whether `expected` is the result's value at the `fixed` numbers

    def build_resolver(self) -> Resolver:
        is_vector = self.model.probability_vector is not None or self.key.endswith(("_i", "_j"))
        return Resolver(self.model.space, self.definitions, is_vector)

    def build_comparison(self) -> Comparison:
        """Raise `UnresolvedName` if either formula has a name with no value."""
        resolver = self.build_resolver()
        if isinstance(self.expected, DistributionNode) and isinstance(
            self.actual, DistributionNode
        ):
            pairs, support = pair_laws(self.expected, self.actual)
        else:
            pairs, support = pair_entries(self.expected, self.actual), None
        space = Space(()) if self.is_numerical else resolver.space
        resolver = replace(
            resolver, space=replace(space, ranges=(*space.ranges, *filter(None, [support])))
        )
        components = []
        for label, expected, actual in pairs:
            component = Component(resolver.resolve(expected), resolver.resolve(actual), label)
            if self.rounded_digits is not None:
                slack = resolver.resolve(build_slack(actual, self.rounded_digits))
                component = component._replace(slack=slack)
            components.append(component)
        is_approximate = any(map(_needs_quadrature, (t for c in components for t in c[:2])))
        evaluators = Evaluators(APPROXIMATE_DIGITS) if is_approximate else Evaluators()
        conditions = () if self.is_numerical else self.derivation.get_conditions(self.key)
        fixed = self.fixed | _find_stated_values(conditions, map(get_key, space.ranges))
        comparison = Comparison(components, Domain(resolver, conditions, fixed, evaluators))
        if is_approximate or self.is_numerical:
            comparison = replace(comparison, tolerance=APPROXIMATE_TOLERANCE)
        return replace(comparison, review=self._review_difference)

    def search(self) -> tuple[Comparison, Report]:
        """Search the domain for a counterexample."""
        comparison = self.build_comparison()
        points = draw_simple_points(comparison.domain)
        if comparison.tolerance == APPROXIMATE_TOLERANCE:
            return comparison, comparison.search_points(islice(points, APPROXIMATE_POINT_COUNT))
        report, equations = comparison.search_domain(), find_equations(self.derivation)
        if report.is_correct or not list_keys(*comparison.list_trees()) & equations.keys():
            return comparison, report
        # An implicit estimate was taken as free, and a counterexample must have it at its root.
        if len(equations) > 1:
            return comparison, Report()
        ((key, equation),) = equations.items()
        resolved = self.build_resolver().resolve(equation)
        assert isinstance(resolved, Relation)
        roots = (solve_equation(resolved, key, point, comparison.domain) for point in points)
        comparison = replace(comparison, tolerance=APPROXIMATE_TOLERANCE)
        report = comparison.search_points(filter(None, roots))
        return comparison, report if report.is_wrong else Report(is_exhaustive=False)

    def _review_difference(self, point: Numbers, actual: Number) -> Outcome:
        if self._likelihood is None:
            return Outcome.DIFFERENT
        if find_equations(self.derivation):
            return self._likelihood.review_numerical_difference(
                self.key, point | self.fixed, actual
            )
        outcome = self._likelihood.review_difference(self.key, point, actual)
        if outcome is not Outcome.SKIPPED:
            return outcome
        # The likelihood underflows or needs data, so only a model with no ties proves a mistake.
        domain = Domain(self.build_resolver(), self.derivation.conditions, {}, Evaluators())
        points = islice(draw_simple_points(domain), APPROXIMATE_POINT_COUNT)
        is_unique = all(map(self._likelihood.is_maximiser_unique, points))
        return Outcome.DIFFERENT if is_unique else Outcome.UNDECIDED

    @cached_property
    def _likelihood(self) -> Likelihood | None:
        """None unless the result rests on maximum likelihood estimates with formulas or values."""
        is_scalar = bool(self.model.samples) and not self.model.probability_vector
        if self.derivation.task != "mle" or not is_scalar:
            return None
        resolver, results = self.build_resolver(), self.derivation.results
        trees = {p.name: results[p.name].tree for p in self.model.parameters}
        if find_equations(self.derivation):
            values = {name: getattr(results[name], "value", None) for name in trees}
            if not self.is_numerical or self.key not in values:
                return None
            trees = {name: to_literal(value) for name, value in values.items() if value is not None}
        with suppress(UnresolvedName):
            estimates = {name: resolver.resolve(tree) for name, tree in trees.items()}
            return Likelihood(self.model, resolver, estimates, Evaluators())
        return None


def collect_definitions(derivation: Derivation, model: Model, key: str) -> dict[Node, Node]:
    """Return the handout's names, and the hat of each estimate but the one under `key`.

    The hat of an estimate with no closed form stands for the parameter itself.
    """
    definitions = dict([*derivation.notation, *derivation.accented_notation])
    equations = find_equations(derivation)
    for parameter in model.parameters if derivation.task in ESTIMATING_TASKS else ():
        variable, result = make_variable(parameter.name), derivation.results.get(parameter.name)
        for name in (decorate_variable(variable, accent=accent) for accent in ("hat", "tilde")):
            if parameter.name in equations:
                definitions[name] = variable
            elif parameter.name == key or result is None:
                definitions.pop(name, None)
            else:
                definitions[name] = result.tree
    return definitions


def find_equations(derivation: Derivation) -> dict[str, Relation]:
    """Return the equation of each result that has no closed form."""
    results = derivation.results.items()
    return {
        key: result.tree
        for key, result in results
        if isinstance(result, Quantity) and isinstance(result.tree, Relation)
    }


def _find_stated_values(conditions: Iterable[Relation], keys: Iterable[str]) -> Numbers:
    """Return `{"n": 10}` for the condition `n = 10`, which a model with `i = 1..10` has."""
    variables = {make_variable(key): key for key in keys if "[" not in key}
    return {
        variables[left]: float(right.value)
        for condition in conditions
        for left, operator, right in condition.iterate_links()
        if operator == "=" and left in variables and isinstance(right, Num)
    }


def _needs_quadrature(tree: Node) -> bool:
    return any(
        isinstance(part, Integral | LimitNode | Deriv)
        or (isinstance(part, IndexedReduction) and part.upper == INFINITY)
        for part in walk_tree(tree)
    )
