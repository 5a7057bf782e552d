"""Line layout of a step's rows: alignment, punctuation and line breaking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from symstat.derivation.messages import get_statement, to_prose
from symstat.derivation.steps import Row, Step
from symstat.render.media import Medium
from symstat.syntax.tree import Add, Call, Mul, Node, Relation


@dataclass(frozen=True)
class Line:
    left: str
    right: str  # starts with the relation operator
    note: str = ""
    is_list: bool = False


def build_lines(step: Step, medium: Medium) -> list[Line]:
    if not step.rows:
        return []
    formulas = [get_statement(row.formula) for row in step.rows]
    lefts = [
        medium.printer(formula.operands[0])
        if isinstance(formula, Relation) and not row.is_continuation
        else ""
        for row, formula in zip(step.rows, formulas, strict=True)
    ]
    margin = min(max(map(medium.measure_formula, lefts)), medium.line_width * 0.6)
    max_width = medium.line_width - margin - step.boxed
    blocks = [
        list(_build_row_lines(row, left, max_width, margin, medium))
        for row, left in zip(step.rows, lefts, strict=True)
    ]

    formula_width = max(medium.measure_formula(line.right) for block in blocks for line in block)
    reason_width = max(medium.measure_prose(row.reason) for row in step.rows)
    is_reason_inline = (
        formula_width + reason_width + medium.measure_formula(medium.formula_separator) <= max_width
    )
    lines = []
    for row, block in zip(step.rows, blocks, strict=True):
        punctuation = step.punctuation if row is step.rows[-1] else "," if step.boxed else ""
        block = [
            replace(
                line,
                left=medium.finalize_formula(line.left),
                right=medium.finalize_formula(line.right),
            )
            for line in block
        ]
        reason = to_prose(row.reason)
        if row.gap_number:  # the number and hint follow the punctuation, and are never omitted
            fits = medium.measure_prose(row.reason) + 4 <= max_width
            note = medium.format_note(reason if is_reason_inline or fits else reason[:1])
            block[-1] = replace(
                block[-1],
                right=block[-1].right + punctuation,
                note=note if is_reason_inline else "",
            )
            if not is_reason_inline:
                block.append(Line("", medium.reason_indent + note, is_list=block[-1].is_list))
        elif row.reason and is_reason_inline:
            block[-1] = replace(block[-1], note=medium.format_note((*reason, punctuation)))
        elif row.reason and medium.measure_prose(row.reason) + 4 <= max_width:
            reason_line = medium.reason_indent + medium.format_note(
                ("(", *reason, f"){punctuation}")
            )
            block.append(Line("", reason_line, is_list=block[-1].is_list))
        else:
            block[-1] = replace(block[-1], right=block[-1].right + punctuation)
        lines += block
    return lines


def _build_row_lines(
    row: Row, left: str, max_width: float, margin: float, medium: Medium
) -> Iterator[Line]:
    printer, formula = medium.printer, get_statement(row.formula)
    links = [("", formula)]
    if isinstance(formula, Relation):
        links = [
            (f"{printer.format_operator(op)} ", right) for _, op, right in formula.iterate_links()
        ]
    rights = [" ".join(sign + printer(right) for sign, right in links)]
    if medium.measure_formula(rights[0]) > max_width:
        rights = [
            part for sign, right in links for part in _wrap_formula(sign, right, max_width, medium)
        ]
    if medium.measure_formula(left) > margin:
        yield Line("", _fit_line(left, max_width, medium))
        left = ""
    lines = [Line(left, rights[0]), *(Line("", right) for right in rights[1:])]
    for extra in map(get_statement, row.side_formulas):
        last = lines[-1]
        joined = f"{last.right},{medium.formula_separator}{printer(extra)}"
        if medium.measure_formula(joined) <= (medium.line_width if last.is_list else max_width):
            lines[-1] = replace(last, right=joined)
            continue
        lines[-1] = replace(last, right=last.right + ",")
        if len(rights) == 1:  # a list of formulas has nothing to align on
            lines = [Line("", f"{line.left} {line.right}".strip(), is_list=True) for line in lines]
            lines.append(
                Line("", _fit_line(printer(extra), medium.line_width, medium), is_list=True)
            )
        else:
            lines.append(Line("", _fit_line(medium.indent + printer(extra), max_width, medium)))
    yield from lines


def _wrap_formula(sign: str, node: Node, max_width: float, medium: Medium) -> list[str]:
    lines = [sign]
    for index, (separator, break_prefix, piece) in enumerate(
        _split_at_breakpoints(node, max_width - 3, medium)
    ):
        if index and medium.measure_formula(lines[-1] + separator + piece) > max_width:
            lines.append(medium.indent + break_prefix + piece)
        else:
            lines[-1] += separator + piece
    return [_fit_line(line, max_width, medium) for line in lines]


def _split_at_breakpoints(
    node: Node, max_width: float, medium: Medium
) -> Sequence[tuple[str, str, str]]:
    """Split `node` into (inline separator, line-break prefix, text) triples."""
    printer = medium.printer
    if medium.measure_formula(printer(node)) <= max_width:
        return [("", "", printer(node))]
    if isinstance(node, Add):
        rest = (("", "", printer.format_signed_term(term)) for term in node.terms[1:])
        return [("", "", printer(node.terms[0])), *rest]
    if isinstance(node, Call) and node.name == "exp" and isinstance(node.args[0], Add):
        pieces = list(_split_at_breakpoints(node.args[0], 0, medium))
        pieces[0] = ("", "", medium.exp_brackets[0] + pieces[0][2])
        return [*pieces[:-1], (*pieces[-1][:2], pieces[-1][2] + medium.exp_brackets[1])]
    if isinstance(node, Mul):
        segments: list[tuple[str, str, str]] = []
        for factor, following in zip(node.factors, (*node.factors[1:], None), strict=True):
            text = printer.format_factor(factor, following)
            (_, _, first), *more = (
                _split_at_breakpoints(factor, max_width, medium)
                if text == printer(factor)
                else [("", "", text)]
            )
            segments += [
                (printer.dot if segments else "", medium.multiplication_sign, first),
                *more,
            ]
        return segments
    return [("", "", printer(node))]


def _fit_line(line: str, max_width: float, medium: Medium) -> str:
    size = medium.measure_formula(line)
    return line if size <= max_width else medium.scale_line(line, max_width)
