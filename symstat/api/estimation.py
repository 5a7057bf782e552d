"""The public functions for moments, estimators, information, risk and tests."""

from symstat.service.result import Result
from symstat.service.runner import Data, Values, run_task


def moments(
    model: str, data: Data = None, values: Values = None, *, answer: str | None = None
) -> Result:
    """Derive the mean, the variance and the mgf of one observation; the mgf is at `values["t"]`.

    >>> moments("X ~ Beta(r, s)").results["mean"]
    r/(r + s)
    """
    return run_task("moments", model, data, values, answer)


def mom(
    model: str, data: Data = None, values: Values = None, *, answer: str | None = None
) -> Result:
    """Derive the method-of-moments estimates, from the lowest moments that fix the parameters.

    >>> mom("X_i ~ Uniform(0, theta)").results["theta"]
    2*Sum(x[i], (i, 1, n))/n
    """
    return run_task("mom", model, data, values, answer)


def sufficient(
    model: str, data: Data = None, values: Values = None, *, answer: str | None = None
) -> Result:
    """Derive a minimal sufficient statistic, and the exponential-family form if there is one.

    >>> sufficient("X_i ~ Poisson(lambda)").results["statistic"]
    Sum(x[i], (i, 1, n))
    """
    return run_task("sufficient", model, data, values, answer)


def fisher(
    model: str,
    data: Data = None,
    values: Values = None,
    *,
    target: str | None = None,
    answer: str | None = None,
) -> Result:
    """Derive the Fisher information of the whole sample, and the Cramér-Rao bound.

    With `target`, a function of the parameters, the bound is for that.

    >>> fisher("X_i ~ Poisson(r)").results["information"]
    n/r
    """
    return run_task("fisher", model, data, values, answer, target=target)


def risk(
    model: str,
    data: Data = None,
    values: Values = None,
    *,
    estimator: str | None = None,
    target: str | None = None,
    answer: str | None = None,
) -> Result:
    """Derive the bias, the variance and the mean squared error of an estimator.

    That is the MLE unless `estimator` gives a formula, and it estimates the parameter unless
    `target` gives a function of it.

    >>> risk("X_i ~ Uniform(0, theta)").results["bias"]
    -theta/(n + 1)
    """
    return run_task("risk", model, data, values, answer, estimator=estimator, target=target)


def lrt(
    model: str,
    data: Data = None,
    values: Values = None,
    *,
    null: str | None = None,
    answer: str | None = None,
) -> Result:
    """Derive the likelihood ratio, Wald and score tests of `null`, such as `"p_1 = p_2"`.

    >>> lrt("X ~ Binomial(n, p)", null="p = p_0").results["df"]
    1
    """
    return run_task("lrt", model, data, values, answer, null=null)
