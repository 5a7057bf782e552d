"""Random models and data: the existence and the height of a maximum, against brute force.

Existence comes from a criterion for each family or from a grid, and heights from SciPy's densities.
`SYMSTAT_SEED_COUNT` sets the number of samples for each model.
"""

import itertools
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

import symstat

SEED_COUNT = int(os.environ.get("SYMSTAT_SEED_COUNT", "2"))


class Problem(NamedTuple):
    model: str
    data: dict
    exists: bool
    log_likelihood: Callable  # of the parameters, in alphabetical order
    candidates: list  # points that the estimate must be as high as, after a local search
    is_smooth: bool = True


def draw_counts(random):
    size = random.integers(3, 9)
    if random.random() < 0.5:
        return random.binomial(random.integers(6, 30), 0.5, size) + 1
    return random.negative_binomial(4, 0.3, size) + 1


def is_overdispersed(x):
    return len(x) * (x**2).sum() - x.sum() ** 2 > len(x) * x.sum()


def create_negative_binomial(random):
    x = draw_counts(random)
    candidates = [(r, r / (r + x.mean())) for r in np.logspace(-1, 4, 11)]
    return Problem(
        "X_i ~ NB(a, b)",
        {"x": x},
        is_overdispersed(x),
        lambda a, b: stats.nbinom.logpmf(x, a, b).sum(),
        candidates,
    )


def create_integer_negative_binomial(random):
    problem = create_negative_binomial(random)
    x, sizes = problem.data["x"], np.arange(1, 20_000)
    best = sizes[stats.nbinom.logpmf(x[:, None], sizes, sizes / (sizes + x.mean())).sum(0).argmax()]
    return problem._replace(
        model="X_i ~ NB(a, b); a = 1, 2, ...",
        candidates=[(best, best / (best + x.mean()))],
        is_smooth=False,
    )


def create_binomial(random):
    x = draw_counts(random)
    sizes = np.arange(x.max(), 20_000)
    best = sizes[stats.binom.logpmf(x[:, None], sizes, x.mean() / sizes).sum(0).argmax()]
    return Problem(
        "X_i ~ Binomial(a, b); unknown a",
        {"x": x},
        len(x) * (x**2).sum() - x.sum() ** 2 < len(x) * x.sum(),
        lambda a, b: stats.binom.logpmf(x, a, b).sum(),
        [(best, x.mean() / best)],
        is_smooth=False,
    )


def create_student(random):
    x = np.round(random.normal(0, random.choice([0.7, 1.6]), 6), 2)
    degrees = np.logspace(-2, 5, 300)
    heights = stats.t.logpdf(x[:, None], degrees).sum(0)
    return Problem(
        "X_i ~ StudentT(a, 0, 1)",
        {"x": x},
        heights.max() > stats.norm.logpdf(x).sum(),
        lambda a: stats.t.logpdf(x, a).sum(),
        [(degrees[heights.argmax()],)],
    )


def create_lomax(random):
    x = np.round(random.weibull(random.choice([0.5, 1.5]), 6), 3) + 0.001
    scales = np.logspace(-5, 5, 400)
    shapes = 1 / np.log1p(x[:, None] / scales).mean(0)
    heights = stats.lomax.logpdf(x[:, None], shapes, scale=scales).sum(0)
    return Problem(
        "X_i ~ Lomax(a, b)",
        {"x": x},
        heights.max() > stats.expon.logpdf(x, scale=x.mean()).sum(),
        lambda a, b: stats.lomax.logpdf(x, a, scale=b).sum(),
        [(shapes[heights.argmax()], scales[heights.argmax()])],
    )


def create_binary_regression(random):
    x = np.round(random.normal(0, 1, 7) * 10.0 ** random.integers(-1, 3), 1)
    y = (x + random.normal(0, 0.7 * x.std(), 7) > 0).astype(int)
    y[x.argmax()], y[x.argmin()] = 1, 0
    formula, log_cdf = [
        ("1/(1 + exp(-a - b x_i))", special.log_expit),
        ("Phi(a + b x_i)", special.log_ndtr),
    ][random.integers(2)]
    return Problem(
        f"Y_i ~ Bernoulli({formula})",
        {"x": x, "y": y},
        x[y == 0].max() > x[y == 1].min(),
        lambda a, b: log_cdf((2 * y - 1) * (a + b * x)).sum(),
        [(0.0, 0.0)],
    )


