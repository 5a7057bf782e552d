"""What is known before any line is read: the model, and the user's assumptions."""

from dataclasses import dataclass, field

from symstat.distributions.distribution import Distribution
from symstat.inference.model_completion import complete_model
from symstat.model.matrix_model import MatrixModel, read_matrix_model
from symstat.model.matrix_statements import read_matrix_statements
from symstat.model.model import Model
from symstat.model.statements import read_conditions
from symstat.syntax.build import make_call, make_product, make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    IndexedReduction,
    Node,
    Relation,
    get_symbol,
    list_symbols,
    make_variable,
)


@dataclass
class Premises:
    conditions: list[Relation] = field(default_factory=list)
    integers: set[str] = field(default_factory=set)  # by letter: `x` for x_i
    model: Model | None = None
    vectors: MatrixModel | None = None  # in place of a model of numbers

    @classmethod
    def read(cls, model: str | None, assume: str | None) -> Premises:
        stated = read_conditions(assume or "")
        premises = cls(list(stated.inequalities), {get_symbol(v).base for v in stated.integers})
        if model and (statements := read_matrix_statements(model)):
            premises.vectors = read_matrix_model(statements, with_priors=True, is_strict=False)
        elif model and model.strip():
            premises.model = complete_model(model, with_priors=True)
            premises._add_ranges(premises.model)
        return premises

    def _add_ranges(self, model: Model) -> None:
        parameters = {get_symbol(make_variable(parameter.name)) for parameter in model.parameters}
        for range_ in model.space.ranges:
            symbol = get_symbol(range_.variable)
            counts = range_.choices and all(to_text(c).isdigit() for c in range_.choices)
            if range_.integer or counts:
                self.integers.add(symbol.base if symbol.sub.isalpha() else symbol.name)
            for ends, sign in ((range_.lower_bounds, ">"), (range_.upper_bounds, "<")):
                # Data are drawn without regard to the parameters, so that indicators are tested.
                fixed = (
                    e
                    for e in ends
                    if not (range_.observed and parameters & {*list_symbols(e.value)})
                )
                self.conditions += [
                    make_relation(range_.variable, sign + "=" * e.closed, e.value) for e in fixed
                ]

    def likelihood(self) -> Node | None:
        if self.vectors:
            return self.vectors.build_likelihood()
        if self.model is None:
            return None
        factors = []
        for sample in self.model.samples:
            density = self.gated(sample.distribution)
            size = make_variable(str(sample.size))
            factors.append(
                density
                if sample.index is None
                else IndexedReduction("prod", density, sample.index.name, ONE, size)
            )
        return make_product(factors)

    def gated(self, distribution: Distribution) -> Node:
        """A density, with its indicator if the support moves."""
        assert self.model is not None
        parameters = {
            get_symbol(make_variable(parameter.name)) for parameter in self.model.parameters
        }
        own = set(map(get_symbol, distribution.variables))
        moving = (c for c in distribution.support if (parameters - own) & set(list_symbols(c)))
        return make_product(
            [distribution.density, *(make_call("indicator", chain) for chain in moving)]
        )

    def prior(self) -> Node | None:
        if self.vectors and self.vectors.priors:
            return make_product(block.density for block in self.vectors.priors)
        if self.model is None or not self.model.priors:
            return None
        densities = []
        for prior in self.model.priors:
            moving = (c for c in prior.distribution.support if len(list_symbols(c)) > 1)
            densities += [prior.distribution.density, *(make_call("indicator", c) for c in moving)]
        return make_product(densities)

    def sizes(self) -> dict[str, Node]:
        """The size of each sample, by its letter."""
        samples = (s for s in self.model.samples if s.index is not None) if self.model else ()
        return {sample.names[0].base.lower(): make_variable(str(sample.size)) for sample in samples}

    def parameters(self) -> tuple[Node, ...]:
        if self.vectors:
            return tuple(map(self.vectors.get_node, self.vectors.unknowns))
        return tuple(make_variable(p.name) for p in self.model.parameters) if self.model else ()
