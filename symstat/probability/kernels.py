"""Recognising a density from the factors that contain its variable.

A log-kernel is a sum of coefficients times functions of the variable: `(a - 1) log t - b t`.
A family fits if its support is the same and its parameters can give the same coefficients.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sympy import Add, Expr, S, Symbol, log, sqrt

from symstat.algebra.inequalities import Inequality, get_endpoints, make_inequality
from symstat.algebra.rational import (
    compute_coefficients,
    compute_factorization,
    find_atoms,
    is_zero,
)
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.simplify import (
    collect_terms,
    expand_products,
    factor_expression,
    factor_if_shorter,
    split_factors,
)
from symstat.distributions.continuous import CONTINUOUS_FAMILIES
from symstat.distributions.distribution import Distribution, instantiate_family
from symstat.distributions.family import Family
from symstat.model.domains import DomainConstraint, propagate_constraints
from symstat.model.model import Model
from symstat.probability.log_densities import expand_log_density
from symstat.syntax.tree import DistributionNode, Node, Sym, make_variable


@dataclass(frozen=True)
class Kernel:
    variable: Symbol
    coefficients: dict[Expr, Expr]  # by function of the variable
    constants: tuple[Expr, ...]  # the terms that were dropped
    expansion_constants: tuple[Expr, ...]  # constants that came from multiplying out a square

    @property
    def is_quadratic(self) -> bool:
        return self.coefficients.keys() - {self.variable} == {self.variable**2}

    @property
    def terms(self) -> list[Expr]:
        return [coefficient * part for part, coefficient in self.coefficients.items()]


def partition_terms(terms: Iterable[Expr], variable: Symbol) -> tuple[list[Expr], list[Expr]]:
    """Split `terms` into those that contain `variable` and the rest.

    `c (S + n (m - mu)^2)` contributes one of each.
    """
    dependent, free = list[Expr](), list[Expr]()
    for term in terms:
        coefficient, part = split_factors(term, {variable})
        for piece in Add.make_args(part):
            (dependent if piece.has(variable) else free).append(coefficient * piece)
    return dependent, free


def extract_kernel(terms: Iterable[Expr], variable: Symbol) -> Kernel:
    dependent, constants = partition_terms(terms, variable)
    pieces = []
    for term in dependent:
        coefficient, part = split_factors(term, {variable})
        expanded = part if isinstance(part, log) or part.is_Symbol else expand_products(part)
        pieces += [coefficient * piece for piece in Add.make_args(expanded)]
    expansion_constants = tuple(piece for piece in pieces if not piece.has(variable))
    coefficients = collect_terms(
        (piece for piece in pieces if piece not in expansion_constants), {variable}
    )
    return Kernel(variable, coefficients, tuple(constants), expansion_constants)


def make_distribution(family: Family, arguments: Sequence[Node], variable: Symbol) -> Distribution:
    node = DistributionNode(family.name, tuple(arguments), ("",) * len(arguments))
    return instantiate_family(family, node, make_variable(variable.name))


def recognize_kernel(
    kernel: Kernel, model: Model, scope: Scope, first: Family | None, is_lenient: bool = False
) -> tuple[Family, list[Expr]] | None:
    """Return the family and parameters that match `kernel` on its variable's range in `scope`.

    The parameters are proved to be in their ranges, so the kernel is a proper density; or, if
    `is_lenient`, they may be, and `list_family_conditions` says when.
    """
    for family in filter(
        None, (first, *(other for other in CONTINUOUS_FAMILIES if other is not first))
    ):
        if (parameters := match_family(family, kernel, model, scope, is_lenient)) is not None:
            return family, parameters
    match = _match_polynomial_power(kernel, scope)
    if match and all(
        not n.is_refuted(scope) if is_lenient else n.is_proved(scope)
        for n in list_family_conditions(*match, model)
    ):
        return match
    return None


def list_family_conditions(
    family: Family, parameters: Sequence[Expr], model: Model
) -> list[Inequality]:
    """Return the constraints that `family` imposes on `parameters`."""
    symbols = [Sym(parameter.symbol.base, "fit") for parameter in family.positional_parameters]
    values = {Symbol(symbol.name): value for symbol, value in zip(symbols, parameters, strict=True)}
    links = (
        link
        for r in make_distribution(family, symbols, Symbol("x")).requirements
        for link in r.relation.iterate_links()
    )
    conditions = (
        make_inequality(model.to_sympy(left), op, model.to_sympy(right))
        for left, op, right in links
    )
    return [
        condition._replace(difference=condition.difference.xreplace(values))
        for condition in conditions
    ]


def _match_polynomial_power(kernel: Kernel, scope: Scope) -> tuple[Family, list[Expr]] | None:
    """Match `kernel`, a power of a polynomial, to the Lomax or Student's t family."""
    x, (low, high) = kernel.variable, get_endpoints(scope[kernel.variable])
    (part, power), *others = kernel.coefficients.items() or [(S.One, S.One)]
    if others or not isinstance(part, log) or high.value is not S.Infinity:
        return None
    terms = collect_terms(Add.make_args(expand_products(part.args[0])), {x})
    c, b, a = (terms.pop(x**k, S.Zero) for k in range(3))
    by_name = {family.name: family for family in CONTINUOUS_FAMILIES}
    if not terms and a == 0 and low.value == 0:
        return by_name["Lomax"], [
            factor_expression(-power - 1, scope),
            factor_if_shorter(c / b, scope),
        ]
    if terms or a == 0 or low.value is not -S.Infinity:
        return None
    degrees_of_freedom, centre = (
        expand_products(-2 * power - 1),
        factor_expression(-b / (2 * a), scope),
    )
    free, squares = part.args[0].as_independent(x, as_Add=True)
    minimum = factor_if_shorter(
        free + factor_expression(squares.xreplace({x: centre}), scope), scope
    )
    squared_scale = (
        minimum / factor_expression(a * degrees_of_freedom, scope)
        if degrees_of_freedom != 0
        else S.Zero
    )
    return by_name["StudentT"], [degrees_of_freedom, centre, sqrt(squared_scale)]


