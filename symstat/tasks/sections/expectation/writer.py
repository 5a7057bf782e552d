"""Writes an expectation: its name, its definition, and the lines that lead to its value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Expr, Symbol, beta, gamma, sqrt

from symstat.algebra.display_trees import build_display_tree, build_inequality_tree
from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.inequalities import Inequality, assume_inequality, make_inequality
from symstat.algebra.scope import Domain, Role, Scope
from symstat.derivation.builder import Link
from symstat.derivation.messages import Rule
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.steps import Row
from symstat.distributions.expectation import build_expectation, rename_variable
from symstat.distributions.family import parse_formula
from symstat.errors import CannotDerive
from symstat.model.model import Model, Sample
from symstat.probability.expectations import (
    Expectation,
    IntegralTerm,
    RandomVariable,
    build_interior_scope,
)
from symstat.probability.integral_forms import (
    classify_rule,
    combine_binomial_powers,
    complete_square,
    expand_beta_functions,
    has_integer_shift,
    list_gamma_arguments,
    simplify_integral_value,
    split_sign,
)
from symstat.probability.substitution import Substitution
from symstat.syntax.build import make_dotted_product, make_equation, make_product, make_sum
from symstat.syntax.tree import (
    Apply,
    Integral,
    Neg,
    Node,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.expectation.reasons import describe_rule
from symstat.tasks.sections.introduction import build_display_density
from symstat.verify.claims import Claim, ExpectationClaim


def make_mean_node(node: Node) -> Apply:
    return Apply(Sym("E"), (node,))


def make_variance_node(node: Node) -> Apply:
    return Apply(Sym("Var"), (node,))


def make_signed_term(constant: Expr, node: Node, to_tree: Callable[[Expr], Node]) -> Node:
    """Return the product of `constant` and `node`, with any minus sign outside it."""
    sign, magnitude = split_sign(constant)
    term = make_product([to_tree(magnitude), node])
    return term if sign > 0 else Neg(term)


def to_expectation_rows(rows: Iterable[Row]) -> list[Row]:
    """Return `rows` with each claim converted to an `ExpectationClaim`."""
    return [
        replace(row, formula=ExpectationClaim(claim.statement, assumptions=claim.assumptions))
        for row in rows
        if isinstance(claim := row.formula, Claim)
    ]


def reject_probability_vector(model: Model, purpose: str) -> None:
    """Raise `CannotDerive`, naming `purpose`, if `model` has a symbolic number of cells."""
    if model.probability_vector:
        span = model.samples[0].distribution.node.span
        hint = "List the probabilities, as in [p, q, 1 - p - q]."
        raise CannotDerive(f"{purpose} needs a fixed number of cells.", span, hint)


def check_independence(model: Model, purpose: str) -> None:
    """Raise `CannotDerive`, naming `purpose`, unless the samples are uncensored and independent."""
    reject_probability_vector(model, purpose)
    for sample in model.samples:
        node = sample.distribution.node
        if sample.distribution.censoring:
            reason = "depends on how the censoring arises, which the model does not say."
            raise CannotDerive(f"{purpose} {reason}", node.span)
        others = (x for x in model.observed if x not in sample.variables)
        if {get_symbol(make_variable(x.name)) for x in others}.intersection(list_symbols(node)):
            raise CannotDerive(f"{purpose} needs samples that are independent.", node.span)


@dataclass
class ExpectationWriter:
    """Writes means of `random_variable`, whose names inside `E[...]` are `random_symbols`."""

    builder: ScalarBuilder
    random_variable: RandomVariable
    random_symbols: tuple[Sym, ...]

    @classmethod
    def from_sample(
        cls, sample: Sample, builder: ScalarBuilder, keep_index: bool = False
    ) -> ExpectationWriter:
        """Return the writer for one observation of `sample`.

        It is named `X_i` if `keep_index` is set or the distributions differ, and `X` otherwise.
        """
        distribution = sample.distribution
        if not distribution.discrete:  # 0 < x < theta implies that theta is positive
            low, high = RandomVariable(distribution, builder.scope).endpoints
            is_ordered = make_inequality(low, "<", high)
            builder.statistics.scope = assume_inequality(builder.scope, is_ordered)
        distribution = replace(distribution, density=build_display_density(distribution, builder))
        if not keep_index:
            density = builder.densities[builder.model.samples.index(sample)]
            distribution = rename_variable(distribution, density.args[0])
        symbols = tuple(
            replace(get_symbol(variable), base=capitalize_symbol(name, builder).base)
            for name, variable in zip(sample.names, distribution.variables, strict=True)
        )
        scope = build_interior_scope(builder.scope)
        return cls(builder, RandomVariable(distribution, scope), symbols)

    @property
    def is_discrete(self) -> bool:
        return self.random_variable.distribution.discrete

    @cached_property
    def scope(self) -> Scope:
        """The scope for display, which orders the variable last: `x^a (1 - x)^b`, `t x`."""
        variable = self.random_variable
        scope, x = variable.scope, variable.symbol
        if variable.distribution.trials is None and x not in self.builder.scope.find_columns():
            scope = scope.declare_symbol(x, replace(scope[x], role=Role.PARAMETER))
        last = (*map(Symbol, sorted(scope.squared_names)), variable.dummy)
        return Scope(scope.domains | dict.fromkeys(last, Domain(Role.PARAMETER)))

    def to_tree(self, expr: Expr) -> Node:
        for integral in expr.atoms(DefiniteIntegral):
            self.builder.extra_symbols.setdefault(integral.args[1], Domain(Role.DATA))
        roots = {sqrt(Symbol(f"{name}^2")): Symbol(name) for name in self.scope.squared_names}
        return build_display_tree(
            expr.xreplace(roots) if self.random_variable.substitution else expr, self.scope
        )

    def to_random_tree(self, function: Expr) -> Node:
        """Return the tree of `function`, with `random_symbols` for the variables."""
        variable = self.random_variable
        pairs = zip(variable.distribution.variables, self.random_symbols, strict=True)
        return substitute_variables(build_display_tree(function, variable.scope), dict(pairs))

    def to_relations(self, conditions: Iterable[Inequality]) -> tuple[Relation, ...]:
        return tuple(build_inequality_tree(condition, self.scope) for condition in conditions)

    def build_definition(self, function: Expr) -> Node:
        """Return the sum or the integral that defines the mean of `function`."""
        tree = build_display_tree(function, self.random_variable.scope)
        return build_expectation(tree, self.random_variable.distribution)

    def define_mean(self, function: Expr) -> Apply:
        """Return `E[function]`, and define it by its sum or integral if it has no definition."""
        name = make_mean_node(self.to_random_tree(function))
        if self.builder.get_definition(name) is None:
            self.builder.define_name(name, self.build_definition(function))
        return name

    def build_claim(self, function: Expr, mean: Expectation | None = None) -> Claim:
        """Return the claim `E[function] = mean`, with no intermediate lines."""
        mean = mean or self.random_variable.compute_mean(function)
        statement = make_equation(self.define_mean(function), self.to_tree(mean.value))
        return ExpectationClaim(statement, assumptions=self.to_relations(mean.conditions))

    def register_lemma(self, function: Expr, mean: Expectation | None = None) -> None:
        value = (mean or self.random_variable.compute_mean(function)).value
        self.builder.register_lemma(self.define_mean(function), self.to_tree(value))

    def build_rows(
        self, left: Node, function: Expr, *initial: Link, assumptions: tuple[Relation, ...] = ()
    ) -> list[Row]:
        """Return the chain from `left`, the mean of `function`, through `initial` to its value."""
        mean = self.random_variable.compute_mean(function)
        links: list[Link] = [*initial, ("=", self.build_definition(function), None)]
        if mean.substitution:
            links.append(self._build_substitution_link(function, mean.substitution))
        links += self._build_term_links(function, mean)
        assumptions = assumptions or self.to_relations(mean.conditions)
        return to_expectation_rows(self.builder.build_chain(left, links, assumptions))

    def _build_substitution_link(self, function: Expr, change: Substitution) -> Link:
        to_tree, density = self.to_tree, change.transform_density(self.random_variable.density)
        body = make_dotted_product(map(to_tree, (change.transform_expression(function), density)))
        equation = make_equation(to_tree(change.old_variable), to_tree(change.value))
        limits = to_tree(change.low), to_tree(change.high)
        integral = Integral(body, to_tree(change.new_variable), *limits)
        return "=", integral, Rule("expectation.substitute", equation=equation)

    def _build_term_links(self, function: Expr, mean: Expectation) -> Iterator[Link]:
        """Yield the links from the sum or the integral of `function` to the value of `mean`."""
        variable, terms = self.random_variable, [term for term in mean.terms if term.constant != 0]
        rule, result = classify_rule(terms), self.to_tree(mean.value)
        if not terms:
            yield "=", result, None
            return
        (first, *others), reason = terms, describe_rule(rule, len(terms))
        if rule == "binomial" and (
            combined := combine_binomial_powers(function, variable.density, first)
        ):
            yield "=", self.to_tree(combined.unevaluated), None
            yield "=", result, reason
            return
        if rule != "listed" and (others or first.constant != 1 or first.is_discrete):
            yield "=", self._build_linear_combination(terms, [t.unevaluated for t in terms]), None
        if not others and (square := complete_square(first, variable.outer_scope)):
            line = self._build_linear_combination([square], [square.unevaluated])
            yield "=", line, Rule("expectation.complete_square")
        if mean.is_closed:
            yield from self._build_evaluation_links(terms, reason, mean.value)

    def _build_evaluation_links(
        self, terms: Sequence[IntegralTerm], reason: Rule | None, value: Expr
    ) -> Iterator[Link]:
        scope = self.random_variable.outer_scope
        integrals = [simplify_integral_value(t.result.value, scope) for t in terms if t.result]
        line, result = self._build_linear_combination(terms, integrals), self.to_tree(value)
        yield "=", line, reason
        if not any(integral.has(gamma, beta) for integral in integrals) or value.has(gamma, beta):
            yield "=", result, None
            return
        expanded = expand_beta_functions(line)
        arguments = list(map(self.builder.to_sympy, list_gamma_arguments(expanded)))
        if has_integer_shift(arguments):
            recurrence = substitute_variables(
                parse_formula("Gamma(z + 1) = z Gamma(z)"),
                {Sym("z"): self.to_tree(self.random_variable.dummy)},
            )
            yield "=", expanded, None
            yield "=", result, Rule("expectation.gamma_recurrence", identity=recurrence)
        elif expanded == line and len(arguments) > 1 and not any(a.is_number for a in arguments):
            yield "=", result, Rule("expectation.cancel_gammas")
        else:
            yield "=", result, None

    def _build_linear_combination(
        self, terms: Sequence[IntegralTerm], values: Sequence[Expr]
    ) -> Node:
        """Return the sum of `values`, each multiplied by the constant of its term in `terms`."""
        products = []
        for term, value in zip(terms, values, strict=True):
            sign, magnitude = split_sign(term.constant)
            multiply = make_product if isinstance(value, DefiniteIntegral) else make_dotted_product
            product = multiply([self.to_tree(magnitude), self.to_tree(value)])
            products.append(product if sign > 0 else Neg(product))
        return make_sum(products)


def capitalize_symbol(name: Sym, builder: ScalarBuilder) -> Sym:
    """Return the observation `name` in upper case, unless the model uses that letter."""
    upper = replace(name, base=name.base.upper(), span=None)
    used = {get_symbol(make_variable(symbol.name)).base for symbol in builder.model.scope.domains}
    return upper if len(name.base) == 1 and upper.base not in used else replace(name, span=None)
