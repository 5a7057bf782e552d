"""The public functions that fit a model, by maximum likelihood or by Bayes' theorem."""

from symstat.service.result import Result
from symstat.service.runner import Data, Values, run_task


def mle(
    model: str,
    data: Data = None,
    values: Values = None,
    *,
    target: str | None = None,
    level: float | None = None,
    answer: str | None = None,
) -> Result:
    """Derive the maximum likelihood estimates of a model's parameters.

    `target` is a function of them to estimate too, and `level` requests Wald intervals.

    >>> mle("X_i ~ Bernoulli(theta)").results["theta"]
    Sum(x[i], (i, 1, n))/n
    """
    return run_task("mle", model, data, values, answer, target=target, level=level)


def posterior(
    model: str,
    data: Data = None,
    values: Values = None,
    *,
    level: float | None = None,
    event: str | None = None,
    target: str | None = None,
    null: str | None = None,
    answer: str | None = None,
) -> Result:
    """Derive the posterior of a model's parameters, with its mean, variance, mode and evidence.

    `level` requests a credible interval, `event` for a probability, `target` for the mean of a
    function, and `null` for a Bayes factor.

    >>> posterior("X ~ Binomial(n, p); p ~ Beta(a, b)").results["mean"]
    (a + x)/(a + b + n)
    """
    return run_task(
        "posterior", model, data, values, answer, level=level, event=event, target=target, null=null
    )


def predictive(
    model: str,
    data: Data = None,
    values: Values = None,
    *,
    prior: bool = False,
    answer: str | None = None,
) -> Result:
    """Derive the distribution of a new observation; its density is at `values["x_new"]`.

    >>> predictive("X_i ~ Poisson(r); r ~ Gamma(a, b)").results["predictive"].family
    'NegativeBinomial'
    """
    return run_task("predictive", model, data, values, answer, prior=prior)


def conjugate(
    model: str, data: Data = None, values: Values = None, *, answer: str | None = None
) -> Result:
    """Build a conjugate prior from the likelihood, with its update rule.

    >>> conjugate("X_i ~ Geometric(p)").results["prior"].family
    'Beta'
    """
    return run_task("conjugate", model, data, values, answer)


def empirical_bayes(
    model: str, data: Data = None, values: Values = None, *, answer: str | None = None
) -> Result:
    """Estimate the hyperparameters of a hierarchy by maximising the marginal likelihood.

    >>> empirical_bayes("X_i ~ Poisson(t_i); t_i ~ Exponential(r)").results["r"]
    n/Sum(x[i], (i, 1, n))
    """
    return run_task("empirical-bayes", model, data, values, answer)


def gibbs(
    model: str, data: Data = None, values: Values = None, *, answer: str | None = None
) -> Result:
    """Derive each full conditional. `values` may hold the current values of the unknowns.

    >>> gibbs("X_i ~ Poisson(t_i); t_i ~ Gamma(2, b); b ~ Exp(1)").results["b"].family
    'Gamma'
    """
    return run_task("gibbs", model, data, values, answer)
