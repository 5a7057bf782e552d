"""Polynomials in matrices of symbolic size, whose coefficients are SymPy's scalars.

Products keep their order, and a bracket such as `(y - X beta)` is one atom until it is expanded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sympy import Add, Expr, S

from symstat.algebra.rational import is_zero
from symstat.syntax.tree import ONE, Node

AtomKind = Literal["symbol", "identity", "bracket", "trace", "log"]


@dataclass(frozen=True)
class Atom:
    """A `log` is that of the number `tree`, which is the determinant of `inner` if there is one."""

    tree: Node
    shape: tuple[str, str] = ("1", "1")
    is_symmetric: bool = False
    kind: AtomKind = "symbol"
    inner: Polynomial | None = None

    @property
    def polynomial(self) -> Polynomial:
        return Polynomial([(S.One, (Factor(self),))])


class Factor(NamedTuple):
    atom: Atom
    is_transposed: bool = False
    is_inverse: bool = False

    @property
    def shape(self) -> tuple[str, str]:
        rows, columns = self.atom.shape
        return (columns, rows) if self.is_transposed else (rows, columns)

    @property
    def transpose(self) -> Factor:
        is_same = self.atom.is_symmetric or self.atom.shape == ("1", "1")
        return self if is_same else self._replace(is_transposed=not self.is_transposed)

    @property
    def inverse(self) -> Factor:
        return (
            self if self.atom.kind == "identity" else self._replace(is_inverse=not self.is_inverse)
        )

    def apply_operators(self, value: Polynomial) -> Polynomial:
        """Return `value`, transposed and inverted as this factor's atom is."""
        value = value.transpose if self.is_transposed else value
        return value.inverse if self.is_inverse else value


Word = tuple[Factor, ...]
Term = tuple[Expr, Word]


