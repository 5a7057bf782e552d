"""The update of a Dirichlet prior by category counts."""

from collections.abc import Sequence

from sympy import Expr, S, factorial, gamma, log

from symstat.algebra.conversion import to_sympy
from symstat.algebra.functions import SampleSum
from symstat.algebra.simplify import collect_terms
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.model.model import Prior, ProbabilityVector, Sample


def find_exponents(prior: Prior, likelihood: Likelihood) -> list[Expr] | None:
    """Return the exponent of each probability of `prior`, if `likelihood` has only powers."""
    coefficients = collect_terms(likelihood.terms, set(prior.parameters))
    coefficients.pop(S.One, None)
    exponents = [
        coefficients.pop(log(to_sympy(probability, likelihood.scope.squared_names)), S.Zero)
        for probability in prior.distribution.arguments
    ]
    return None if coefficients or len(likelihood.statistics.model.priors) > 1 else exponents


def build_log_normalizer(weights: Sequence[Expr], total: Expr) -> list[Expr]:
    """Return the terms of log(Gamma(total) / prod Gamma(weight))."""
    return [log(gamma(total, evaluate=False)), *(-log(gamma(w, evaluate=False)) for w in weights)]


def build_vector_log_evidence(
    vector: ProbabilityVector, sample: Sample, prior_weight: Expr, weight: Expr, total: Expr
) -> list[Expr]:
    """Return the terms of the log evidence. `weight` is the updated weight, with sum `total`."""

    def sum_categories(body: Expr) -> Expr:
        return SampleSum(body, vector.index, vector.size)

    coefficient = [
        log(factorial(vector.trials)),
        -sum_categories(log(factorial(sample.variables[0]))),
    ]
    return [
        *(coefficient if sample.index is None else ()),
        log(gamma(sum_categories(prior_weight))),
        -sum_categories(log(gamma(prior_weight))),
        sum_categories(log(gamma(weight))),
        -log(gamma(total)),
    ]


def compute_covariance(weights: Sequence[float]) -> list[list[float]]:
    """Return the covariance matrix of Dirichlet(`weights`)."""
    total = sum(weights)
    mean = [weight / total for weight in weights]
    return [
        [a * ((j == k) - b) / (total + 1) for k, b in enumerate(mean)] for j, a in enumerate(mean)
    ]
