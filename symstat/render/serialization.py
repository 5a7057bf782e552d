"""A derivation as plain data, which is what `--format json` prints."""

from dataclasses import replace
from typing import Any

from symstat.derivation.messages import find_formulas, get_statement
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.derivation.steps import Step, Table
from symstat.render.media import PAGE
from symstat.render.messages import get_catalogue
from symstat.render.text import escape_latex
from symstat.syntax.latex import to_latex
from symstat.syntax.printer import to_text

format_latex_prose = replace(PAGE, escape_text=escape_latex, wrap_math="${}$".format).format_prose


def serialize_derivation(derivation: Derivation) -> dict[str, Any]:
    return {
        "task": derivation.task,
        "status": derivation.status,
        "results": {key: _serialize_result(result) for key, result in derivation.results.items()},
        "steps": [_serialize_step(step) for step in derivation.steps],
        "conditions": [to_text(condition) for condition in derivation.conditions],
    }


def _serialize_result(result: Quantity | NamedDistribution) -> dict[str, Any]:
    record: dict[str, Any] = {"latex": to_latex(result.tree)}
    if isinstance(result, NamedDistribution):
        return record | {
            "family": result.family,
            "parameters": list(map(_serialize_result, result.parameters)),
        }
    return record if result.value is None else record | {"value": result.value}


def _serialize_step(step: Step) -> dict[str, Any]:
    """Serialize `step` with complete statements as rows, or else its inline formulas."""
    rows = [
        r", \qquad ".join(to_latex(get_statement(f)) for f in (row.formula, *row.side_formulas))
        for row in step.rows
    ]
    inline = find_formulas(get_catalogue().format_text((*step.text, *step.trailing_text)))
    formula = r" \\ ".join(rows) or r", \qquad ".join(to_latex(get_statement(f)) for f in inline)
    return {
        "text": format_latex_prose(step.text),
        "latex": rf"\begin{{gathered}} {formula} \end{{gathered}}" if len(rows) > 1 else formula,
        "after": format_latex_prose(step.trailing_text),
        "check": step.check,
    } | ({"table": _serialize_table(step.table)} if step.table else {})


def _serialize_table(table: Table) -> list[list[str]]:
    return [
        list(map(format_latex_prose, table.headers)),
        *(list(map(to_latex, row)) for row in table.rows),
    ]
