"""The likelihood ratio and score statistics as formulas, and the chi-squared tail."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from sympy import Add, Expr, Rational, Symbol, exp, gamma, log, sqrt

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.functions import Phi, UpperGamma
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import (
    count_nodes,
    factor_if_shorter,
    has_minus,
    is_defined,
    split_factors,
)
from symstat.errors import CannotDerive
from symstat.inference.likelihood.fisher_information import differentiate_nonsmooth
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.observed_information import SymmetricEntries
from symstat.inference.testing.hypotheses import build_quadratic_form
from symstat.inference.testing.points import ParameterPoint

MAX_SIZE_INCREASE = 8  # nodes that a displayed statistic may gain when the estimates are expanded


class Deviance(NamedTuple):
    terms: list[Expr]  # in the symbols of the estimates
    in_data: Expr


class ScoreStatistic(NamedTuple):
    scores: Mapping[Symbol, Expr]  # without those that the restricted estimates make zero
    covariance: SymmetricEntries
    value: Expr


@dataclass(frozen=True)
class NestedFits:
    """The maximisers of `likelihood` over the whole parameter space and under a null."""

    likelihood: Likelihood
    scope: Scope
    unrestricted: ParameterPoint
    restricted: ParameterPoint

    def substitute_estimates(self, expr: Expr) -> Expr:
        """Return the shortest form of `expr` with each estimate as a formula in the data."""
        expanded = expr.xreplace({**self.unrestricted.estimates, **self.restricted.estimates})
        forms = [p.cancel_total(expanded, self.scope) for p in self.likelihood.partitions]
        forms.append(self.likelihood.substitute_totals(simplify_for_display(expanded, self.scope)))
        return min(forms, key=count_nodes)

    def move_estimate_to_singularity(self) -> NestedFits:
        """Return these fits, with the estimate of `limit_parameter` at its null value."""
        parameter = self.restricted.limit_parameter
        values = {**self.unrestricted.values, parameter: self.restricted.values[parameter]}
        point = self.unrestricted._replace(values=values, limit_parameter=parameter)
        return replace(self, unrestricted=point)

    def compute_deviance(self) -> Deviance:
        """Return twice the log-likelihood at `unrestricted` minus that at `restricted`."""
        ratios, other_terms = self._collect_differences()
        rest, scope = Add(*other_terms), self.scope
        rest = min(
            self.substitute_estimates(rest), simplify_for_display(rest, scope), key=count_nodes
        )
        terms = [*(c * log(factor_if_shorter(ratio, scope)) for c, ratio in ratios.items()), rest]
        logarithms = (c * log(self.substitute_estimates(ratio)) for c, ratio in ratios.items())
        return Deviance(terms, Add(self.substitute_estimates(rest), *logarithms))

    def _collect_differences(self) -> tuple[dict[Expr, Expr], list[Expr]]:
        """Return the terms `c log(ratio)` of the deviance as `{c: ratio}`, and its other terms."""
        at_maximum = self.unrestricted.evaluate_expression
        at_null = self.restricted.evaluate_expression
        terms = [term for term in self.likelihood.terms if self.scope.has_parameter(term)]
        if self.restricted.limit_parameter is not None:  # only the sum of the terms has a limit
            return {}, [2 * at_maximum(Add(*terms)), -2 * at_null(Add(*terms))]
        ratios, other_terms = dict[Expr, Expr](), list[Expr]()
        for term in terms:
            coefficient, part = split_factors(term, {*self.likelihood.statistics.model.parameters})
            if not is_defined(at_null(part)):
                raise CannotDerive(
                    "This null lies at an end where the likelihood can vanish."
                    if isinstance(part, log)
                    else "The likelihood is undefined at this null, and symstat finds no limit."
                )
            if isinstance(part, log):
                sign = -1 if has_minus(coefficient) else 1
                ratio = at_maximum(part.args[0]) / at_null(part.args[0])
                ratios[2 * sign * coefficient] = ratios.get(2 * sign * coefficient, 1) * ratio**sign
            else:
                other_terms.append(2 * coefficient * (at_maximum(part) - at_null(part)))
        return ratios, other_terms

    def compute_score_statistic(
        self, null_values: Mapping[Symbol, Expr], covariance: SymmetricEntries
    ) -> ScoreStatistic | None:
        """Return U' V U at `restricted` for V = `covariance`, or None if it is undefined."""
        point, scores = self.restricted, {}
        for parameter in self.likelihood.statistics.model.parameters:
            derivatives = differentiate_nonsmooth(self.likelihood.terms, parameter, self.scope)
            score = point.evaluate_expression(Add(*derivatives))
            if not is_defined(score):
                return None
            is_restricted = any(p == parameter or v.has(parameter) for p, v in null_values.items())
            if is_restricted or (point.is_closed and self.substitute_estimates(score) != 0):
                scores[parameter] = simplify_for_display(score, self.scope)
        at_null = {pair: point.evaluate_expression(entry) for pair, entry in covariance.items()}
        value = build_quadratic_form(scores, at_null)
        if not is_defined(value):
            return None
        return ScoreStatistic(scores, at_null, simplify_for_display(value, self.scope))


def is_expansion_short(in_data: Expr, in_estimates: Expr) -> bool:
    """Return whether `in_data` is at most `MAX_SIZE_INCREASE` nodes longer than `in_estimates`."""
    return count_nodes(in_data) <= count_nodes(in_estimates) + MAX_SIZE_INCREASE


def simplify_estimates(estimates: Mapping[Symbol, Expr], scope: Scope) -> dict[Symbol, Expr]:
    """Return `estimates`, each simplified where that shortens it."""
    return {
        parameter: min(estimate, simplify_for_display(estimate, scope), key=count_nodes)
        for parameter, estimate in estimates.items()
    }


def build_chi_squared_tail(statistic: Symbol, df: int) -> Expr:
    """Return P(X > `statistic`) for a chi-squared X with `df` degrees of freedom."""
    if df == 1:
        return 2 * Phi(-sqrt(statistic))
    if df == 2:
        return exp(-statistic / 2)
    return UpperGamma(Rational(df, 2), statistic / 2) / gamma(Rational(df, 2), evaluate=False)
