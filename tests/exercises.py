"""Course exercises, each with numbers and with its log-likelihood written out in SciPy."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Exercise:
    model: str
    data: dict
    log_likelihood: Callable  # of the data, as arrays, and then of the parameters
    answer: object  # by hand: the estimates, or the posterior as a SciPy distribution
    values: dict = field(default_factory=dict)
    prior: object = None

    def compute_log_likelihood(self, *parameters):
        arrays = [np.asarray(column, dtype=float) for column in self.data.values()]
        with np.errstate(all="ignore"):
            return np.sum(self.log_likelihood(*arrays, *parameters))

    def __str__(self):
        return self.model


BITS, COUNTS, TIMES = [1, 0, 1, 1, 0], [3, 0, 2, 6], [0.5, 2.0, 1.5, 4.0]
UNIT_INTERVAL_VALUES, REALS = [0.5, 0.25, 0.125], [-1.0, 0.5, 2.0, 4.5]
CENSORED = {"t": TIMES, "d": [1, 0, 1, 1]}
LOG2 = np.log(2)


def compute_censored_logpdf(law, t, d):
    return np.where(d == 1, law.logpdf(t), law.logsf(t))


def compute_normal_logpdf(x, mean, variance):
    return stats.norm.logpdf(x, mean, np.sqrt(variance))


def compute_multinomial_logpmf(counts, probabilities):
    return stats.multinomial.logpmf(counts, sum(counts), probabilities)


MLE_EXERCISES = [
    Exercise("X_i ~ Bernoulli(theta)", {"x": BITS}, stats.bernoulli.logpmf, {"theta": 3 / 5}),
    Exercise("X_i ~ Poisson(lambda)", {"x": COUNTS}, stats.poisson.logpmf, {"lambda": 11 / 4}),
    Exercise("X_i ~ Geometric(p)", {"x": [1, 4, 3]}, stats.geom.logpmf, {"p": 3 / 8}),
    Exercise(
        "Y ~ Binomial(n, p)",
        {"y": 7},
        lambda y, p: stats.binom.logpmf(y, 20, p),
        {"p": 0.35},
        {"n": 20},
    ),
    Exercise(
        "X_i ~ NegativeBinomial(r, p); known r",
        {"x": COUNTS},
        lambda x, p: stats.nbinom.logpmf(x, 2.5, p),
        {"p": 10 / 21},
        {"r": 2.5},
    ),
    Exercise(
        "X_i ~ Bernoulli(1/(1 + exp(-b)))",
        {"x": BITS},
        lambda x, b: stats.bernoulli.logpmf(x, 1 / (1 + np.exp(-b))),
        {"b": np.log(3 / 2)},
    ),
    Exercise(
        "X_i ~ Bernoulli(p); 0 <= p <= 1/2", {"x": [0, 0, 1]}, stats.bernoulli.logpmf, {"p": 1 / 3}
    ),
    Exercise(
        "X_i ~ Exponential(lambda)",
        {"x": TIMES},
        lambda x, r: stats.expon.logpdf(x, scale=1 / r),
        {"lambda": 1 / 2},
    ),
    Exercise(
        "X_i ~ Gamma(shape=a, scale=b); known a",
        {"x": TIMES},
        lambda x, b: stats.gamma.logpdf(x, 4, scale=b),
        {"b": 1 / 2},
        {"a": 4},
    ),
    Exercise(
        "X_i ~ Beta(theta, 1)",
        {"x": UNIT_INTERVAL_VALUES},
        lambda x, a: stats.beta.logpdf(x, a, 1),
        {"theta": 3 / (6 * LOG2)},
    ),
    Exercise(
        "X_i ~ Weibull(2, s)",
        {"x": TIMES},
        lambda x, s: stats.weibull_min.logpdf(x, 2, scale=s),
        {"s": np.sqrt(22.5 / 4)},
    ),
    Exercise(
        "X_i ~ Laplace(0, b)", {"x": REALS}, lambda x, b: stats.laplace.logpdf(x, 0, b), {"b": 2}
    ),
    Exercise("X_i ~ Gumbel(mu, 1)", {"x": [0, LOG2]}, stats.gumbel_r.logpdf, {"mu": np.log(4 / 3)}),
    Exercise(
        "X_i ~ Normal(mu, sigma^2)",
        {"x": REALS},
        compute_normal_logpdf,
        {"mu": 1.5, "sigma^2": 16.5 / 4},
    ),
    Exercise(
        "X_i ~ Normal(theta, theta)",
        {"x": [1, 1, 2]},
        lambda x, t: compute_normal_logpdf(x, t, t),
        {"theta": 1},
    ),
    Exercise(
        "X_i ~ LogNormal(mu, v)",
        {"x": UNIT_INTERVAL_VALUES},
        lambda x, m, v: stats.lognorm.logpdf(x, np.sqrt(v), scale=np.exp(m)),
        {"mu": -2 * LOG2, "v": 2 * LOG2**2 / 3},
    ),
    Exercise(
        "X_i ~ InverseGaussian(mu, lambda)",
        {"x": [1, 3]},
        lambda x, m, a: stats.invgauss.logpdf(x, m / a, scale=a),
        {"mu": 2, "lambda": 6},
    ),
    Exercise(
        "Y_i ~ Poisson(lambda t_i)",
        {"y": COUNTS, "t": TIMES},
        lambda y, t, r: stats.poisson.logpmf(y, r * t),
        {"lambda": 11 / 8},
    ),
    Exercise(
        "Y_i ~ Normal(a + b x_i, sigma^2)",
        {"y": [1, 3, 2], "x": [0, 1, 2]},
        lambda y, x, a, b, v: compute_normal_logpdf(y, a + b * x, v),
        {"a": 1.5, "b": 0.5, "sigma^2": 0.5},
    ),
    Exercise(
        "Y_i ~ Normal(mu, sigma^2/w_i)",
        {"y": [1, 5], "w": [3, 1]},
        lambda y, w, m, v: compute_normal_logpdf(y, m, v / w),
        {"mu": 2, "sigma^2": 6},
    ),
    Exercise(
        "X_i ~ Exp(lambda); Y_j ~ Exp(theta lambda), j = 1..m",
        {"x": TIMES, "y": [1, 0.5]},
        lambda x, y, r, t: (
            stats.expon.logpdf(x, scale=1 / r).sum()
            + stats.expon.logpdf(y, scale=1 / (r * t)).sum()
        ),
        {"lambda": 1 / 2, "theta": 8 / 3},
    ),
    Exercise(
        "(N_1, N_2, N_3) ~ Multinomial(n, [p^2, 2p(1-p), (1-p)^2])",
        {"n_1": 1, "n_2": 4, "n_3": 5},
        lambda a, b, c, p: compute_multinomial_logpmf(
            [a, b, c], [p**2, 2 * p * (1 - p), (1 - p) ** 2]
        ),
        {"p": 6 / 20},
    ),
    Exercise(
        "X_i ~ Discrete({0: t/2, 1: t/2, 2: 1 - t})",
        {"x": [0, 2, 1, 1]},
        lambda x, t: np.log(np.where(x == 2, 1 - t, t / 2)),
        {"t": 3 / 4},
    ),
    Exercise(
        "T_i ~ RightCensored(Exponential(lambda), d_i)",
        CENSORED,
        lambda t, d, r: compute_censored_logpdf(stats.expon(scale=1 / r), t, d),
        {"lambda": 3 / 8},
    ),
    Exercise(
        "X_i ~ Uniform(0, theta)",
        {"x": TIMES},
        lambda x, t: stats.uniform.logpdf(x, 0, t),
        {"theta": 4},
    ),
    Exercise(
        "X_i ~ Uniform(a, b)",
        {"x": REALS},
        lambda x, a, b: stats.uniform.logpdf(x, a, b - a),
        {"a": -1, "b": 4.5},
    ),
    Exercise(
        "X_i ~ Uniform(-theta, theta)",
        {"x": [1, -3]},
        lambda x, t: stats.uniform.logpdf(x, -t, 2 * t),
        {"theta": 3},
    ),
    Exercise(
        "X_i ~ Pareto(c, a)",
        {"x": [1, 2, 4]},
        lambda x, c, a: stats.pareto.logpdf(x, a, scale=c),
        {"c": 1, "a": 1 / LOG2},
    ),
]

POSTERIOR_EXERCISES = [
    Exercise(
        "X_i ~ Bernoulli(theta); theta ~ Beta(r, s)",
        {"x": BITS},
        stats.bernoulli.logpmf,
        stats.beta(5, 5),
        {"r": 2, "s": 3},
        stats.beta(2, 3),
    ),
    Exercise(
        "X ~ Binomial(n, p); p ~ Uniform(0, 1)",
        {"x": 3},
        lambda x, p: stats.binom.logpmf(x, 9, p),
        stats.beta(4, 7),
        {"n": 9},
        stats.uniform(),
    ),
    Exercise(
        "X_i ~ Geometric(p, start=0); p ~ Beta(1/2, 1/2)",
        {"x": COUNTS},
        lambda x, p: stats.geom.logpmf(x + 1, p),
        stats.beta(4.5, 11.5),
        {},
        stats.beta(0.5, 0.5),
    ),
    Exercise(
        "Y_i ~ Poisson(lambda t_i); lambda ~ Gamma(shape=a, scale=b)",
        {"y": COUNTS, "t": TIMES},
        lambda y, t, r: stats.poisson.logpmf(y, r * t),
        stats.gamma(14, scale=1 / 10),
        {"a": 3, "b": 0.5},
        stats.gamma(3, scale=0.5),
    ),
    Exercise(
        "X_i ~ Beta(theta, 1); theta ~ Exponential(b)",
        {"x": UNIT_INTERVAL_VALUES},
        lambda x, a: stats.beta.logpdf(x, a, 1),
        stats.gamma(4, scale=1 / (2 + 6 * LOG2)),
        {"b": 2},
        stats.expon(scale=0.5),
    ),
    Exercise(
        "T_i ~ RightCensored(Exp(lambda), d_i); lambda ~ Gamma(a, b)",
        CENSORED,
        lambda t, d, r: compute_censored_logpdf(stats.expon(scale=1 / r), t, d),
        stats.gamma(5, scale=1 / 9),
        {"a": 2, "b": 1},
        stats.gamma(2),
    ),
    Exercise(
        "X_i ~ N(mu, sigma^2); known sigma; mu ~ N(mu_0, tau^2)",
        {"x": REALS},
        lambda x, m: compute_normal_logpdf(x, m, 4),
        stats.norm(1.25, np.sqrt(1 / 2)),
        {"sigma": 2, "mu_0": 1, "tau^2": 1},
        stats.norm(1, 1),
    ),
    Exercise(
        "X ~ N(theta, 3); theta ~ N(10, 6)",
        {"x": 4},
        lambda x, m: compute_normal_logpdf(x, m, 3),
        stats.norm(6, np.sqrt(2)),
        {},
        stats.norm(10, np.sqrt(6)),
    ),
    Exercise(
        "Y_i ~ N(b x_i, 1); b ~ N(0, v)",
        {"y": [1, 3], "x": [1, 2]},
        lambda y, x, b: compute_normal_logpdf(y, b * x, 1),
        stats.norm(1, np.sqrt(1 / 7)),
        {"v": 0.5},
        stats.norm(0, np.sqrt(0.5)),
    ),
    Exercise(
        "X_i ~ N(0, sd=sigma); sigma^2 ~ InverseGamma(a, b)",
        {"x": REALS},
        lambda x, v: compute_normal_logpdf(x, 0, v),
        stats.invgamma(5, scale=14.75),
        {"a": 3, "b": 2},
        stats.invgamma(3, scale=2),
    ),
    Exercise(
        "X_i ~ N(log(theta), 1); theta ~ LogNormal(0, 1)",
        {"x": [0.5, 1]},
        lambda x, t: compute_normal_logpdf(x, np.log(t), 1),
        stats.lognorm(np.sqrt(1 / 3), scale=np.exp(0.5)),
        {},
        stats.lognorm(1),
    ),
    Exercise(
        "X_i ~ Uniform(0, theta); theta ~ Pareto(c, a)",
        {"x": TIMES},
        lambda x, t: stats.uniform.logpdf(x, 0, t),
        stats.pareto(6, scale=4),
        {"c": 1, "a": 2},
        stats.pareto(2),
    ),
    Exercise(
        "X_i ~ Bernoulli(w/(1 + w)); w ~ BetaPrime(a, b)",
        {"x": BITS},
        lambda x, w: stats.bernoulli.logpmf(x, w / (1 + w)),
        stats.betaprime(5, 5),
        {"a": 2, "b": 3},
        stats.betaprime(2, 3),
    ),
]

ALL_EXERCISES = MLE_EXERCISES + POSTERIOR_EXERCISES


def derive_exercise(exercise, with_numbers=True):
    import symstat

    task = symstat.mle if exercise.prior is None else symstat.posterior
    return task(exercise.model, *((exercise.data, exercise.values) if with_numbers else ()))
