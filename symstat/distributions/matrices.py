"""The families of random vectors and matrices, with `x` as the variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from symstat.distributions.family import Cases, instantiate_cases
from symstat.syntax.build import make_call
from symstat.syntax.matrices import TRANSPOSE_MARKS
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import (
    ZERO,
    Add,
    Neg,
    Node,
    Relation,
    Sym,
    map_children,
    substitute_variables,
)


class MatrixParameter(NamedTuple):
    """A parameter whose `shape` names its row and column counts; if square, positive definite."""

    keyword: str
    symbol_name: str
    shape: str = "11"

    @property
    def is_definite(self) -> bool:
        return self.shape[0] == self.shape[1] != "1"


@dataclass(frozen=True)
class MatrixFamily:
    name: str
    display_name: str
    aliases: tuple[str, ...]
    shape: str
    parameters: tuple[MatrixParameter, ...]
    formula: str  # of the density, in which G is the multivariate gamma function at v/2
    condition: str = ""  # of its degrees of freedom
    mean: Cases = field(default_factory=dict)
    variance: Cases = field(default_factory=dict)
    mode: Cases = field(default_factory=dict)

    def bind_arguments(self, arguments: Sequence[Node], size: Node) -> dict[Node, Node]:
        pairs = zip(self.parameters, arguments, strict=True)
        return {Sym(parameter.symbol_name): argument for parameter, argument in pairs} | {
            Sym("d"): size
        }

    def get_cases(
        self, quantity: str, arguments: Mapping[Node, Node]
    ) -> list[tuple[list[Relation], Node]]:
        return instantiate_cases(getattr(self, quantity), arguments)

    def build_density(
        self, variable: Node, arguments: Sequence[Node], size: Node | None = None
    ) -> Node:
        """Return the density of `variable`, which has `size` rows, by default `rows(x)`."""
        bindings = self.bind_arguments(arguments, size or make_call("rows", variable)) | {
            Sym("x"): variable
        }
        bindings[Sym("c")] = make_call("rows", make_call("transpose", variable))
        bindings[Sym("G")] = substitute_variables(
            make_call("multigamma", Sym("d"), parse_matrix_formula("v/2")), bindings
        )
        return _drop_zero_terms(substitute_variables(parse_matrix_formula(self.formula), bindings))


@cache
def parse_matrix_formula(text: str) -> Node:
    return parse_expression(text, transposes=TRANSPOSE_MARKS)


def _drop_zero_terms(node: Node) -> Node:
    if isinstance(node, Add) and node.terms[1:] == (Neg(ZERO),):
        return node.terms[0]
    return map_children(node, _drop_zero_terms)


NORMAL = MatrixFamily(
    "MultivariateNormal",
    "multivariate normal",
    ("MVN", "MVNormal", "MultiNormal", "MultivariateGaussian"),
    "d1",
    (MatrixParameter("mean", "m", "d1"), MatrixParameter("covariance", "S", "dd")),
    "(2 pi)^(-d/2) det(S)^(-1/2) exp(-(1/2) (x - m)^T S^-1 (x - m))",
    mean="m",
    variance="S",
    mode="m",
)
WISHART = MatrixFamily(
    "Wishart",
    "Wishart",
    ("W", "Wish"),
    "dd",
    (MatrixParameter("df", "v"), MatrixParameter("scale", "S", "dd")),
    "(det(x)^((v - d - 1)/2)/(2^(v d/2) det(S)^(v/2) G)) exp(-(1/2) tr(S^-1 x))",
    "v > d - 1",
    mean="v S",
    mode={"v > d + 1": "(v - d - 1) S"},
)
INVERSE_WISHART = MatrixFamily(
    "InverseWishart",
    "inverse-Wishart",
    ("IW", "InvWishart"),
    "dd",
    (MatrixParameter("df", "v"), MatrixParameter("scale", "S", "dd")),
    "(det(S)^(v/2)/(2^(v d/2) G)) det(x)^(-(v + d + 1)/2) exp(-(1/2) tr(S x^-1))",
    "v > d - 1",
    mean={"v > d + 1": "S/(v - d - 1)"},
    mode="S/(v + d + 1)",
)
STUDENT_T = MatrixFamily(
    "MultivariateStudentT",
    "multivariate t",
    ("MultivariateT", "MVT"),
    "d1",
    (
        MatrixParameter("df", "v"),
        MatrixParameter("location", "m", "d1"),
        MatrixParameter("scale", "S", "dd"),
    ),
    "Gamma((v + d)/2)/(Gamma(v/2) (v pi)^(d/2) det(S)^(1/2))"
    " (1 + (x - m)^T S^-1 (x - m)/v)^(-(v + d)/2)",
    "v > 0",
    mean={"v > 1": "m"},
    variance={"v > 2": "(v/(v - 2)) S"},
    mode="m",
)
MATRIX_NORMAL = MatrixFamily(
    "MatrixNormal",
    "matrix normal",
    ("MN",),
    "dc",
    (
        MatrixParameter("mean", "M", "dc"),
        MatrixParameter("rows", "U", "dd"),
        MatrixParameter("columns", "V", "cc"),
    ),
    "(2 pi)^(-d c/2) det(V)^(-d/2) det(U)^(-c/2) exp(-(1/2) tr(V^-1 (x - M)^T U^-1 (x - M)))",
)

MATRIX_FAMILIES = (NORMAL, WISHART, INVERSE_WISHART, STUDENT_T, MATRIX_NORMAL)
NORMAL_NAMES = ("n", "normal", "gaussian", "norm")  # for a vector, these mean `NORMAL`
_FAMILIES_BY_NAME = {name.lower(): f for f in MATRIX_FAMILIES for name in (f.name, *f.aliases)}


def find_matrix_family(name: str) -> MatrixFamily | None:
    return _FAMILIES_BY_NAME.get(name.lower())
