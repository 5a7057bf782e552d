"""Each `TaskSpec` agrees with its public function, and loads only its own modules."""

import inspect
import pickle
import subprocess
import sys

import pytest

import symstat
from symstat.tasks.registry import TASKS


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_function_signature_matches_options(task):
    parameters = inspect.signature(getattr(symstat, task.function_name)).parameters
    expected = ["model", "data", "values", *(option.keyword for option in task.options), "answer"]
    assert list(parameters) == expected
    assert task.function_name in symstat.__all__


def test_tasks_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(TASKS)) == TASKS


def test_task_loads_no_other_task_and_no_multiprocessing():
    script = "import sys, symstat; symstat.mle('X_i ~ Bernoulli(p)'); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "symstat.tasks.mle.task" in modules
    other_tasks = ("posterior", "predictive", "gibbs", "conjugate", "risk", "lrt", "matrix")
    assert not modules & {"multiprocessing", *(f"symstat.tasks.{name}" for name in other_tasks)}
