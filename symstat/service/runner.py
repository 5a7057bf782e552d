"""Running a task: read its model and options, bind the data, derive, and compare an answer."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from symstat.derivation.results import Derivation
from symstat.errors import CannotDerive
from symstat.inference.model_completion import complete_model
from symstat.model.data import bind_inputs
from symstat.model.matrix_statements import read_matrix_statements
from symstat.model.model import Model
from symstat.model.options import require_text
from symstat.model.sources import resolve_data_sources
from symstat.model.usage import check_declared_unknown
from symstat.numeric.calculator import Calculator
from symstat.service.isolation import isolate_call
from symstat.service.result import Result
from symstat.syntax.tree import get_symbol, make_variable
from symstat.tasks.registry import TaskSpec, require_task
lazy from symstat.checker.answer import compare_answer
lazy from symstat.model.matrix_data import bind_matrices
lazy from symstat.model.matrix_model import MatrixModel, read_matrix_model

Values = Mapping[str, Any] | None
Data = Mapping[Any, Any] | str | PathLike[str] | None


@isolate_call()
def run_task(
    task_name: str, text: str, data: Data, values: Values, answer: str | None, **raw_options: Any
) -> Result:
    """Run the task `task_name` on the model in `text`, in the calling process.

    `raw_options` holds the task's options as the user gave them; a missing one is None.
    """
    task = require_task(task_name)
    options = {spec.keyword: spec.parse(raw_options.get(spec.keyword)) for spec in task.options}
    text = require_text(text, "model")
    answer = None if answer is None else require_text(answer, "answer")
    variant = task.matrix_variant
    if (
        variant
        and variant.supports_options(options)
        and (statements := read_matrix_statements(text))
    ):
        matrix_model = read_matrix_model(statements, task.with_priors)
        arrays = bind_matrices(matrix_model, data, values, task.is_conditional)
        matrix_options = {keyword: options[keyword] for keyword in variant.option_keywords}
        derivation = variant.derive(matrix_model, arrays, **matrix_options)
        return _build_result(derivation, matrix_model, arrays, answer)
    model = _read_scalar_model(task, text, options)
    sources = resolve_data_sources(model, data, values)
    inputs = bind_inputs(model, sources, values, task.is_conditional)
    return _build_result(task.derive(model, inputs, **options), model, inputs, answer)


def _read_scalar_model(task: TaskSpec, text: str, options: Mapping[str, Any]) -> Model:
    """Return the model in `text`, with the symbols that `task` adds to it."""
    model = complete_model(text, task.with_priors)
    if model.omitted_priors and not task.allows_unused_priors:
        hint = "Remove this statement, or use a Bayesian task such as posterior or predictive."
        raise CannotDerive("This task cannot use a prior.", model.omitted_priors[0], hint)
    model = task.extend_model(model, **options)
    parameters = [get_symbol(make_variable(parameter.name)).name for parameter in model.parameters]
    check_declared_unknown(model.declared_unknown, parameters)
    return model


def _build_result(
    derivation: Derivation, model: Model | MatrixModel, inputs: Calculator, answer: str | None
) -> Result:
    if answer is None:
        return Result(derivation)
    return Result(derivation, compare_answer(derivation, model, inputs, answer))
