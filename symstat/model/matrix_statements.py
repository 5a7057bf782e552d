"""Detection of matrix models, and normalisation of their distribution statements."""

import re
from dataclasses import replace

from symstat.distributions.argument_names import check_argument_names, check_matrix_argument_names
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import find_family
from symstat.distributions.matrices import NORMAL, NORMAL_NAMES, MatrixFamily, find_matrix_family
from symstat.errors import CannotDerive, ModelError, ParseError, suggest_spelling
from symstat.model.statements import DistributionStatement, Statements, read_statements
from symstat.syntax.build import get_factors, make_call, make_inverse, make_product, make_quotient
from symstat.syntax.matrices import TRANSPOSE_MARKS
from symstat.syntax.tree import (
    ONE,
    Call,
    DistributionNode,
    Div,
    Group,
    ImplicitDimension,
    MatrixLiteral,
    Mul,
    Node,
    Sym,
    get_symbol,
    has_index,
    list_symbols,
    map_children,
    walk_tree,
)

_MATRIX_FAMILY_PATTERN = re.compile(r"(?i)multi.?(?:variate|normal)|\bmv[nt]|wishart|\bIW\b")
_MATRIX_NOTATION_PATTERN = re.compile(
    r"Sigma|Σ|Lambda|\([A-Z]\b|\^\{?(?:T|\\top|\\mathrm)|[⊤ᵀ']|(?<![A-Za-z])I(?![A-Za-z])"
)
_SYNONYMS = {"cov": "covariance", "variance": "covariance", "dof": "df"}


def read_matrix_statements(text: str) -> Statements | None:
    """Return the statements of `text` if it is a matrix model, or None for a scalar model."""
    if not (_MATRIX_FAMILY_PATTERN.search(text) or _MATRIX_NOTATION_PATTERN.search(text)):
        return None
    try:
        statements = read_statements(text, TRANSPOSE_MARKS)
    except ParseError:
        if _MATRIX_FAMILY_PATTERN.search(text):
            raise
        return None
    if not any(map(_is_multivariate, statements.distributions)):
        return None
    statements.distributions = [
        draw._replace(distribution=_resolve_identities(draw.distribution))
        for draw in statements.distributions
    ]
    return statements


def _is_multivariate(draw: DistributionStatement) -> bool:
    node = draw.distribution
    if (
        not isinstance(node, DistributionNode)
        or node.name.lower() not in NORMAL_NAMES
        or len(node.args) != 2
    ):
        return any(
            isinstance(p, DistributionNode) and _MATRIX_FAMILY_PATTERN.search(p.name) is not None
            for p in walk_tree(node)
        )
    is_transposed = any(isinstance(p, Call) and p.name == "transpose" for p in walk_tree(node))
    covariance_symbols = (s for s in list_symbols(node.args[1]) if s.sub not in ("i", "j"))
    is_linear = isinstance(node.args[0], Mul) and not get_symbol(draw.variables[0]).sub
    is_linear &= all(any(s.base.isupper() for s in list_symbols(arg)) for arg in node.args)
    return (
        is_transposed
        or is_linear
        or any(s.base in ("I", "Sigma", "Lambda") for s in covariance_symbols)
    )


def _resolve_identities(node: Node) -> Node:
    size = ImplicitDimension(f"#{node.span.start if node.span else 0}x")
    match node:
        case Sym("I", sub, "") if not sub.isdigit():
            return Call("identity", (Sym(sub) if sub else size,), span=node.span)
        case Call("ones", ()):
            return replace(node, args=(size,))
        case Mul(factors) if (
            ONE in factors and Sym("I") not in factors
        ):  # `mu 1` has a vector of ones
            ones = (make_call("ones") if factor == ONE else factor for factor in factors)
            return map_children(replace(node, factors=tuple(ones)), _resolve_identities)
        case Sym("I") | MatrixLiteral() | Group("[]"):
            hint = "Use a letter, declare it known, and give its numbers with --set or values."
            raise CannotDerive("Vectors and matrices have symbolic sizes here.", node.span, hint)
    return map_children(node, _resolve_identities)


