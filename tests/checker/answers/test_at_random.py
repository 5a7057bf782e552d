"""`answer=` against brute force: SciPy's likelihood, maximised numerically, on many samples.

`SYMSTAT_ANSWER_MODELS` sets the number of random models, for a longer run.
"""

import math
import os
from dataclasses import dataclass
from random import Random

import numpy as np
import pytest
from scipy import stats

import symstat

MODEL_COUNT = int(os.environ.get("SYMSTAT_ANSWER_MODELS", "9"))


@dataclass(frozen=True)
class Formula:
    text: str
    evaluate: object  # a function of the sample


@dataclass(frozen=True)
class Family:
    law: str
    distribution: object  # a SciPy distribution, and its arguments at the parameter t
    arguments: object
    space: tuple[float, float]
    spellings: tuple[Formula, ...]  # of the unrestricted estimate
    mistakes: tuple[Formula, ...]

    def compute_log_likelihood(self, sample, t):
        density = getattr(self.distribution, "logpmf", None) or self.distribution.logpdf
        with np.errstate(all="ignore"):
            values = density(np.asarray(sample)[:, None], *self.arguments(np.atleast_1d(t)))
        return np.nan_to_num(values.sum(axis=0), nan=-np.inf, neginf=-np.inf)


MEAN, MEAN_SPELT = Formula("xbar", np.mean), Formula("sum(X_i)/n", np.mean)
MEDIAN, MAXIMUM = Formula("median(x)", np.median), Formula("max(x)", np.max)
RECIPROCAL = Formula("n/sum(x)", lambda x: 1 / np.mean(x))
MAGNITUDE = Formula("max(abs(x))", lambda x: np.abs(x).max())
LOWER_MEDIAN = Formula("x_(ceil(n/2))", lambda x: np.sort(x)[(len(x) - 1) // 2])
POSITIVE, REAL = (0, math.inf), (-math.inf, math.inf)
FAMILIES = [
    Family("N(t, 1)", stats.norm, lambda t: (t,), REAL, (MEAN, MEAN_SPELT),
           (MEDIAN, Formula("abs(xbar)", lambda x: abs(np.mean(x))))),
    Family("Laplace(t, 1)", stats.gennorm, lambda t: (1, t), REAL, (MEDIAN, LOWER_MEDIAN),
           (MEAN,)),
    Family("Bernoulli(t)", stats.bernoulli, lambda t: (t,), (0, 1), (MEAN, MEAN_SPELT), (MAXIMUM,)),
    Family("Poisson(t)", stats.poisson, lambda t: (t,), POSITIVE, (MEAN, MEAN_SPELT), (MEDIAN,)),
    Family("Geometric(t)", stats.geom, lambda t: (t,), (0, 1), (RECIPROCAL,),
           (Formula("1/(1 + xbar)", lambda x: 1 / (1 + np.mean(x))),)),
    Family("Exp(t)", stats.expon, lambda t: (0, 1 / t), POSITIVE, (RECIPROCAL,), (MEAN,)),
    Family("N(0, variance=t)", stats.norm, lambda t: (0, np.sqrt(t)), POSITIVE,
           (Formula("sum(x^2)/n", lambda x: np.mean(x**2)),),
           (Formula("mean(abs(x))^2", lambda x: np.mean(abs(x)) ** 2),)),
    Family("Beta(t, 1)", stats.beta, lambda t: (t, 1), POSITIVE,
           (Formula("-n/sum(log(x))", lambda x: -1 / np.mean(np.log(x))),
            Formula("n/log(1/prod(x))", lambda x: -1 / np.mean(np.log(x)))),
           (Formula("xbar/(1 - xbar)", lambda x: np.mean(x) / (1 - np.mean(x))),)),
    Family("Uniform(-t, t)", stats.uniform, lambda t: (-t, 2 * t), POSITIVE,
           (MAGNITUDE, Formula("max(-min(x), max(x))", MAGNITUDE.evaluate)), (MAXIMUM,)),
]  # fmt: skip


def restrict_space(family, random):
    """Return closed ends for the parameter, each of which may be the family's own."""
    if family.space == (0, 1):
        cuts = (0.05, 0.25, 0.5, 0.9, 0.95)
    else:
        cuts = (-1000, -2, 0, 0.5, 3, 1000) if family.space == REAL else (0.01, 0.5, 3, 40, 1000)
    low, high = sorted(random.sample(cuts, 2))
    is_truncated = family.law.startswith("Uniform")  # an upper bound would restrict the samples
    return random.choice([low, family.space[0]]), (
        family.space[1] if is_truncated else random.choice([high, family.space[1]])
    )


def clip(formula, low, high, family):
    text = formula.text
    text = f"max({text}, {low})" if low > family.space[0] else text
    text = f"min({high}, {text})" if high < family.space[1] else text
    lowest = low if low > family.space[0] else -math.inf
    highest = high if high < family.space[1] else math.inf
    return Formula(text, lambda x: min(highest, max(formula.evaluate(x), lowest)))


def mutate(formula, random):
    text, evaluate = f"({formula.text})", formula.evaluate
    limit = random.choice((0.2, 2, 500))
    return random.choice([
        Formula(f"{text} n/(n + 1)", lambda x: evaluate(x) * len(x) / (len(x) + 1)),
        Formula(f"abs{text}", lambda x: abs(evaluate(x))),
        Formula(f"min({text}, {limit})", lambda x: min(evaluate(x), limit)),
        Formula(f"max({text}, -{limit})", lambda x: max(evaluate(x), -limit)),
        Formula(f"{text} + I(min(x) < 0)", lambda x: evaluate(x) + (min(x) < 0)),
        Formula(f"{text} + I(max(x) > 1)", lambda x: evaluate(x) + (max(x) > 1)),
        Formula(f"(2 {text} + n)/2 - n/2", evaluate),
    ])  # fmt: skip


def draw_samples(family, generator):
    magnitudes = 10.0 ** np.linspace(-3, 4, 15)
    if family.space == (0, 1):
        parameters = np.linspace(0.01, 0.99, 15)
    else:
        parameters = [*magnitudes, *-magnitudes] if family.space == REAL else magnitudes
    samples = (
        family.distribution.rvs(*family.arguments(t), size=size, random_state=generator) * 1.0
        for t in parameters
        for size in (2, 5, 60)
    )
    is_beta = family.distribution is stats.beta  # its draws round to the ends of the support
    return [x for x in samples if not is_beta or (x.min() > 1e-100 and x.max() < 1)]


def maximise_likelihood(family, sample, low, high):
    """Return the largest log-likelihood on a grid that is refined around its best point."""
    magnitudes = 10.0 ** np.linspace(-13, 13, 105)
    grid = np.unique(np.clip([*-magnitudes, 0, *magnitudes], low, high))
    for _ in range(9):
        values = family.compute_log_likelihood(sample, grid)
        index = int(values.argmax())
        grid = np.linspace(grid[max(index - 1, 0)], grid[min(index + 1, len(grid) - 1)], 41)
    return values[index]


def is_maximiser(family, sample, value, low, high, maximum):
    if not low <= value <= high:
        return False
    nearby = np.clip([value, value * (1 + 1e-12), value + 1e-300], low, high)
    attained = family.compute_log_likelihood(sample, nearby).max()
    return attained >= maximum - 1e-10 * (1 + abs(maximum))


@pytest.mark.parametrize("seed", range(MODEL_COUNT))
def test_verdict_agrees_with_brute_force(seed):
    random, family = Random(seed), FAMILIES[seed % len(FAMILIES)]
    low, high = restrict_space(family, random)
    statements = [f"t >= {low}"] if low > family.space[0] else []
    statements += [f"t <= {high}"] if high < family.space[1] else []
    model = "; ".join([f"X_i ~ {family.law}", *statements])
    samples = draw_samples(family, np.random.default_rng(seed))
    maxima = [maximise_likelihood(family, sample, low, high) for sample in samples]
    right = clip(random.choice(family.spellings), low, high, family)
    mistake = clip(random.choice(family.mistakes), low, high, family)
    for answer in (right, random.choice([*family.spellings, mistake]), mutate(right, random)):
        record = symstat.mle(model, answer=answer.text).answer
        context = (model, answer.text, record)
        assert record["verdict"] != "unchecked", context
        if record["verdict"] == "correct":
            for sample, maximum in zip(samples, maxima, strict=True):
                value = answer.evaluate(sample)
                assert is_maximiser(family, sample, value, low, high, maximum), (context, sample)
            continue
        assert answer is not right, context
        example = record["counterexample"]
        sample = np.array(example["values"]["x"])
        maximum = maximise_likelihood(family, sample, low, high)
        assert np.isfinite(maximum), context  # the sample is in the support
        assert example["right"] == pytest.approx(answer.evaluate(sample)), context
        assert is_maximiser(family, sample, example["left"], low, high, maximum), context
        assert not is_maximiser(family, sample, example["right"], low, high, maximum), context
