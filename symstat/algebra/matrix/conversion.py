"""From a tree to a polynomial in matrices, and back in the order that a lecturer would use."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sympy import Expr, Mul, S, Symbol

from symstat.algebra.conversion import to_sympy
from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.matrix.polynomials import (
    Atom,
    Factor,
    Polynomial,
    from_scalar,
    make_identity,
    multiply_polynomials,
    sum_polynomials,
)
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import factor_expression, has_minus
from symstat.errors import CannotDerive
from symstat.syntax import tree as t
from symstat.syntax.build import (
    make_call,
    make_inverse,
    make_product,
    make_quotient,
    make_sum,
    make_transpose,
)
from symstat.syntax.tree import Node, Sym, list_symbols, make_variable, walk_tree


@dataclass
class MatrixAlgebra:
    """The scalar symbols (`scope`) and the vectors and matrices (`atoms`) of a problem."""

    scope: Scope
    atoms: dict[Node, Atom]

    def declare_array(
        self, symbol: Sym, shape: tuple[str, str], is_symmetric: bool = False
    ) -> Atom:
        atom = self.atoms[symbol] = Atom(replace(symbol, is_array=True), shape, is_symmetric)
        return atom

    def mark_arrays(self, node: Node) -> Node:
        """Return `node` with `is_array` set on its vectors and matrices."""
        if isinstance(node, Sym):
            return self.atoms[node].tree if node in self.atoms else node
        return t.map_children(node, self.mark_arrays)

    def to_polynomial(self, node: Node) -> Polynomial:
        if not self.has_arrays(node):
            return from_scalar(to_sympy(node, self.scope.squared_names))
        match node:
            case Sym():
                return self.atoms[node].polynomial
            case t.Add(terms):
                return sum_polynomials(map(self.to_polynomial, terms))
            case t.Neg(body):
                return self.to_polynomial(body).scale_coefficients(S.NegativeOne)
            case t.Mul(factors):
                return multiply_polynomials(
                    self.to_polynomial(factor).single_term for factor in factors
                )
            case t.Div(numerator, denominator) if not self.has_arrays(denominator):
                return self.to_polynomial(numerator) * self.to_polynomial(denominator).inverse
            case t.Pow(body, t.Neg(t.Num("1"))) if self.to_polynomial(body):
                return self.to_polynomial(body).inverse
            case t.Call("transpose", (body,)):
                return self.to_polynomial(body).single_term.transpose
            case t.Call("tr", (body,)):
                return self.to_polynomial(body).trace
            case t.Call("identity", (size,)):
                return make_identity(t.get_name(size)).polynomial
            case t.Call("ones", (size,)):
                return Atom(node, (t.get_name(size), "1")).polynomial
            case t.Call("diag", (Sym() as body,)):
                length = self.atoms[body].shape[0]
                return Atom(self.mark_arrays(node), (length, length), True).polynomial
        raise CannotDerive("symstat has no algebra for this use of a matrix.", node.span)

    def expand_logarithm(self, node: Node) -> Polynomial:
        """Return the log of the density `node`, a product of powers, determinants and
        exponentials."""
        match node:
            case t.Num("1"):
                return Polynomial()
            case t.Call("exp", (exponent,)) | t.Pow(Sym("e"), exponent):
                return self.to_polynomial(exponent)
            case t.Mul(factors) if list_symbols(node):
                return sum_polynomials(map(self.expand_logarithm, factors))
            case t.Div(numerator, denominator):
                return self.expand_logarithm(numerator) - self.expand_logarithm(denominator)
            case t.Call("sqrt", (body,)):
                return self.expand_logarithm(body).scale_coefficients(S.Half)
            case t.Call("det" | "abs", (body,)) if self.has_arrays(body):
                return self.expand_log_determinant(self.to_polynomial(body))
            case t.Pow(base, power) if not self._is_square(node) and not self.has_arrays(power):
                return self.expand_logarithm(base).scale_coefficients(
                    to_sympy(power, self.scope.squared_names)
                )
            case t.Call("multigamma", args):
                return Atom(
                    make_call(node.name, *map(self.simplify_tree, args)), kind="log"
                ).polynomial
        if self.has_arrays(node):
            raise CannotDerive("symstat finds no known kernel in this.", node.span)
        return self.expand_scalar_log(to_sympy(node, self.scope.squared_names))

    def expand_scalar_log(self, number: Expr) -> Polynomial:
        """Return the log of `number`. The atom for the log of a symbol has it as its `inner`."""
        powers = [(number, S.One)] if number.is_number else number.as_powers_dict().items()
        atoms = (
            (Atom(self.build_scalar_tree(base), kind="log", inner=from_scalar(base)), power)
            for base, power in powers
            if base != 1
        )
        return sum_polynomials(atom.polynomial.scale_coefficients(power) for atom, power in atoms)

    def expand_log_determinant(self, matrix: Polynomial) -> Polynomial:
        ((coefficient, word),) = matrix.inverse.inverse
        parts = [self.expand_scalar_log(coefficient).scale_coefficients(Symbol(matrix.shape[0]))]
        for atom, _, is_inverse in (factor for factor in word if factor.atom.kind != "identity"):
            log_determinant = Atom(
                make_call("det", self.to_tree(atom.polynomial)), kind="log", inner=atom.polynomial
            )
            parts.append(log_determinant.polynomial.scale_coefficients(S(-1 if is_inverse else 1)))
        return sum_polynomials(parts)

    def simplify_tree(self, node: Node) -> Node:
        return self.to_tree(self.to_polynomial(node))

    def build_scalar_tree(self, expr: Expr) -> Node:
        is_polynomial = expr.is_polynomial() and not (expr.is_Mul and len(expr.args) > 2)
        return build_display_tree(
            expr.expand() if is_polynomial else factor_expression(expr, self.scope), self.scope
        )

    def to_tree(self, polynomial: Polynomial) -> Node:
        return make_sum(
            self._build_term(c, list(map(self._build_factor, word))) for c, word in polynomial
        )

    def build_factored_tree(self, polynomial: Polynomial, factor: Expr) -> Node:
        """Return the tree of `polynomial` with the scalar `factor` factored out."""
        if len(polynomial) < 2:
            return self.to_tree(polynomial)
        return self._build_term(factor, [self.to_tree(polynomial.scale_coefficients(1 / factor))])

    def build_exponential(self, logarithm: Polynomial, constant: Polynomial | None = None) -> Node:
        """Return exp(`logarithm`) as powers followed by an exponential. The powers that are among
        the terms of `constant` form a leading fraction."""
        above, below, after, rest = list[Node](), list[Node](), list[Node](), []
        for power, word in logarithm:
            if not (word and word[0].atom.kind == "log"):
                rest.append((power, word))
                continue
            is_constant = (power, word) in (constant or ())
            is_below = is_constant and power.expand().could_extract_minus_sign()
            base, signed_power = word[0].atom.tree, -power if is_below else power
            target = below if is_below else above if is_constant else after
            target.append(
                base if signed_power == 1 else t.Pow(base, self.build_exponent(signed_power))
            )
        exponent = Polynomial(rest)
        half = -S.Half if all(word for _, word in exponent) else S.NegativeOne
        tail = [
            make_call(
                "exp", self.build_factored_tree(exponent, half * find_common_factor(exponent))
            )
        ]
        return make_product(
            [
                make_quotient(make_product(above), make_product(below)),
                *after,
                *(tail if exponent else []),
            ]
        )

    def build_exponent(self, power: Expr) -> Node:
        expanded = power.expand()
        if expanded.is_Add and all(map(has_minus, expanded.args)):
            return t.Neg(self.build_exponent(-expanded))
        is_halved = expanded.is_Add and all(
            term.is_number or term.as_coeff_Mul()[0].q == 2 for term in expanded.args
        )
        is_halved = is_halved and sum(not term.is_Integer for term in expanded.args) > 1
        return (
            t.Div(self.build_scalar_tree(2 * expanded), t.TWO)
            if is_halved
            else self.build_scalar_tree(expanded)
        )

    def _build_term(self, coefficient: Expr, factors: list[Node]) -> Node:
        scalar = (
            coefficient.expand()
            if coefficient.is_polynomial()
            else factor_expression(coefficient, self.scope)
        )
        if all(map(has_minus, scalar.args)) if scalar.is_Add else has_minus(scalar):
            return t.Neg(self._build_term(-scalar, factors))
        if not factors:
            return self.build_scalar_tree(scalar)
        parts = [
            self.build_exponent(scalar)
            if scalar.is_Add and scalar.is_polynomial()
            else self.build_scalar_tree(scalar)
        ]
        kept = [part for part in (*parts, *factors) if part != t.ONE]
        return make_product(kept)

    def _build_factor(self, factor: Factor) -> Node:
        atom = factor.atom
        inside = self.to_tree(atom.inner) if atom.inner and atom.kind != "log" else atom.tree
        tree = {
            "identity": make_call("identity", make_variable(atom.shape[0]))
            if atom.shape[0] != "1"
            else inside,
            "trace": make_call("tr", inside),
            "log": make_call("log", inside),
        }.get(atom.kind, inside)
        tree = make_transpose(tree) if factor.is_transposed else tree
        return make_inverse(tree) if factor.is_inverse else tree

    def _is_square(self, node: Node) -> bool:
        return t.is_variable(node) and t.get_symbol(node).name in self.scope.squared_names

    def has_arrays(self, node: Node) -> bool:
        return any(
            part in self.atoms
            if isinstance(part, Sym)
            else isinstance(part, t.Call) and part.name in ("identity", "ones")
            for part in walk_tree(node)
        )


def find_common_factor(polynomial: Polynomial, among: Iterable[Expr] | None = None) -> Expr:
    """Return the product of the powers of symbols common to all coefficients of `polynomial`."""
    powers = [set(Mul.make_args(c.factor() if c.is_Add else c)) for c, _ in polynomial]
    shared = set.intersection(*powers) if powers else set()
    allowed_symbols = None if among is None else set(among)
    return Mul(
        *(
            p
            for p in shared
            if p.free_symbols and (allowed_symbols is None or p.free_symbols <= allowed_symbols)
        )
    )
