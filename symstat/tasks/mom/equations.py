"""The sections that solve the moment equations and evaluate the solution at the data."""

from collections.abc import Mapping, Sequence

from sympy import Eq, Expr, Symbol

from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Domain, Role, Scope
from symstat.derivation.messages import Formula, Message
from symstat.derivation.number_nodes import to_literal
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.estimation.inversion import Inversion
from symstat.inference.estimation.moment_roots import find_moment_roots
from symstat.inference.likelihood.profile import iterate_constraints
from symstat.syntax.build import decorate_variable, make_equation, make_relation, make_sum
from symstat.syntax.tree import (
    ONE,
    ZERO,
    Neg,
    Node,
    get_name,
    get_symbol,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.likelihood.likelihood_function import define_statistics
from symstat.tasks.sections.numbers import check_summaries, list_input_claims
from symstat.tasks.sections.results import NamedResult, ResultSet, arrange_rows
from symstat.verify.claims import Claim, EquivalentEquationClaim


class MomentEquationWriter:
    """Writes the solution of `equations`, which map each sample moment to its population moment.

    The name of an estimate is its parameter with a tilde.
    """

    def __init__(
        self,
        builder: ScalarBuilder,
        equations: Mapping[Expr, Expr],
        inversion: Inversion,
        scope: Scope,
    ) -> None:
        self.builder, self.equations, self.inversion = builder, equations, inversion
        self.names = {
            p: decorate_variable(make_variable(p.name), accent="tilde")
            for p in builder.model.parameters
        }
        self.values = inversion.back_substitute(scope)
        self.unsolved_parameters = [p for p in self.names if p not in self.values]

    def to_tree(self, expr: Expr) -> Node:
        """Return the tree of `expr`, with the name of its estimate for each parameter."""
        estimates: dict[Node, Node] = {
            get_symbol(make_variable(p.name)): get_symbol(name) for p, name in self.names.items()
        }
        return substitute_variables(self.builder.to_tree(expr), estimates)

    def build_equation(self, left: Expr, right: Expr) -> Formula:
        """Return `left = right`, as a claim unless it is the equation that stays unsolved."""
        statement = make_relation(self.to_tree(left), "=", self.to_tree(right))
        is_unsolved = any(right == moment for moment, _ in self.inversion.unsolved)
        return statement if is_unsolved else Claim(statement)

    def write_solution(self, results: ResultSet) -> None:
        """Write the equations and their solution, and add each estimate to `results`."""
        builder, count = self.builder, len(self.names)
        for parameter, value in self.values.items():
            builder.define_name(self.names[parameter], self.to_tree(value))
        for parameter in self.unsolved_parameters:  # the solved equations hold for all its values
            builder.define_reference(self.names[parameter], make_variable(parameter.name))
        statistics = builder.statistics.by_definition.values()
        moments = [statistic for statistic in statistics if statistic.symbol in self.equations]
        definitions = define_statistics(moments, builder)
        builder.begin_section(SectionKind.MOMENT_EQUATIONS)
        rows = [self.build_equation(mean, moment) for moment, mean in self.equations.items()]
        text = Message("mom.equate", count=count, definitions=definitions)
        builder.add_step(text, *arrange_rows(rows, 3))
        if count > 1:
            self._write_elimination()
        if self.unsolved_parameters:
            self._write_implicit_solution(results)
            return
        claims = [
            Claim(make_equation(name, self.to_tree(self.values[p])))
            for p, name in self.names.items()
        ]
        builder.add_step(Message("mom.solution", count=count), *claims, boxed=True)
        for parameter, name in self.names.items():
            results[parameter.name] = NamedResult(name, self.values[parameter])

    def _write_elimination(self) -> None:
        builder, steps = self.builder, self.inversion.steps
        for index, step in enumerate(steps):
            if index:
                equation = self.build_equation(step.left, step.symbol)
                builder.add_step(Message("mom.substitute"), equation, punctuation=",")
            if step is not steps[-1] or self.unsolved_parameters:
                number = str(list(self.equations).index(step.symbol) + 1)
                text = Message("mom.solve_next") if index else Message("mom.solve", number=number)
                builder.add_step(text, self.build_equation(step.unknown, step.value))

    def _write_implicit_solution(self, results: ResultSet) -> None:
        builder, (unknown,) = self.builder, self.unsolved_parameters
        ((moment, left),) = self.inversion.unsolved
        name = self.names[unknown]
        root = Symbol(get_name(name))
        builder.extra_symbols[root] = builder.model.scope[unknown]
        builder.statistics.scope = builder.scope.declare_symbol(root, Domain(Role.PARAMETER))
        original = builder.to_tree(self.equations[moment].xreplace(self.values))
        claim = EquivalentEquationClaim(
            make_relation(self.to_tree(left), "=", self.to_tree(moment)),
            make_sum([original, Neg(builder.to_tree(moment))]),
            ONE,
            ((name, make_variable(unknown.name)),),
        )
        builder.add_step(Message("mom.implicit_solution", name=name), claim, boxed=True)
        builder.add_remark(Message("mom.no_closed_root"))
        equation = Eq(left.xreplace({unknown: root}), moment, evaluate=False)
        for parameter in self.names:
            results[parameter.name] = (
                NamedResult(name, equation, numeric_form=name, statement=claim.statement)
                if parameter == unknown
                else NamedResult(
                    self.names[parameter], self.values[parameter].xreplace({unknown: root})
                )
            )

    def write_numbers(self, results: ResultSet, conditions: Sequence[Inequality]) -> bool:
        """Write the estimates at the user's data, if any are given.

        Return False if no solution lies in the parameter space and satisfies `conditions`.
        """
        builder, calculator = self.builder, self.builder.calculator
        moments = list(map(builder.to_tree, self.equations))
        check_summaries(moments, builder)
        formulas = [*moments, *map(builder.to_tree, self.equations.values())]
        if not calculator.numbers or calculator.find_missing_names(formulas, builder.parameters):
            return True
        if self.unsolved_parameters:
            self._register_root()
        constraints = [
            make_relation(self.to_tree(c.difference), ">" if c.strict else ">=", ZERO)
            for c in (*iterate_constraints(list(self.names), builder.model.scope), *conditions)
        ]
        if all(calculator.compute_value(name) is not None for name in self.names.values()):
            results.write_values(Message("sections.heading", kind=SectionKind.DATA))
            if all(map(calculator.evaluate_condition, constraints)):
                return True
        else:
            builder.begin_section(SectionKind.DATA)
            builder.add_step(Message("mom.inputs", values=list_input_claims(moments, builder)))
        builder.add_remark(Message("mom.no_solution"))
        return False

    def _register_root(self) -> None:
        builder, (unknown,) = self.builder, self.unsolved_parameters
        ((moment, left),) = self.inversion.unsolved
        roots = find_moment_roots(
            left - moment, unknown, builder.scope, builder.calculator, builder.to_tree
        )
        if len(roots) > 1:
            raise CannotDerive("For these data the moment equation has several roots.")
        for root in roots:
            builder.register_value(self.names[unknown], to_literal(root))
