"""A model of vectors and matrices: its factors, the shape of each symbol, and its unknowns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sympy import S, Symbol

from symstat.algebra.matrix.conversion import MatrixAlgebra
from symstat.algebra.matrix.polynomials import Atom
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.distributions.argument_names import check_argument_names
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.family import instantiate_condition
from symstat.distributions.matrices import INVERSE_WISHART, NORMAL, WISHART, MatrixFamily
from symstat.errors import CannotDerive, ModelError
from symstat.model.array_inference import ArrayInference
from symstat.model.dependence import check_independence
from symstat.model.input_limits import check_numbers
from symstat.model.matrix_statements import resolve_family, stack_observations, to_positional
from symstat.model.reader import find_squared_names, sort_priors
from symstat.model.shapes import (
    SCALAR,
    ShapedNode,
    ShapeEnvironment,
    ShapeMismatchError,
    get_shape_key,
)
from symstat.model.statements import DistributionStatement, Statements
from symstat.model.usage import (
    check_declared_unknown,
    check_omitted_priors,
    check_prior_conditions,
    check_usage,
)
from symstat.syntax.build import make_product, make_relation
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    ZERO,
    Call,
    DistributionNode,
    ImplicitDimension,
    IndexedReduction,
    Node,
    Num,
    Relation,
    Sym,
    get_symbol,
    is_variable,
    list_symbols,
    make_variable,
    map_children,
    walk_tree,
)

type Unknown = Atom | Symbol


@dataclass(frozen=True)
class MatrixFactor:
    """One statement `name ~ distribution`; a formula prior is unnormalised and has no node."""

    names: tuple[Node, ...]
    variable: Node  # as it appears in the density: `y` for `Y`
    distribution_node: DistributionNode | None
    density: Node
    family: MatrixFamily | None = None
    sample_size: str = ""  # the size of a sample
    conditions: tuple[Relation, ...] = ()

    def reduce_over_sample(self, op: str, body: Node) -> Node:
        index = get_symbol(self.variable).sub
        return (
            IndexedReduction(op, body, index, ONE, make_variable(self.sample_size))
            if self.sample_size
            else body
        )


@dataclass
class MatrixModel:
    algebra: MatrixAlgebra
    samples: list[MatrixFactor]
    priors: list[MatrixFactor]
    unknowns: list[Unknown]
    positive_symbols: set[Sym]  # numbers, weights, and matrices that are positive definite
    stacked_statements: list[tuple[DistributionStatement, dict[Sym, Sym]]] = field(
        default_factory=list
    )

    def get_node(self, unknown: Unknown) -> Node:
        return unknown.tree if isinstance(unknown, Atom) else make_variable(unknown.name)

    @property
    def sample_sizes(self) -> dict[Sym, str]:
        """Return the size of each sample of vectors, keyed by its variable."""
        return {
            get_symbol(factor.variable): factor.sample_size
            for factor in self.samples
            if factor.sample_size
        }

    @property
    def is_regression(self) -> bool:
        return any(len(set(atom.shape) - {"1"}) > 1 for atom in self.algebra.atoms.values())

    def build_likelihood(self) -> Node:
        return make_product(
            factor.reduce_over_sample("prod", factor.density) for factor in self.samples
        )


def read_matrix_model(
    statements: Statements, with_priors: bool, is_strict: bool = True
) -> MatrixModel:
    """Build a matrix model from `statements`, ignoring priors unless `with_priors` is true.

    With priors, `is_strict` requires one for every parameter.
    """
    check_independence(statements)
    check_usage(statements)
    stacks = {
        draw: result for draw in statements.distributions if (result := stack_observations(draw))
    }
    draws = [stacks[draw][0] if draw in stacks else draw for draw in statements.distributions]
    used = {
        symbol
        for draw in draws
        for symbol in list_symbols(draw.distribution)
        if not _is_formula(draw)
    }
    priors = [d for d in draws if _is_formula(d) or get_symbol(d.variables[0]) in used]
    observed = [_add_sample_index(draw, statements) for draw in draws if draw not in priors]
    if not observed:
        raise ModelError("The model has no observations.", hint="Write, say, X_i ~ MVN(mu, Sigma).")
    check_prior_conditions(priors, observed)
    if not with_priors:
        check_omitted_priors(priors, replace(statements, distributions=draws))
    _check_observed(observed)
    reader = _Reader(statements, observed, sort_priors(priors) if with_priors else [])
    reader.known |= {stacked for _, renames in stacks.values() for stacked in renames.values()}
    model = reader.build_model(with_priors and is_strict)
    model.stacked_statements = [(draw, renames) for draw, (_, renames) in stacks.items()]
    _check_restrictions(statements, model)
    names = [get_symbol(model.get_node(unknown)).name for unknown in model.unknowns]
    check_declared_unknown(statements.unknown, names)
    return model


def _check_observed(observed: Sequence[DistributionStatement]) -> None:
    """Raise ModelError if a variable in `observed` has two distributions."""
    names = [get_symbol(draw.variables[0]) for draw in observed]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise ModelError(f"{name.name} has two distributions.", name.span)


def _check_restrictions(statements: Statements, model: MatrixModel) -> None:
    """Reject restrictions in `statements` unless `model` implies them, as with `sigma^2 > 0`."""
    sizes = model.algebra.scope.find_by_role(Role.SIZE)
    counts = {make_variable(size.name) for size in sizes}
    nodes = (
        factor.distribution_node
        for factor in model.priors
        if factor.distribution_node and not factor.family
    )
    scalars = {symbol for node in nodes for symbol in _get_positive_arguments(node)}
    positive = {*model.positive_symbols, *counts, *scalars}
    message = "symstat cannot restrict the parameters of a model of vectors."
    for bound in statements.inequalities:
        match bound:
            case Relation((side, Num("0")), (">",)) | Relation((Num("0"), side), ("<",)) if (
                is_variable(side) and get_symbol(side) in positive
            ):
                continue
        raise CannotDerive(message, bound.span)
    for variable in statements.integers:
        if variable not in counts:
            raise CannotDerive(message, variable.span)


def _get_positive_arguments(node: DistributionNode) -> Iterator[Sym]:
    """Yield the symbols that the scalar prior `node` requires to be positive."""
    for requirement in resolve_distribution(node, [Sym("x")]).requirements:
        side, limit = requirement.relation.operands[:2]
        if requirement.relation.ops == (">",) and limit == ZERO and is_variable(side):
            yield get_symbol(side)


def _is_formula(draw: DistributionStatement) -> bool:
    return isinstance(draw.distribution, DistributionNode) and draw.distribution.name == "Density"


def _add_sample_index(draw: DistributionStatement, statements: Statements) -> DistributionStatement:
    """Return `draw` with its index and `sample_size` set, if it describes a sample."""
    name = get_symbol(draw.variables[0])
    if _is_formula(draw) or len(draw.variables) > 1:
        raise CannotDerive("Give each observed vector a name and a family.", draw.span)
    if draw.sample_size is not None:
        name = replace(name, sub="i")
    elif name.sub not in ("i", "j", "k"):
        return draw
    last = (
        draw.sample_size or statements.sizes.get(name.sub) or Sym("n" if name.sub == "i" else "m")
    )
    if not isinstance(last, Sym):
        raise CannotDerive("Use a letter for the size of this sample.", last.span or draw.span)
    if other := next((s for s in list_symbols(draw.distribution) if s.sub == name.sub), None):
        hint = "Stack the observations into one vector: Y ~ MultivariateNormal(X beta, V)."
        raise CannotDerive(
            "symstat needs these vectors to share one distribution.", other.span, hint
        )
    return draw._replace(variables=(name,), sample_size=last)


class _Reader:
    def __init__(
        self,
        statements: Statements,
        observed: list[DistributionStatement],
        priors: list[DistributionStatement],
    ) -> None:
        self.known = set(map(get_symbol, statements.known))
        self.observed = [self._order_arguments(draw, True) for draw in observed]
        self.priors = priors
        arrays = self._infer_shapes(self.observed).arrays
        self.priors = [
            self._order_arguments(d, get_shape_key(get_symbol(d.variables[0])) in arrays)
            for d in priors
        ]
        self.distribution_statements = [*self.observed, *self.priors]
        self.shapes = self._infer_shapes(self.distribution_statements)
        trees = [
            tree
            for draw in self.distribution_statements
            for tree in (*draw.variables, draw.distribution)
        ]
        self.source_symbols = list(
            dict.fromkeys(symbol for tree in trees for symbol in list_symbols(tree))
        )
        self.squared_names = find_squared_names(trees)
        self.sizes = self._name_sizes()
        wisharts = (
            self._get_arguments(draw)[0] for draw in self.observed if self._is_wishart(draw)
        )
        self.trials = {symbol for df in wisharts for symbol in list_symbols(df)}  # implicitly known

    def _order_arguments(
        self, draw: DistributionStatement, is_array: bool
    ) -> DistributionStatement:
        check_numbers(draw.distribution)
        family = resolve_family(draw, is_array)
        assert isinstance(draw.distribution, DistributionNode)
        if family not in (None, NORMAL, WISHART, INVERSE_WISHART):
            raise CannotDerive(
                f"symstat cannot derive with {draw.distribution.name}.", draw.distribution.span
            )
        if family is None:
            check_argument_names(draw.distribution)
        return (
            draw._replace(distribution=to_positional(family, draw.distribution)) if family else draw
        )

    def _infer_shapes(self, draws: Sequence[DistributionStatement]) -> ShapeEnvironment:
        trees = [
            d.distribution.args[0]
            if _is_formula(d) and isinstance(d.distribution, DistributionNode)
            else make_relation(d.variables[0], "~", d.distribution)
            for d in draws
        ]
        declared = ShapeEnvironment()
        ArrayInference(declared, trees)
        try:
            return declared.infer_shapes(trees)
        except ShapeMismatchError as mismatch:
            raise _build_shape_error(mismatch, trees) from None

    def _name_sizes(self) -> dict[str, str]:
        """Return a name for each size: n for a response, d for a vector of a sample.

        An undeclared symbol d denotes that size.
        """
        shapes, used_names = self.shapes, {s.name for s in self.source_symbols} | {"1"}
        used_names |= {to_text(draw.sample_size) for draw in self.observed if draw.sample_size}
        formulas = {s for d in self.priors if _is_formula(d) for s in list_symbols(d.distribution)}
        used_names -= {s.name for s in {Sym("d"), *formulas & {Sym("p")}} - self.known}
        names = dict(shapes.names) | {"1": "1"}
        matrix_shapes = [
            s for s in map(shapes.resolve_shape, shapes.arrays.values()) if "1" not in s
        ]
        rows = {shape.rows for shape in matrix_shapes if shape.rows != shape.columns}
        for size in (
            size for shape in shapes.arrays.values() for size in shapes.resolve_shape(shape)
        ):
            is_count = size in rows and not any(draw.sample_size for draw in self.observed)
            letters = "nmN" if is_count else "pqr" if rows and size not in rows else "dpq"
            letters = (
                "pdq"
                if "p" not in used_names and Sym("p") in formulas and not is_count
                else letters
            )
            free = (
                name for name in letters + "khlDKLM" if name not in {*used_names, *names.values()}
            )
            names.setdefault(size, next(free))
        return names

    def _resolve_dimensions(self, node: Node) -> Node:
        if isinstance(node, ImplicitDimension):
            return make_variable(self.sizes[self.shapes.find_root(node.name)])
        return map_children(node, self._resolve_dimensions)

    def build_model(self, requires_priors: bool) -> MatrixModel:
        names = [get_symbol(draw.variables[0]) for draw in self.observed]
        observed_symbols = {name: self._to_observed_symbol(name) for name in names}
        random = [get_symbol(variable) for draw in self.priors for variable in draw.variables]
        sizes = [
            *(to_text(d.sample_size) for d in self.observed if d.sample_size),
            *self.sizes.values(),
        ]
        used = dict.fromkeys(
            symbol for draw in self.observed for symbol in list_symbols(draw.distribution)
        )
        free = [
            s for s in used if s not in {*self.known, *names, *self.trials} and s.name not in sizes
        ]
        for symbol in self.known - {*self.source_symbols}:
            raise ModelError(f"The model has no {symbol.name}.", symbol.span)
        for symbol in (s for s in free if requires_priors and s not in random):
            hint = f"Give it a prior, or write 'known {symbol.name}'."
            raise ModelError(f"{symbol.name} has no prior, and is not known.", symbol.span, hint)
        for symbol in (s for s in random if s in self.known or random.count(s) > 1):
            raise ModelError(f"{symbol.name} has a prior already, or is known.", symbol.span)
        unknown = list(dict.fromkeys([*free, *random]))
        if not unknown:
            raise ModelError("The model has no unknown parameter.")
        positive = {
            symbol
            for draw in self.distribution_statements
            for symbol in self._find_positive_symbols(draw)
        }
        algebra = self._build_algebra(observed_symbols, sizes, unknown, positive)
        samples = [
            self._build_factor(d, observed_symbols[n], algebra)
            for d, n in zip(self.observed, names, strict=True)
        ]
        priors = [self._build_factor(draw, draw.variables[0], algebra) for draw in self.priors]
        unknowns = [algebra.atoms.get(symbol) or self._to_symbol(symbol) for symbol in unknown]
        return MatrixModel(algebra, samples, priors, unknowns, positive)

    def _build_algebra(
        self,
        observed_symbols: dict[Sym, Sym],
        sizes: list[str],
        unknown: list[Sym],
        positive: set[Sym],
    ) -> MatrixAlgebra:
        size = Domain(Role.SIZE, (Bound(S.One, True),), integer=True)
        domains = {Symbol(name): size for name in sizes if name != "1"}
        for symbol in self.source_symbols:
            if get_shape_key(symbol) not in self.shapes.arrays and symbol.name not in sizes:
                role = Role.SIZE if symbol in self.trials else Role.KNOWN
                role = Role.PARAMETER if symbol in unknown else role
                lowers = (Bound(S.Zero, False),) if symbol in positive else ()
                domains[self._to_symbol(symbol)] = Domain(role, lowers)
        algebra = MatrixAlgebra(
            Scope(dict(sorted(domains.items(), key=lambda pair: pair[1].role))), {}
        )
        for symbol in (s for s in self.source_symbols if get_shape_key(s) in self.shapes.arrays):
            shape = self.shapes.resolve_shape(self.shapes.arrays[get_shape_key(symbol)])
            rows, columns = (self.sizes[size] for size in shape)
            is_symmetric = rows == columns and symbol in positive
            algebra.declare_array(
                observed_symbols.get(symbol, symbol), (rows, columns), is_symmetric
            )
        return algebra

    def _to_symbol(self, symbol: Sym) -> Symbol:
        return Symbol(f"{symbol.name}^2" if symbol.name in self.squared_names else symbol.name)

    def _to_observed_symbol(self, name: Sym) -> Sym:
        lowercase = replace(name, base=name.base.lower() if len(name.base) == 1 else name.base)
        is_vector = (
            self.shapes.resolve_shape(self.shapes.arrays[get_shape_key(name)]).columns == "1"
        )
        return lowercase if is_vector and lowercase not in self.source_symbols else name

    def _get_arguments(self, draw: DistributionStatement) -> tuple[Node, ...]:
        return draw.distribution.args if isinstance(draw.distribution, DistributionNode) else ()

    def _is_wishart(self, draw: DistributionStatement) -> bool:
        return isinstance(draw.distribution, DistributionNode) and draw.distribution.name in (
            WISHART.name,
            INVERSE_WISHART.name,
        )

    def _find_positive_symbols(self, draw: DistributionStatement) -> Iterator[Sym]:
        """Yield the symbols that form a covariance in `draw`, except the A of `A V A^T`."""
        is_normal = (
            isinstance(draw.distribution, DistributionNode)
            and draw.distribution.name == NORMAL.name
        )
        trees = (
            self._get_arguments(draw)[1:]
            if is_normal
            else (*self._get_arguments(draw), *draw.variables)
        )
        transposed = {
            p.args[0]
            for t in trees
            for p in walk_tree(t)
            if isinstance(p, Call) and p.name == "transpose"
        }
        for symbol in (symbol for tree in trees for symbol in list_symbols(tree)):
            shape = self.shapes.infer_shape(symbol) or SCALAR
            is_weight = any(Call("diag", (symbol,)) in walk_tree(tree) for tree in trees)
            if symbol not in transposed and (shape.rows == shape.columns or is_weight):
                yield symbol

    def _build_factor(
        self, draw: DistributionStatement, variable: Node, algebra: MatrixAlgebra
    ) -> MatrixFactor:
        node = algebra.mark_arrays(self._resolve_dimensions(draw.distribution))
        assert isinstance(node, DistributionNode)
        marked, count = (
            algebra.mark_arrays(variable),
            to_text(draw.sample_size) if draw.sample_size else "",
        )
        names = tuple(
            replace(v, is_array=True)
            if isinstance(v, Sym) and get_shape_key(v) in self.shapes.arrays
            else v
            for v in draw.variables
        )
        if _is_formula(draw):
            if node.keywords[0] != "propto" or len(node.args) > 2:
                raise CannotDerive("Give this prior up to a constant, with propto.", draw.span)
            return MatrixFactor(names, marked, None, node.args[0])
        if (family := resolve_family(draw, variable in algebra.atoms)) is None:
            scalar = resolve_distribution(node, [variable])
            return MatrixFactor(names, marked, scalar.node, scalar.density)
        if count and family is not NORMAL:
            raise CannotDerive("Give the sum of these matrices as one observation.", draw.span)
        size = make_variable(algebra.atoms[variable].shape[0])
        bindings = family.bind_arguments(node.args, size)
        conditions = (
            (instantiate_condition(family.condition, bindings),) if family.condition else ()
        )
        return MatrixFactor(
            names,
            marked,
            node,
            family.build_density(marked, node.args, size),
            family,
            count,
            conditions,
        )


def _build_shape_error(mismatch: ShapeMismatchError, trees: Sequence[Node]) -> ModelError:
    def describe_shape(side: ShapedNode) -> str:
        rows, columns = (size == "1" for size in side.shape)
        noun = ("matrix", "column vector", "row vector", "number")[2 * rows + columns]
        is_named = noun != "number" and not any("#" in size for size in side.shape)
        return " × ".join(side.shape) if is_named else f"a {noun}"

    first, second = mismatch.first, mismatch.second
    actual = f"{to_text(second.node)} is {describe_shape(second)} here"
    if first.node is second.node:
        is_same = first.shape == second.shape
        expected = (
            "which cannot stand there" if is_same else f"where {describe_shape(first)} is needed"
        )
        spans = (part.span for tree in trees for part in walk_tree(tree) if part == second.node)
        other = next((span for span in spans if span and span != second.node.span), None)
        hint = (
            other and f"It is {describe_shape(second)} in this place:\n{other.format_underlined()}"
        )
        return ModelError(f"The shapes do not fit: {actual}, {expected}.", second.node.span, hint)
    location = f":\n{first.node.span.format_underlined()}" if first.node.span else "."
    return ModelError(
        f"The shapes do not fit: {actual},",
        second.node.span,
        f"but {to_text(first.node)} is {describe_shape(first)}{location}",
    )
