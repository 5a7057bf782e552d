"""The log-likelihood of a model of vectors, as each estimate is substituted in turn."""

from dataclasses import dataclass, field

from symstat.algebra.matrix.polynomials import Polynomial, from_scalar
from symstat.derivation.matrix_builder import MatrixBuilder
from symstat.derivation.messages import Message
from symstat.errors import CannotDerive
from symstat.model.matrix_model import Unknown
from symstat.syntax.build import decorate_variable, make_call, make_relation, make_sum
from symstat.syntax.printer import to_text
from symstat.syntax.tree import ZERO, Apply, Neg, Node, Relation, Sym, get_symbol
from symstat.verify.claims import Claim


@dataclass
class ProfileLikelihood:
    builder: MatrixBuilder
    log_likelihood: Polynomial  # with `estimates` substituted
    estimates: dict[Node, Node] = field(default_factory=dict)
    formulas: dict[Node, Polynomial] = field(default_factory=dict)  # of the estimates
    # The values that a worked example displays before the estimates.
    intermediate_nodes: list[Node] = field(default_factory=list)
    # Minus the second derivative in each vector or scalar, valid at the estimates.
    information: dict[Unknown, Polynomial] = field(default_factory=dict)

    def build_function_node(self, *pairs: tuple[Node, Node]) -> Apply:
        """Return the log-likelihood at `estimates` and at the (parameter, value) `pairs`."""
        values = self.estimates | dict(pairs)
        return Apply(Sym("ell"), tuple(values.get(p, p) for p in self.builder.parameters))

    def build_expansion_claim(self) -> Claim:
        """Return the claim that the log-likelihood at `estimates` equals `log_likelihood`."""
        formula = self.builder.to_tree(self.log_likelihood)
        return Claim(make_relation(self.build_function_node(), "=", formula))

    def build_maximum_claim(self, parameter: Node, estimate: Node, excess: Node) -> Claim:
        """Return the claim `ell(estimate) - ell(parameter) = excess >= 0`."""
        maximum = self.build_function_node((parameter, estimate))
        difference = make_sum([maximum, Neg(self.build_function_node())])
        return Claim(Relation((difference, excess, ZERO), ("=", ">=")))

    def write_log_likelihood(self) -> None:
        builder, likelihood = self.builder, Apply(Sym("L"), self.builder.parameters)
        builder.define_function(self.build_function_node(), make_call("log", likelihood))
        self.intermediate_nodes += [name for name in builder.aliases if not get_symbol(name).accent]
        builder.add_step(Message("matrix_mle.log_likelihood"), self.build_expansion_claim())

    def reject_coupled_estimate(self, unknown: Unknown, formula: Polynomial) -> None:
        """Raise `CannotDerive` if `formula`, the estimate of `unknown`, has another unknown."""
        builder = self.builder
        for other in filter(formula.has_unknown, builder.list_other_unknowns(unknown)):
            subject = to_text(builder.model.get_node(unknown))
            name = get_symbol(builder.model.get_node(other)).name
            hint = f"If {name} is given, write 'known {name}'. Put all coefficients in one vector."
            raise CannotDerive(
                f"The estimate of {subject} depends on the unknown {name}, and has no closed form.",
                hint=hint,
            )

    def define_estimate(self, node: Node, value: Polynomial) -> tuple[Polynomial, Relation]:
        """Record `value` as the estimate of `node`; return its symbol and its definition."""
        builder, hat = self.builder, decorate_variable(node, accent="hat")
        self.formulas[node] = value
        if value.shape == ("1", "1"):
            symbol = from_scalar(builder.declare_scalar(hat))
            return symbol, builder.define_name(hat, builder.to_tree(value))
        return builder.define_alias(get_symbol(hat), value)
