"""Worksheets: numbered gaps in the derived rows, and an answer key with the same numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from symstat.derivation.messages import Formula, Message, get_statement, join_sentences
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row, Step
from symstat.render.detail import split_paragraphs
from symstat.render.media import BLANK
from symstat.syntax.tree import (
    Apply,
    Brace,
    Call,
    Deriv,
    IndexedReduction,
    Integral,
    Neg,
    Node,
    Relation,
    walk_tree,
)
from symstat.verify.claims import Claim, RootClaim


def insert_gaps(steps: Sequence[Step], is_key: bool) -> tuple[Step, ...]:
    """Return `steps` with numbered gaps, except in the problem statement and the prior."""
    numbers, result = count(1), list[Step]()
    for index, paragraph in enumerate(split_paragraphs(steps)):
        is_given = index == 0 or paragraph[0].section is SectionKind.PRIOR
        result += (
            step if is_given else replace(step, rows=tuple(_build_gap_rows(step, numbers, is_key)))
            for step in paragraph
        )
    return tuple(result)


def _build_gap_rows(step: Step, numbers: Iterator[int], is_key: bool) -> Iterator[Row]:
    for row in step.rows:
        if not (step.boxed or isinstance(row.formula, Claim)):
            yield row
            continue
        number = next(numbers)
        if is_key:
            yield replace(
                row, gap_number=number, reason=join_sentences((f"[{number}]",), row.reason)
            )
            continue
        hint = row.reason or _infer_hint(row, step)
        yield replace(
            row,
            formula=_mask_formula(row.formula, row is step.rows[-1]),
            side_formulas=tuple(
                _mask_formula(f, True) if isinstance(f, Claim) else f for f in row.side_formulas
            ),
            reason=join_sentences((f"[{number}]",), hint and Message("worksheet.hint", hint=hint)),
            gap_number=number,
        )


def _mask_formula(formula: Formula, is_last: bool) -> Node:
    """Mask the right side of `formula`, and both sides of a non-final `RootClaim`."""
    relation = get_statement(formula)
    if not isinstance(relation, Relation):
        return BLANK
    left = BLANK if isinstance(formula, RootClaim) and not is_last else relation.operands[0]
    return Relation((left, BLANK), relation.ops[:1])


def _infer_hint(row: Row, step: Step) -> Message | None:
    """Return a hint inferred from the structure of `row`, or None if no pattern applies."""
    relation = get_statement(row.formula)
    if not isinstance(relation, Relation):
        return None
    left, right = relation.operands[:2]
    parts = list(walk_tree(right))
    labels = [part.label for part in parts if isinstance(part, Brace)]
    order = left.primes if isinstance(left, Apply) else 0
    if isinstance(signless := left.body if isinstance(left, Neg) else left, Deriv):
        order = sum(part.order for part in walk_tree(signless) if isinstance(part, Deriv))
    is_solving, is_first = isinstance(row.formula, RootClaim), row is step.rows[0]
    hints = {
        "numbers": isinstance(row.formula, Claim) and row.formula.point is not None,
        "family": relation.ops[0] == "~",
        "root": is_solving and row is step.rows[-1],
        "score_equation": is_solving and is_first,
        "bayes_theorem": labels == ["likelihood", "prior"],
        "factorisation": len(labels) == 2,
        "logarithm": any(isinstance(x, Call) and x.name == "log" for x in (left, right))
        and not row.is_continuation,
        "product": is_first
        and any(isinstance(part, IndexedReduction) and part.op == "prod" for part in parts),
        "centring": isinstance(left, IndexedReduction)
        and isinstance(right, IndexedReduction)
        and is_first,
        "second_derivative": order == 2,
        "first_derivative": order == 1
        and not (step.heading and step.section is SectionKind.MAXIMUM_CHECK),
        "integral": isinstance(right, Integral),
        "family_moment": isinstance(left, Apply)
        and left.head.name in ("E", "Var", "mode")
        and bool(left.given)
        and not row.is_continuation,
        "mse": isinstance(left, Apply) and left.head.name == "MSE",
        "bias": isinstance(left, Apply) and left.head.name == "bias",
        "continuation": row.is_continuation,
    }
    shape = next((shape for shape, applies in hints.items() if applies), None)
    return Message("worksheet.shape", shape=shape) if shape else None
