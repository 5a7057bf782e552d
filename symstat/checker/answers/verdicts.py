"""The wording of a verdict on an answer."""

from collections.abc import Collection

from symstat.checker.answers.comparison import Evidence, Outcome, Report
from symstat.checker.answers.resolution import list_keys
from symstat.checker.diagnostics import Counterexample, Diagnostic, Value
from symstat.numeric.sampling import Numbers

MAX_LISTED_ENTRIES = 12


def build_finding(report: Report, keys: Collection[str], qualifier: str = "") -> Diagnostic:
    """`keys` are the variables to show, and `qualifier` says in what sense it is correct."""
    failure = report.failure
    if report.is_correct:
        if Outcome.TIED in report.outcomes:
            return Diagnostic(
                "correct", f"The maximiser is not unique, and this is one{qualifier}."
            )
        return Diagnostic("correct", f"It equals the derived answer{qualifier}.")
    if failure is None:
        if report.is_exhaustive:
            return Diagnostic("unchecked", "It has no value that symstat can compute.")
        reason = "It agrees wherever it was tried, but symstat could not reach all of its cases."
        return Diagnostic("unchecked", reason)
    if report.is_wrong:
        return Diagnostic(
            "wrong", "It differs from the derived answer.", _build_example(failure, keys)
        )
    location = format_values(select_values(failure.point, keys)) or "these numbers"
    if failure.outcome is Outcome.UNDEFINED:
        return Diagnostic("unchecked", f"It has no value at {location}.")
    return Diagnostic("unchecked", f"symstat cannot tell whether it holds at {location}.")


def select_values(point: Numbers, keys: Collection[str]) -> dict[str, Value]:
    """Return the variables of `point` among `keys`, with each column under its letter."""
    return {
        key.partition("[")[0]: list(map(float, value)) if isinstance(value, list) else float(value)
        for key, value in point.items()
        if key in keys
    }


def format_values(values: dict[str, Value]) -> str:
    def format_value(value: Value) -> str:
        if not isinstance(value, list):
            return f"{value:g}"
        ellipsis = ", ..." if len(value) > MAX_LISTED_ENTRIES else ""
        return f"({', '.join(map(format_value, value[:MAX_LISTED_ENTRIES]))}{ellipsis})"

    return ", ".join(f"{name} = {format_value(value)}" for name, value in values.items())


def _build_example(evidence: Evidence, keys: Collection[str]) -> Counterexample:
    component, values = evidence.component, (evidence.expected, evidence.actual)
    assert component is not None
    candidates = ([f"{value + 0.0:.{digits}g}" for value in values] for digits in range(6, 18))
    expected, actual = next(texts for texts in candidates if texts[0] != texts[1])
    subject = (
        f"{component.label} of the derived answer" if component.label else "the derived answer"
    )
    shown = select_values(evidence.point, {*keys, *list_keys(component.expected, component.actual)})
    return Counterexample(shown, *values, text=f"{subject} is {expected} and yours is {actual}")