def match_family(
    family: Family, kernel: Kernel, model: Model, scope: Scope, is_lenient: bool = False
) -> list[Expr] | None:
    variable = kernel.variable
    symbols = [Sym(parameter.symbol.base, "fit") for parameter in family.positional_parameters]
    unknowns = [Symbol(symbol.name) for symbol in symbols]
    general = make_distribution(family, symbols, variable)
    equations = _build_support_equations(general, model, variable, get_endpoints(scope[variable]))
    if equations is None:
        return None
    conditions = list_family_conditions(family, unknowns, model)
    fit_scope = Scope(dict.fromkeys(unknowns, Domain(Role.KNOWN)) | scope.domains)
    fit_scope = propagate_constraints(
        fit_scope, (DomainConstraint(condition, "", None) for condition in conditions)
    )[0]
    pattern = extract_kernel(expand_log_density(general.density, fit_scope), variable).coefficients
    if not kernel.coefficients.keys() <= pattern.keys():
        return None
    equations += [expected - kernel.coefficients.get(part, 0) for part, expected in pattern.items()]
    values = _solve_triangular_system(equations, unknowns, scope)
    solved_conditions = (
        Inequality(condition.difference.xreplace(values), condition.strict)
        for condition in conditions
    )
    if values is None or not all(
        not n.is_refuted(scope) if is_lenient else n.is_proved(scope) for n in solved_conditions
    ):
        return None
    return [values[unknown] for unknown in unknowns]


def _build_support_equations(
    general: Distribution, model: Model, variable: Symbol, expected: tuple[Bound, Bound]
) -> list[Expr] | None:
    endpoints = [S.NegativeInfinity, S.Infinity]
    for left, op, right in general.support[0].iterate_links():
        sides = [model.to_sympy(left), model.to_sympy(right)]
        index = sides.index(variable)
        endpoints[(op[0] == "<") == (index == 0)] = sides[1 - index]
    pairs = [
        (end, bound.value)
        for end, bound in zip(endpoints, expected, strict=True)
        if end != bound.value
    ]
    if any(end.is_number or value.is_infinite for end, value in pairs):
        return None
    return [end - value for end, value in pairs]


def _solve_triangular_system(
    equations: list[Expr], unknowns: list[Symbol], scope: Scope
) -> dict[Symbol, Expr] | None:
    """Solve `equations` for `unknowns` by forward substitution, or return None."""
    values: dict[Symbol, Expr] = {}
    while equations:
        equations = sorted(
            (equation.xreplace(values) for equation in equations),
            key=lambda equation: len(equation.free_symbols.intersection(unknowns)),
        )
        equation = equations.pop(0)
        left = equation.free_symbols.intersection(unknowns)
        if not left and is_zero(equation):
            continue
        if (
            len(left) != 1
            or (value := solve_linear_equation(equation, unknown := left.pop(), scope)) is None
        ):
            return None
        values[unknown] = value
    return values if len(values) == len(unknowns) else None


def solve_linear_equation(equation: Expr, unknown: Symbol, scope: Scope) -> Expr | None:
    coefficient = equation.coeff(unknown)
    if (
        coefficient.is_Rational
        and coefficient != 0
        and not (equation - coefficient * unknown).has(unknown)
    ):
        return -(equation - coefficient * unknown) / coefficient
    numerator_factors = [
        base
        for base, power in compute_factorization(equation).powers
        if power > 0 and base.has(unknown)
    ]
    if len(numerator_factors) != 1 or [
        atom for atom in find_atoms(numerator_factors[0]) if atom.has(unknown)
    ] != [unknown]:
        return None
    terms = compute_coefficients(numerator_factors[0], unknown)
    return factor_expression(-terms[0] / terms[1], scope) if len(terms) == 2 else None