def to_positional(family: MatrixFamily, node: DistributionNode) -> DistributionNode:
    """Return `node` with its arguments in the order of `family`; a precision is inverted."""
    check_matrix_argument_names(node, family)
    keywords = [parameter.keyword for parameter in family.parameters]
    usage, given = f"Write {family.name}({', '.join(keywords)}).", dict[str, Node]()
    for index, (keyword, argument) in enumerate(zip(node.keywords, node.args, strict=True)):
        parameter_name = _SYNONYMS.get(keyword.lower(), keyword.lower()) or "".join(
            keywords[index : index + 1]
        )
        if parameter_name == "precision" and family is NORMAL:
            parameter_name, argument = (
                "covariance",
                replace(make_inverse(argument), span=argument.span),
            )
        if parameter_name not in keywords or parameter_name in given:
            hint = (
                suggest_spelling(keyword, keywords)
                if keyword and parameter_name not in given
                else None
            )
            raise ModelError(
                f"{family.name} has no place for this argument.", argument.span, hint or usage
            )
        given[parameter_name] = argument
    if missing := [keyword for keyword in keywords if keyword not in given]:
        raise ModelError(f"{family.name} lacks its argument '{missing[0]}'.", node.span, usage)
    arguments = tuple(given[keyword] for keyword in keywords)
    return DistributionNode(family.name, arguments, ("",) * len(arguments), span=node.span)


def resolve_family(draw: DistributionStatement, is_array: bool) -> MatrixFamily | None:
    """Return the matrix family of `draw`, or None for a scalar prior or a formula prior."""
    node = draw.distribution
    if not isinstance(node, DistributionNode):
        raise CannotDerive("symstat cannot use a mixture with vectors.", draw.span)
    family = (
        NORMAL if is_array and node.name.lower() in NORMAL_NAMES else find_matrix_family(node.name)
    )
    if family is None and node.name != "Density" and (is_array or not find_family(node.name)):
        names = ["MultivariateNormal", "Wishart", "InverseWishart"]
        hint = (
            suggest_spelling(node.name, names) or f"Use {', '.join(names)}, or pi(...) propto ...."
        )
        raise ModelError(
            f"{node.name} is no distribution of vectors that symstat knows.", node.span, hint
        )
    return family


def stack_observations(
    draw: DistributionStatement,
) -> tuple[DistributionStatement, dict[Sym, Sym]] | None:
    """Return `draw` in stacked form, with each column's new name, or None if inapplicable.

    `Y_i ~ N(x_i^T beta, v/w_i)` becomes `Y ~ N(X beta, v diag(w)^-1)`.
    """
    original, response = draw.distribution, get_symbol(draw.variables[0])
    if not (
        isinstance(original, DistributionNode)
        and original.name.lower() in NORMAL_NAMES
        and response.sub.isalpha()
    ):
        return None
    index, renames = response.sub, {response: Sym(response.base, span=response.span)}

    def stack_node(node: Node) -> Node:
        match node:
            case Mul((Call("transpose", (Sym() as a,)), Sym() as b)) if index in (a.sub, b.sub):
                row, vector = (a, b) if a.sub == index else (b, a)
                design = renames.setdefault(row, Sym(row.base.upper(), span=row.span))
                return Mul((design, vector), span=node.span)
            case Sym(base, sub) if sub == index:
                return renames.setdefault(node, Sym(base, span=node.span))
        return map_children(node, stack_node)

    mean, variance = stack_node(original.args[0]), original.args[-1]
    if not any(new.base != column.base for column, new in renames.items()):
        return None
    check_argument_names(original)
    resolve_distribution(
        original, [response]
    )  # rejects a bare sigma, as for any scalar observation
    if any(keyword not in ("", "mean", "variance") for keyword in original.keywords):
        raise CannotDerive("Give the variance itself here, as in sigma^2.", variance.span)
    numerator, denominator = (
        (variance.numerator, variance.denominator) if isinstance(variance, Div) else (variance, ONE)
    )
    scales = [
        [f for f in get_factors(side) if not has_index(f, index)]
        for side in (numerator, denominator)
    ]
    weights = [
        [f for f in get_factors(side) if has_index(f, index)] for side in (numerator, denominator)
    ]
    if not all(isinstance(weight, Sym) for side in weights for weight in side):
        raise CannotDerive("Write this variance as sigma^2 w_i or sigma^2/w_i.", variance.span)
    multipliers, divisors = (
        [make_call("diag", stack_node(weight)) for weight in side] for side in weights
    )
    matrices = [*multipliers, *map(make_inverse, divisors)] or [
        make_call("identity", ImplicitDimension("#rows"))
    ]
    scale = make_quotient(*map(make_product, scales))
    stacked = DistributionNode(
        NORMAL.name, (mean, make_product([scale, *matrices])), ("", ""), span=original.span
    )
    return DistributionStatement(
        (renames[response],), stacked, None, draw.span, draw.given
    ), renames