class Polynomial:
    """Terms in the order in which they were first met. The empty word is the number 1."""

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        merged: dict[Word, Expr] = {}
        for coefficient, word in terms:
            merged[word] = merged.get(word, S.Zero) + coefficient
        kept = (
            (c, word) for word, c in merged.items() if not (c == 0 or (c.is_Add and is_zero(c)))
        )
        self.terms: tuple[Term, ...] = tuple(kept)

    def __iter__(self) -> Iterator[Term]:
        return iter(self.terms)

    def __len__(self) -> int:
        return len(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and set(self) == set(other)

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial([*self, *other])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other.scale_coefficients(S.NegativeOne)

    def __mul__(self, other: Polynomial) -> Polynomial:
        return Polynomial((a * b, _multiply_words(u, v)) for a, u in self for b, v in other)

    def scale_coefficients(self, number: Expr) -> Polynomial:
        return Polynomial((number * coefficient, word) for coefficient, word in self)

    @property
    def shape(self) -> tuple[str, str]:
        word = self.terms[0][1] if self.terms else ()
        return (word[0].shape[0], word[-1].shape[1]) if word else ("1", "1")

    @property
    def scalar_value(self) -> Expr | None:
        """The value of the polynomial, or None if it contains a matrix."""
        return None if any(word for _, word in self) else sum((c for c, _ in self), S.Zero)

    @property
    def transpose(self) -> Polynomial:
        return Polynomial((c, tuple(f.transpose for f in reversed(word))) for c, word in self)

    @property
    def inverse(self) -> Polynomial:
        """The inverse. A product is inverted factor by factor only if all factors are square."""
        ((coefficient, word),) = self.single_term
        if any(len(set(factor.shape)) > 1 for factor in word):
            word = (_make_bracket(Polynomial([(S.One, word)])),)
        return Polynomial([(1 / coefficient, tuple(f.inverse for f in reversed(word)))])

    @property
    def single_term(self) -> Polynomial:
        """The polynomial as one term, bracketed if it has several."""
        return self if len(self) < 2 else Polynomial([(S.One, (_make_bracket(self),))])

    @property
    def trace(self) -> Polynomial:
        def build_trace(word: Word) -> Word:
            inner = Polynomial([(S.One, word)])
            is_number = inner.shape == ("1", "1")
            return word if is_number else (Factor(Atom(ONE, kind="trace", inner=inner)),)

        return Polynomial((coefficient, build_trace(word)) for coefficient, word in self)

    @property
    def expansion(self) -> Polynomial:
        """The polynomial with its brackets expanded, except the inverted ones."""

        def expand_factor(factor: Factor) -> Polynomial:
            inner = factor.atom.inner
            is_open = inner is not None and factor.atom.kind == "bracket" and not factor.is_inverse
            return (
                factor.apply_operators(inner.expansion)
                if inner and is_open
                else from_factors(factor)
            )

        return sum_polynomials(
            multiply_polynomials(map(expand_factor, word)).scale_coefficients(c) for c, word in self
        )

    def iterate_atoms(self) -> Iterator[Atom]:
        for factor in (factor for _, word in self for factor in word):
            yield factor.atom
            yield from factor.atom.inner.iterate_atoms() if factor.atom.inner else ()

    def has_unknown(self, unknown: Atom | Expr) -> bool:
        if isinstance(unknown, Atom):
            return unknown in self.iterate_atoms()
        polynomials = (self, *filter(None, (atom.inner for atom in self.iterate_atoms())))
        return any(c.has(unknown) for polynomial in polynomials for c, _ in polynomial)

    def select_terms(self, unknown: Atom | Expr) -> Polynomial:
        terms = ((part, word) for c, word in self for part in Add.make_args(c))
        return Polynomial(term for term in terms if Polynomial([term]).has_unknown(unknown))

    def substitute_atom(self, atom: Atom, value: Polynomial) -> Polynomial:
        """Replace `atom`, which must not occur under a logarithm, by `value`."""

        def substitute_factor(factor: Factor) -> Polynomial:
            inner = factor.atom.inner
            if factor.atom == atom:
                return factor.apply_operators(value)
            if inner is None or not inner.has_unknown(atom):
                return from_factors(factor)
            inner = inner.substitute_atom(atom, value)
            return (
                inner.trace
                if factor.atom.kind == "trace"
                else factor.apply_operators(_factor_difference(inner))
            )

        return sum_polynomials(
            multiply_polynomials(map(substitute_factor, word)).scale_coefficients(c)
            for c, word in self
        )


def from_scalar(number: Expr) -> Polynomial:
    return Polynomial([(number, ())])


def from_factors(*word: Factor) -> Polynomial:
    return Polynomial([(S.One, word)])


def sum_polynomials(parts: Iterable[Polynomial]) -> Polynomial:
    return Polynomial(term for part in parts for term in part)


def multiply_polynomials(parts: Iterable[Polynomial]) -> Polynomial:
    result = from_factors()
    for part in parts:
        result *= part
    return result


def make_identity(size: str) -> Atom:
    return Atom(ONE, (size, size), True, "identity")


def _make_bracket(inner: Polynomial) -> Factor:
    return Factor(Atom(ONE, inner.shape, inner.transpose == inner, "bracket", inner))


def _factor_difference(inner: Polynomial) -> Polynomial:
    """Rewrite `c a - c b` as `c (a - b)`, with a and b sorted so that like terms combine."""
    if len(inner) == 2 and is_zero(sum(c for c, _ in inner)) and inner.terms[0][0] ** 2 != 1:
        (c, first), (_, second) = sorted(inner, key=lambda term: repr(term[1]), reverse=True)
        return (from_factors(*first) - from_factors(*second)).single_term.scale_coefficients(c)
    return inner.single_term


def _multiply_words(left: Word, right: Word) -> Word:
    """Return `left` times `right`, cancelling inverses and dropping redundant identities."""
    kept: list[Factor] = []
    for factor in (*left, *right):
        if kept and kept[-1] == factor.inverse:
            kept.pop()
        elif factor.atom.kind != "identity":
            kept.append(factor)
    factors = (*left, *right)
    return tuple(kept) if kept or not factors else (Factor(make_identity(factors[0].shape[0])),)
