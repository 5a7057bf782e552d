"""Verified, step-by-step derivations for mathematical statistics."""

from symstat.errors import (
    CannotDerive,
    DataError,
    ModelError,
    OutputError,
    ParseError,
    RefutedStep,
    SettingsError,
    SymstatError,
)

# These load on first use, so that `symstat --help` does not import SymPy.
lazy from symstat.api import (
    Report,
    Result,
    check,
    conjugate,
    empirical_bayes,
    fisher,
    gibbs,
    lrt,
    mle,
    mom,
    moments,
    posterior,
    predictive,
    risk,
    sufficient,
)
lazy from symstat.course.building import build
lazy from symstat.course.syncing import sync

__all__ = [
    "CannotDerive",
    "DataError",
    "ModelError",
    "OutputError",
    "ParseError",
    "RefutedStep",
    "Report",
    "Result",
    "SettingsError",
    "SymstatError",
    "build",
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
    "sync",
]


def __dir__() -> list[str]:
    return __all__
