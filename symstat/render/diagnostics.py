"""Checker diagnostics as records, compiler-style text, HTML and CSV."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from markupsafe import Markup

from symstat.checker.diagnostics import VERDICTS, Counterexample, Diagnostic
from symstat.errors import OutputError
from symstat.render.media import to_mathml
from symstat.render.templates import get_environment
from symstat.syntax.latex import to_latex
from symstat.syntax.printer import to_unicode
from symstat.syntax.tree import make_variable
lazy from symstat.documents.source import Source

Record = Mapping[str, Any]


def to_located_record(diagnostic: Diagnostic, source: Source) -> dict[str, Any]:
    first, last = source.locate_offset(diagnostic.start), source.locate_offset(diagnostic.end - 1)
    on_one_line = (first.file, first.line) == (last.file, last.line) and last.column >= first.column
    record: dict[str, Any] = {
        "file": first.file,
        "line": first.line,
        "column": first.column,
        "length": (last.column if on_one_line else len(first.text.rstrip())) - first.column + 1,
        "source": first.text,
        "latex": to_latex(diagnostic.tree) if diagnostic.tree else diagnostic.text,
        "readable": diagnostic.tree is not None,
    }
    return record | to_verdict_record(diagnostic)


def to_verdict_record(diagnostic: Diagnostic) -> dict[str, Any]:
    record: dict[str, Any] = {"verdict": diagnostic.verdict, "reason": diagnostic.reason}
    if diagnostic.counterexample:
        record["counterexample"] = _to_counterexample_record(diagnostic.counterexample)
    if diagnostic.hint:
        record["hint"] = diagnostic.hint
    for key, tree in (("term", diagnostic.term), ("repaired", diagnostic.repaired)):
        if tree is not None:
            record[key] = {"latex": to_latex(tree), "text": to_unicode(tree)}
    return record


def _to_counterexample_record(example: Counterexample) -> dict[str, Any]:
    record = {"values": example.values, "left": example.left, "right": example.right}
    text = _format_counterexample(example)
    if example.second_point:
        return record | {
            "again": _to_counterexample_record(example.second_point),
            "text": f"{text}; but {_format_counterexample(example.second_point)}",
        }
    return record | {"text": text}


def _format_counterexample(example: Counterexample) -> str:
    def format_value(value: float | list[float]) -> str:
        if isinstance(value, list):
            return f"({', '.join(map(format_value, value))})"
        fraction = Fraction(value).limit_denominator(12) if abs(value) < 1e6 else Fraction()
        return (
            str(fraction)
            if value == 0 or abs(fraction - value) < 1e-8 * abs(value)
            else f"{value:.6g}"
        )

    values = ", ".join(
        f"{to_unicode(make_variable(name))} = {format_value(v)}"
        for name, v in example.values.items()
    )
    sides = example.text or (
        f"the left side is {format_value(example.left)} and the right {format_value(example.right)}"
    )
    return f"at {values}, {sides}" if values else sides


def infer_report_format(output: str | None) -> str:
    """Return the format for the extension of `output`, or "text" if it is None."""
    formats = {".html": "html", ".htm": "html", ".csv": "csv", ".json": "json", ".txt": "text"}
    if output is not None and Path(output).suffix.lower() not in formats:
        hint = "End the name in .html, .csv, .json or .txt, or name a format."
        raise OutputError(f"The name {output} does not say which format to write.", hint=hint)
    return "text" if output is None else formats[Path(output).suffix.lower()]


def render_reports(format: str, reports: Sequence[Record], is_one: bool) -> bytes:
    """Encode `reports` in `format`. JSON is one object if `is_one`, otherwise a list."""
    if format == "json":
        return (json.dumps(reports[0] if is_one else reports, indent=2) + "\n").encode()
    if format == "csv":
        return format_reports_csv(reports).encode(
            "utf-8-sig", "replace"
        )  # the byte order mark tells Excel the encoding
    text = (
        format_reports_html(reports)
        if format == "html"
        else "".join(map(format_report_text, reports))
    )
    return text.encode(errors="replace")


def format_report_text(report: Record) -> str:
    text: str = get_environment().get_template("findings.txt.j2").render(report=report)
    # Remove control characters, so that a submission cannot inject terminal escapes.
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def format_answer_text(answer: Record) -> str:
    text: str = get_environment().get_template("diagnosis.txt.j2").render(step=answer)
    return f"Your answer is {answer['verdict']}. {answer['reason']}\n{text}"


def format_reports_html(reports: Sequence[Record]) -> str:
    def format_formula(formula: str, is_generated: bool = True) -> Markup:
        """Convert `formula` to MathML if symstat printed it; otherwise show it as code."""
        try:
            if is_generated:
                return to_mathml(formula)
        except OutputError:
            pass
        return Markup("<code>{}</code>").format(formula)

    return (
        get_environment()
        .get_template("findings.html.j2")
        .render(reports=reports, typeset=format_formula)
    )


def format_reports_csv(reports: Sequence[Record]) -> str:
    """Return `reports` as CSV, with one row per file."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["file", *VERDICTS, "first_wrong_line", "note"])
    for report in reports:
        first: Record = next((step for step in report["steps"] if step["verdict"] == "wrong"), {})
        note = report.get("error") or first.get("hint") or first.get("reason", "")
        note = " ".join(filter(None, [note, *report.get("warnings", ())]))
        counts = (report["counts"][verdict] for verdict in VERDICTS)
        writer.writerow(
            [
                _escape_csv_formula(report["file"]),
                *counts,
                first.get("line", ""),
                _escape_csv_formula(note),
            ]
        )
    return table.getvalue()


def _escape_csv_formula(cell: str) -> str:
    """Prefix `cell` with a quote if a spreadsheet would evaluate it as a formula."""
    return "'" + cell if cell.lstrip()[:1] in ("=", "+", "-", "@") else cell
