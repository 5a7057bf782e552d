"""Construction of a `Model` from text, with the role and the domain of each symbol."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import product

from sympy import Add, S, Symbol

from symstat.algebra.conversion import to_sympy
from symstat.algebra.inequalities import Inequality, add_bound, make_inequality
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_signs, compute_weak_sign
from symstat.distributions.argument_names import check_argument_names
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import Distribution
from symstat.errors import CannotDerive, ModelError, Span, suggest_spelling
from symstat.model.dependence import check_independence
from symstat.model.domains import UNRESOLVED_DOMAIN_MESSAGE, DomainConstraint, propagate_constraints
from symstat.model.input_limits import check_formulas
from symstat.model.matrix_statements import read_matrix_statements
from symstat.model.model import Model, Prior, Sample
from symstat.model.probability_vectors import read_vector_model
from symstat.model.roles import RoleAssignment, assign_roles
from symstat.model.statements import DistributionStatement, Statements, read_statements
from symstat.model.usage import check_omitted_priors, check_prior_conditions, check_usage
from symstat.syntax.build import make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    INFINITY,
    ZERO,
    Call,
    Neg,
    Node,
    Relation,
    Sym,
    get_symbol,
    is_variable,
    list_symbols,
    substitute_variables,
    walk_tree,
)


def read_model(text: str, with_priors: bool) -> Model:
    """Parse `text` into a scalar model, ignoring its priors unless `with_priors` is true."""
    if matrix_statements := read_matrix_statements(text):
        hint = "Vectors go with mle, posterior and gibbs, and with no option but mle's level."
        raise CannotDerive(
            "This needs a model of numbers.", matrix_statements.distributions[0].span, hint
        )
    statements = read_statements(text)
    check_formulas(statements.formulas)
    check_independence(statements)
    check_usage(statements)
    if (model := read_vector_model(statements, with_priors)) is not None:
        return model
    roles = assign_roles(statements)
    check_prior_conditions(
        roles.priors, [d for d in statements.distributions if d not in roles.priors]
    )
    for draw in () if with_priors else roles.priors:
        if get_symbol(draw.variables[0]).sub in roles.sizes:
            raise CannotDerive(
                "This gives each observation its own parameter.",
                draw.span,
                "Use empirical-bayes or gibbs.",
            )
    omitted = [] if with_priors else roles.priors
    check_omitted_priors(omitted, statements)
    for draw in (draw for draw in statements.distributions if draw not in omitted):
        check_argument_names(draw.distribution)
    roles = roles if with_priors else replace(roles, priors=[])
    return _Reader(statements, roles, tuple(draw.span for draw in omitted)).build_model()


def find_squared_names(trees: Iterable[Node]) -> frozenset[str]:
    """Return the names of the symbols that occur only squared in `trees`."""
    parts = [part for tree in trees for part in walk_tree(tree) if is_variable(part)]
    uses = Counter(part for part in parts if isinstance(part, Sym))
    squared = Counter(get_symbol(part) for part in parts if not isinstance(part, Sym))
    return frozenset(symbol.name for symbol, count in squared.items() if count == uses[symbol])


def sort_priors(priors: list[DistributionStatement]) -> list[DistributionStatement]:
    """Return `priors` in topological order, each after those that it is conditional on."""
    variables = [set(map(get_symbol, draw.variables)) for draw in priors]
    dependencies = {
        k: [
            j
            for j, names in enumerate(variables)
            if j != k and names & set(list_symbols(draw.distribution))
        ]
        for k, draw in enumerate(priors)
    }
    try:
        return [priors[k] for k in TopologicalSorter(dependencies).static_order()]
    except CycleError as error:
        raise ModelError(
            "These priors depend on each other in a circle.", priors[error.args[1][0]].span
        ) from None


def _list_distributions(samples: list[Sample], priors: list[Prior]) -> list[Distribution]:
    return [sample.distribution for sample in samples] + [prior.distribution for prior in priors]


class _Reader:
    def __init__(
        self, statements: Statements, roles: RoleAssignment, omitted_priors: tuple[Span | None, ...]
    ) -> None:
        self.statements, self.roles, self.omitted_priors = statements, roles, omitted_priors
        trees = [draw.distribution for draw in roles.observed]
        trees += [tree for draw in roles.priors for tree in (*draw.variables, draw.distribution)]
        self.source_symbols = [symbol for tree in trees for symbol in list_symbols(tree)]
        columns = {symbol.name for symbol in self.source_symbols if symbol.sub in roles.sizes}
        self.squared_names = (
            find_squared_names(trees)
            - columns
            - {get_symbol(v).name for v in roles.observed_symbols.values()}
        )
        self.squared_names |= find_squared_names(
            variable for draw in roles.priors for variable in draw.variables
        )

    def to_symbol(self, variable: Node) -> Symbol:
        name = get_symbol(variable).name
        return Symbol(f"{name}^2" if name in self.squared_names else name)

    def build_model(self) -> Model:
        samples = []
        for draw, names in zip(self.roles.observed, self.roles.names, strict=True):
            index = names[0].sub if names[0].sub in self.roles.sizes else None
            size = to_sympy(self.roles.sizes[index]) if index else S.One
            distribution = resolve_distribution(draw.distribution, draw.variables)
            samples.append(Sample(names, distribution, index and Symbol(index), size))
        priors = [
            Prior(
                tuple(map(self.to_symbol, draw.variables)),
                resolve_distribution(draw.distribution, draw.variables),
            )
            for draw in sort_priors(self.roles.priors)
        ]
        for distribution in _list_distributions(samples, priors):
            self.check_total(distribution)
        for sample in samples:
            if sample.distribution.node.name in ("jeffreys", "pi", "Dirichlet"):
                raise ModelError(
                    "This is a prior, and cannot describe data.", sample.distribution.node.span
                )
        return self.assemble_model(samples, priors, ())

    def assemble_model(
        self, samples: list[Sample], priors: list[Prior], implied: tuple[Inequality, ...]
    ) -> Model:
        """Build the model of `samples` and `priors`, with constraints `implied` by densities."""

        def revise_model(
            index: int,
            distribution: Distribution | None,
            added_constraints: Iterable[Inequality] = (),
        ) -> Model:
            new_samples, new_priors = list(samples), list(priors)
            if distribution is not None and index < len(new_samples):
                new_samples[index] = replace(new_samples[index], distribution=distribution)
            elif distribution is not None:
                new_priors[index - len(new_samples)] = replace(
                    new_priors[index - len(new_samples)], distribution=distribution
                )
            return self.assemble_model(new_samples, new_priors, (*implied, *added_constraints))

        scope, constraints = self.infer_domains(
            self.declare_symbols(samples, priors), samples, priors, implied
        )
        return Model(
            tuple(samples),
            tuple(priors),
            scope,
            constraints,
            self.roles.stated_sizes,
            revise_model,
            frozenset(map(self.to_symbol, self.statements.known)),
            tuple(self.statements.unknown),
            self.omitted_priors,
            omitted_probability=self.statements.omitted_probability,
        )

    def declare_symbols(self, samples: list[Sample], priors: list[Prior]) -> Scope:
        """Return a scope ordered as constants, sizes, covariates, parameters and observations."""
        statements, sizes = self.statements, self.roles.sizes
        bounds = [s for relation in self.iterate_inequalities() for s in list_symbols(relation)]
        counts = list(sizes.values())
        self.check_symbols_used(
            [*statements.known, *statements.unknown], self.source_symbols + bounds + counts
        )
        self.check_integers(samples, self.source_symbols + bounds + counts)
        distributions = _list_distributions(samples, priors)
        requirements = [r for distribution in distributions for r in distribution.requirements]
        integers = {
            self.to_symbol(r.integer_argument)
            for r in requirements
            if isinstance(r.integer_argument, Sym)
        }
        integers |= set(map(self.to_symbol, statements.integers))
        integers |= {v for s in samples if s.distribution.discrete for v in s.variables}
        integers |= {
            p.parameter for p in priors if p.distribution.discrete and not p.distribution.choices
        }
        integers -= {v for s in samples if s.distribution.choices for v in s.variables}

        likelihood = {
            self.to_symbol(s) for sample in samples for s in list_symbols(sample.distribution.node)
        }
        constants = [s for d in distributions for tree in d.constants for s in list_symbols(tree)]
        hyperparameters = [s for prior in priors for s in list_symbols(prior.distribution.node)]
        known = set(map(self.to_symbol, constants + hyperparameters)) - set(
            map(self.to_symbol, statements.unknown)
        )
        known |= set(map(self.to_symbol, statements.known))
        with_prior = {parameter for prior in priors for parameter in prior.parameters}
        for variable in statements.known:
            if self.to_symbol(variable) in with_prior:
                raise ModelError(f"{to_text(variable)} is known, yet has a prior.", variable.span)

        for prior in priors:
            prior_distribution = prior.distribution
            if (
                prior_distribution.family
                and not prior_distribution.discrete
                and prior.parameter in integers
            ):
                message = f"{prior.parameter.name} is a whole number, but this is continuous."
                raise ModelError(message, prior_distribution.node.span)

        observed = [variable for sample in samples for variable in sample.distribution.variables]
        groups: dict[int, dict[Symbol, Domain]] = {group_index: {} for group_index in range(5)}
        for tree in (*map(get_symbol, observed), *counts, *self.source_symbols, *bounds):
            symbol, index = self.to_symbol(tree), Symbol(tree.sub) if tree.sub in sizes else None
            if tree in counts:
                group_index, domain = 1, Domain(Role.SIZE, (Bound(S.One, True),), integer=True)
            elif symbol in with_prior:
                group_index, domain = 3, Domain(Role.PARAMETER, index=index)
            elif tree in observed or index is not None:
                group_index, domain = 4 if tree in observed else 2, Domain(Role.DATA, index=index)
            elif symbol in likelihood - known:
                group_index, domain = 3, Domain(Role.PARAMETER)
            else:
                group_index, domain = 0, Domain(Role.KNOWN)
            if tree.name in self.squared_names:
                domain = replace(domain, lower_bounds=(Bound(S.Zero, True),))
            groups[group_index][symbol] = replace(
                domain, integer=domain.integer or symbol in integers
            )
        for requirement in requirements:
            number = to_sympy(requirement.integer_argument or ZERO, self.squared_names)
            if number.is_number and not number.is_Integer:
                raise ModelError(f"{requirement.subject} must be a whole number.", requirement.span)
        return Scope(
            {symbol: domain for group in groups.values() for symbol, domain in group.items()}
        )

    def iterate_inequalities(self) -> Iterator[Relation]:
        """Yield the stated inequalities, with `X_i` and `x` renamed to the observed `x_i`."""
        renames = {Sym(get_symbol(v).base): v for v in self.roles.observed_symbols.values()}
        renames = {old: new for old, new in renames.items() if old not in self.source_symbols}
        in_use = {
            *self.source_symbols,
            *self.roles.observed_symbols.values(),
            *self.roles.sizes.values(),
        }
        distribution_symbols = {
            s for draw in self.statements.distributions for s in list_symbols(draw.distribution)
        }
        for relation in self.statements.inequalities:
            renamed = substitute_variables(relation, renames | self.roles.observed_symbols)
            assert isinstance(renamed, Relation)
            if in_use.intersection(list_symbols(renamed)):
                yield renamed
            elif not distribution_symbols.intersection(list_symbols(renamed)):
                self.check_symbols_used(list_symbols(renamed), self.source_symbols)
                yield renamed

    def check_integers(self, samples: list[Sample], mentioned: list[Sym]) -> None:
        """Reject `k in Z` if k is not in `mentioned`, or is a continuous variable of `samples`."""
        is_discrete = {
            spelling: sample.distribution.discrete
            for sample in samples
            for name in (*sample.names, *map(get_symbol, sample.distribution.variables))
            for spelling in (name, Sym(name.base))
            if spelling == name or spelling not in self.source_symbols
        }
        for symbol in map(get_symbol, self.statements.integers):
            if symbol not in is_discrete:
                self.check_symbols_used([symbol], mentioned)
            elif not is_discrete[symbol]:
                message = f"{symbol.name} is a whole number, but its distribution is continuous."
                raise ModelError(message, symbol.span)

    def check_symbols_used(self, variables: Iterable[Node], mentioned: list[Sym]) -> None:
        all_symbols = mentioned + [
            s for draw in self.statements.distributions for s in list_symbols(draw.distribution)
        ]
        for symbol in map(get_symbol, variables):
            if symbol not in all_symbols and Sym(symbol.base, "i") not in all_symbols:
                hint = suggest_spelling(symbol.name, [other.name for other in mentioned])
                raise ModelError(f"{symbol.name} is not in the model.", symbol.span, hint)

    def to_constraints(
        self, relation: Relation, error_message: str, span: Span | None
    ) -> Iterator[DomainConstraint]:
        for left, op, right in relation.iterate_links():
            inequality = make_inequality(
                to_sympy(left, self.squared_names), op, to_sympy(right, self.squared_names)
            )
            yield DomainConstraint(inequality, error_message, span)

    def list_argument_constraints(
        self, distributions: Iterable[Distribution]
    ) -> Iterator[DomainConstraint]:
        distributions = list(distributions)
        for part in (part for d in distributions if not d.pieces for part in walk_tree(d.node)):
            if isinstance(part, Call) and part.name in ("log", "sqrt"):
                real = make_relation(part.args[0], ">" if part.name == "log" else ">=", ZERO)
                yield from self.to_constraints(
                    real, f"This {part.name} has no real value.", part.span
                )
        for relation, subject, span, _ in (r for d in distributions for r in d.requirements):
            positive = relation.ops == (">",) and relation.operands[1] == ZERO
            predicate = "be positive" if positive else f"satisfy {to_text(relation)}"
            yield from self.to_constraints(relation, f"{subject} must {predicate}.", span)

    def infer_domains(
        self,
        scope: Scope,
        samples: list[Sample],
        priors: list[Prior],
        implied: Iterable[Inequality],
    ) -> tuple[Scope, tuple[Inequality, ...]]:
        with_prior = {parameter for prior in priors for parameter in prior.parameters}
        observed = {variable for sample in samples for variable in sample.variables}
        stated = [
            constraint
            for relation in self.iterate_inequalities()
            for constraint in self.to_constraints(
                relation, "This contradicts the model.", relation.span
            )
        ]
        with_prior -= {
            p for prior in priors if prior.distribution.inherits_support for p in prior.parameters
        }
        deferred = [
            d for d in stated if d.inequality.difference.free_symbols & (with_prior | observed)
        ]
        scope, unresolved = propagate_constraints(
            scope, [constraint for constraint in stated if constraint not in deferred]
        )
        fixed_symbols: set[Symbol] = set()
        for prior in priors:
            scope, unresolved = propagate_constraints(
                scope,
                [*unresolved, *self.list_argument_constraints([prior.distribution])],
                fixed_symbols,
            )
            scope = self.exclude_endpoints(self.apply_support(scope, prior.distribution), prior)
            fixed_symbols |= with_prior.intersection(prior.parameters)
        for inequality in implied:  # if not a bound, the total-mass check covers it
            with suppress(CannotDerive):
                span = next(
                    (s.distribution.node.span for s in samples if s.distribution.pieces), None
                )
                constraint = DomainConstraint(
                    inequality, "This formula is no density in the stated range.", span
                )
                scope = propagate_constraints(scope, [constraint], with_prior | observed)[0]
        for sample in samples:
            # The number of trials may be 0 if its prior allows that.
            trials = {
                self.to_symbol(c) for c in sample.distribution.constants if isinstance(c, Sym)
            }
            trial_bounds = [symbol - 1 for symbol in trials & with_prior]
            pending = [
                *unresolved,
                *(
                    d
                    for d in self.list_argument_constraints([sample.distribution])
                    if d.inequality.difference not in trial_bounds
                ),
            ]
            scope, unresolved = propagate_constraints(scope, pending, with_prior | observed)
            scope = self.apply_support(scope, sample.distribution)
        for prior in (prior for prior in priors if prior.distribution.inherits_support):
            scope = propagate_constraints(scope, self.list_choice_constraints(prior, scope))[0]
            scope = self.exclude_endpoints(scope, prior)
            scope = propagate_constraints(scope, self.list_positivity_constraints(prior, scope))[0]
        discrete = [
            *(v for sample in samples if sample.distribution.discrete for v in sample.variables),
            *(p for prior in priors if prior.distribution.discrete for p in prior.parameters),
        ]
        for constraint in deferred:
            # An endpoint of a continuous range has probability 0, so excluding it changes nothing.
            is_strict = constraint.inequality.strict and constraint.inequality.difference.has(
                *discrete
            )
            if not constraint.inequality._replace(strict=is_strict).is_proved(scope):
                raise _create_truncation_error(constraint.span)
        self.check_prior_choices(priors, stated, scope)
        for constraint in unresolved:
            if scope.has_parameter(
                constraint.inequality.difference
            ) or constraint.inequality.difference.has(*with_prior):
                hint = f"{constraint.error_message} State ranges that ensure it, as in 'theta > 0'."
                raise CannotDerive(UNRESOLVED_DOMAIN_MESSAGE, constraint.span, hint)
        return scope, tuple(constraint.inequality for constraint in unresolved)

    def check_prior_choices(
        self, priors: list[Prior], stated: list[DomainConstraint], scope: Scope
    ) -> None:
        """Reject a `stated` constraint that excludes a value in the table of one of `priors`."""
        for prior in priors:
            for choice, constraint in product(prior.distribution.choices, stated):
                value = {prior.parameter: to_sympy(choice, self.squared_names)}
                difference = constraint.inequality.difference.xreplace(value)
                if constraint.inequality._replace(difference=difference).is_refuted(scope):
                    raise _create_truncation_error(constraint.span)

    def exclude_endpoints(self, scope: Scope, prior: Prior) -> Scope:
        """Return `scope` without the endpoints of a continuous `prior`; they have probability 0."""
        for parameter in () if prior.distribution.discrete else prior.parameters:
            scope = scope.declare_symbol(parameter, scope[parameter].to_interior())
        return scope

    def list_positivity_constraints(self, prior: Prior, scope: Scope) -> Iterator[DomainConstraint]:
        """Yield constraints that make `prior` positive without narrowing its parameters."""
        for piece in prior.distribution.pieces if len(prior.distribution.pieces) == 1 else ():
            kernel, span = to_sympy(piece.formula, self.squared_names), prior.distribution.node.span
            constant, rest = kernel.as_independent(*prior.parameters, as_Add=False)
            sign = compute_weak_sign(rest, scope)
            if sign and not scope.has_parameter(constant):
                yield DomainConstraint(
                    Inequality(sign * constant), "A prior must be positive.", span
                )

    def list_choice_constraints(self, prior: Prior, scope: Scope) -> Iterator[DomainConstraint]:
        """Yield constraints that keep the table of `prior` in the closed parameter space."""
        domain = scope[prior.parameter]
        for choice in prior.distribution.choices:
            value, error_message = (
                to_sympy(choice, self.squared_names),
                f"The model does not allow this value of {prior.parameter.name}.",
            )
            for sign, bounds in ((1, domain.lower_bounds), (-1, domain.upper_bounds)):
                for end, closed in bounds:
                    is_strict = not closed and not value.is_number
                    yield DomainConstraint(
                        Inequality(sign * (value - end), is_strict), error_message, choice.span
                    )

    def apply_support(self, scope: Scope, distribution: Distribution) -> Scope:
        """Return `scope` with the variables of `distribution` bounded by its support."""
        for variable, chain in zip(distribution.variables, distribution.support, strict=True):
            symbol = self.to_symbol(variable)
            domain = scope[symbol]
            for left, op, right in chain.iterate_links():
                end = right if left == variable else left
                if end in (INFINITY, Neg(INFINITY)):
                    continue
                is_lower, value = (
                    (op[0] == ">") == (left == variable),
                    to_sympy(end, self.squared_names),
                )
                domain = add_bound(domain, is_lower, Bound(value, len(op) == 2), scope)
                # Data above a positive parameter are positive, whatever the parameter is.
                if scope.has_parameter(value) and compute_weak_sign(value, scope) == (
                    1 if is_lower else -1
                ):
                    zero = (Bound(S.Zero, 0 in compute_signs(value, scope)),)
                    side = "lower_bounds" if is_lower else "upper_bounds"
                    domain = replace(domain, **{side: getattr(domain, side) + zero})
            scope = scope.declare_symbol(symbol, domain)
        return scope

    def check_total(self, distribution: Distribution) -> None:
        total = Add(*(to_sympy(cell, self.squared_names) for cell in distribution.probabilities))
        if distribution.probabilities and not is_zero(total - 1):
            message = (
                f"The probabilities sum to {str(total).replace('**', '^')}; their total must be 1."
            )
            raise ModelError(message, distribution.node.span)
        values = [to_sympy(choice, self.squared_names) for choice in distribution.choices]
        if len(set(values)) < len(values):
            raise ModelError("The table lists a value twice.", distribution.node.span)


def _create_truncation_error(span: Span | None) -> CannotDerive:
    hint = "To truncate it, write Truncated(Poisson(lambda), x > 0)."
    return CannotDerive("This range cuts into a distribution.", span, hint)
