"""Rejection of positional arguments whose names suggest another parametrisation."""

from collections.abc import Mapping, Sequence

from symstat.distributions.distribution import find_family
from symstat.distributions.family import AlternativeParameter, Family
from symstat.distributions.matrices import NORMAL, MatrixFamily
from symstat.errors import ModelError
from symstat.syntax.printer import to_text
from symstat.syntax.tree import DistributionNode, Node, Sym, walk_tree

_SYNONYMS = {
    **dict.fromkeys(["std", "stdev", "stddev", "sdev"], "sd"),
    "prec": "precision",
    "loc": "location",
    "cov": "covariance",
}


def check_argument_names(tree: Node) -> None:
    """Raise ModelError if `tree` contains `Exp(mean)`, `N(mu, sd)` or `Gamma(rate, shape)`."""
    for node in walk_tree(tree):
        if isinstance(node, DistributionNode) and (family := find_family(node.name)):
            positional = [parameter.keyword for parameter in family.positional_parameters]
            _check_distribution(node, family.name, positional, _get_keyword_table(family))


def check_matrix_argument_names(node: DistributionNode, family: MatrixFamily) -> None:
    """Raise ModelError if `node` is like `MultivariateNormal(mu, precision)` or `Wishart(scale,
    df)`.
    """
    positional = [parameter.keyword for parameter in family.parameters]
    table = {keyword: (keyword, "{}") for keyword in positional}
    if family is NORMAL:
        table["precision"] = ("covariance", "precision={}")
    _check_distribution(node, family.name, positional, table)


def _get_keyword_table(family: Family) -> dict[str, tuple[str, str]]:
    """Map each name to the parameter that it gives and a format for the argument.

    The format is "{}" where the name means that parameter itself, as `mean` does for Poisson.
    """
    positional = [parameter.keyword for parameter in family.positional_parameters]
    table = {keyword: (keyword, "{}") for keyword in positional}
    for name, parameter in (("rate", "scale"), ("scale", "rate")):
        if parameter in positional:
            table[name] = (parameter, f"{parameter}=1/{{}}")
    if "variance" in positional:
        table["scale"] = ("variance", "sd={}")
    for alternative in family.alternatives:
        template = "{}" if _is_synonym(alternative) else f"{alternative.keyword}={{}}"
        table[alternative.keyword] = (alternative.replaced_keyword, template)
    # Other single letters are ordinary symbols, as in Beta(b, a).
    return {name: entry for name, entry in table.items() if len(name) > 1 or name == "p"}


def _is_synonym(alternative: AlternativeParameter) -> bool:
    return alternative.value == alternative.symbol.name


def _get_name(argument: Node) -> str:
    name = argument.base if isinstance(argument, Sym) else ""
    name = name.lower() if len(name) > 1 else name
    return _SYNONYMS.get(name, name)


def _check_distribution(
    node: DistributionNode,
    family_name: str,
    positional: Sequence[str],
    table: Mapping[str, tuple[str, str]],
) -> None:
    for keyword, argument, parameter in zip(node.keywords, node.args, positional, strict=False):
        name = _get_name(argument)
        if keyword or table.get(name, (parameter, "{}")) == (parameter, "{}"):
            continue
        by_position = [
            f"{keyword or parameter}={to_text(argument)}"
            for keyword, argument, parameter in zip(
                node.keywords, node.args, positional, strict=False
            )
        ]
        interpretations = filter(
            None, [_format_named_arguments(node, positional, table), ", ".join(by_position)]
        )
        raise ModelError(
            f"{to_text(argument)} is ambiguous: by position it is the '{parameter}' of "
            f"{family_name}, but its name suggests '{name}'.",
            argument.span,
            f"Write {' or '.join(f'{family_name}({text})' for text in interpretations)}.",
        )


def _format_named_arguments(
    node: DistributionNode, positional: Sequence[str], table: Mapping[str, tuple[str, str]]
) -> str | None:
    """Return the arguments with the keywords that their names suggest, or None if two collide."""
    entries = [
        table.get(keyword.lower() or _get_name(argument))
        for keyword, argument in zip(node.keywords, node.args, strict=True)
    ]
    assigned = [entry[0] for entry in entries if entry]
    if len(set(assigned)) < len(assigned):
        return None
    remaining = (parameter for parameter in positional if parameter not in assigned)
    texts = []
    for keyword, argument, entry in zip(node.keywords, node.args, entries, strict=True):
        parameter, template = entry or (next(remaining, "?"), "{}")
        if keyword or template == "{}":
            template = f"{keyword or parameter}={{}}"
        texts.append(template.format(to_text(argument)))
    return ", ".join(texts)
