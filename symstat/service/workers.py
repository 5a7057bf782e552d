"""Worker processes that can be killed, for timeouts and for parallel calls.

A call and its result must be picklable. A call must write no user's file, because it may be killed
at any point: it returns the content, and the parent process writes it.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
lazy import multiprocessing
lazy import pickle
lazy import tempfile
lazy import traceback
lazy from concurrent.futures import Future, ThreadPoolExecutor
lazy from multiprocessing.connection import Connection
lazy from multiprocessing.process import BaseProcess
lazy from queue import LifoQueue

from symstat.errors import CannotDerive, SymstatError
from symstat.service.process import configure_process

type Initializer = Callable[[], object]
type ProgressCallback = Callable[[Any], object]

_MAX_POLL_SECONDS = 3600.0  # a very long interval overflows the system call


class WorkerError(CannotDerive):
    """A call that has no result, because it timed out or its worker process ended."""


def run_with_timeout[T](
    call: Callable[..., T],
    timeout: float | None,
    description: str,
    on_progress: ProgressCallback | None = None,
) -> T:
    """Return the result of `call`, as `Worker.run` does. Start no process if `timeout` is None."""
    if timeout is None:
        return call() if on_progress is None else call(on_progress)
    with closing(Worker()) as worker:
        return worker.run(call, timeout, description, on_progress)


class Worker:
    """A spawned process that runs one call at a time.

    The process starts with the first call, and again after a call that ended it. It runs
    `initializer` first, outside any timeout. Only `kill` may be called from a second thread.
    """

    def __init__(self, initializer: Initializer | None = None) -> None:
        self._initializer = initializer
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._process: BaseProcess | None = None
        self._connection: Connection | None = None
        self._is_killed = False

    def run[T](
        self,
        call: Callable[..., T],
        timeout: float | None,
        description: str,
        on_progress: ProgressCallback | None = None,
    ) -> T:
        """Return `call()`, or raise its exception, or raise `WorkerError` after `timeout` seconds.

        `description` is the subject of that error's message, such as "The derivation". With
        `on_progress`, `call` takes one argument: a function that forwards a value to `on_progress`.
        """
        try:
            connection = self._connection or self._start_process()
            connection.send((call, on_progress is not None))
            outcome = _wait_for_outcome(connection, timeout, on_progress)
        except EOFError, ConnectionError:
            self._stop_process()
            hint = "It may have run out of memory."
            raise WorkerError(f"{description} stopped: its process ended.", hint=hint) from None
        except BaseException:
            self._stop_process()
            raise
        if outcome is None:
            self._stop_process()
            unit = "second" if timeout == 1 else "seconds"
            raise WorkerError(f"{description} took more than {timeout:g} {unit}.")
        kind, value = outcome
        if kind == "error":
            raise value
        result: T = value
        return result

    def kill(self) -> None:
        """Make the running call, and every later one, raise `WorkerError`."""
        with self._lock:
            self._is_killed = True
            if self._process is not None:
                _kill_process_group(self._process)

    def close(self) -> None:
        """Kill the process, wait for it to end, and delete its temporary files."""
        self.kill()
        self._stop_process()

    def _start_process(self) -> Connection:
        with self._lock, _block_sigint():
            if self._is_killed:
                raise WorkerError("The worker process was killed.")
            context = multiprocessing.get_context("spawn")
            directory = self._resources.enter_context(
                tempfile.TemporaryDirectory(prefix="symstat-", ignore_cleanup_errors=True)
            )
            connection, child_connection = context.Pipe()
            self._resources.enter_context(connection)
            with child_connection:
                arguments = child_connection, directory, self._initializer
                process = context.Process(target=_serve_calls, args=arguments, daemon=True)
                process.start()
            self._process, self._connection = process, connection
            return connection

    def _stop_process(self) -> None:
        with self._lock, _block_sigint(), self._resources:
            if self._process is not None:
                _kill_process_group(self._process)
                self._process.join()
            self._process = self._connection = None


class WorkerPool:
    """Up to `size` workers. A call that times out or crashes affects no other call."""

    def __init__(self, size: int, initializer: Initializer | None = None) -> None:
        self._workers = [Worker(initializer) for _ in range(size)]
        self._idle_workers = LifoQueue[Worker]()  # last in, first out: reuse a started process
        for worker in self._workers:
            self._idle_workers.put(worker)
        self._executor = ThreadPoolExecutor(size)

    def submit[T](
        self, call: Callable[[], T], timeout: float | None, description: str
    ) -> Future[T]:
        """Schedule `call` for `Worker.run`. The time that it is queued is outside `timeout`."""
        return self._executor.submit(self._run_on_idle_worker, call, timeout, description)

    def close(self) -> None:
        """Cancel the queued calls, kill the running ones, and wait for the processes to end."""
        self._executor.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._executor.shutdown()
        for worker in self._workers:
            worker.close()

    def _run_on_idle_worker[T](
        self, call: Callable[[], T], timeout: float | None, description: str
    ) -> T:
        worker = self._idle_workers.get()
        try:
            return worker.run(call, timeout, description)
        finally:
            self._idle_workers.put(worker)


def _wait_for_outcome(
    connection: Connection, timeout: float | None, on_progress: ProgressCallback | None
) -> tuple[str, Any] | None:
    """Return ("result", value) or ("error", exception), or None if `timeout` expires."""
    connection.recv()  # the worker is initialized, and starts the call
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while (remaining := deadline - time.monotonic()) > 0:
        if connection.poll(min(remaining, _MAX_POLL_SECONDS)):
            kind, value = connection.recv()
            if kind != "progress":
                return kind, value
            assert on_progress is not None
            on_progress(value)
    return None


@contextmanager
def _block_sigint() -> Iterator[None]:
    """Defer SIGINT in this thread. A process started meanwhile inherits the signal mask."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


def _kill_process_group(process: BaseProcess) -> None:
    """Kill `process` and, on POSIX, the programs that it started, such as pdflatex."""
    process.kill()  # first, because it may not have created its group yet
    if sys.platform != "win32" and process.pid is not None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _serve_calls(
    connection: Connection, temporary_directory: str, initializer: Initializer | None
) -> None:
    """Run each call that arrives on `connection`. This is a worker process's main function."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and kills the worker
    if sys.platform != "win32":
        os.setsid()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_process()
    tempfile.tempdir = temporary_directory
    if initializer is not None:
        initializer()
    with suppress(EOFError, ConnectionError):
        while True:
            _run_call(connection, *connection.recv())


def _run_call(connection: Connection, call: Callable[..., object], has_progress: bool) -> None:
    def send_progress(value: object) -> None:
        connection.send(("progress", value))

    connection.send(("started", None))
    try:
        connection.send(("result", call(send_progress) if has_progress else call()))
    except Exception as error:
        connection.send(("error", _prepare_exception(error)))


def _prepare_exception(error: Exception) -> Exception:
    """Return a picklable form of `error`. An unexpected one gets its traceback as a note."""
    details = "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    if not isinstance(error, SymstatError):
        error.add_note(f"In the worker process:\n{details}")
    return error


def _exit_with_parent() -> None:
    """End this process and its group when the parent ends, as it does on SIGTERM or SIGKILL."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
