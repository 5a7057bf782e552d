"""Checking documents: one or many, in parallel where that is faster, each under a timeout."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from symstat.checker.diagnostics import VERDICTS
from symstat.documents.files import DocumentText
from symstat.documents.reader import create_loader, read_document
from symstat.errors import SymstatError
from symstat.service.process import count_usable_cores
from symstat.service.report import Report
from symstat.service.workers import WorkerError, WorkerPool, run_with_timeout
lazy from symstat.checker.premises import Premises

type ReportRecord = dict[str, Any]

SUFFIXES = (".tex", ".md", ".qmd", ".rmd", ".ipynb", ".txt", ".markdown")
MIN_FILES_PER_WORKER = 6  # checking fewer files takes less time than starting a process
_CALL_DESCRIPTION = "The check"


def find_documents(paths: Sequence[Path]) -> list[Path]:
    """Return `paths`, with each directory replaced by the documents under it."""
    return [file for path in paths for file in (_list_documents(path) if path.is_dir() else [path])]


def _list_documents(directory: Path) -> list[Path]:
    """Return the documents under `directory`, sorted, except hidden ones."""
    return sorted(
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(directory).parts)
    )


def validate_premises(model: str | None, assume: str | None, timeout: float | None) -> None:
    """Raise `SymstatError` if `model` or `assume` is invalid, or takes over `timeout` to read."""
    if model or assume:
        call = partial(_read_premises, model, assume)
        run_with_timeout(call, timeout, "Reading the model and the assumptions")


def _read_premises(model: str | None, assume: str | None) -> None:
    Premises.read(model, assume)


def check_text(
    name: str, text: str, model: str | None, assume: str | None, timeout: float | None = None
) -> ReportRecord:
    """Return the report on `text` as data. Raise `SymstatError` if it cannot be checked."""
    call = partial(_check_text, name, text, model, assume)
    return run_with_timeout(call, timeout, _CALL_DESCRIPTION)


def _check_text(name: str, text: str, model: str | None, assume: str | None) -> ReportRecord:
    return Report(read_document(DocumentText.from_string(name, text)), model, assume).to_dict()


def check_file(
    path: Path, model: str | None, assume: str | None, content: DocumentText | None = None
) -> ReportRecord:
    """Return the report as data, with the files that `path` includes under `included_paths`.

    `content` is the file's text, if already read. A file that cannot be checked has an `error`.
    """
    included_paths: list[Path] = []
    try:
        content = content or DocumentText.from_path(path)
        loader = create_loader(content)
        included_paths = loader.input_paths
        report = Report(read_document(content, loader), model, assume).to_dict()
    except Exception as error:
        return _build_error_report(path, error, included_paths)
    return report | {"included_paths": included_paths}


def check_files(
    paths: Sequence[Path], model: str | None, assume: str | None, timeout: float | None = None
) -> Generator[ReportRecord]:
    """Yield the report of each of `paths`, in order, allowing each file `timeout` seconds.

    The report of a file that timed out has an `error`, and None for its unknown `included_paths`.
    """
    worker_count = min(count_usable_cores() - 1, len(paths) // MIN_FILES_PER_WORKER)
    if timeout is not None:
        worker_count += 1  # in place of this process, which cannot kill its own check
    if not worker_count:
        yield from (check_file(path, model, assume) for path in paths)
        return
    calls = [_prepare_call(path, model, assume) for path in paths]
    with closing(WorkerPool(worker_count, _load_checker)) as pool:
        futures = [pool.submit(call, timeout, _CALL_DESCRIPTION) for call in calls]
        # While it waits, this process runs queued calls itself, unless there is a timeout.
        local_indices = iter(range(len(paths)) if timeout is None else ())
        local_reports = {}
        for index, future in enumerate(futures):
            while not future.done() and (local_index := next(local_indices, None)) is not None:
                if futures[local_index].cancel():
                    local_reports[local_index] = calls[local_index]()
            try:
                report = local_reports.pop(index) if future.cancelled() else future.result()
            except WorkerError as error:
                report = _build_error_report(paths[index], error, None)
            yield report


def _prepare_call(path: Path, model: str | None, assume: str | None) -> Callable[[], ReportRecord]:
    """Return a picklable check of `path`. Read a pipe now, since a worker cannot open it."""
    is_shared = path.is_file() and not path.is_relative_to("/dev/fd")
    try:
        content = None if is_shared else DocumentText.from_path(path)
    except SymstatError as error:
        return partial(_build_error_report, path, error, [])
    return partial(check_file, path, model, assume, content)


def _load_checker() -> None:
    """Check one identity, so that a file's timeout excludes the time to import the checker."""
    _check_text("<text>", "$(a + b)^2 = a^2 + 2ab + b^2$", None, None)


def _build_error_report(
    path: Path, error: Exception, included_paths: list[Path] | None
) -> ReportRecord:
    bug_message = f"symstat failed on this file, which is a bug: {error!r}"
    return {
        "file": str(path),
        "counts": dict.fromkeys(VERDICTS, 0),
        "steps": [],
        "error": str(error) if isinstance(error, SymstatError) else bug_message,
        "included_paths": included_paths,
    }
