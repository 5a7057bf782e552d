"""Parsing the text of an answer, and selecting the result that it refers to."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from symstat.checker.names import unhatted
from symstat.checker.notation import Notation
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.distributions.distribution import find_family
from symstat.distributions.matrices import find_matrix_family
from symstat.errors import ParseError
from symstat.syntax.build import make_call, make_product, make_sum
from symstat.syntax.matrices import TRANSPOSE_MARKS
from symstat.syntax.parser import parse_expression, parse_statements
from symstat.syntax.printer import to_text
from symstat.syntax.tree import ONE, DistributionNode, Neg, Node, Relation, Sym, make_variable

# `KEY =` or `KEY ~`. An `=` inside brackets belongs to a keyword or to the limits of a sum.
_LABEL = re.compile(
    r"((?:[^=~<>!(){}]|\([^()]*\)|\{(?:[^{}]|\{[^{}]*\})*\})+?)(=|~|∼|≈|\\sim\b|\\approx\b)"
)
_PIECEWISE = re.compile(r"\\begin\{d?cases\}|\b(?:if|otherwise|else)\b")
_OPERATOR_KEYS = {"E": "mean", "Var": "variance", "V": "variance", "M": "mgf", "I": "information"}
_DEFAULT_KEYS = ("statistic", "posterior", "predictive")


@dataclass(frozen=True)
class Answer:
    """The user's formula or distribution `tree`, and the derived result that it must equal."""

    key: str
    result: Quantity | NamedDistribution
    tree: Node


def parse_answer(text: str, derivation: Derivation, has_matrices: bool) -> Answer:
    """Parse `FORMULA`, `KEY = FORMULA`, `Family(...)` or `VARIABLE ~ Family(...)`."""
    text = text.strip().strip("$")
    match = _LABEL.match(text)
    if match and _PIECEWISE.search(match[1]):
        match = None
    label, body = (match[1].strip(), text[match.end() :]) if match else ("", text)
    laws = {key: r for key, r in derivation.results.items() if isinstance(r, NamedDistribution)}
    is_law = bool(match and match[2] in ("~", "∼", r"\sim")) or _starts_with_family(body)
    notation, transposes = Notation((), has_matrices), TRANSPOSE_MARKS if has_matrices else ()
    transposes = (
        TRANSPOSE_MARKS if "matrix}" in body else transposes
    )  # LaTeX for a matrix of numbers
    if laws and is_law:
        statement = parse_expression(f"t ~ {body}", transposes=transposes)
        if not (
            isinstance(statement, Relation)
            and isinstance(law := statement.operands[-1], DistributionNode)
        ):
            raise ParseError("Write the answer as one distribution, such as Beta(a + k, b).")
        key = _select_law_key(label, law, laws)
        return Answer(key, laws[key], notation.normal(law))
    if _starts_with_family(body):
        raise ParseError("No result is in a named family, so a distribution cannot be compared.")
    tree = (
        _parse_pieces(body)
        if _PIECEWISE.search(body)
        else parse_expression(body, transposes=transposes)
    )
    if isinstance(tree, Relation) and not set(tree.ops) <= {"=", "approx"}:
        raise ParseError("Write the answer as a formula, and not as an inequality.", tree.span)
    quantities = {key: r for key, r in derivation.results.items() if isinstance(r, Quantity)}
    return Answer(*_select_quantity(label, quantities), notation.normal(tree))


def _starts_with_family(body: str) -> bool:
    """`B(a, b) c` is a formula, and `Gamma(a)` is the gamma function."""
    head, _, arguments = body.strip().partition("(")
    name = "".join(filter(str.isalpha, head.replace(r"\left", "").rpartition("{")[2]))
    if not (find_family(name) or find_matrix_family(name) or name.lower() in ("dirichlet", "dir")):
        return False
    with suppress(ParseError):
        parse_expression(f"t ~ {body}", transposes=TRANSPOSE_MARKS)
        return "," in arguments or (len(name) > 1 and name not in ("exp", "Gamma", "gamma", "beta"))
    return False


def _parse_pieces(body: str) -> Node:
    """Return `a if c; b otherwise`, or LaTeX `cases`, as a sum of products with indicators."""
    terms: list[Node] = []
    unmatched: list[Node] = []
    for statement in parse_statements(re.sub(r"\belse\b(?=\s*\S)", ";", body)):
        formula, *conditions = statement.items
        stated = [c for c in conditions if c != Sym("otherwise")]
        if not all(isinstance(condition, Relation) for condition in stated):
            raise ParseError("Write each case as FORMULA if CONDITION.", statement.span)
        indicator = make_product(make_call("indicator", condition) for condition in stated)
        terms.append(make_product([formula, indicator, *unmatched]))
        unmatched.append(
            make_call("indicator", Relation((make_sum([ONE, Neg(indicator)]), ONE), ("=",)))
        )
    return make_sum(terms)


def _list_spellings(label: str) -> list[str]:
    """Return the keys that `label` may denote: `\\hat\\mu` is `mu`, and `E[X]` is `mean`."""
    spellings = ["".join(label.split())]
    with suppress(ParseError):
        spellings.append(to_text(unhatted(parse_expression(label))))
    if operator := re.fullmatch(r"(\w+)[\[(]([^|]*).*[\])]", label):
        key = _OPERATOR_KEYS.get(operator[1], operator[1])
        spellings += [f"{key}[{name}]" for name in _list_spellings(operator[2])]
        is_of_variable = re.fullmatch(r"\\?\w+", operator[2].strip())
        spellings += [key] if is_of_variable and operator[1] in _OPERATOR_KEYS else []
    return spellings


def _select_quantity(label: str, results: Mapping[str, Quantity]) -> tuple[str, Quantity]:
    explicit = [key for key, result in results.items() if not isinstance(result.tree, Relation)]
    if not label:
        default = [key for key in _DEFAULT_KEYS if key in results]
        if len(candidates := default or list(results)) == 1 or len(candidates := explicit) == 1:
            return candidates[0], results[candidates[0]]
    for key in _list_spellings(label) if label else ():
        if key in results:
            return key, results[key]
        if (square := results.get(f"{key}^2")) is not None:
            tree = make_variable(f"hat({key})") if isinstance(square.tree, Relation) else None
            value = square.value**0.5 if isinstance(square.value, float) else None
            return key, replace(square, tree=tree or make_call("sqrt", square.tree), value=value)
    raise _build_key_error(list(results))


def _select_law_key(
    label: str, law: DistributionNode, laws: Mapping[str, NamedDistribution]
) -> str:
    variable = re.split(r"\||\\mid", label)[0].strip()
    for name in _list_spellings(variable) if variable else ():
        if key := next((key for key in (name, f"posterior[{name}]") if key in laws), None):
            return key
    candidates = [key for key in _DEFAULT_KEYS if key in laws] or list(laws)
    if len(candidates) > 1 and not label:
        family = find_family(law.name) or find_matrix_family(law.name)
        candidates = [key for key in candidates if family and laws[key].family == family.name]
    if len(candidates) != 1:
        raise _build_key_error(list(laws))
    return candidates[0]


def _build_key_error(keys: list[str]) -> ParseError:
    hint = f"Write it as KEY = FORMULA, where KEY is one of {', '.join(keys)}."
    return ParseError(
        "The answer does not say which result it is.", hint=hint if keys else "There is no result."
    )
