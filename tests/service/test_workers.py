"""Workers return results and errors, and leave no process or file when they are killed."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from functools import partial
from operator import methodcaller, truediv
from pathlib import Path

import pytest

from symstat.errors import ModelError, Span
from symstat.service.workers import Worker, WorkerError, WorkerPool, run_with_timeout

TIMEOUT = 120
SLEEP = partial(time.sleep, 600)
requires_posix = pytest.mark.skipif(os.name != "posix", reason="uses process groups and signals")


def create_script_call(source, **variables):
    """Return a picklable call that runs `source`. A worker cannot import a test module."""
    return partial(exec, source, variables)


def test_no_timeout_runs_in_calling_process():
    assert run_with_timeout(os.getpid, None, "The call") == os.getpid()


@pytest.mark.parametrize("timeout", [TIMEOUT, 1e300, float("inf")])
def test_timeout_runs_in_another_process(timeout):
    assert run_with_timeout(os.getpid, timeout, "The call") != os.getpid()
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize("timeout", [None, TIMEOUT])
def test_progress_is_forwarded(timeout):
    values = []
    run_with_timeout(methodcaller("__call__", 7), timeout, "The call", values.append)
    assert values == [7]


def test_error_keeps_class_span_and_hint():
    span = Span("X ~ Poison(r)", 4, 10)
    call = create_script_call("raise error", error=ModelError("Unknown.", span, "Poisson?"))
    with pytest.raises(ModelError) as caught:
        run_with_timeout(call, TIMEOUT, "The call")
    error = caught.value
    assert (error.message, error.span, error.hint) == ("Unknown.", span, "Poisson?")


def test_unexpected_errors_keep_their_traceback():
    with closing(Worker()) as worker:
        with pytest.raises(ZeroDivisionError, match="In the worker process"):
            worker.run(partial(truediv, 1, 0), TIMEOUT, "The call")
        with pytest.raises(RuntimeError, match="ValueError"):
            worker.run(create_script_call("raise ValueError(lambda: 0)"), TIMEOUT, "The call")


@pytest.mark.parametrize(
    ("call", "timeout", "expected_message"),
    [
        (SLEEP, 0.1, "The call took more than 0.1 seconds."),
        (partial(pow, 9, 9**9), 0.1, "The call took more than 0.1 seconds."),  # holds the GIL
        (partial(os._exit, 1), TIMEOUT, "The call stopped: its process ended."),
    ],
)
def test_worker_restarts_after_timeout_or_crash(call, timeout, expected_message):
    with closing(Worker()) as worker:
        with pytest.raises(WorkerError) as caught:
            worker.run(call, timeout, "The call")
        assert caught.value.message == expected_message
        assert multiprocessing.active_children() == []
        assert worker.run(partial(abs, -3), TIMEOUT, "The call") == 3


def test_initializer_is_outside_timeout():
    with closing(Worker(partial(time.sleep, 2))) as worker:
        assert worker.run(partial(abs, -3), 1.5, "The call") == 3


def test_kill_from_another_thread_ends_call():
    with closing(Worker()) as worker, pytest.raises(WorkerError):
        threading.Timer(0.5, worker.kill).start()
        worker.run(SLEEP, None, "The call")


def test_temporary_files_are_deleted():
    directory = run_with_timeout(tempfile.mkdtemp, TIMEOUT, "The call")
    assert not Path(directory).exists()


def test_pool_isolates_timeout_and_kills_running_calls():
    with closing(WorkerPool(1)) as pool:
        slow_future = pool.submit(SLEEP, 0.1, "The call")
        fast_future = pool.submit(partial(abs, -3), TIMEOUT, "The call")
        pool.submit(SLEEP, None, "The call")
        assert fast_future.result() == 3
        assert isinstance(slow_future.exception(), WorkerError)
    assert multiprocessing.active_children() == []


@requires_posix
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_descendant_outlives_parent(signal_name, tmp_path):
    script = (
        "import functools, os, signal\n"
        "from symstat.service.workers import run_with_timeout\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run_with_timeout(functools.partial(os.system, 'echo started; sleep 300'), 300, '')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as parent:
        assert parent.stdout.readline() == b"started\n"
        parent.send_signal(getattr(signal, signal_name))
        # Every descendant inherits the pipe, so it reaches its end only when all have exited.
        assert parent.communicate(timeout=TIMEOUT)[0] == b""
