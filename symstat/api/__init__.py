"""The public functions: one for each task, and the checker."""

from symstat.api.checking import check
from symstat.api.estimation import fisher, lrt, mom, moments, risk, sufficient
from symstat.api.fitting import conjugate, empirical_bayes, gibbs, mle, posterior, predictive
from symstat.service.report import Report
from symstat.service.result import Result

__all__ = [
    "Report",
    "Result",
    "check",
    "conjugate",
    "empirical_bayes",
    "fisher",
    "gibbs",
    "lrt",
    "mle",
    "mom",
    "moments",
    "posterior",
    "predictive",
    "risk",
    "sufficient",
]
