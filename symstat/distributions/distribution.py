"""A parsed distribution, resolved to a density, a support and constraints on its arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from symstat.distributions.continuous import CONTINUOUS_FAMILIES
from symstat.distributions.discrete import DISCRETE_FAMILIES
from symstat.distributions.family import (
    AlternativeParameter,
    Family,
    Parameter,
    X,
    instantiate_condition,
    parse_formula,
)
from symstat.errors import ModelError, Span, suggest_spelling
from symstat.syntax.build import make_call, make_product
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    DistributionNode,
    Node,
    Relation,
    Sym,
    is_variable,
    substitute_variables,
)

FAMILIES = (*DISCRETE_FAMILIES, *CONTINUOUS_FAMILIES)
_FAMILIES_BY_NAME = {name.lower(): f for f in FAMILIES for name in (f.name, *f.aliases)}
_AMBIGUOUS_SCALE_NAMES = ("sigma", "s", "tau")


class Requirement(NamedTuple):
    """A constraint on an argument of a distribution; `subject` names the argument in messages."""

    relation: Relation
    subject: str
    span: Span | None
    integer_argument: Node | None = None  # the argument, if it must be an integer


@dataclass(frozen=True)
class Piece:
    formula: Node
    range: Relation


@dataclass(frozen=True)
class Distribution:
    node: DistributionNode  # the display form; a mixture's only argument is its sum
    display_name: str  # empty for a formula
    variables: tuple[Node, ...]
    density: Node  # on the support
    support: tuple[Relation, ...]  # one chain of inequalities for each variable
    discrete: bool
    requirements: tuple[Requirement, ...]
    is_display_form: bool = False  # whether `density` can be displayed without simplification
    family: Family | None = None
    arguments: Mapping[Node, Node] = field(default_factory=dict)  # keyed by the family's symbols
    constants: tuple[Node, ...] = ()  # arguments that are known unless the model says otherwise
    choices: tuple[Node, ...] = ()  # the values of a table
    probabilities: tuple[Node, ...] = ()  # must sum to 1
    trials: Node | None = None  # the sum of the variables
    sum_descriptions: Mapping[Node, str] = field(default_factory=dict)  # of each column's sum
    censoring: Censoring | None = None
    pieces: tuple[Piece, ...] = ()  # of a formula; after completion, of the density
    untruncated: Distribution | None = None  # the distribution before truncation
    normalizer: Node | None = None  # the divisor applied to a kernel or a truncated density
    components: tuple[tuple[Node, Distribution], ...] = ()  # of a mixture, with their weights

    @property
    def inherits_support(self) -> bool:
        """Return whether, as a prior, the distribution takes its support from the likelihood."""
        return self.form == "propto" or self.node.name in ("jeffreys", "pi") or bool(self.choices)

    @property
    def form(self) -> str:
        """Return `propto` or `cdf` if the given formula was not the density, otherwise ""."""
        return self.node.keywords[0] if self.pieces and self.node.keywords else ""

    def build_full_density(self) -> Node:
        return make_product(
            [self.density, *(make_call("indicator", chain) for chain in self.support)]
        )


class Censoring(NamedTuple):
    lifetime: Distribution
    indicator: Sym
    survival: Node


def find_family(name: str) -> Family | None:
    return _FAMILIES_BY_NAME.get(name.lower())


def require_family(node: DistributionNode, other_names: tuple[str, ...] = ()) -> Family:
    if family := find_family(node.name):
        return family
    names = [family.name for family in FAMILIES] + list(other_names)
    hint = suggest_spelling(node.name, names) or f"The families are {', '.join(names)}."
    span = node.span and node.span._replace(end=node.span.start + len(node.span.text.split("(")[0]))
    raise ModelError(f"Unknown distribution {node.name}.", span, hint)


def instantiate_family(family: Family, node: DistributionNode, variable: Node) -> Distribution:
    given = _match_arguments(family, node)
    arguments: dict[Node, Node] = {X: variable}
    requirements = []
    for parameter in family.parameters:
        if parameter.keyword not in given:
            assert parameter.default is not None
            arguments[parameter.symbol] = parse_formula(parameter.default)
            continue
        form, argument = given[parameter.keyword]
        bindings = {**arguments, form.symbol: argument}
        value = parse_formula(form.value) if isinstance(form, AlternativeParameter) else form.symbol
        arguments[parameter.symbol] = substitute_variables(value, bindings)
        requirements.append(
            Requirement(
                instantiate_condition(form.range, bindings),
                f"The argument '{form.keyword}' of {family.name}",
                argument.span,
                argument if parameter.integer else None,
            )
        )
    return Distribution(
        replace(node, name=family.name),
        family.display_name,
        (variable,),
        substitute_variables(parse_formula(family.density), arguments),
        (instantiate_condition(family.support, arguments),),
        family.discrete,
        tuple(requirements),
        is_display_form=all(
            map(_is_plain_symbol, family.parameters, list(arguments.values())[1:], strict=False)
        )
        and len(set(arguments.values())) == len(arguments),
        family=family,
        arguments=arguments,
        constants=(given["trials"][1],) if "trials" in given else (),
        sum_descriptions={variable: family.sum_description} if family.sum_description else {},
    )


def _is_plain_symbol(parameter: Parameter, argument: Node) -> bool:
    return is_variable(argument) if parameter.keyword == "variance" else isinstance(argument, Sym)


def _match_arguments(
    family: Family, node: DistributionNode
) -> dict[str, tuple[Parameter | AlternativeParameter, Node]]:
    """Map each parameter keyword of `family` to its parametrisation and its argument in `node`."""
    forms: dict[str, Parameter | AlternativeParameter] = {p.keyword: p for p in family.parameters}
    forms |= {alternative.keyword: alternative for alternative in family.alternatives}
    usage = f"Write {family.name}({', '.join(p.keyword for p in family.positional_parameters)})."
    given: dict[str, tuple[Parameter | AlternativeParameter, Node]] = {}
    for index, (keyword, argument) in enumerate(zip(node.keywords, node.args, strict=True)):
        if keyword and keyword.lower() not in forms:
            hint = suggest_spelling(keyword, forms) or f"Its keywords are {', '.join(forms)}."
            raise ModelError(f"{family.name} has no keyword '{keyword}'.", argument.span, hint)
        if not keyword and index >= len(family.positional_parameters):
            raise ModelError(f"{family.name} has too many arguments.", argument.span, usage)
        form = forms[keyword.lower()] if keyword else family.positional_parameters[index]
        target = form.replaced_keyword if isinstance(form, AlternativeParameter) else form.keyword
        if target in given:
            raise ModelError(f"The {target} of {family.name} is given twice.", argument.span, usage)
        if not keyword and target == "variance":
            _reject_ambiguous_scale(family, node, argument)
        given[target] = form, argument
    for parameter in family.positional_parameters:
        if parameter.keyword not in given:
            message = f"{family.name} lacks its argument '{parameter.keyword}'."
            raise ModelError(message, node.span, usage)
    return given


def _reject_ambiguous_scale(family: Family, node: DistributionNode, argument: Node) -> None:
    if isinstance(argument, Sym) and argument.base in _AMBIGUOUS_SCALE_NAMES:
        leading = "".join(f"{to_text(arg)}, " for arg in node.args if arg is not argument)
        prefix = f"{family.name}({leading}"
        sd, variance, precision = (
            f"{prefix}{k}={argument.name})" for k in ("sd", "variance", "precision")
        )
        raise ModelError(
            f"{argument.name} could be a standard deviation, a variance or a precision.",
            argument.span,
            f"Write {sd}, {variance} or {precision}; or {prefix}{argument.name}^2).",
        )
