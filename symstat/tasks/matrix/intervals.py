"""Standard errors and Wald intervals, for each entry of a vector and for a variance."""

from dataclasses import dataclass, replace
from fractions import Fraction

from sympy import Symbol

from symstat.algebra.matrix.polynomials import Atom, Polynomial
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import to_rounded_node
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Table
from symstat.syntax.build import make_call, make_equation, make_product, make_relation, make_sum
from symstat.syntax.tree import Apply, Deriv, Neg, Node, Num, Sym, get_name, substitute_variables
from symstat.tasks.matrix.profile import ProfileLikelihood
from symstat.tasks.sections.likelihood.maximization import map_to_hats
from symstat.tasks.sections.likelihood.standard_errors import write_critical_value
from symstat.tasks.sections.likelihood.transformed_intervals import (
    WaldInterval,
    write_transformed_interval,
)
from symstat.verify.claims import Claim

MAX_ROWS = 30  # of the table


@dataclass(frozen=True)
class _Estimate:
    """A scalar estimate, or entry `index` of a vector estimate."""

    key: str
    tree: Node
    standard_error: Node
    index: Sym | None = None
    length: str = "1"


def write_intervals(profile: ProfileLikelihood, level: Fraction) -> None:
    """Write the standard errors of the estimates, and Wald intervals at `level`."""
    builder = profile.builder
    builder.begin_section(SectionKind.STANDARD_ERRORS)
    sample_indices = {column.sub for column in builder.model.sample_sizes}
    index = builder.create_symbol(
        *(Sym(letter) for letter in "jklh" if letter not in sample_indices)
    )
    if len(builder.parameters) > 1:
        builder.add_step(Message("matrix_intervals.block_diagonal"))
    estimates = [
        _write_vector_error(profile, unknown, information_entry, index)
        if isinstance(unknown, Atom)
        else _write_scalar_error(profile, unknown, information_entry)
        for unknown, information_entry in profile.information.items()
    ]
    matrices = [
        builder.model.get_node(u) for u in builder.model.unknowns if u not in profile.information
    ]
    if matrices:
        builder.add_step(Message("matrix_intervals.omitted", matrices=matrices))
    if estimates:
        builder.begin_section(SectionKind.INTERVALS)
        write_critical_value(builder, z := builder.create_symbol(*map(Sym, "zcq")), level)
        _write_interval_table(builder, estimates, z)
        for unknown, estimate in zip(profile.information, estimates, strict=True):
            if isinstance(unknown, Symbol):
                _write_log_interval(unknown, estimate, z, builder)


def _write_log_interval(
    unknown: Symbol, estimate: _Estimate, z: Node, builder: MatrixBuilder
) -> None:
    """Write a log-scale interval for the scalar `unknown` if its Wald interval is invalid."""

    def create_symbol() -> Sym:
        builder.declare_scalar(symbol := builder.create_symbol(*map(Sym, ("eta", "xi", "zeta"))))
        return symbol

    builder.register_value(Apply(Sym("se"), (estimate.tree,)), estimate.standard_error)
    variable, scope = builder.model.get_node(unknown), builder.model.algebra.scope
    interval = WaldInterval(variable, estimate.tree, z, unknown, scope)
    write_transformed_interval(interval, builder, create_symbol)


def _write_vector_error(
    profile: ProfileLikelihood, vector: Atom, information_entry: Polynomial, index: Sym
) -> _Estimate:
    builder, node = profile.builder, vector.tree
    ell = Apply(Sym("ell"), builder.parameters)
    builder.add_step(
        Message("matrix_intervals.vector_information", vector=node),
        Claim(make_relation(Neg(Deriv(ell, node, 2)), "=", builder.to_tree(information_entry))),
    )
    covariance = _substitute_estimates(information_entry.inverse, builder)
    name = builder.create_symbol(*(Sym(letter, is_array=True) for letter in "CVD"))
    _, definition = builder.define_alias(name, covariance, (vector.shape[0],) * 2)
    entry = make_call("entry", profile.estimates[node], index)
    error = make_call("sqrt", make_call("entry", name, index, index))
    builder.add_step(
        Message("matrix_intervals.covariance", estimate=profile.estimates[node]),
        definition,
        make_relation(Apply(Sym("se"), (entry,)), "=", error),
    )
    return _Estimate(get_name(node), entry, error, index, vector.shape[0])


def _write_scalar_error(
    profile: ProfileLikelihood, unknown: Symbol, information_entry: Polynomial
) -> _Estimate:
    builder, node = profile.builder, profile.builder.model.get_node(unknown)
    hat = profile.estimates[node]
    information = Apply(Sym("J"), (node,))
    builder.define_function(
        information, Neg(Deriv(profile.build_function_node((node, node)), node, 2))
    )
    value = _substitute_estimates(information_entry, builder)
    # The squared coefficient of variation, which is free of `unknown`.
    relative = builder.to_tree(information_entry.scale_coefficients(unknown**2).inverse)
    error = make_product([hat, make_call("sqrt", relative)])
    builder.add_step(
        Message("matrix_intervals.scalar_information", parameter=node),
        Claim(make_equation(Apply(Sym("J"), (hat,)), value)),
        punctuation=",",
    )
    equation = make_equation(Apply(Sym("se"), (hat,)), error)
    builder.add_remark(Message("matrix_intervals.scalar_error", equation=equation))
    return _Estimate(get_name(node), hat, error)


def _substitute_estimates(formula: Polynomial, builder: MatrixBuilder) -> Node:
    return substitute_variables(builder.to_tree(formula), map_to_hats(builder.parameters))


def _write_interval_table(builder: MatrixBuilder, estimates: list[_Estimate], z: Node) -> None:
    """Record the intervals of `estimates` with critical value `z`, and tabulate their values."""
    rows: list[tuple[Node, ...]] = []
    for estimate in estimates:
        margin = make_product([z, estimate.standard_error])
        trees = {
            "se": estimate.standard_error,
            "lower": make_sum([estimate.tree, Neg(margin)]),
            "upper": make_sum([estimate.tree, margin]),
        }
        length = builder.calculator.numbers.get(estimate.length, 0) if estimate.index else 1
        bindings: list[dict[Node, Node]] = [
            {estimate.index: Num(str(k + 1))} if estimate.index else {} for k in range(int(length))
        ]
        columns = {
            label: [
                builder.calculator.compute_value(substitute_variables(tree, binding))
                for binding in bindings
            ]
            for label, tree in ({"": estimate.tree} | trees).items()
        }
        is_fixed = bool(bindings) and all(None not in column for column in columns.values())
        for label, tree in trees.items():
            column = [float(value) for value in columns[label] if value is not None]
            value = (column if estimate.index else column[0]) if is_fixed else None
            quantity = builder.make_quantity(tree, value)
            evidence = builder.find_evidence(estimate.standard_error)
            builder.results[f"{label}[{estimate.key}]"] = replace(quantity, evidence=evidence)
        for binding, *values in zip(bindings, *columns.values(), strict=True) if is_fixed else ():
            rows.append(
                (substitute_variables(estimate.tree, binding), *map(to_rounded_node, values))
            )
    if 0 < len(rows) <= MAX_ROWS:
        headers = (
            (),
            Message("matrix_intervals.estimate"),
            Message("matrix_intervals.standard_error"),
            Message("matrix_intervals.lower"),
            Message("matrix_intervals.upper"),
        )
        table = Table(headers, tuple(rows))
        builder.add_step(Message("matrix_intervals.table"), table=table, is_computed=True)
