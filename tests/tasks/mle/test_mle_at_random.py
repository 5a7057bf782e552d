"""Random models and data, against brute force on SciPy's densities."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import symstat

REAL, POSITIVE, UNIT = (lambda u: u), np.exp, special.expit
Z = np.array([-1.5, -1, -0.5, 0, 0.2, 0.5, 1, 1.5, 2, 0.7, -0.2, 1.1])


def weibull(k, s):
    return stats.weibull_min(k, scale=s)


def truncated_normal(m):
    return stats.truncnorm(-m, np.inf, m)


# A model, its law in SciPy, and for each parameter a map from the whole line onto its range.
MODELS = [
    ("X_i ~ Gamma(a, b)", lambda a, b: stats.gamma(a, scale=1 / b), [POSITIVE, POSITIVE]),
    ("X_i ~ Weibull(a, b)", weibull, [POSITIVE, POSITIVE]),
    ("X_i ~ Beta(a, b)", stats.beta, [POSITIVE, POSITIVE]),
    ("X_i ~ Cauchy(a, 1)", stats.cauchy, [REAL]),
    ("X_i ~ Cauchy(a, b)", stats.cauchy, [REAL, POSITIVE]),
    ("X_i ~ Gumbel(a, b)", stats.gumbel_r, [REAL, POSITIVE]),
    ("X_i ~ Logistic(a, b)", stats.logistic, [REAL, POSITIVE]),
    ("X_i ~ Laplace(a, b)", stats.laplace, [REAL, POSITIVE]),
    ("X_i ~ StudentT(3, a, 1)", lambda a: stats.t(3, a), [REAL]),
    ("X_i ~ ChiSquared(a)", stats.chi2, [POSITIVE]),
    ("X_i ~ Normal(a, a^2); a > 0", lambda a: stats.norm(a, a), [POSITIVE]),
    ("X_i ~ Truncated(Normal(a, 1), x > 0)", truncated_normal, [REAL]),
    ("X_i ~ Poisson(exp(a + b z_i))", lambda a, b: stats.poisson(np.exp(a + b * Z)), [REAL, REAL]),
    (
        "X_i ~ Binomial(4, 1/(1 + exp(-a - b z_i)))",
        lambda a, b: stats.binom(4, UNIT(a + b * Z)),
        [REAL, REAL],
    ),
    ("F(x) = x^a/(1 + x^a), x > 0; a > 0", stats.fisk, [POSITIVE]),
    ("f(x) propto x^2 exp(-x^2/(2 a)), x > 0", lambda a: stats.maxwell(0, a**0.5), [POSITIVE]),
    ("p(x) = -a^x/(x log(1 - a)), x = 1, 2, ...", stats.logser, [UNIT]),
    ("f(x) = 2 (a - x)/a^2, 0 < x < a", lambda a: stats.triang(0, 0, a), [POSITIVE]),
]


@pytest.mark.parametrize(("model", "law", "ranges"), MODELS, ids=[m for m, _, _ in MODELS])
@pytest.mark.parametrize("seed", range(2))
def test_no_search_beats_the_estimate(model, law, ranges, seed):
    random = np.random.default_rng([seed, len(model)])

    def at(u):
        return [onto(value) for onto, value in zip(ranges, u, strict=True)]

    truth = random.uniform(-0.3, 1, len(ranges))
    x = law(*at(truth)).rvs(len(Z), random_state=random)

    def loss(parameters):
        member = law(*parameters)
        with np.errstate(all="ignore"):
            total = np.sum(member.logpmf(x) if hasattr(member, "logpmf") else member.logpdf(x))
        return -total if np.isfinite(total) else 1e9

    result = symstat.mle(model, {"x": x} | ({"z": Z} if "z_i" in model else {})).to_dict()
    found = [result["results"][name]["value"] for name in "ab"[: len(ranges)]]
    starts = sorted(truth + random.normal(0, 1.5, (40, len(ranges))), key=lambda u: loss(at(u)))
    search = optimize.minimize(lambda u: loss(at(u)), starts[0], method="Nelder-Mead")
    assert loss(found) <= search.fun + 1e-9
    assert loss(found) == pytest.approx(search.fun, abs=1e-3)
    assert "unverified" not in {step["check"] for step in result["steps"]}
