"""Maximum likelihood for a probability vector of symbolic length, by a Lagrange multiplier."""

from dataclasses import replace

from sympy import Expr

from symstat.algebra.functions import EqualityIndicator, SampleSum
from symstat.algebra.scope import Domain, Role
from symstat.derivation.builder import Link
from symstat.derivation.messages import Message, Rule
from symstat.derivation.number_nodes import to_tuple_node
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.model.model import ProbabilityVector
from symstat.numeric.arithmetic import Number
from symstat.syntax.build import (
    decorate_variable,
    get_factors,
    make_call,
    make_equation,
    make_list,
    make_product,
    make_relation,
    make_sequence,
    make_sum,
)
from symstat.syntax.tree import (
    ONE,
    ZERO,
    Apply,
    Deriv,
    Div,
    Dots,
    IndexedReduction,
    Neg,
    Node,
    Pow,
    Sym,
    get_symbol,
    make_variable,
)
from symstat.verify.claims import Claim, RootClaim


class VectorNotation:
    """The notation of a model with a probability vector."""

    def __init__(self, probabilities: ProbabilityVector, builder: ScalarBuilder) -> None:
        self.builder, self.probability_vector = builder, probabilities
        (self.sample,) = builder.model.samples
        self.probability = get_symbol(make_variable(probabilities.probability.name))
        self.index_name = probabilities.index.name
        self.size, self.trial_count, self.observation = map(
            builder.to_tree, (probabilities.size, probabilities.trials, self.sample.variables[0])
        )
        self.vector_symbol = Sym(self.probability.base)
        self.count: Node = self.observation
        self.count_expr: Expr = self.sample.variables[0]
        self.constant: Node = ONE
        builder.extra_symbols[probabilities.index] = Domain(Role.SIZE, integer=True)

    def reduce_over_categories(self, op: str, body: Node) -> IndexedReduction:
        return IndexedReduction(op, body, self.index_name, ONE, self.size)

    def write_likelihood(self) -> Apply:
        builder, sample = self.builder, self.sample
        name, density = sample.names[0], sample.distribution.density
        function = Apply(builder.create_symbol("L", "Lik"), (self.vector_symbol,))
        nonnegativity = make_relation(self.probability, ">=", ZERO)
        normalization = make_equation(self.reduce_over_categories("sum", self.probability), ONE)
        index = Sym(self.index_name)
        if sample.index is None:
            builder.define_function(function, density)
            self.constant = get_factors(density)[0]
            text = Message(
                "simplex.counts_model",
                model=make_relation(name, "~", sample.distribution.node),
                trial_count=self.trial_count,
                size=self.size,
                index=index,
                nonnegativity=nonnegativity,
                normalization=normalization,
            )
            builder.add_step(text, make_equation(function, density))
            return function
        observations = make_sequence(
            decorate_variable(name, sub="1"),
            decorate_variable(name, sub=get_symbol(self.trial_count).name),
        )
        values = make_equation(index, make_list(ONE, Dots(), self.size))
        self.count = builder.create_symbol(f"n_{self.index_name}", f"m_{self.index_name}")
        self.count_expr = SampleSum(
            EqualityIndicator(sample.variables[0], self.probability_vector.index),
            sample.index,
            sample.size,
        )
        builder.add_step(
            Message(
                "simplex.sample_model",
                observations=observations,
                values=values,
                nonnegativity=nonnegativity,
                normalization=normalization,
                index=index,
            ),
            builder.define_name(self.count, builder.to_tree(self.count_expr)),
        )
        joint = IndexedReduction("prod", density, sample.index.name, ONE, self.trial_count)
        builder.define_function(function, joint)
        kernel = self.reduce_over_categories("prod", Pow(self.probability, self.count))
        builder.begin_section(SectionKind.LIKELIHOOD)
        builder.add_step(
            Message("simplex.independence"), Claim(make_equation(function, joint, kernel))
        )
        return function

    def evaluate_entries(self, node: Node) -> list[Number] | None:
        size = self.builder.calculator.compute_value(self.size)
        entries = (
            self.builder.calculator.evaluate_per_index(node, self.index_name, int(size))
            if size
            else [None]
        )
        return None if None in entries else entries

    def build_quantity(self, expr: Expr) -> Quantity:
        values = self.evaluate_entries(tree := self.builder.to_tree(expr))
        return Quantity(
            expr, tree, values and list(map(float, values)), self.builder.find_evidence(tree)
        )


