"""The Fisher information of one observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, sqrt

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.functions import AbsoluteValue
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    count_nodes,
    expand_products,
    factor_expression,
    regroup_terms,
    split_factors,
)
from symstat.inference.likelihood.score import differentiate_terms
from symstat.model.model import Model
from symstat.probability.expectations import Expectation, RandomVariable
from symstat.probability.log_densities import expand_log_density


class InformationEntry(NamedTuple):
    """The information about two parameters is the mean of the sum of `terms`."""

    terms: tuple[Expr, ...]
    is_second_derivative: (
        bool  # whether they are minus a second derivative, or else a product of scores
    )
    means: Mapping[Expr, Expectation]  # of the functions of the observation that they hold
    value: Expr

    @property
    def is_closed(self) -> bool:
        return all(mean.is_closed for mean in self.means.values())


def differentiate_nonsmooth(terms: Sequence[Expr], parameter: Symbol, scope: Scope) -> list[Expr]:
    """The derivative term by term; that of `|u|` is `|u|/u`, away from the corner."""
    corners = {c for term in terms for c in term.atoms(AbsoluteValue) if c.has(parameter)}
    if not corners:
        return differentiate_terms(terms, parameter, scope)
    roots = {corner: sqrt(corner.args[0] ** 2) for corner in corners}
    first_derivatives = (compute_derivative(term.xreplace(roots), parameter) for term in terms)
    back = {root**k: corner**k for corner, root in roots.items() for k in (1, -1)}
    return [
        factor_expression(term.xreplace(back), scope) for term in first_derivatives if term != 0
    ]


def find_support_parameters(model: Model) -> list[Symbol]:
    """The parameters on which the set of possible observations depends."""
    laws = [sample.distribution for sample in model.samples]
    ends = [
        model.to_sympy(side)
        for distribution_node in laws
        for chain in distribution_node.support
        for side in chain.operands
    ]
    ends += [
        model.to_sympy(value) for distribution_node in laws for value in distribution_node.choices
    ]
    return [p for p in model.parameters if any(end.has(p) for end in ends)]


@dataclass(frozen=True)
class ObservationLikelihood:
    random_variable: RandomVariable

    @cached_property
    def log_terms(self) -> list[Expr]:
        """Of the log-density."""
        return expand_log_density(
            self.random_variable.distribution.density, self.random_variable.scope
        )

    def compute_score(self, parameter: Symbol) -> list[Expr]:
        scope = self.random_variable.scope
        return regroup_terms(differentiate_nonsmooth(self.log_terms, parameter, scope), scope)

    def compute_information(self, p: Symbol, q: Symbol) -> InformationEntry:
        """By the second derivative, if that gives a closed form; else by the product of scores."""
        scope, computed = self.random_variable.scope, list[InformationEntry]()
        if not any(c.has(p, q) for term in self.log_terms for c in term.atoms(AbsoluteValue)):
            bends = regroup_terms(differentiate_terms(self.compute_score(p), q, scope), scope)
            computed.append(self._build_entry([-bend for bend in bends], True, p))
        if not any(entry.is_closed for entry in computed):
            product = Add(*self.compute_score(p)) * Add(*self.compute_score(q))
            squares = {c**2: c.args[0] ** 2 for c in product.atoms(AbsoluteValue)}
            computed.append(
                self._build_entry([factor_expression(product.xreplace(squares), scope)], False, p)
            )
        return min(computed, key=lambda entry: (not entry.is_closed, count_nodes(entry.value)))

    def _build_entry(
        self, terms: Sequence[Expr], is_curvature: bool, parameter: Symbol
    ) -> InformationEntry:
        variate = self.random_variable
        pairs = [split_factors(term, set(variate.variables)) for term in terms]
        means = {part: self._compute_mean(part, parameter) for _, part in pairs if part != 1}
        value = Add(*(c * (means[part].value if part != 1 else 1) for c, part in pairs))
        if any(mean.is_divergent for mean in means.values()):
            return InformationEntry(tuple(terms), is_curvature, means, S.Infinity)
        return InformationEntry(
            tuple(terms), is_curvature, means, simplify_for_display(value, variate.outer_scope)
        )

    def _compute_mean(self, part: Expr, parameter: Symbol) -> Expectation:
        """The score has mean zero. If it is a + b t(x), that gives the mean of t."""
        computed = self.random_variable.compute_mean(part)
        if computed.is_closed:
            return computed
        score = expand_products(Add(*self.compute_score(parameter)))
        parts = collect_terms(Add.make_args(score), set(self.random_variable.variables))
        if parts.keys() - {S.One} != {part}:
            return computed
        return Expectation(
            simplify_for_display(
                -parts.get(S.One, S.Zero) / parts[part], self.random_variable.outer_scope
            )
        )
