"""Splitting a distribution, a vector or a matrix into the numbers that are compared."""

from dataclasses import replace

from symstat.checker.answers.resolution import UnresolvedName
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import Distribution, find_family
from symstat.numeric.sampling import Range, RangeBound
from symstat.syntax.build import make_product
from symstat.syntax.tree import (
    INFINITY,
    DistributionNode,
    Div,
    Group,
    MatrixLiteral,
    Mul,
    Neg,
    Node,
    Sym,
    walk_tree,
)

DENSITY_ARGUMENT = Sym("value")

type Pair = tuple[str, Node, Node]  # a label, the derived formula and the user's


def list_entries(tree: Node) -> list[Node]:
    """Return the entries of a tuple or a matrix, row by row; a scalar factor is distributed."""
    match tree:
        case Group(_, items) | MatrixLiteral(items):
            return [entry for item in items for entry in list_entries(item)]
        case Div(top, bottom) if len(entries := list_entries(top)) > 1:
            return [Div(entry, bottom) for entry in entries]
        case Mul((*scalars, last)) if len(entries := list_entries(last)) > 1:
            return [make_product([*scalars, entry]) for entry in entries]
    return [tree]


def pair_entries(expected: Node, actual: Node) -> list[Pair]:
    first, second = list_entries(expected), list_entries(actual)
    if len(first) != len(second) or any(
        isinstance(p, Group | MatrixLiteral) for e in second for p in walk_tree(e)
    ):
        entries = "one entry" if len(first) == 1 else f"{len(first)} entries"
        raise UnresolvedName(f"The derived answer has {entries}; write yours likewise.")
    labels = [f"entry {index}" for index in range(1, len(first) + 1)] if first[1:] else [""]
    return list(zip(labels, first, second, strict=True))


def pair_laws(
    expected: DistributionNode, actual: DistributionNode
) -> tuple[list[Pair], Range | None]:
    """Pair the parameters of one family, whatever their keywords, or else the two densities.

    Densities come with the range of their argument. If they agree on the support of `expected`,
    they agree everywhere, since each has total 1.
    """
    if find_family(expected.name) is None:
        if not expected.name.lower().startswith(actual.name.lower()):
            raise UnresolvedName(f"symstat cannot compare {actual.name} with {expected.name}.")
        return pair_entries(Group("()", expected.args), Group("()", actual.args)), None
    first, second = (_resolve_law(law) for law in (expected, actual))
    if first.family and first.family is second.family:
        return [
            (f"the {p.keyword}", first.arguments[p.symbol], second.arguments[p.symbol])
            for p in first.family.parameters
        ], None
    return [("the density", first.density, second.build_full_density())], _build_support(first)


def list_other_conventions(law: DistributionNode) -> list[DistributionNode]:
    """Return `law` with a positional argument read in each of its family's other forms."""
    family = find_family(law.name)
    if family is None or len(law.args) != len(family.positional_parameters):
        return []
    keywords = [parameter.keyword for parameter in family.positional_parameters]
    return [
        replace(law, keywords=(*law.keywords[:index], form.keyword, *law.keywords[index + 1 :]))
        for form in family.alternatives
        if form.replaced_keyword in keywords
        and not law.keywords[index := keywords.index(form.replaced_keyword)]
    ]


def _resolve_law(law: DistributionNode) -> Distribution:
    """A positional argument has the family's convention, even if it is a bare `s` or `tau`."""
    family = find_family(law.name)
    if family and len(law.args) == len(family.positional_parameters):
        pairs = zip(law.keywords, family.positional_parameters, strict=True)
        law = replace(law, keywords=tuple(keyword or p.keyword for keyword, p in pairs))
    return resolve_distribution(law, [DENSITY_ARGUMENT])


def _build_support(distribution: Distribution) -> Range:
    lowers, uppers = list[RangeBound](), list[RangeBound]()
    for left, operator, right in distribution.support[0].iterate_links():
        smaller, larger = (left, right) if operator.startswith("<") else (right, left)
        ends, value = (uppers, larger) if smaller == DENSITY_ARGUMENT else (lowers, smaller)
        if value not in (INFINITY, Neg(INFINITY)):
            ends.append(RangeBound(value, distribution.discrete and operator.endswith("=")))
    return Range(DENSITY_ARGUMENT, tuple(lowers), tuple(uppers), distribution.discrete)
