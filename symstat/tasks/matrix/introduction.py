"""The model, and its likelihood with the sums over a sample reduced to statistics."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Symbol

from symstat.algebra.matrix.polynomials import Atom, Polynomial, from_factors, sum_polynomials
from symstat.algebra.scope import Role
from symstat.derivation.builder import Link
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message, Rule, join_sentences
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.model.matrix_model import MatrixFactor
from symstat.syntax.build import make_call, make_product, make_relation, make_sequence
from symstat.syntax.tree import ONE, ZERO, Add, Apply, Div, Node, Sym, get_symbol, make_variable
from symstat.verify.claims import Claim


def write_model(builder: MatrixBuilder, goal: Message) -> None:
    """Write the distribution and density of each sample, the shapes, and then `goal`."""
    for statement, arrays in builder.model.stacked_statements:
        clauses = (
            Message(
                "matrix_model.stacked_column",
                column=column,
                is_row=array.base != column.base,
                array=builder.algebra.mark_arrays(array),
            )
            for column, array in arrays.items()
        )
        model = make_relation(statement.variables[0], "~", statement.distribution)
        builder.add_step(Message("matrix_model.stacking", model=model, columns=clauses))
    for index, block in enumerate(builder.model.samples):
        _write_sample(index, block, builder)
    shapes = list(_describe_shapes(builder))
    text = Message("matrix_model.shapes", first=shapes[:-1], last=shapes[-1])
    builder.add_remark(join_sentences(text, goal))


def _write_sample(index: int, block: MatrixFactor, builder: MatrixBuilder) -> None:
    """Write the distribution and the density of `block`, which is sample `index` of the model."""
    (name,), distribution, algebra = block.names, block.distribution_node, builder.algebra
    assert distribution is not None
    density = _build_density_name(index, block, builder)
    builder.define_function(density, block.density)
    position = "later" if index else "stacked" if builder.model.stacked_statements else "first"
    if block.sample_size:
        ends = (replace(get_symbol(name), sub=sub) for sub in ("1", block.sample_size))
        text = Message(
            "matrix_model.sample",
            position=position,
            variables=make_sequence(*ends),
            distribution=distribution,
        )
    else:
        statement = make_relation(name, "~", distribution)
        text = Message("matrix_model.observation", position=position, statement=statement)
    formula = algebra.build_exponential(algebra.expand_logarithm(block.density))
    builder.add_step(text, Claim(make_relation(density, "=", formula)))


def _build_density_name(index: int, block: MatrixFactor, builder: MatrixBuilder) -> Apply:
    return Apply(Sym("fgh"[index % 3]), (block.variable,), builder.parameters)


def _describe_shapes(builder: MatrixBuilder) -> Iterator[Message]:
    """Yield a clause for each shape among the arrays of the likelihood."""
    used_names = {
        name for block in builder.model.samples for name in builder.find_free_names(block.density)
    }
    by_shape: dict[tuple[tuple[str, str], bool], list[Node]] = {}
    for symbol, atom in builder.model.algebra.atoms.items():
        if get_symbol(symbol).name in used_names:
            by_shape.setdefault((atom.shape, atom.is_symmetric), []).append(atom.tree)
    for ((rows, columns), is_symmetric), arrays in by_shape.items():
        shape = make_call("by", make_variable(rows), make_variable(columns))
        if columns == "1":
            yield Message("matrix_model.vector_shape", arrays=arrays, length=make_variable(rows))
        elif is_symmetric:
            yield Message("matrix_model.definite_shape", arrays=arrays, shape=shape)
        else:
            yield Message("matrix_model.matrix_shape", arrays=arrays, shape=shape)


def assume_positivity(builder: MatrixBuilder) -> None:
    """Add `c > 0` to the conditions for each known positive scalar that has no condition yet."""
    known = builder.model.algebra.scope.find_by_role(Role.KNOWN)
    bounded = [condition.operands[0] for condition in builder.conditions]
    for scalar in (make_variable(symbol.name) for symbol in known):
        if get_symbol(scalar) in builder.model.positive_symbols and scalar not in bounded:
            builder.conditions.append(make_relation(scalar, ">", ZERO))


def write_likelihood(builder: MatrixBuilder) -> Polynomial:
    """Begin the likelihood section, define the likelihood as `L`, and return its logarithm."""
    algebra, samples = builder.algebra, builder.model.samples
    builder.begin_section(SectionKind.LIKELIHOOD)
    likelihood = Apply(Sym("L"), builder.parameters)
    builder.define_function(likelihood, builder.model.build_likelihood())
    pairs = [(algebra.expand_logarithm(block.density), block) for block in samples]
    if len(samples) == 1 and not samples[0].sample_size:
        return pairs[0][0]
    product = make_product(
        block.reduce_over_sample("prod", _build_density_name(index, block, builder))
        for index, block in enumerate(samples)
    )
    total = sum_polynomials(_sum_log_density(log, block, builder) for log, block in pairs)
    links: list[Link] = [("=", product, None), ("=", algebra.build_exponential(total), None)]
    builder.add_step(Message("matrix_model.independence"), *builder.build_chain(likelihood, links))
    return sum_polynomials(
        _write_scatter_form(log, block, builder) if block.sample_size else log
        for log, block in pairs
    )


def _sum_log_density(
    logarithm: Polynomial, block: MatrixFactor, builder: MatrixBuilder
) -> Polynomial:
    """Return the sum of `logarithm`, the log-density of `block`, over its sample."""
    if not block.sample_size:
        return logarithm
    ((c, factors),) = data_terms = logarithm.select_terms(builder.algebra.atoms[block.variable])
    total = Atom(block.reduce_over_sample("sum", builder.to_tree(from_factors(*factors))))
    constant = (logarithm - data_terms).scale_coefficients(Symbol(block.sample_size))
    return constant + total.polynomial.scale_coefficients(c)


def _write_scatter_form(
    logarithm: Polynomial, block: MatrixFactor, builder: MatrixBuilder
) -> Polynomial:
    """Return the sum of `logarithm` over `block` in the scatter matrix, and write its derivation.

    If the mean is unknown, the scatter matrix is about the sample mean.
    """
    observation = builder.algebra.atoms[block.variable]
    count, to_tree = Symbol(block.sample_size), builder.to_tree
    ((c, factors),) = data_terms = logarithm.select_terms(observation)
    residual, precision = from_factors(factors[-1]), from_factors(*factors[1:-1])
    scatter = block.reduce_over_sample("sum", to_tree(residual * residual.transpose))
    square_shape = (observation.shape[0],) * 2
    sum_of_traces = block.reduce_over_sample(
        "sum", to_tree((precision * residual * residual.transpose).trace)
    )
    trace_of_sum = to_tree((precision * Atom(scatter, square_shape, True).polynomial).trace)
    links: list[Link] = [
        ("=", sum_of_traces, Rule("matrix_model.cyclic_trace")),
        ("=", trace_of_sum, Rule("matrix_model.linear_trace")),
    ]
    builder.add_step(
        Message("matrix_model.trace"),
        *builder.build_chain(
            block.reduce_over_sample("sum", to_tree(from_factors(*factors))), links
        ),
    )
    base, is_one_sample = get_symbol(block.variable).base, len(builder.model.sample_sizes) == 1
    symbol = builder.create_symbol(
        Sym("S", "" if is_one_sample else base), Sym("A", "" if is_one_sample else base)
    )
    constant = (logarithm - data_terms).scale_coefficients(count)
    if not any(map(residual.has_unknown, builder.model.unknowns)):
        alias, definition = builder.define_alias(symbol, scatter, square_shape)
        builder.add_remark(Message("matrix_model.scatter", definition=definition))
        return constant + (precision * alias).trace.scale_coefficients(c)
    average = make_product(
        [
            Div(ONE, make_variable(block.sample_size)),
            block.reduce_over_sample("sum", observation.tree),
        ]
    )
    mean, first = builder.define_alias(Sym(base, "", "bar"), average, observation.shape)
    centred = (observation.polynomial - mean).single_term
    offset = residual.substitute_atom(observation, mean)
    alias, second = builder.define_alias(
        symbol, block.reduce_over_sample("sum", to_tree(centred * centred.transpose)), square_shape
    )
    builder.add_step(Message("matrix_model.mean_and_scatter"), Row(first, side_formulas=(second,)))
    split = make_relation(
        to_tree(residual.expansion), "=", Add((to_tree(centred), to_tree(offset)))
    )
    decomposition = alias + (offset * offset.transpose).scale_coefficients(count)
    builder.add_step(
        Message("matrix_model.decomposition", split=Claim(split)),
        Claim(make_relation(scatter, "=", to_tree(decomposition))),
    )
    form = (precision * alias).trace + (offset.transpose * precision * offset).scale_coefficients(
        count
    )
    return constant + form.scale_coefficients(c)
