"""Family declarations. Formulas are text in the model language, with `x` as the variable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import Node, Relation, Sym, list_symbols, substitute_variables

X = Sym("x")


@cache
def parse_formula(text: str) -> Node:
    return parse_expression(text)


def instantiate_condition(text: str, arguments: Mapping[Node, Node]) -> Relation:
    """Parse the condition `text` and substitute `arguments` into it."""
    relation = substitute_variables(parse_formula(text), arguments)
    assert isinstance(relation, Relation), text
    return relation


@dataclass(frozen=True)
class Parameter:
    """A parameter such as `Parameter("shape", "a > 0")`; its symbol is the first in `range`."""

    keyword: str
    range: str
    integer: bool = False
    default: str | None = None  # a parameter with a default can only be given by keyword

    @property
    def symbol(self) -> Sym:
        return list_symbols(parse_formula(self.range))[0]


@dataclass(frozen=True)
class AlternativeParameter:
    """A reparametrisation, such as `AlternativeParameter("scale", "s > 0", "rate", "1/s")`."""

    keyword: str
    range: str
    replaced_keyword: str
    value: str

    @property
    def symbol(self) -> Sym:
        return list_symbols(parse_formula(self.range))[0]


# A formula, or formulas keyed by the conditions (separated by ";") under which they hold.
Cases = str | Mapping[str, str]


@dataclass(frozen=True)
class Family:
    name: str
    display_name: str  # as in "a beta prior"
    parameters: tuple[Parameter, ...]
    density: str
    support: str
    discrete: bool = False
    aliases: tuple[str, ...] = ()
    alternatives: tuple[AlternativeParameter, ...] = ()
    survival: str | None = None
    mean: Cases = field(default_factory=dict)
    variance: Cases = field(default_factory=dict)
    mode: Cases = field(default_factory=dict)
    sum_description: str = ""  # the description of the sample sum

    @property
    def positional_parameters(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.default is None)

    def get_cases(
        self, quantity: str, arguments: Mapping[Node, Node]
    ) -> list[tuple[list[Relation], Node]]:
        """Return `quantity` (mean, variance or mode) at `arguments` as (conditions, value) pairs.

        The quantity is undefined where no case holds.
        """
        return instantiate_cases(getattr(self, quantity), arguments)


def instantiate_cases(
    declared: Cases, arguments: Mapping[Node, Node]
) -> list[tuple[list[Relation], Node]]:
    return [
        (
            [instantiate_condition(part, arguments) for part in conditions.split(";") if part],
            substitute_variables(parse_formula(value), arguments),
        )
        for conditions, value in ({"": declared} if isinstance(declared, str) else declared).items()
    ]
