"""Plain-text descriptions of the families, generated from their declarations."""

from collections.abc import Iterator
from typing import NamedTuple

from symstat.distributions.distribution import FAMILIES
from symstat.distributions.family import Family, parse_formula
from symstat.distributions.matrices import INVERSE_WISHART, NORMAL, WISHART, MatrixFamily
from symstat.model.reader import read_model
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Sym


class FamilyEntry(NamedTuple):
    names: tuple[str, ...]
    arguments: list[str]
    lines: list[str]

    def __str__(self) -> str:
        name, *aliases = self.names
        signature = f"{name}({', '.join(self.arguments)})"
        heading = f"{signature}, or {', '.join(aliases)}" if aliases else signature
        return "\n    ".join([heading, *self.lines]) + "\n"


def list_family_entries() -> list[FamilyEntry]:
    matrix_entries = map(_describe_matrix_family, (NORMAL, WISHART, INVERSE_WISHART))
    return [
        *map(_describe_scalar_family, FAMILIES),
        *_describe_categorical_families(),
        *matrix_entries,
    ]


def _describe_scalar_family(family: Family) -> FamilyEntry:
    ranges = (
        f"{parameter.keyword}: {parameter.range}"
        + (", a whole number" if parameter.integer else "")
        + ("" if parameter.default is None else f", {parameter.default} unless given")
        for parameter in family.parameters
    )
    alternatives = [
        f"{a.keyword}={to_text(a.symbol)} for {a.replaced_keyword} {a.value}"
        for a in family.alternatives
    ]
    integer_note = ", in whole numbers" if family.discrete else ""
    lines = [
        f"f(x) = {to_text(parse_formula(family.density))},  {family.support}{integer_note}",
        "; ".join(ranges),
        *([f"or {'; '.join(alternatives)}"] if alternatives else []),
    ]
    argument_names = [to_text(parameter.symbol) for parameter in family.positional_parameters]
    return FamilyEntry((family.name, *family.aliases), argument_names, lines)


def _describe_categorical_families() -> Iterator[FamilyEntry]:
    multinomial_model = read_model("X ~ Multinomial(n, p); p ~ Dirichlet(a)", with_priors=True)
    categorical_model = read_model("X_i ~ Categorical(p)", with_priors=False)
    probability_note = "p: K probabilities that add up to 1, as a letter or a list"
    categorical, multinomial, dirichlet = (
        to_text(d.density)
        for d in (*categorical_model.distributions, *multinomial_model.distributions)
    )
    yield FamilyEntry(
        ("Categorical", "Cat"),
        ["p"],
        [f"f(x_i) = {categorical},  x_i = 1, ..., K", probability_note],
    )
    yield FamilyEntry(
        ("Multinomial", "Mult"),
        ["n", "p"],
        [f"f(x) = {multinomial},  with total n", probability_note],
    )
    yield FamilyEntry(
        ("Dirichlet", "Dir"), ["a"], [f"pi(p) = {dirichlet}", "a prior; a: K positive weights"]
    )


def _describe_matrix_family(family: MatrixFamily) -> FamilyEntry:
    argument_names = [parameter.symbol_name for parameter in family.parameters]
    density = family.build_density(Sym("x"), list(map(Sym, argument_names)), Sym("d"))
    matrix, vector = "a positive definite d by d matrix", "a vector of length d"
    shape_descriptions = {"dd": matrix, "d1": vector, "11": family.condition}
    lines = [
        f"f(x) = {to_text(density)},  x is {shape_descriptions[family.shape]}",
        "; ".join(
            f"{parameter.keyword}: {shape_descriptions[parameter.shape]}"
            for parameter in family.parameters
        ),
    ]
    return FamilyEntry((family.name, *family.aliases), argument_names, lines)