def write_simplex_mle(
    probabilities: ProbabilityVector, builder: ScalarBuilder
) -> dict[str, Quantity]:
    """Write the estimate of `probabilities`, and return it under the vector's name."""
    vector = VectorNotation(probabilities, builder)
    function = vector.write_likelihood()
    p, count, n = vector.probability, vector.count, vector.trial_count
    reduce = vector.reduce_over_categories
    ell = Apply(builder.create_symbol("ell", "l"), function.args)
    term = make_product([count, make_call("log", p)])
    builder.define_function(ell, make_call("log", function))
    constant = ZERO if vector.constant == ONE else make_call("log", vector.constant)
    builder.add_step(
        Message("likelihood.logarithm"),
        Claim(make_equation(ell, make_sum([constant, reduce("sum", term)]))),
    )

    multiplier = builder.create_symbol("lambda", "mu", "nu")
    estimate = decorate_variable(p, accent="hat")
    builder.define_name(multiplier, n)
    builder.define_name(estimate, Div(count, n))
    penalty = make_product([multiplier, make_sum([reduce("sum", p), Neg(ONE)])])
    derivative = make_equation(
        Deriv(make_sum([term, Neg(make_product([multiplier, p]))]), p),
        make_sum([Div(count, p), Neg(multiplier)]),
    )
    builder.begin_section(SectionKind.MAXIMISATION, Message("simplex.heading"))
    builder.add_step(
        Message("simplex.lagrangian", lagrangian=make_sum([ell, Neg(penalty)]), probability=p),
        Claim(derivative),
    )
    positivity = (make_relation(count, ">", ZERO),)
    root = RootClaim(
        make_equation(make_product([multiplier, estimate]), count),
        estimate,
        Div(count, n),
        assumptions=positivity,
    )
    total = Claim(make_equation(multiplier, reduce("sum", count), n))
    builder.add_step(
        Message("simplex.solve", index=Sym(vector.index_name)), Row(root, side_formulas=(total,))
    )

    ratio = Div(make_product([n, p]), count)
    links: list[Link] = [
        ("<=", reduce("sum", make_product([count, make_sum([ratio, Neg(ONE)])])), None),
        (
            "=",
            ZERO,
            Rule("simplex.equal_totals", expected=make_product([n, p]), observed=count, total=n),
        ),
    ]
    t = Sym("t")
    builder.begin_section(SectionKind.MAXIMUM_CHECK)
    builder.add_step(
        Message(
            "simplex.log_bound",
            inequality=make_relation(make_call("log", t), "<=", make_sum([t, Neg(ONE)])),
            vector=vector.vector_symbol,
        ),
        *builder.build_chain(
            reduce("sum", make_product([count, make_call("log", ratio)])),
            links,
            (make_relation(reduce("prod", count), ">", ZERO),),
        ),
    )
    builder.add_remark(Message("simplex.empty_cell"))
    builder.add_step(
        Message("simplex.estimate"), Claim(make_equation(estimate, Div(count, n))), boxed=True
    )
    if (values := vector.evaluate_entries(estimate)) is not None:
        builder.begin_section(SectionKind.DATA)
        builder.add_step(
            Message("simplex.counts", counts=to_tuple_node(vector.evaluate_entries(count) or [])),
            make_equation(
                decorate_variable(vector.vector_symbol, accent="hat"), to_tuple_node(values)
            ),
        )
    quantity = vector.build_quantity(vector.count_expr / probabilities.trials)
    return {p.base: replace(quantity, evidence=builder.find_evidence(estimate))}