def create_cauchy_location(random):
    centres = random.normal(0, 10.0 ** random.integers(1, 5), 6)
    x = np.round(random.choice(centres, 25) + random.normal(0, 0.3, 25), 3)
    return Problem(
        "X_i ~ Cauchy(a, 0.01)",
        {"x": x},
        True,
        lambda a: stats.cauchy.logpdf(x, a, 0.01).sum(),
        [(value,) for value in x],
    )


def create_cauchy_regression(random):
    x, y = np.round(random.normal(0, 3, (2, 8)), 2)
    pairs = [(i, j) for i, j in itertools.combinations(range(8), 2) if x[i] != x[j]]
    gradients = [(i, (y[i] - y[j]) / (x[i] - x[j])) for i, j in pairs]
    return Problem(
        "Y_i ~ Cauchy(a + b x_i, 0.1)",
        {"x": x, "y": y},
        True,
        lambda a, b: stats.cauchy.logpdf(y, a + b * x, 0.1).sum(),
        [(y[i] - gradient * x[i], gradient) for i, gradient in gradients],
    )


def create_poisson_mixture(random):
    x = draw_counts(random)
    rates = np.linspace(0.01, x.max() + 1, 2000)
    # Lindsay's criterion: one component is best exactly when no direction improves on it.
    ratios = stats.poisson.pmf(x[:, None], rates) / stats.poisson.pmf(x, x.mean())[:, None]
    return Problem(
        "X_i ~ c Poisson(a) + (1 - c) Poisson(b)",
        {"x": x},
        ratios.mean(0).max() > 1 + 1e-12,
        lambda a, b, c: (
            np.log(c * stats.poisson.pmf(x, a) + (1 - c) * stats.poisson.pmf(x, b)).sum()
            if 0 <= c <= 1
            else -np.inf
        ),
        [(a, b, c) for a, b in itertools.combinations(set(x), 2) for c in (0.2, 0.5, 0.8)],
    )


def create_normal_mixture(random):
    x = np.round(random.choice(random.normal(0, 15, 5), 14) + random.normal(0, 1, 14), 2)
    return Problem(
        "X_i ~ 0.3 N(a, 1) + 0.7 N(b, 1)",
        {"x": x},
        True,
        lambda a, b: np.logaddexp(
            np.log(0.3) + stats.norm.logpdf(x, a), np.log(0.7) + stats.norm.logpdf(x, b)
        ).sum(),
        list(itertools.permutations(np.sort(x)[::2], 2)),
    )


def create_exponential_tilt(random):
    x = np.round(random.uniform(0.1, 0.9, 3), 2)
    x = np.concatenate([x, np.round(1 - x + random.choice([0, 1e-7, 1e-4, 0.05]), 7)])
    return Problem(
        "f(x) propto exp(a x), 0 < x < 1",
        {"x": x},
        True,
        lambda a: (a * x - np.log(special.exprel(a))).sum(),
        [(0.1,)],
    )


def create_shifted_gamma(random):
    shape = random.choice([0.3, 0.9, 1.2, 4])
    x = np.round(random.gamma(shape, 1, 5) + 3, 3)
    return Problem(
        f"f(x) = (x - a)^({shape} - 1) exp(a - x)/Gamma({shape}), x > a",
        {"x": x},
        shape > 1,
        lambda a: stats.gamma.logpdf(x, shape, a).sum(),
        [(x.min() - 1,)],
    )


FACTORIES = [value for name, value in list(globals().items()) if name.startswith("create_")]


def find_reference_height(problem):
    def evaluate_loss(point):
        with np.errstate(all="ignore"):
            return np.nan_to_num(-problem.log_likelihood(*point), nan=1e9, posinf=1e9)

    starts = sorted(problem.candidates, key=evaluate_loss)[:3]
    if not problem.is_smooth:
        return -evaluate_loss(starts[0])
    return -min(optimize.minimize(evaluate_loss, s, method="Nelder-Mead").fun for s in starts)


@pytest.mark.parametrize("create_problem", FACTORIES)
@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_maximum_agrees_with_brute_force(create_problem, seed):
    problem = create_problem(np.random.default_rng([seed, len(create_problem.__name__)]))
    result = symstat.mle(problem.model, problem.data).to_dict()
    assert (result["status"] != "none") == problem.exists, problem.data
    if problem.exists:
        estimate = [entry["value"] for _, entry in sorted(result["results"].items())]
        assert problem.log_likelihood(*estimate) >= find_reference_height(problem) - 1e-6
