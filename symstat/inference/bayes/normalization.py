"""The normalising constant of a posterior kernel, and the conditions under which it is finite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sympy import Expr, Pow, S, Symbol

from symstat.algebra.inequalities import Inequality, drop_signed_factors
from symstat.algebra.integrals import IntegralResult
from symstat.algebra.scope import Scope
from symstat.algebra.signs import compute_signs
from symstat.errors import ModelError
from symstat.inference.bayes.update import PosteriorUpdate
from symstat.inference.likelihood.log_likelihood import Likelihood, combine_like_terms
from symstat.probability.formula_context import FormulaContext
from symstat.probability.integrability import Existence, Integrand
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernel_existence import check_existence
from symstat.probability.kernels import list_family_conditions, partition_terms
from symstat.probability.log_products import exponentiate_terms
from symstat.syntax.tree import Relation


@dataclass(frozen=True)
class Normalizer:
    """The integral of a kernel. `conditions` are those of a closed form, if one was found.

    `closed_form` is None if there is none or if `is_violated`: the numbers contradict
    `conditions`. Its terms may then diverge separately although their sum converges.
    """

    existence: Existence
    closed_form: IntegralResult | None
    conditions: tuple[Relation, ...]
    is_divergent: bool
    is_violated: bool


def compute_normalizer(
    log_terms: Sequence[Expr], ranges: Sequence[IntegrationRange], context: FormulaContext
) -> Normalizer:
    """Integrate exp(sum of `log_terms`) over `ranges`, and decide whether that is finite."""
    kernel, scope = exponentiate_terms(log_terms), context.scope
    integral = ranges[0].compute_integral(kernel, context) if len(ranges) == 1 else None
    existence = check_existence(Integrand(tuple(log_terms), S.One, tuple(ranges)), context)
    inequalities = integral.conditions if integral else ()
    is_refuted = any(inequality.is_refuted(scope) for inequality in inequalities)
    if existence.verdict is False or (is_refuted and existence.verdict is None):
        return Normalizer(existence, None, (), is_divergent=True, is_violated=False)
    conditions = context.to_relations(drop_signed_factors(c, scope) for c in inequalities)
    is_violated = is_refuted or False in map(context.calculator.evaluate_condition, conditions)
    return Normalizer(existence, None if is_violated else integral, conditions, False, is_violated)


def list_propriety_conditions(update: PosteriorUpdate, context: FormulaContext) -> list[Inequality]:
    """Return the unproved constraints of the posterior's family on the parameters of `update`."""
    return [
        drop_signed_factors(condition, context.scope)
        for condition in list_family_conditions(update.family, update.parameters, context.model)
        if not condition.is_proved(context.scope)
    ]


def split_kernel_terms(
    terms: Sequence[Expr], parameters: Sequence[Symbol]
) -> tuple[list[Expr], list[Expr]]:
    """Return those of the log-density's `terms` that depend on `parameters`, and the others."""
    if len(parameters) == 1:
        return partition_terms(terms, parameters[0])
    kernel_terms = [term for term in terms if term.has(*parameters)]
    return kernel_terms, [term for term in terms if not term.has(*parameters)]


def has_vanishing_denominator(total: Expr, scope: Scope) -> bool:
    """Return whether a denominator in `total` can be zero, as `n - 1` is for one observation."""
    denominators = (part.base for part in total.atoms(Pow) if part.exp == -1 and part.base.is_Add)
    return any(0 in compute_signs(denominator, scope) for denominator in denominators)


def compute_bayes_factor(
    null: Mapping[Symbol, Expr], log_evidence_terms: Sequence[Expr], likelihood: Likelihood
) -> Expr:
    """Return `likelihood` at the values of `null` over the evidence, without common factors."""
    null_terms = [term for term in likelihood.terms if term.has(*null)]
    cancelled = [-term for term in likelihood.terms if term not in null_terms]
    denominator = combine_like_terms([*log_evidence_terms, *cancelled], likelihood.statistics.model)
    numerator = (exponentiate_terms(null_terms) * likelihood.indicator).xreplace(null)
    ratio = numerator * exponentiate_terms([-term for term in denominator])
    if ratio.has(S.ComplexInfinity, S.NaN):
        raise ModelError("The likelihood has no value under this null.")
    return ratio
