"""Every declaration, in every keyword form, against scipy.stats."""

import numpy as np
import pytest
from scipy import stats

from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import FAMILIES
from symstat.distributions.family import parse_formula
from symstat.numeric.arithmetic import FAST
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import Sym, substitute_variables

REFERENCE = {
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Binomial(7, 0.3)": stats.binom(7, 0.3),
    **{f"Binomial({key}=7, p=0.3)": stats.binom(7, 0.3) for key in ("m", "n", "size")},
    "Poisson(2.5)": stats.poisson(2.5),
    "Poisson(mean=2.5)": stats.poisson(2.5),
    "Geometric(0.3)": stats.geom(0.3),
    "Geometric(0.3, start=0)": stats.geom(0.3, loc=-1),
    "NegativeBinomial(2.5, 0.3)": stats.nbinom(2.5, 0.3),
    "BetaBinomial(7, 1.5, 2.5)": stats.betabinom(7, 1.5, 2.5),
    "DiscreteUniform(2, 9)": stats.randint(2, 10),
    "Uniform(2, 9)": stats.uniform(2, 7),
    "Exponential(4)": stats.expon(scale=0.25),
    **{f"Exponential({key}=4)": stats.expon(scale=4) for key in ("mean", "scale")},
    **{
        f"{start}{spread})": law
        for spread in ("0.25", "var=0.25", "sd=0.5", "precision=4")
        for start, law in {
            "Normal(1.5, ": stats.norm(1.5, 0.5),
            "LogNormal(1.5, ": stats.lognorm(0.5, scale=np.exp(1.5)),
            "HalfNormal(": stats.halfnorm(scale=0.5),
        }.items()
    },
    **{f"Beta({a}, {b})": stats.beta(a, b) for a, b in [(2.5, 4), (1, 3), (3, 1)]},
    **{f"Gamma({a}, 4)": stats.gamma(a, scale=0.25) for a in (2.5, 1)},
    "Gamma(shape=2.5, scale=4)": stats.gamma(2.5, scale=4),
    **{f"InverseGamma({a}, 4)": stats.invgamma(a, scale=4) for a in (3.5, 1.5, 0.5)},
    **{f"Pareto(2, {a})": stats.pareto(a, scale=2) for a in (3.5, 1.5, 0.5)},
    "Pareto(scale=2, shape=3)": stats.pareto(3, scale=2),
    **{f"BetaPrime({a}, {b})": stats.betaprime(a, b) for a, b in [(2.5, 4), (1, 1.5), (2, 0.5)]},
    "Rayleigh(1.5)": stats.rayleigh(scale=1.5),
    **{f"ChiSquared({k})": stats.chi2(k) for k in (5, 2)},
    **{f"Lomax({a}, 2)": stats.lomax(a, scale=2) for a in (3.5, 1.5, 0.5)},
    **{f"Weibull({a}, 2)": stats.weibull_min(a, scale=2) for a in (1.5, 1)},
    "InverseGaussian(2, 5)": stats.invgauss(2 / 5, scale=5),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "Laplace(1, rate=2)": stats.laplace(1, 0.5),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "Logistic(1, 2)": stats.logistic(1, 2),
    "Gumbel(1, 2)": stats.gumbel_r(1, 2),
    **{f"StudentT({k}, 1, 2)": stats.t(k, 1, 2) for k in (5, 1.5, 1)},
}


def value(tree, x=None):
    return Evaluator(Definitions(), FAST).compile_tree(tree)({"x": x})


def distribution(text):
    return resolve_distribution(parse_expression(f"X ~ {text}").operands[1], [Sym("x")])


def feature(declared, key):
    cases = declared.family.get_cases(key, declared.arguments)
    return next((value(tree) for conditions, tree in cases if all(map(value, conditions))), None)


@pytest.mark.parametrize(("text", "law"), REFERENCE.items(), ids=list(REFERENCE))
def test_family(text, law):
    declared = distribution(text)
    assert declared.discrete == hasattr(law, "pmf")
    assert all(value(requirement.relation) for requirement in declared.requirements)
    density = law.pmf if declared.discrete else law.pdf
    inside, (low, high) = law.ppf([0.01, 0.2, 0.5, 0.8, 0.99]), law.support()
    for x in [*inside, *filter(np.isfinite, (low - 1, high + 1))]:
        assert value(declared.build_full_density(), float(x)) == pytest.approx(density(x))
    for x in inside if declared.family.survival else ():
        survival = substitute_variables(parse_formula(declared.family.survival), declared.arguments)
        assert value(survival, float(x)) == pytest.approx(law.sf(x))
    for key, expected in (("mean", law.mean()), ("variance", law.var())):
        assert feature(declared, key) == (
            pytest.approx(expected) if np.isfinite(expected) else None
        )
    if declared.family.mode:
        grid = law.ppf(np.linspace(0.001, 0.999, 999))
        nudged = np.clip(feature(declared, "mode"), low + 1e-12, high - 1e-12)
        assert law.pdf(nudged) >= law.pdf(grid).max() * (1 - 1e-9)


def test_every_family_and_keyword_form_is_compared():
    for family in FAMILIES:
        texts = [text for text in REFERENCE if text.startswith(f"{family.name}(")]
        assert texts, family.name
        for alternative in family.alternatives:
            assert any(f"{alternative.keyword}=" in text for text in texts)


def test_no_two_families_share_a_name():
    names = [name.lower() for family in FAMILIES for name in (family.name, *family.aliases)]
    assert len(names) == len(set(names))


def test_tables():
    table = distribution("Categorical([0.2, 0.3, 0.5])")
    assert [value(table.density, x) for x in (1.0, 2.0, 3.0)] == pytest.approx([0.2, 0.3, 0.5])
